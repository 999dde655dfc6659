"""The plan that brings back just what an event lost, and takes nothing away."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from memwarden.base.errors import NotFound
from memwarden.base.files import decode_saved, encode, is_utf16
from memwarden.base.words import count, shortened, some
from memwarden.events.event import lost_by
from memwarden.history.forgotten import forgotten_in
from memwarden.history.lost_text import Loss, note_hash, statement_hash
from memwarden.history.plans import Draft, File, Plan
from memwarden.history.records import Change, Decision, Event, changes_between, net, renames
from memwarden.history.repository import History
from memwarden.history.rules.replacements import Replacement
from memwarden.history.rules.statements import Lost, count_statements
from memwarden.memory.file_names import is_note_name, name_in
from memwarden.memory.lines import appended
from memwarden.memory.listing import INDEX, is_list, is_markdown
from memwarden.memory.measure import load_index
from memwarden.memory.notes import body_start
from memwarden.memory.pieces import lines_keeping
from memwarden.memory.similar import likely_renames
from memwarden.memory.statements import Statement, identities_of
from memwarden.memory.stores import Store
from memwarden.memory.tree import statements_in
from memwarden.restore.excerpts import EarlierFiles, Excerpt, as_written, excerpts_of, replaced_files
from memwarden.restore.placement import LeftOut, with_excerpts
from memwarden.restore.pointers import add_pointers, finished, give_back_pointers, put_back, written_notes
from memwarden.restore.swaps import make_swaps
from memwarden.run import Run

RESTORED = "restored.md"  # for passages that cannot go back to where they stood
_ITS_HEAD = "---\nname: restored\ndescription: Lost statements that were brought back, from {}\ntype: project\n---\n"


def _key_of_its_successor(lost: Lost) -> str:
    """Empty unless one statement has taken the place of this one alone."""
    if lost.replacement and len(lost.replacement.old) == len(lost.replacement.new) == 1:
        return lost.replacement.new[0].key
    return lost.nearest.key if lost.changed and lost.nearest else ""


class Chosen(NamedTuple):
    """What should come back of one event's loss."""

    event: Event
    loss: Loss
    numbers: Collection[int]  # of statements
    notes: Collection[str]  # those to link again
    in_place: Collection[int] = ()  # those of the `numbers` for which their replacements go
    beside: Collection[int] = ()  # and those that come beside theirs, with all the old text that the question showed

    @property
    def swaps(self) -> list[Replacement]:
        """What was merely cut short gives way to the whole in any case."""
        chosen = ((number, self.loss.statements[number]) for number in sorted(self.numbers))
        swapped = (each for number, each in chosen if number in self.in_place or not each.is_replaced)
        return list(dict.fromkeys(each.replacement for each in swapped if each.replacement))

    @property
    def by_file(self) -> dict[str, list[Statement]]:
        """With all that the swaps would otherwise leave unsaid."""
        files: dict[str, list[Statement]] = {}
        chosen = [self.loss.statements[number].statement for number in sorted(self.numbers)]
        keys = {(each.file, each.key) for each in chosen}
        let_go = {each.statement for _, each in self.loss.let_go}
        kept = dict.fromkeys(filter(None, (self.loss.statements[number].replacement for number in sorted(self.beside))))
        shown = [each for replacement in kept for each in replacement.old if each not in let_go]
        swapped = [each for swap in self.swaps for each in swap.old]
        reworded = (each for each in (*swapped, *shown) if (each.file, each.key) not in keys)
        for statement in (*chosen, *reworded):
            files.setdefault(statement.file, []).append(statement)
        return files

    @property
    def left_out(self) -> LeftOut:
        """The other lost statements, which must not come back along with a neighbour."""
        listed = (*self.loss.statements.items(), *self.loss.let_go)
        swapped = {each.key for swap in self.swaps for each in swap.old}
        return {
            each.statement.key: _key_of_its_successor(each)
            for number, each in listed
            if number not in self.numbers and each.statement.key not in swapped
        }

    @property
    def hashes(self) -> list[str]:
        statements = (statement_hash(self.loss.statements[number].statement) for number in self.numbers)
        return sorted(hashed.hex() for hashed in (*statements, *map(note_hash, self.notes)))


def takes_statements(draft: Draft, name: str) -> bool:
    """Whether there is such a file, and text can be added to it."""
    file = draft.file(name) if is_note_name(name) and draft.can_edit(name) else None
    return file is not None and not is_utf16(file.data)


def identities_written(draft: Draft) -> set[str]:
    """Return those of the statements in the files that the draft edits."""
    texts = ((name, decode_saved(file.data)) for name, file in draft.edits().items() if file)
    return identities_of(each for name, text in texts for each in statements_in(name, text))


def chosen_by(event: Event, loss: Loss, store: Store, choices: Sequence[str]) -> Chosen:
    """By number or by file. Unless it is asked for by number, a statement that was replaced stays away."""
    numbers = {int(choice) for choice in choices if choice.isdecimal() and len(choice) < 10}
    files = {
        name_in(store, choice, loss.unreachable) for choice in choices if not choice.isdecimal() or len(choice) >= 10
    }
    regretted = {number: each for number, each in loss.let_go if number in numbers}
    loss = loss._replace(statements=loss.statements | regretted)
    known = {*loss.statements, *(each.statement.file for each in loss.statements.values()), *loss.unreachable}
    if unknown := sorted(map(str, {*numbers, *files} - known)):
        message = f"{some(unknown)}: not among what event {event.id} lost, or back already"
        raise NotFound(message, hint=f"`memwarden show {event.id} --lost` lists what is still lost")
    for number, each in loss.statements.items():
        if each.comes_back_with_many and (not choices or each.statement.file in files):
            numbers.add(number)
    return Chosen(event, loss, numbers, [name for name in loss.unreachable if not choices or name in files])


def _renamed(history: History, changes: list[Change]) -> dict[str, str]:
    read = history.copies.read
    removed = {name: read(old) or b"" for name, old, new in changes if old and not new}
    added = {name: read(new) or b"" for name, old, new in changes if new and not old and removed}
    return likely_renames(removed, added) | renames(changes)


def _new_names(history: History, event: Event) -> dict[str, str]:
    """Of the notes that the event renamed, or anything after it."""
    pieces, snapshots = history.snapshots.changes_of_event(event.id), history.snapshots
    if not pieces:
        return {}
    since = changes_between(snapshots.files_at(event.store, pieces[-1].snapshot.id), snapshots.present(event.store))
    later, own = _renamed(history, since), _renamed(history, net(dated.change for dated in pieces))
    return later | {old: later.get(new, new) for old, new in own.items()}


def _return_note(draft: Draft, name: str, versions: Sequence[File], statements: Sequence[Statement]) -> None:
    """A note that says nothing now comes back whole if all of it is wanted. One that is gone gets its frontmatter."""
    now = decode_saved(file.data) if (file := draft.file(name)) else ""
    fullest = max(versions, key=lambda version: len(version.data))
    text = as_written(fullest)
    wanted = {each.identity for each in statements}
    if count_statements(name, text, but=wanted) == 0 and not now[body_start(now) :].strip():
        put_back(draft, name, fullest)
    elif not file and not is_list(name):
        draft.put(name, File(encode(text[: body_start(text)]), fullest.mode))


def _return_list(draft: Draft, name: str, last: File) -> None:
    """An overflow note that went comes back as it was, unless the index has taken over some of it."""
    its_keys = {each.key for each in statements_in(name, decode_saved(last.data)) if each.kind != "heading"}
    if not draft.file(name) and its_keys.isdisjoint(each.key for each in statements_in(INDEX, draft.read(INDEX))):
        draft.put(name, last)


def _topics(name: str, excerpts: Iterable[Excerpt]) -> list[str]:
    """What tells Claude when to open restored.md: the name of a note, or the headings that stood in the index."""
    sections = (part.under for excerpt in excerpts for part in excerpt.wanted if is_list(name))
    headings = [" ".join(re.findall(r"\w+", each.rpartition("\n")[2])[:5]) for each in sections]
    return list(dict.fromkeys(filter(None, headings))) or [" ".join(re.findall(r"\w+", name[:-3]))]


def _keep_in_restored(draft: Draft, name: str, excerpts: Sequence[Excerpt], left_out: LeftOut, why: str) -> None:
    if any(excerpt.wanted for excerpt in excerpts):
        text = draft.text(RESTORED) or _ITS_HEAD.format(some(_topics(name, excerpts)))
        draft.reword(RESTORED, with_excerpts(RESTORED, text, excerpts, left_out))
        draft.remarks.append(f"Text from {name} goes into {RESTORED}, because {why}.")


def _entries_into_notes(draft: Draft, name: str, excerpts: Sequence[Excerpt], left_out: LeftOut) -> None:
    """A note has one entry, so the words of an earlier entry go to the end of the note. They leave the `excerpts`."""
    notes = {}
    for _, wanted in excerpts:
        for part in list(wanted):
            note = part.statements[0].about
            stands_alone = part.kind in ("item", "paragraph") and not part.children and not part.margin
            if note and stands_alone and not is_list(note) and takes_statements(draft, note):
                lines = lines_keeping(part, lambda each: each.key not in left_out) or part.lines
                draft.write(note, appended(draft.text(note), ["", *(line.rstrip("\r\n") for line in lines)]))
                notes[note] = wanted.pop(part)
    if notes:
        draft.remarks.append(f"What {name} said about {some(list(notes), 10)} goes to the end of that note.")


def _has_room(run: Run, store: Store, index: str) -> bool:
    loaded = load_index(encode(index), store.kind, run.limits)
    return 100 * run.limits.fill(loaded.lines, loaded.units) < run.config.policy.warn


def _only(excerpts: Sequence[Excerpt], *, entries: bool) -> list[Excerpt]:
    """Keep the parts that lead to a note, or the others."""
    return [
        Excerpt(version, {part: keys for part, keys in wanted.items() if bool(part.statements[0].about) == entries})
        for version, wanted in excerpts
    ]


def _return_to_list(run: Run, draft: Draft, name: str, excerpts: Sequence[Excerpt], left_out: LeftOut) -> None:
    """Earlier entries that have no note to go to stay out of the index, where they would lead nowhere."""
    _entries_into_notes(draft, name, excerpts, left_out)
    entries, inline = _only(excerpts, entries=True), _only(excerpts, entries=False)
    if not any(excerpt.wanted for excerpt in inline):
        _keep_in_restored(draft, name, entries, left_out, "a list holds one entry for each note that exists")
    elif not takes_statements(draft, name):
        _keep_in_restored(draft, name, excerpts, left_out, "that file is gone, or cannot be added to")
    elif not _has_room(run, draft.store, text := with_excerpts(name, draft.text(name), inline, left_out)):
        _keep_in_restored(draft, name, excerpts, left_out, "that list would be too full with it")
    else:
        draft.reword(name, text)
        _keep_in_restored(draft, name, entries, left_out, "a list holds one entry for each note that exists")


def _return_passages(run: Run, draft: Draft, chosen: Chosen, before: EarlierFiles, new_names: dict[str, str]) -> None:
    """Those that did not come back with a whole file or with an entry."""
    back, left_out = identities_written(draft), chosen.left_out
    for name, statements in sorted(chosen.by_file.items()):
        excerpts = excerpts_of(name, before.get(name, ()), (each for each in statements if each.identity not in back))
        now_called = new_names.get(name, name)
        if not excerpts:
            continue
        for version in before[name]:  # a lead-in that comes back takes its list under it again
            draft.follow(as_written(version))
        if is_list(name):
            _return_to_list(run, draft, name, excerpts, left_out)
        elif takes_statements(draft, now_called):
            draft.reword(now_called, with_excerpts(now_called, draft.text(now_called), excerpts, left_out))
            draft.remarks += [f"{name} is now called {now_called}, so its text goes there."] * (now_called != name)
        elif draft.can_edit(now_called):
            _keep_in_restored(draft, name, excerpts, left_out, "that file is gone, or is saved as UTF-16")


def bring_back(run: Run, draft: Draft, chosen: Chosen) -> None:
    """Each statement comes with its passage, and each note that is written or was cut off gets an entry."""
    history, event, lost = run.history, chosen.event, chosen.by_file
    before = replaced_files(history, event)
    new_names = _new_names(history, event)
    wants_every_link = chosen.notes and len(chosen.notes) == len(chosen.loss.unreachable) and not chosen.left_out
    for name in (name for name in chosen.notes if not is_markdown(name) and name in before and draft.can_edit(name)):
        draft.put(name, draft.file(name) or before[name][-1])
    make_swaps(draft, chosen.swaps, before)
    swapped = identities_written(draft) if chosen.swaps else set()
    lost = {name: its for name, its in lost.items() if any(each.identity not in swapped for each in its)}
    for name, versions in before.items():
        is_wanted = name in lost or (wants_every_link and is_list(name))
        if is_wanted and name != INDEX and name not in new_names and draft.can_edit(name):
            if name in lost:
                _return_note(draft, name, versions, lost[name])
            if wants_every_link and is_list(name):
                _return_list(draft, name, versions[-1])
    give_back_pointers(history, event.store, draft, {*chosen.notes, *written_notes(draft)}, None)
    _return_passages(run, draft, chosen, before, new_names)
    give_back_pointers(history, event.store, draft, written_notes(draft), None)
    add_pointers(draft, {*chosen.notes, *written_notes(draft)})
    written = identities_written(draft)
    unchosen = (
        pair for pair in (*chosen.loss.statements.items(), *chosen.loss.let_go) if pair[0] not in chosen.numbers
    )
    if along := [
        f"“{shortened(each.statement.text, 60)}”" for _, each in unchosen if each.statement.identity in written
    ]:
        draft.remarks.append(f"What you chose makes no sense without this, so it comes back too: {some(along)}")
    draft.conflicts[:] = dict.fromkeys(draft.conflicts)


def what_waits(waiting: Collection[Lost], where: str) -> list[str]:
    """Say what an answer for many has neither brought back nor let go."""
    remarks = []
    if replaced := sum(each.is_replaced for each in waiting):
        amount = count(replaced, "statement")
        remarks.append(f"Still undecided: {amount} that other text has replaced. Choose which is right: {where}")
    if secrets := len(waiting) - replaced:
        remarks.append(f"Still undecided: {count(secrets, 'statement')} with a likely secret. See it: {where}")
    return remarks


def restore_lost(run: Run, event: Event, store: Store, choices: Sequence[str] = (), first: Plan | None = None) -> Plan:
    """Bring back into `store` the statements that `event` lost, and link the notes that it cut off.

    If `first` is given, the plan does that too.
    """
    draft = Draft.after(first) if first else Draft(store)
    chosen = chosen_by(event, lost_by(run, event, store), store, choices)
    forgotten = forgotten_in(run.history, store)
    if returning := sum(chosen.loss.statements[number].statement not in forgotten for number in chosen.numbers):
        draft.remarks.append(f"This brings back {count(returning, 'statement')}.")
    bring_back(run, draft, chosen)
    files = {name_in(store, choice, chosen.notes) for choice in choices if not choice.isdecimal()}
    meant = (each for each in chosen.loss.statements.values() if not choices or each.statement.file in files)
    waiting = [each for each in meant if not each.comes_back_with_many]
    draft.remarks += what_waits(waiting, f"memwarden review {event.id}")
    is_all = not choices and not draft.conflicts and not waiting
    plan = finished(
        draft, run.limits, f"restore of what event {event.id} lost", unlinkable=first.unlinks if first else ()
    )
    decision = Decision(event.id, accepts=event.revision if is_all else 0, back=chosen.hashes)
    return plan._replace(decisions=[decision])
