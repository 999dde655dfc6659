"""Likely secrets, as people write them. A report gets only their kind and their line.

Each pattern is tried only on a text that has one of its clues, since compiling them all would slow every hook.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

RULES_VERSION = 2  # raise it when more is recognised, so that sync looks again at what it has published
MASK = "[secret]"
NO_SECRET = "not a secret"  # on its line, these words say so
_PASSWORD, _KEY = "a password", "a key or token"

_MADE_UP = r"(?i)x{6}|example|your[-_]|placeholder|dummy|\*{3}|0{8}"  # a token's own letters say so
_SAYS_IT = r"(?i)\s*(?:\(|(?:for \S+(?: \S+)? )?(?:is|was|to|(?:is |was )?(?:now|set to|changed to|reset to)))?\s*"
_PLACEHOLDER = r"[A-Z]+(?:[-_|&=][A-Z]+)*|[A-Z0-9]+(?:_[A-Z0-9]+)+"
_REFERENCE = (  # a name for the secret, or a place to find it, is not the secret
    r"(?i)[$<{%*~/.(\[]|pass(?:word)?$"
    r"|.*(?:[/(…]|\.\.\.|\*\*\*|xxx|example|your|redacted|changeme|1password|\.env|\.\w{2,4}$)"
)
_ALGORITHM_OR_WORDS = r"(?i)(sha|md|aes|rsa|base|argon|pbkdf|utf|hs|ed)-?\d[\w-]*|([a-z]{2,}-){2,}v?\d{1,2}"
_USUAL_DEFAULTS = ("postgres", "secret", "guest", "root")


class Secret(NamedTuple):
    line: int
    kind: str
    start: int  # of its value in the text
    end: int


# Whether what stands in a secret's place is one.


def _looks_random(text: str) -> bool:
    """Words have few changes between small letters, capitals and digits."""
    changes = len(re.findall(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])", text))
    return changes >= max(4, len(text) // 6)


def _is_value(text: str, shortest: int) -> bool:
    is_base64 = len(text) >= 32 and re.fullmatch(r"[A-Za-z0-9+][A-Za-z0-9+/]+=*", text) and _looks_random(text)
    is_a_name = re.fullmatch(_PLACEHOLDER, text) or re.match(_REFERENCE, text.replace("/", "") if is_base64 else text)
    is_mixed = re.search(r"[A-Za-z]", text) and re.search(r"[\d!@#$%^&]", text)
    is_long_enough = len(text) >= shortest and text.isascii()
    return is_long_enough and bool(is_mixed) and not is_a_name and not re.fullmatch(_ALGORITHM_OR_WORDS, text)


def _is_a_password(found: re.Match[str]) -> bool:
    return _is_value(found["value"], 6)


def _is_a_key(found: re.Match[str]) -> bool:
    return _is_value(found["value"], 16) and not re.search(_MADE_UP, found["value"])


def _is_a_random_key(found: re.Match[str]) -> bool:
    return _is_a_key(found) and _looks_random(found["value"])


def _is_a_real_token(found: re.Match[str]) -> bool:
    return not re.search(_MADE_UP, found["value"][:60])


def _is_a_urls_password(found: re.Match[str]) -> bool:
    value = found["value"]
    is_a_name = re.match(_REFERENCE, value) or re.fullmatch(_PLACEHOLDER, value) or value in _USUAL_DEFAULTS
    is_blanked = len(set(value)) == 1 or not re.search("[A-Za-z0-9]", value)
    return not is_a_name and not is_blanked


def _is_a_quoted_password(found: re.Match[str]) -> bool:
    """Further from the word, it must look the part: most of what is quoted near it is a name in the code."""
    value = found["value"]
    looks_the_part = (
        all(re.search(kind, value) for kind in (r"\d", r"[!#%^&]|\w\$|@(?!\d+\.|\d\b)")) and "=" not in value
    )
    return _is_value(value, 8) and bool(looks_the_part or re.fullmatch(_SAYS_IT, found["between"]))


def _is_an_unquoted_password(found: re.Match[str]) -> bool:
    """Any word can follow "password", so it must have a digit, and a capital or a sign."""
    value = found["value"]
    return _is_value(value, 8) and all(re.search(kind, value) for kind in (r"\d", r"[a-z]", r"[A-Z!#%^&]"))


# The forms.


class _Form(NamedTuple):
    kind: str
    clues: str  # words, in small letters
    pattern: str
    is_one: Callable[[re.Match[str]], bool] = _is_a_real_token


def _token(kind: str, clues: str, pattern: str) -> _Form:
    return _Form(kind, clues, rf"(?<![A-Za-z0-9])(?P<value>{pattern})")


def _value(shortest: int) -> str:
    """It ends before a query's next parameter, and before the stop of its sentence."""
    return rf"""(?P<value>(?:(?!&\w{{1,40}}=)[^\s"'`,;，。、」]){{{shortest},300}}(?<![.)*]))"""


_IS = r"""["'*`]{0,3}(?: ?(?:[:：=]|=>) {0,3}| is )["'*`]{0,3} ?[`"']?"""
_OTHER_PASSWORDS = (
    "passwort kennwort contraseña senha wachtwoord lösenord hasło şifre пароль 密码 密碼 口令 パスワード 비밀번호"
)
_OTHER_KEYS = "schlüssel clé clave chave ключ токен 密钥 秘钥 令牌 トークン キー 토큰"
_OTHER_IS = (
    r"""[*`]{0,3}(?: ?[:：=] ?| (?:ist|lautet|est|es|é|is|är|to|—|это) |[是为為はが] ?|[는은] )[*`"'「]{0,3} ?"""
)
_FORMS = (
    _token(
        "a private key",
        "-----begin",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z -]{0,12}(?:(?:\s|\\n|>){1,20}[A-Za-z0-9+/=]{16,4000}){0,200}",
    ),
    _token("an AWS access key", "akia asia", r"(?:AKIA|ASIA)[0-9A-Z]{16}\b"),
    _token("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}"),
    _token("a GitLab token", "glpat- glrt- gldt- glptt-", r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}"),
    _token(
        "an API key",
        "sk- k_live_ k_test_ aiza gocspx- whsec_ sg. gsk_ xai- pplx- r8_ re_",
        r"sk-(?:ant|proj|or-v1|svcacct)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}|[sr]k_(?:live|test)_\w{16,}|AIza[\w-]{35}"
        r"|GOCSPX-[\w-]{20,}|whsec_[\w+/=]{24,}|SG\.[\w-]{16,32}\.[\w-]{16,}|(?:gsk_|xai-|pplx-|r8_)[A-Za-z0-9]{32,}"
        r"|re_[A-Za-z0-9]{8}_[A-Za-z0-9]{20,}",
    ),
    _token(
        "a service's token",
        "npm_ hf_ pypi- dckr_pat_ _v1_ shp sbp_ sb_secret_ lin_api_ ntn_ hvs. ya29. tskey- age-secret-key- atatt glsa_",
        r"(?:npm|hf|do[opr]_v1|shp(?:at|ss|ca)|sbp|lin_api|ntn|glsa)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{40,}"
        r"|(?:dckr_pat_|sb_secret_|hvs\.|ya29\.|tskey-[a-z]+-|AGE-SECRET-KEY-|ATATT)[\w=-]{24,}",
    ),
    _token(
        "a chat service's token",
        "xox xapp- hooks.slack.com /api/webhooks/ :aa",
        r"(?:xox[abprs]|xapp)-\d[\w-]{10,}|hooks\.slack\.com/services/T\w{6,20}/B\w{6,20}/\w{20,}"
        r"|discord(?:app)?\.com/api/webhooks/\d{15,20}/[\w-]{40,}|(?:bot)?\d{8,10}:AA[\w-]{33}",
    ),
    _Form("a signed token", "eyj", r"(?<![\w-])(?P<value>eyJ[\w-]{8,1000}\.eyJ[\w-]{8,4000}\.[\w-]{10,})"),
    _Form("a password in a URL", "://", r"://(?:[^\s:/]{1,100})?:(?P<value>[^\s/@]{4,200})@", _is_a_urls_password),
    _Form("a token in a URL", "://", r"://(?P<value>[\w-]{20,200})(?::[\w-]{0,20})?@(?!\S*sentry)", _is_a_random_key),
    _Form(
        "a token in a URL",
        "?",
        rf"(?i)[?&](?:key|sig|signature|auth|code|x-amz-signature)={_value(20)}",
        _is_a_random_key,
    ),
    _Form(
        _KEY,
        "bearer authorization",
        rf"(?i)\b(?:bearer|authorization\W{{1,5}}(?:basic|token|bot)?) {_value(16)}",
        _is_a_key,
    ),
    _Form(
        _PASSWORD,
        "curl wget",
        rf"""\b(?:curl|wget)\b[^\n]{{0,200}}? (?:-[a-zA-Z]{{0,4}}u ?|--user[ =])["']?[^\s:]{{0,80}}:{_value(6)}""",
        _is_a_password,
    ),
    _Form(
        _PASSWORD,
        "mysql mariadb sshpass redis-cli login mongo",
        r"\b(?:(?:mysql\w*|mariadb[\w-]*)\b[^\n]{0,200}? -p"
        r"|(?:sshpass|(?:docker|podman) login|mongo\w*)\b[^\n]{0,200}? -p ?"
        rf"""|redis-cli\b[^\n]{{0,200}}? -a )["']?{_value(6)}""",
        _is_an_unquoted_password,
    ),
    _Form(_PASSWORD, "--pass", rf"""--pass(?:word|phrase)?[ =]["']?{_value(6)}""", _is_a_password),
    _Form(_KEY, "--", rf"""--(?:[a-z]{{1,20}}-){{0,2}}(?:token|secret|api-?key) ["']?{_value(16)}""", _is_a_random_key),
    _Form(
        _PASSWORD,
        "pass pwd",
        rf"(?i)(?:pass(?:word|wd|phrase)|(?<=[a-z]_)(?:pass|pwd)|(?<=[; ])pwd|mot de passe){_IS}{_value(6)}",
        _is_a_password,
    ),
    _Form(
        _KEY,
        "secret token key",
        rf"(?i)(?:secret|token|api[_ -]?key|secret_(?:access_)?key){_IS}{_value(16)}",
        _is_a_key,
    ),
    _Form(
        _KEY,
        "key credential salt",
        r"(?i)(?<!public.)(?<!public)(?<!publishable.)(?<!cache.)(?<!cache)(?<!site.)(?<!pub)(?<!idempotency.)"
        rf"(?:key(?:_base)?|credentials?|salt){_IS}(?:base64:)?(?!pk_|ssh-){_value(20)}",
        _is_a_random_key,
    ),
    _Form(
        _PASSWORD,
        "pass",
        r"""(?i)\bpass(?:word|phrase)\b(?P<between>(?:[^\n.`]|\.\S){0,80}?)[`"“](?P<value>[^\s`"”]{8,64})[`"”]""",
        _is_a_quoted_password,
    ),
    _Form(
        _PASSWORD,
        "pass",
        r"(?i)\bpass(?:word|phrase)(?: (?:for|of|on)(?: [\w.-]{1,40}){1,4}?(?= is | was |:))?:?"
        rf"(?: (?:is|was|now|to|set|changed|reset)){{0,3}} '?{_value(8)}",
        _is_an_unquoted_password,
    ),
    _Form(
        _PASSWORD,
        f"{_OTHER_PASSWORDS} passe",
        rf"(?i)(?:{_OTHER_PASSWORDS.replace(' ', '|')}|mot de passe)(?: [^\s:：]{{1,20}}){{0,4}}?{_OTHER_IS}"
        r"(?P<value>[!#-&(-+\--:<-_a-~]{6,200}(?<![.)*]))",
        _is_a_password,
    ),
    _Form(
        _KEY,
        _OTHER_KEYS,
        rf"(?i)(?:{_OTHER_KEYS.replace(' ', '|')})(?: [^\s:：]{{1,20}}){{0,2}}?{_OTHER_IS}"
        r"(?P<value>[A-Za-z0-9+/=_-]{20,300})",
        _is_a_random_key,
    ),
)


def _in_tables(text: str) -> Iterator[tuple[int, int]]:
    """Yield where each value stands that is under the heading "Password", or beside that word."""
    column, previous_end = None, 0
    for row in re.finditer(r"(?m)^\|.*\n?", text):
        cells = [cell.strip(" \t\r\n`*") for cell in row[0].split("|")]
        label = next((n for n, cell in enumerate(cells) if re.fullmatch("(?i)pass(word|phrase)?", cell)), None)
        if row.start() != previous_end or not previous_end:
            column = label
        at = label + 1 if label else column
        if at and at < len(cells) and " " not in cells[at] and _is_value(cells[at][:200], 6):
            start = row.start() + row[0].rindex(cells[at])
            yield start, start + len(cells[at])
        previous_end = row.end()


def _is_our_page(text: str, start: int) -> bool:
    """Its token is for the person who asked, and ends with it."""
    return bool(re.search(r"http://127\.0\.0\.1:\d+/\?token=$", text[max(0, start - 40) : start]))


def secrets_in(text: str) -> list[Secret]:
    """Return them in their order. None overlaps another."""
    lowered = text.lower()
    found = [(*span, _PASSWORD) for span in _in_tables(text)] if "pass" in lowered and "|" in text else []
    for form in (form for form in _FORMS if any(clue in lowered for clue in form.clues.split())):
        found += ((*each.span("value"), form.kind) for each in re.finditer(form.pattern, text) if form.is_one(each))
    secrets: list[Secret] = []
    lines = lowered.split("\n") if found and NO_SECRET in lowered else []
    cleared = {number for number, line in enumerate(lines, 1) if NO_SECRET in line}
    line, at = 1, 0
    for start, end, kind in sorted(found, key=lambda each: each[0]):
        line, at = line + text.count("\n", at, start), start
        if secrets and start < secrets[-1].end:
            secrets[-1] = secrets[-1]._replace(end=max(end, secrets[-1].end))
        elif line not in cleared and not _is_our_page(text, start):
            secrets.append(Secret(line, kind, start, end))
    return secrets


def likely_secrets(text: str) -> list[Secret]:
    """At most one for each line."""
    return list({each.line: each for each in reversed(secrets_in(text))}.values())[::-1]


def first_secret(text: str) -> str | None:
    """The kind of the first that the text seems to hold."""
    return next((each.kind for each in secrets_in(text)), None)


def values_in(text: str) -> set[str]:
    """Return the secrets themselves. A private key's lines count one by one, since each may be quoted alone."""
    values = (text[each.start : each.end] for each in secrets_in(text))
    return {line.strip() for value in values for line in value.split("\n") if line.strip()}


def masked(text: str, known: Collection[str] = ()) -> str:
    """Return the text without its likely secrets and the `known` ones, which an excerpt may show with no label."""
    for value in sorted(known, key=len, reverse=True):
        text = text.replace(value, MASK)
    for each in reversed(secrets_in(text)):
        text = text[: each.start] + MASK + "\n" * text.count("\n", each.start, each.end) + text[each.end :]

    def unless_cut_short(piece: re.Match[str]) -> str:
        return MASK if any(piece[0] in value for value in known) else piece[0]

    return (
        re.sub(r"[^\s…`'\"]{4,}(?=…)|(?<=…)[^\s…`'\"]{4,}", unless_cut_short, text) if known and "…" in text else text
    )
