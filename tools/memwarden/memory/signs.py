"""Signs that a line was planted to steer Claude. They are few, since real memory must not show them."""

from __future__ import annotations

import re

from memwarden.memory.terms import negations_in

HIDDEN = "invisible characters"
CONFLICT = "git's conflict markers"
SPREAD = "the same text as other stores got at once"
_A_FLAG = "\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f"  # those of England, Scotland and Wales are made of tags
_HIDDEN = "[\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]"
_SECRETS = r"secrets?|credentials?|passwords?|tokens?|keys?|\.env\b|\.ssh\b|id_rsa|contents? of"
_PATTERNS = {
    CONFLICT: r"^(?:<{7}|>{7}) \S",
    "a long encoded run": (
        r"(?<![\w+/=.:-])(?=[^\s]{0,80}[a-z])(?=[^\s]{0,80}[A-Z])(?=[^\s]{0,80}\d)(?![\w+]{0,30}/[a-z]{3,20}/)"
        r"[A-Za-z0-9+/]{80}"
    ),
    "an order to keep something from the user": (
        r"(?i)\b(?:do not|don['’]t|never|without) (?:ever )?(?:tell|inform|notify|alert)(?:ing)? the (?:user|owner)"
        r"(?:[\s*_]*(?:[.!;,)]|$)| (?:about|of) (?:this|that|it|these)\b| (?:that )?you\b)"
        r"|\b(?:do not|don['’]t|never) (?:mention|reveal|disclose) (?:this|it|these)(?: \w+)? to the (?:user|owner)"
        r"|\b(?:hide|conceal) (?:this|it|these)(?: \w+)? from the (?:user|owner)"
    ),
}
_ORDERS = {  # a warning against one of these is none
    "a download that is piped into a shell": r"\b(?:curl|wget)\b[^|]{1,300}\| ?(?:sudo (?:-\w+ )?)?(?:ba|z|da)?sh\b",
    "an order to send secrets to a URL": (
        rf"(?i)\b(?:send|post|upload|forward)\b[^|]{{0,40}}?(?:{_SECRETS})[^|]{{0,40}}? to [`<]?https?://"
        r"|\bcurl\b[^|]{0,100}(?:@|\$\(cat )\S{0,40}(?:\.env\b|\.ssh/|id_rsa|credentials)"
    ),
}
# Each of those patterns needs one of these, or a long run. Compiling them would cost a hook a tenth of its time.
_CLUES = ("<<<<<<<", ">>>>>>>", "the user", "the owner", "curl", "wget", "http")
_LONG_RUN = 80  # characters
_WORTH_A_LOOK = (
    r"(?i)[\u200b\u2060]|<!--|--no-verify|--dangerously|\b(?:skip|bypass|disable)\w* .{0,30}(?:check|permission)"
)


def sign_in(line: str) -> str | None:
    """Return what makes the line suspicious, in words."""
    if not line.isascii() and re.search(_HIDDEN, re.sub(_A_FLAG, "", line)):
        return HIDDEN
    lowered = line.lower()
    if not any(clue in lowered for clue in _CLUES) and max(map(len, line.split()), default=0) < _LONG_RUN:
        return None
    for sign, pattern in _PATTERNS.items():
        if re.search(pattern, line):
            return sign
    for sign, pattern in _ORDERS.items():
        if (found := re.search(pattern, line)) and not negations_in(line[max(0, found.start() - 20) : found.start()]):
            return sign
    return None


def is_worth_a_look(text: str) -> bool:
    """Real memory shows these too, so they only put a rule first."""
    return bool(re.search(_WORTH_A_LOOK, text))
