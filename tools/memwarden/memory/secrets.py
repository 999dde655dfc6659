"""Likely secrets. Only their kind and their line leave this module."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

RULES_VERSION = 1  # raise it when more is recognised, so that sync looks again at what it has published

_TOKENS = {
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY",
    "an AWS access key": r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30}|github_pat_\w{40})",
    "a GitLab token": r"\bglpat-[\w-]{20}",
    "an API key": r"\b(?:sk-(?:ant|proj)-[\w-]{20}|sk-[A-Za-z0-9]{32}|[sr]k_live_\w{16}|AIza[\w-]{35})",
    "a registry token": r"\b(?:npm|hf)_[A-Za-z0-9]{30}",
    "a Slack token": r"\bxox[abprs]-\d[\w-]{10}|hooks\.slack\.com/services/T\w{6,20}/B\w{6,20}/\w{20}",
    "a signed token": r"(?<![\w-])eyJ[\w-]{8,1000}\.eyJ[\w-]{8,4000}\.[\w-]{10}",
}
_IN_URL = r"://[^\s:/@]{1,100}:([^\s/@]{4,200})@"
_ASSIGNED = (
    r"(?i)(pass(?:word|wd|phrase)|(?<=[a-z]_)pass|secret|token|api[_ -]?key|secret_(?:access_)?key)"
    r"""["'*`]{0,3}(?: ?[:=] {0,3}| is )["'*`]{0,3} ?([^\s"'`,;]{6,200})"""
)
_IN_PROSE = r"""(?i)\bpass(?:word|phrase)\b((?:[^\n.`]|\.\S){0,80}?)[`"“]([^\s`"”]{8,64})[`"”]"""
_UNQUOTED = (
    r"(?i)\bpass(?:word|phrase)(?: (?:for|of|on)(?: [\w.-]{1,40}){1,4}?(?= is | was |:))?:?"
    r"(?: (?:is|was|now|to|set|changed|reset)){0,3} '?([^\s'`,;]{8,64})"
)
_MADE_UP = r"(?i)[\w-]{0,200}?(?:x{8}|example|your[-_]|placeholder)"  # a token's own letters say so
_SAYS_IT = r"(?i)\s*(?:\(|(?:for \S+(?: \S+)? )?(?:is|was|to|(?:is |was )?(?:now|set to|changed to|reset to)))?\s*"
_PLACEHOLDER = r"[A-Z]+(?:[-_|&=][A-Z]+)*|[A-Z0-9]+(?:_[A-Z0-9]+)+"
# A name for the secret, or a place to find it, is not the secret.
_REFERENCE = (
    r"(?i)[$<{%*~/.(\[]|pass(?:word)?$"
    r"|.*(?:[/(]|\.\.\.|xxx|example|your|redacted|changeme|1password|\.env|\.\w{2,4}$)"
)


class Secret(NamedTuple):
    line: int
    kind: str


def _is_value(text: str, shortest: int) -> bool:
    text = re.split(r"&\w{1,40}=", text)[0].rstrip(".)")  # a query's next parameter is no part of it
    named = re.fullmatch(_PLACEHOLDER, text) or re.match(_REFERENCE, text.replace("/", "") if len(text) == 40 else text)
    # Nor is the name of an algorithm, or a few hyphenated words.
    named = named or re.fullmatch(
        r"(?i)(sha|md|aes|rsa|base|argon|pbkdf|utf|hs|ed)-?\d[\w-]*|([a-z]{2,}-){2,}v?\d{1,2}", text
    )
    mixed = re.search(r"[A-Za-z]", text) and re.search(r"[\d!@#$%^&]", text)
    return len(text) >= shortest and text.isascii() and bool(mixed) and not named


def _is_a_quoted_password(between: str, quoted: str) -> bool:
    """Further from the word, it must look the part: most of what is quoted near it is a name in the code."""
    looks_the_part = (
        all(re.search(kind, quoted) for kind in (r"\d", r"[!#%^&]|\w\$|@(?!\d+\.|\d\b)")) and "=" not in quoted
    )
    return _is_value(quoted, 8) and bool(looks_the_part or re.fullmatch(_SAYS_IT, between))


def _is_an_unquoted_password(word: str) -> bool:
    """Any word can follow "password", so it must have a digit, and a capital or a sign."""
    return _is_value(word, 8) and all(re.search(kind, word) for kind in (r"\d", r"[a-z]", r"[A-Z!#%^&]"))


def _in_password_columns(text: str) -> Iterator[int]:
    """Where each row of a table starts that has a value under the heading "Password"."""
    column, previous_end = None, 0
    for row in re.finditer(r"(?m)^\|.*\n?", text):
        cells = [cell.strip(" \t\r\n`*") for cell in row[0].split("|")]
        if row.start() != previous_end or not previous_end:
            column = next((n for n, cell in enumerate(cells) if re.fullmatch("(?i)pass(word|phrase)?", cell)), None)
        elif column and column < len(cells) and " " not in cells[column] and _is_value(cells[column][:200], 6):
            yield row.start()
        previous_end = row.end()


def likely_secrets(text: str) -> Iterator[Secret]:
    """At most one for each line."""
    tokens = ((match.start(), kind) for kind, pattern in _TOKENS.items() for match in re.finditer(pattern, text))
    starts = {start: kind for start, kind in tokens if not re.match(_MADE_UP, text[start : start + 250])}
    starts |= {m.start(): "a password" for m in re.finditer(_UNQUOTED, text) if _is_an_unquoted_password(m[1])}
    starts |= {
        m.start(): "a password in a URL"
        for m in re.finditer(_IN_URL, text)
        if not re.match(_REFERENCE, m[1])
        and not re.fullmatch(_PLACEHOLDER, m[1])
        and m[1] not in ("postgres", "secret", "guest", "root")
    }
    starts |= {m.start(): "a password" for m in re.finditer(_IN_PROSE, text) if _is_a_quoted_password(m[1], m[2])}
    starts |= dict.fromkeys(_in_password_columns(text), "a password")
    for match in re.finditer(_ASSIGNED, text):
        password = match[1].lower().startswith("pass")
        if _is_value(match[2], 6 if password else 16):
            starts[match.start()] = "a password" if password else "a key or token"
    line, at, last = 1, 0, 0
    for start in sorted(starts):
        line, at = line + text.count("\n", at, start), start
        if line != last:
            yield Secret(last := line, starts[start])


def first_secret(text: str) -> str | None:
    """The kind of the first that the text seems to hold."""
    return next((kind for _, kind in likely_secrets(text)), None)
