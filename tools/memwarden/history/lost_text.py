"""What some changes have lost: the statements that a store no longer makes, and the notes that nothing leads to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from memwarden.base.files import encode
from memwarden.base.state import Damaged
from memwarden.base.words import count
from memwarden.history.elsewhere import Elsewhere, elsewhere_than
from memwarden.history.forgotten import forgotten_in
from memwarden.history.records import (
    Change,
    DatedChange,
    Event,
    Snapshot,
    Version,
    Versions,
    changes_between,
    digest,
    net,
)
from memwarden.history.repository import History
from memwarden.history.rules.importance import importance
from memwarden.history.rules.statements import Lost, lost_statements, still_lost
from memwarden.history.texts import text_of
from memwarden.memory.graph import Graph
from memwarden.memory.links import links_in, targets_in
from memwarden.memory.listing import INDEX, RESERVED, is_list, is_markdown
from memwarden.memory.notes import AGELESS, Note, frontmatter, is_a_rule_note
from memwarden.memory.secrets import values_in
from memwarden.memory.statements import Statement
from memwarden.memory.stores import Store

_SAME_EDIT = 600  # seconds within which a session may write text in one place, and then take it from another
_HALF = 16  # bytes of a hash
_QUICK_CHANGES = 500
_LINES_ARE_QUICKER = 20  # than statements, to compare
_Files = tuple[tuple[str, Version], ...]


class Stranded(NamedTuple):
    unreachable: list[str]  # notes that are still there
    is_personal: bool  # one of them is a user or feedback note
    dropped_pointers: int  # from the index, to notes that are still there
    by: set[str]  # the files that lost a link


class Loss(NamedTuple):
    statements: dict[int, Lost]  # the most important first; each keeps its number when others come back
    unreachable: list[str]  # the notes that nothing leads to, and the files that are no Markdown and have gone
    back: Sequence[tuple[int, Lost]] = ()  # those whose own words have come back since
    let_go: Sequence[tuple[int, Lost]] = ()  # those that a person has decided to do without

    @property
    def hashes(self) -> set[bytes]:
        """Of all that is undecided."""
        statements = (statement_hash(each.statement) for each in self.statements.values())
        return {*statements, *map(note_hash, self.unreachable)}


def statement_hash(statement: Statement) -> bytes:
    """It is that of its words. For a twin, the second half is that of its place."""
    of_its_words = digest(encode(statement.key))
    return of_its_words[:_HALF] + digest(encode(statement.identity))[_HALF:] if statement.is_twin else of_its_words


def words_hashed(hashed: bytes) -> bytes:
    """Return the part of a statement's hash that its twins share."""
    return hashed[:_HALF]


def hashes_of(statement: Statement) -> set[bytes]:
    """Return both that it can be listed under. That of its words alone stands for all its twins."""
    return {statement_hash(statement._replace(is_twin=is_twin)) for is_twin in (False, True)}


def note_hash(name: str) -> bytes:
    return digest(encode(f"\0{name}"))


def earlier_versions(changes: Sequence[DatedChange]) -> dict[str, list[Version]]:
    """By name, the versions that the changes replaced, oldest first."""
    versions: dict[str, list[Version]] = {}
    for name, old in dict.fromkeys((name, old) for _, (name, old, _) in changes if old):
        versions.setdefault(name, []).append(old)
    return versions


def taking_changes(history: History, changes: Iterable[DatedChange]) -> dict[str, list[Change]]:
    """By name, those that took something out of their file, oldest first."""
    taking: dict[str, list[Change]] = {}
    for _, change in changes:
        if history.taken.anything(change):
            taking.setdefault(change.name, []).append(change)
    return taking


def _files_before(history: History, store: Store, first: Snapshot) -> Versions:
    """Return the store as it was before a change, and before what the same session did just earlier."""
    session, earlier = first.author.session, history.snapshots.before(store, first)
    while earlier and earlier.event and session and earlier.author.session == session:
        if first.time - earlier.time > _SAME_EDIT:
            break
        earlier = history.snapshots.before(store, earlier)
    return history.snapshots.files_at(store, earlier.id) if earlier else {}


def statements_lost(
    history: History,
    store: Store,
    changes: Sequence[DatedChange],
    now: Versions,
    elsewhere: Elsewhere,
    listed: Iterable[bytes] = (),
) -> list[Lost]:
    """Those that the `changes` replaced, and that neither the files `now` nor those `elsewhere` make.

    Other words do not stand in for a statement that has been `listed` as lost.
    """
    standing = {version.hash for version in now.values()} | elsewhere.hashes
    old: list[tuple[str, Version]] = []
    between: list[Change] = []
    for name, taking in taking_changes(history, changes).items():
        # Only a file's first and last versions are read whole. What went in between is known from each change.
        its = [change for change in taking if change.old and change.old.hash not in standing]
        old += ((name, change.old) for change in dict.fromkeys([*its[:1], *its[-1:]]) if change.old)
        between += its[1:-1]
    if not old:
        return []
    touched = {name for _, (name, _, _) in changes}
    new = tuple((name, version) for name, version in now.items() if name in touched)
    unchanged = tuple((name, version) for name, version in now.items() if name not in touched)
    start = store, next(snapshot for snapshot, change in changes if history.taken.anything(change))
    return _compared(history, start, tuple(old), tuple(between), new, unchanged, elsewhere, frozenset(listed))


@lru_cache(maxsize=1)  # a loss is counted right after it is judged, and usually from the very same files
def _compared(
    history: History,
    start: tuple[Store, Snapshot],
    old: _Files,
    between: tuple[Change, ...],
    new: _Files,
    unchanged: _Files,
    elsewhere: Elsewhere,
    listed: frozenset[bytes],
) -> list[Lost]:
    def texts(files: _Files) -> Iterator[tuple[str, str]]:
        return ((name, text_of(history, version)) for name, version in files)

    def others() -> Iterator[tuple[str, str]]:
        yield from texts(unchanged)
        yield from ((f"/{number}.md", text) for number, text in enumerate(elsewhere.texts(history)))

    def earlier() -> dict[str, str]:
        since = changes_between(_files_before(history, *start), dict((*new, *unchanged)))
        return {name: text_of(history, version) for name, version, _ in since}

    return lost_statements(
        texts(old),
        dict(texts(new)),
        others(),
        more=map(history.taken.statements, between),
        is_listed=lambda each: bool(listed) and not listed.isdisjoint(hashes_of(each)),
        earlier=earlier,
    )


def is_quick_to_judge(history: History, store: Store, changes: Sequence[DatedChange], budget: int) -> bool:
    """Whether finding what the `changes` lost means parsing at most `budget` bytes."""
    size, taken = history.copies.size, history.taken
    unknown = [change for _, change in changes if change.old and not taken.is_known(change)]
    if len(unknown) > _QUICK_CHANGES or sum(size(each.old) for each in unknown) > _LINES_ARE_QUICKER * budget:
        return False
    if not (taking := taking_changes(history, changes).values()):
        return True
    whole: list[Version | None] = [*history.snapshots.present(store).values()]
    whole += (change.new for change in elsewhere_than(history, store, changes).arrivals)
    whole += (change.old for its in taking for change in {its[0], its[-1]} if change.old)
    between = (change.old for its in taking for change in its[1:-1] if not taken.is_known(change, "statements"))
    return sum(map(size, whole)) + sum(map(size, between)) <= budget


def _notes(history: History, files: Versions) -> dict[str, Note]:
    texts = ((name, text_of(history, version)) for name, version in files.items() if is_markdown(name))
    return {name: Note(name, text, *frontmatter(text), 0) for name, text in texts}


def _starting_texts(history: History, changes: Sequence[DatedChange]) -> dict[str, str]:
    """By name, the text before the first of the `changes`; and with it what a plan or another session wrote since."""
    texts: dict[str, str] = {}
    last: dict[str, tuple[Version | None, str | None]] = {}
    for snapshot, (name, old, new) in changes:
        if old and is_markdown(name) and (name not in texts or last[name] != (old, snapshot.session)):
            texts[name] = texts.get(name, "") + text_of(history, old) + "\n"
        last[name] = new, snapshot.session
    return texts


def stranded(history: History, store: Store, changes: Sequence[DatedChange], now: Versions) -> Stranded:
    """The notes that the index led to, had it not been for the `changes`, and no longer does."""
    if not taking_changes(history, changes) or history.meta.of_store(store, "recalled by file"):
        return Stranded([], False, 0, set())
    then = _starting_texts(history, changes)

    def targets(name: str, text: str) -> set[str]:
        return {link.target for link in links_in(text, name)}

    def loses_a_link(name: str) -> bool:
        """A list may name a note in ways that only the whole store can tell."""
        text = text_of(history, now.get(name))
        return bool(
            targets(name, then[name]) - targets(name, text) or (is_list(name) and len(text) + 1 < len(then[name]))
        )

    by = set(filter(loses_a_link, then))
    is_out_of_reach = INDEX in now and now[INDEX].is_link  # the text behind a symlink is not in history
    if not by or is_out_of_reach:
        return Stranded([], False, 0, set())
    after = _notes(history, now)
    before = after | {name: Note(name, text, *frontmatter(text), 0) for name, text in then.items()}
    cut_off = Graph(before).reach() - Graph(after).reach()
    names = sorted(
        name for name in cut_off if name in after and after[name].body.strip() and not name.startswith(RESERVED)
    )
    pointed_to = (set(targets_in(notes[INDEX].text)) if INDEX in notes else set() for notes in (before, after))
    dropped = set.difference(*pointed_to) & after.keys()
    return Stranded(names, any(after[name].type in AGELESS for name in names), len(dropped), by)


def _ranked(history: History, lost: list[Lost], versions: Mapping[str, list[Version]]) -> list[Lost]:
    """The most important first, and among equals the likeliest to be gone. What was altered comes last."""
    files = {each.statement.file for each in lost}
    personal = {name for name in files if is_a_rule_note(name, text_of(history, versions[name][0]))}
    secrets = {
        name: {value for each in versions[name] for value in values_in(text_of(history, each))} for name in files
    }
    weighed = (
        each._replace(
            importance=importance(each.statement, each.statement.file in personal),
            is_a_rule=each.statement.file in personal,
            has_a_secret=any(value in each.statement.text for value in secrets[each.statement.file]),
        )
        for each in lost
    )
    return sorted(weighed, key=lambda each: (each.changed, -each.importance, -round(each.likelihood, 6)))


def reachable_in(history: History, files: Versions) -> set[str]:
    return Graph(_notes(history, files)).reach()


def reachable_at(history: History, store: Store, snapshot: int) -> set[str]:
    return reachable_in(history, history.snapshots.files_at(store, snapshot))


def loss_of_changes(history: History, store: Store, changes: Sequence[DatedChange]) -> Loss:
    """What some changes have lost that the store lacks now."""
    now = history.snapshots.present(store)
    lost = statements_lost(history, store, changes, now, elsewhere_than(history, store, changes))
    forgotten = forgotten_in(history, store)
    ranked = _ranked(history, [each for each in lost if each.statement not in forgotten], earlier_versions(changes))
    return Loss(dict(enumerate(ranked, 1)), stranded(history, store, changes, now).unreachable)


def _missing_copies(history: History, changes: Sequence[DatedChange]) -> int:
    """Without one, all that it said would seem never to have been said."""
    replaced = {old for _, (_, old, _) in changes if old}
    return len({old.hash.hex() for old in replaced if not history.copies.has(old)} - history.meta.lost_copies())


def _still_lost(history: History, lost: list[Lost], since: list[Change]) -> dict[Statement, Lost]:
    if not lost or not since:
        return {each.statement: each for each in lost}
    then = {name: text_of(history, old) for name, old, _ in since}
    return still_lost(lost, then, {name: text_of(history, new) for name, _, new in since})


def _with_earlier_twins(history: History, event: Event, lost: list[Lost]) -> list[Lost]:
    """A statement whose twin an earlier event lost is a twin too, or it would count as back along with that one."""
    earlier: dict[bytes, set[bytes]] = {}
    for hashed in history.listed.before(event.id) if lost else ():
        earlier.setdefault(words_hashed(hashed), set()).add(hashed)

    def has_a_twin(statement: Statement) -> bool:
        return bool(earlier.get(words_hashed(statement_hash(statement)), set()) - hashes_of(statement))

    return [each._replace(statement=each.statement.as_twin()) if has_a_twin(each.statement) else each for each in lost]


def _other_files_gone(changes: Sequence[DatedChange], now: Versions, elsewhere: Elsewhere) -> list[str]:
    standing = {version.hash for version in now.values()} | elsewhere.hashes
    removed = ((name, old) for name, old, new in net(change for _, change in changes) if old and not new)
    return [name for name, old in removed if not is_markdown(name) and name not in now and old.hash not in standing]


def loss_of_event(history: History, event: Event, store_now: Store | None = None) -> Loss:
    """What an event lost that is still lost, and undecided. `store_now` is where its project's memory is today."""
    changes = history.snapshots.changes_of_event(event.id)
    if not changes:
        return Loss({}, [])
    if event.unreviewed and (missing := _missing_copies(history, changes)):
        message = f"history is damaged: event {event.id} needs {count(missing, 'copy')} that it cannot find"
        raise Damaged(message, hint="run `memwarden admin rebuild`")
    store = store_now or event.store
    now, last = history.snapshots.present(store), changes[-1].snapshot
    is_latest = store.path == event.store.path and last == history.snapshots.latest(event.store)
    outcomes = {name: new for _, (name, _, new) in changes}
    after = now if is_latest else history.snapshots.files_at(event.store, last.id)
    after = {name: version for name, version in after.items() if outcomes.get(name, version)}
    elsewhere = elsewhere_than(history, event.store, changes)
    listed = history.listed.of(event.id)
    found = statements_lost(history, event.store, changes, after, elsewhere, listed)
    ranked = _ranked(history, _with_earlier_twins(history, event, found), earlier_versions(changes))
    unreachable = [
        name for name in stranded(history, store, changes, after).unreachable if not listed.get(note_hash(name))
    ]
    if after != now and unreachable:
        reached = reachable_in(history, now)
        unreachable = [name for name in unreachable if name in now and name not in reached]
    unreachable += (name for name in _other_files_gone(changes, now, elsewhere) if not listed.get(note_hash(name)))
    still = _still_lost(history, ranked, changes_between(after, now))
    lost, back, let_go, forgotten = {}, [], [], forgotten_in(history, store)
    for number, each in enumerate(ranked, 1):
        if each.statement not in still:
            back.append((number, each))
        elif any(map(listed.get, hashes_of(each.statement))) or each.statement in forgotten:
            let_go.append((number, each))
        else:
            lost[number] = still[each.statement]
    return Loss(lost, unreachable, back, let_go)
