"""The words that come up in any talk about code. That a note shares some with a prompt says little."""

from memwarden.memory.terms import terms_in

EVERYDAY_WEIGHT = 0.3
_WORDS = """
    able above absolute abstract accept access according across action active actual add addition address adjust ahead
    algorithm alias align allow almost along already alternative always amount annotation another answer anything anyway
    api appear append application apply approach appropriate argument args arithmetic around array ask assert assign
    assume async attempt attribute automatic available average avoid await away back backwards bad base basic bash
    become begin behave behaviour behavior below best better between big binary bit blank block body bool boolean bottom
    bound brace bracket branch break brief bring buffer bug build builtin byte calculate call callback caller care case
    cast catch cause center certain chain change char character check child choice choose chunk class clause clean clear
    cli close closure code collection column combine come comma command comment common compare comparison compile
    complete complex complicated component comprehension compute concatenate concise condition conditional confuse
    consider consistent console const constant construct constructor contain content context continue control convention
    conversion convert copy copyright correct count counter cover create css csv current custom data date deal debug
    decide decimal declare decode decorator deep default define definition delete depend deprecated depth describe
    description detail detect determine dict dictionary diff difference different digit direct directory disable display
    divide doc docs docstring document documentation double down drop dump duplicate dynamic early easy edge edit effect
    efficient either element else empty enable encode end enough ensure enter entire entry enum equal equivalent error
    escape evaluate even event ever every everything exact example exceed except exception exclude execute exist exit
    expand expect explain explanation explicit export expression extend extension extra extract fact fail failure fall
    fallback false far fast feature few field figure file filename fill filter final find fine finish first fix flag
    flat flatten float folder follow foo force form format forward free front full function further general generate
    generator generic get give global go good great group guess half hand handle handler happen hard hash head header
    hello help helper hi high hint hold hook however html idea identical identifier ignore immediate implement implicit
    import important improve include incorrect increase increment indent index indicate individual info information
    inherit init initial initialize inline inner input insert inside instance instead int integer intend interface
    internal introduce invalid inverse invoke issue item iterate iterator java javascript join json keep key keyword
    kind know label lambda language large last late latest lead least leave left length less let letter level library
    like likely limit line linear link list literal little load local locate log logic long look lookup loop lot low
    lower lowercase magic main make manual map mark markdown match math matter max maximum maybe mean member mention
    merge message method middle min minimal minimum minor miss mistake mix mode model modify module move multiple
    multiply name namespace necessary need negative neither nest never new newline next nice node none normal normalize
    note nothing notice now null number numeric object obtain occur odd offset often ok okay old omit one open operation
    operator optimize option optional order ordinary original otherwise outer output outside overflow override overwrite
    package pad pair paragraph param parameter parent parenthesis parse parser part partial particular pass past path
    pattern per perform perhaps pick piece place plain plus point pointer pop position positive possible prefer prefix
    prepare prepend present preserve pretty prevent previous print prior private probably problem proceed process
    produce program project promise proper property provide public pull pure purpose push put python query question
    queue quick quite quote raise random range rather raw reach read readable real really reason recall receive recent
    recognize recommend record recursion recursive reduce redundant refactor refer reference regex regular reject
    related relative relevant remain remember remind remove rename reorder repeat replace report represent request
    require reset resolve respect response rest result retrieve return reuse reverse review rewrite right root round
    routine row rule run runtime rust safe save say scope script search second section see seem select self semicolon
    send sense sentence separate sequence set setup several shape share shell shift short show side sign signature
    similar simple simplify since single size skip slice slight slow small snippet solution solve something sometimes
    sort source space special specific specify speed spell split spread sql square stack standard start state statement
    static stay stderr stdin stdout step still stop store stream strict string strip struct structure stuff style
    subclass subset substitute substring subtract success suffix suggest sum summarize summary support suppose sure swap
    switch symbol syntax system tab table tag take target task tell template temporary ten term ternary test text thanks
    thing think third though three throw tidy time title today todo together tool top total trace track trail transform
    translate traverse treat tree trim true truncate try tuple turn twice two type typescript typical typo undefined
    underscore understand undo unique unit unknown unless unnecessary unused update upper uppercase url usage use useful
    user usual utility valid validate value var variable various vector verbose verify version via view void wait walk
    want warn way week well whatever whether whitespace whole width within without word work wrap wrapper write wrong
    xml yaml year yes yet yield zero
"""


def everyday_among(terms: list[str]) -> set[str]:
    starts = {term[:2] for term in terms}  # a hook has no time to stem them all
    return set(terms_in(" ".join(word for word in _WORDS.split() if word[:2] in starts))).intersection(terms)
