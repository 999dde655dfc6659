"""How much a lost statement matters, going by its words and where it stood. Its length counts for nothing."""

import re

from memwarden.memory.statements import Statement

_RULE = re.compile(
    r"(?i)\b(?:never|always|must|mustn't|don['’]t|do not|avoid|prefers?|instead of|forbidden|mandatory|be careful"
    r"|nie|niemals|immer|muss|jamais|toujours|nunca|siempre|sempre|никогда|всегда|нельзя)\b"
    r"|必须|不要|禁止|务必|必ず|絶対|しないこと|반드시|절대"
)
_OF_THE_USER = re.compile(
    r"(?i)\b(?:user|owner)(?:['’]s)? (?:\w+ )?(?:wants?|asked|said|prefers?|insists?|corrected|rejected|expects?|rule)"
    r"|\bcorrection\b|用户|ユーザー"
)
_REASON = re.compile(
    r"(?i)\b(?:because|so that|otherwise|decided|decision|chose|rationale|root cause|gotcha|pitfall|workaround"
    r"|weil|parce que|porque|потому что)\b|\bwhy\W{0,3}:|因为|原因|なぜなら|ため"
)
# A program with a flag or a subcommand. Code, such as `x = 1` or `fn main()`, has other signs.
_COMMAND = re.compile(r"`(?:\$ )?[a-z./~][\w./~-]* (?:--?[a-zA-Z]|[a-z./~][\w./:~-]*(?:`| (?![=:({<])))")
_DATED = re.compile(r"\b20\d\d[-/]\d\d(?:[-/]\d\d)?\b|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,12}\b|(?:PR |#)\d{1,6}\b")
_PROGRESS = re.compile(
    r"(?i)\b(?:done|merged|deployed|shipped|released|landed|pushed|committed|uncommitted|completed?|finished|closed"
    r"|fixed|resolved|added|opened|started|pending|blocked|awaiting|in progress|wip|passing|passed|green|as of"
    r"|status)\b|完成|已部署|完了"
)
_TASK = re.compile(r"\[[xX]\] |[✅⏳🔄]")
_ABOUT_PROGRESS = re.compile(
    r"(?im)(?<![^\W_])(?:status|progress|hand-?(?:off|over)|changelog|to-?do|backlog|wip"
    r"|(?:session|release|work)[ _-]log|next[ _-](?:steps?|session)|current[ _-](?:state|work|sprint)"
    r"|recent[ _-](?:work|changes|sessions?))"
    r"(?![^\W_]|[ _-](?:codes?|bars?))"
)


def _lasting_signs(statement: Statement) -> int:
    """The user's words count most, then rules, then commands and reasons, then other code."""
    text = statement.text
    if statement.kind == "code":
        return 2 if _COMMAND.match(f"`{text}`") and not text.endswith((";", "{", ",")) else 1
    signs = (
        (4, _OF_THE_USER.search(text)),
        (3, _RULE.search(text)),
        (2, _COMMAND.search(text)),
        (2, _REASON.search(text)),
    )
    return sum(points for points, found in signs if found)


def is_progress(statement: Statement) -> bool:
    """Whether it reports how some work stood, and gives no rule, command or reason."""
    text, place = statement.text, f"{statement.file[:-3]}\n{statement.under}"
    is_dated_status = _PROGRESS.search(text) and _DATED.search(f"{text}\n{statement.under}")
    return bool(is_dated_status or _TASK.match(text) or _ABOUT_PROGRESS.search(place)) and not _lasting_signs(statement)


def is_a_rule(statement: Statement) -> bool:
    return bool(_RULE.search(statement.text))


def is_instruction(statement: Statement) -> bool:
    """Whether it is a rule, a wish of the user's or a command: what is worth an alert although no file shrank."""
    if statement.kind == "code":
        return _lasting_signs(statement) > 1
    return any(pattern.search(statement.text) for pattern in (_OF_THE_USER, _RULE, _COMMAND))


def importance(statement: Statement, is_personal: bool) -> int:
    """`is_personal` says that its note is about the user or their corrections. A report of progress gets 0."""
    return 0 if is_progress(statement) else 1 + 3 * is_personal + _lasting_signs(statement)
