"""From text to search terms. Identifiers and CJK are split into their parts, and English words lose their endings."""

import re
from unicodedata import category, combining, normalize

_STOP_WORDS = """
    a about after again all also am an and any are as at be because been before being both but by can could d did didn
    do does doesn doing don done each for from had has have having he her here hers him his how i if in into is isn it
    its just ll m many me might more most much my no nor not of off on once only or other our out over own please re s
    same shall she should so some such t than that the their them then there these they this those through to too
    under until up us ve very was wasn we were what when where which while who whom whose why will with would you your
"""
_IRREGULAR = """
    began:begin begun:begin bought:buy broke:break broken:break brought:bring built:build came:come caught:catch
    children:child chose:choose chosen:choose drew:draw drove:drive fell:fall felt:feel flew:fly forgot:forget
    found:find gave:give given:give goes:go gone:go got:get grew:grow heard:hear held:hold hung:hang kept:keep
    knew:know known:know led:lead lost:lose made:make meant:mean met:meet paid:pay ran:run said:say sang:sing saw:see
    seen:see sent:send shown:show sold:sell spent:spend spoke:speak taken:take taught:teach thought:think threw:throw
    thrown:throw told:tell took:take went:go won:win written:write wrote:write
"""
_STOP = frozenset(_STOP_WORDS.split())
_BASE_FORMS = dict(pair.split(":") for pair in _IRREGULAR.split())
_DERIVED = (
    *(("ization", "iz"), ("isation", "is"), ("ication", "i"), ("ation", ""), ("ator", ""), ("ate", ""), ("ment", "")),
    *(
        ("ness", ""),
        ("ful", ""),
        ("ally", ""),
        ("ly", ""),
        ("ity", ""),
        ("ion", ""),
        ("ive", ""),
        ("al", ""),
        ("er", ""),
    ),
)
_LONGEST = 48
_OTHER_NEGATIONS = """
    nicht nichts nie niemals kein keine keinen keinem keiner keines pas jamais aucun aucune nunca jamás ningún ninguna
    não nao non niet geen nooit inte aldrig ikke nigdy не нет никогда нельзя ні ніколи không
"""
_NEGATION = (
    r"(?i)\b(?:not|never|cannot|\w{1,8}n['’]t|no(?!\. ?\d|/))(?![\w-])"  # but "no-op", "No. 5" or "no/yes"
    rf"|(?<![\w./\\$-])(?:{'|'.join(_OTHER_NEGATIONS.split())})(?![\w(=/-]|\.\w)"  # but in a path, a flag or a call
)
# These signs are also part of everyday words that deny nothing, such as "different", "especially" and "few".
_NEGATION_WITHOUT_SPACES = (
    r"(?<!差)不(?![同过過断斷错錯仅僅少具])[要得]?|[没沒]有?|勿|禁止|(?:(?<!\w)|(?<=[请請万萬也就]))[别別](?![名人的のに途々])"
    r"|(?<![少危])ない|ません|않|(?<!\w)[안못](?!\w)|금지|ไม่|ห้าม"
)
CJK = "\u3040-\ud7a3\u0e00-\u0eff\U00020000-\U0010ffff"  # for a regular expression, the letters of `is_cjk`


def stem(word: str) -> str:
    """A light stemmer. It need not give words, only the same stem for a word's forms."""
    word = _BASE_FORMS.get(word, word)
    if len(word) < 4 or not word.isalpha():
        return word
    if word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-3] + "y" if word.endswith("ies") and len(word) > 4 else word[:-1]
    for ending in ("ing", "ed"):
        root = word.removesuffix(ending)
        if root != word and len(root) > 1 and set(root) & set("aeiouy") and not word.endswith("eed"):
            word = root[:-1] if root[-1] == root[-2] and root[-1] not in "lsz" and len(root) > 3 else root
            word += "e" if word.endswith(("at", "iv")) or (len(word) == 2 and word not in ("go", "do")) else ""
            break
    for ending, replacement in _DERIVED:
        if word.endswith(ending) and len(word) - len(ending) >= 4 + (len(ending) == 2):
            word = word[: -len(ending)] + replacement
            break
    return word[:-1] + "i" if word.endswith("y") else word[:-1] if word.endswith("e") and len(word) > 3 else word


def is_cjk(character: str) -> bool:
    """The scripts that are written without spaces, or whose words take glued-on particles."""
    return "\u3040" <= character <= "\ud7a3" or "\u0e00" <= character <= "\u0eff" or character >= "\U00020000"


class _Spaces(dict[int, str]):
    """A table for `translate` that turns whatever is no part of a word into a space."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        self[code] = character if character.isalnum() or character == "_" or category(character)[0] == "M" else " "
        return self[code]


def _pieces(word: str) -> list[str]:
    """`parseHTTPReply_v2` is parse, HTTP, Reply and v2; a change of script splits too."""
    pieces = []
    for part in word.split("_"):
        start = 0
        for at in range(1, len(part)):
            before, here, after = part[at - 1], part[at], part[at + 1 : at + 3]
            hump = here.isupper() and (not before.isupper() or (after[:1].islower() and after != "s"))
            if hump or is_cjk(before) != is_cjk(here):
                pieces.append(part[start:at])
                start = at
        pieces.append(part[start:])
    return [piece for piece in pieces if piece]


def _plain(word: str) -> str:
    word = word.casefold()
    return word if word.isascii() else "".join(c for c in normalize("NFKD", word) if not combining(c))


class _Terms(dict[str, list[str]]):
    """Each word's terms, worked out once."""

    def __missing__(self, word: str) -> list[str]:
        pieces = [word] if word.isascii() and word.isalnum() and word[1:].islower() else _pieces(word)
        terms = []
        for piece in pieces:
            if is_cjk(piece[0]):  # overlapping pairs, and the last character so that a prefix finds any single one
                terms += [piece[at : at + 2] for at in range(len(piece))]
            else:
                terms.append(_plain(piece))
        if len(pieces) > 1 and word.isascii():
            terms.append(word.replace("_", "").lower())
        self[word] = [stem(term[:_LONGEST]) for term in terms if term and term not in _STOP]
        return self[word]


_SPACES, _TERMS = _Spaces(), _Terms()


def terms_in(text: str) -> list[str]:
    """The terms of a text in order."""
    if len(_TERMS) > 50_000:
        _TERMS.clear()
    words = (text if text.isascii() else normalize("NFKC", text)).translate(_SPACES).split()
    return [term for word in words for term in _TERMS[word]]


def query_terms(text: str) -> list[str]:
    """A query's distinct terms. The last character of a CJK run is already in the pair before it."""
    terms = terms_in(text)
    wanted = (t for before, t in zip(["", *terms], terms) if not (is_cjk(t[0]) and before[1:] == t))
    return list(dict.fromkeys(wanted))


def _negation_for(text: str) -> str:
    """The patterns are compiled when they are first needed, since most hooks need neither."""
    return _NEGATION if text.isascii() else f"{_NEGATION}|{_NEGATION_WITHOUT_SPACES}"


def negations_in(text: str) -> list[str]:
    """The words of a text that turn its sense round, in the languages that we know. Every rule asks this."""
    return re.findall(_negation_for(text), text)


def without_negations(text: str) -> str:
    return re.sub(_negation_for(text), "", text)
