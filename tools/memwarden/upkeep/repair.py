"""Plan the fixes that need no judgement."""

import os
import re

from memwarden.base import findings
from memwarden.base.config import Config
from memwarden.base.errors import Refused
from memwarden.base.files import decode_saved, encode, is_utf16
from memwarden.base.words import count, some
from memwarden.client.limits import Limits
from memwarden.history.plans import Draft, Plan, is_note_name
from memwarden.memory.arranging import loose_blocks
from memwarden.memory.entries import Block
from memwarden.memory.lines import ended, line_end, split_lines
from memwarden.memory.links import relink
from memwarden.memory.listing import INDEX
from memwarden.memory.measure import load_index, measure
from memwarden.memory.notes import Note, frontmatter
from memwarden.memory.pointers import drop_dead_pointers, pointer, with_entries
from memwarden.memory.secrets import first_secret
from memwarden.memory.stores import Store
from memwarden.run import Run
from memwarden.upkeep.defects import Defects, repeated_entries
from memwarden.upkeep.fit import fit_index, is_cut
from memwarden.upkeep.lists import Split, move_to_overflow, split_index


def pointer_for(note: Note) -> str:
    """The index goes into every session, so a summary that may hold a secret stays out of it."""
    return pointer(note.name, note.title, "" if first_secret(note.summary) else note.summary)


def _make_readable(draft: Draft, limits: Limits, off: set[str]) -> None:
    if (file := draft.file(INDEX)) and is_utf16(file.data) and findings.INDEX_UTF16.name not in off:
        try:
            draft.put(INDEX, file._replace(data=file.data.decode("utf-16").encode()))
        except UnicodeError:
            raise Refused(f"{INDEX} starts as UTF-16 but does not go on so", hint="convert it in an editor") from None
        draft.remarks.append("The index is converted from UTF-16 to UTF-8.")
    text = draft.text(INDEX)
    if (
        swallowed := measure(encode(text), draft.store.kind, limits).swallowed_lines
    ) and findings.INDEX_SWALLOWED.name not in off:
        draft.write(INDEX, "# Memory" + 2 * line_end(text) + text.removeprefix("\ufeff"))
        draft.remarks.append(f"A heading above the opening --- rescues {count(swallowed, 'line')}.")


def _mend_links(draft: Draft, defects: Defects, source: str) -> dict[str, str]:
    """Follow a rename, or bring the note back, or else drop the link. Returns the renames."""
    homes: dict[str, list[str]] = {}
    for name in defects.notes:
        homes.setdefault(os.path.basename(name).casefold(), []).append(name)
    by_text = {note.text: name for name, note in defects.notes.items() if note.text}
    moved, dead = {}, set()
    for name in dict.fromkeys(link.target for link in defects.dangling(source)):
        file = next(defects.earlier(name), None) if is_note_name(name) else None
        namesakes = homes.get(os.path.basename(name).casefold(), [])
        if now := by_text.get(decode_saved(file.data)) if file else namesakes[0] if len(namesakes) == 1 else None:
            moved[name] = now
            draft.remarks.append(f"The link to {name} now leads to {now}.")
        elif file:
            draft.put(name, file)
            draft.remarks.append(f"{name} is restored from history.")
        else:
            dead.add(name)
    if dead:
        draft.remarks.append(f"History does not hold {some(sorted(dead))}, so the pointers are dropped.")
    if moved or dead:
        draft.write(
            source, drop_dead_pointers(relink(draft.text(source), source, lambda link: moved.get(link.target)), dead)
        )
    return moved


def _drop_repeats(draft: Draft, source: str) -> None:
    lines = split_lines(draft.text(source))
    if repeats := list(repeated_entries(draft.text(source))):
        for line, length, _ in repeats:
            lines[line - 1 : line - 1 + length] = [""] * length
        draft.write(source, "".join(lines))
        draft.remarks.append(f"{count(len(repeats), 'repeated entry')} dropped from {source}.")


def _add_entries(draft: Draft, entries: list[tuple[list[str], str]], limits: Limits, config: Config) -> None:
    """Into the index while that raises no alert; otherwise into an overflow note, if its pointer will be loaded."""
    trial, kind = draft.copy(), draft.store.kind
    for earlier in dict.fromkeys(earlier for _, earlier in entries):
        trial.write(
            INDEX, with_entries(trial.text(INDEX), [lines for lines, its in entries if its is earlier], earlier)
        )
    loaded = load_index(encode(trial.text(INDEX)), kind, limits)
    if 100 * limits.fill(loaded.lines, loaded.units) >= config.policy.alert:
        trial, index = draft.copy(), split_index(draft.text(INDEX), kind, limits)
        extra = [Block("entry", "\n".join(lines) + "\n", 0, None, ()) for lines, _ in entries]
        numbers = range(len(index.blocks), len(index.blocks) + len(extra))
        move_to_overflow(trial, Split(index.head, index.blocks + extra), loose_blocks(index.blocks), numbers)
    if is_cut(trial, limits):
        draft.remarks.append(
            f"The index has no room for {count(len(entries), 'unreachable note')}: run `memwarden fit` first."
        )
    else:
        draft.adopt(trial)
        draft.remarks.append(f"{count(len(entries), 'unreachable note')} indexed.")


def _reach_all(draft: Draft, defects: Defects, linked: set[str], limits: Limits, config: Config) -> None:
    copies, reached, off = defects.conflict_copies, defects.graph.reach(), config.disabled_rules
    originals = {note.text: name for name, note in defects.notes.items() if name in reached and note.text}
    referred = {target for name in defects.notes for _, target in defects.graph.links(name)}
    entries = []
    for name in (name for name in defects.unreachable() if name not in linked):
        twin = originals.get(defects.notes[name].text)
        if (
            twin
            and name not in referred
            and not os.path.islink(f"{draft.store.path}/{twin}")
            and (file := draft.file(name))
            and (other := draft.file(twin))
            and file.data == other.data
        ):
            if findings.SYNC_CONFLICT.name not in off:
                draft.put(name, None)
                draft.remarks.append(f"{name} goes: it is an exact copy of {twin}.")
        elif name in defects.lost_pointers:
            entries += [defects.lost_pointers[name]] if findings.LOST_POINTER.name not in off else []
        elif name not in copies and findings.UNREACHABLE.name not in off and name.lower() != INDEX.lower():
            entries.append(([pointer_for(defects.notes[name])], ""))
    if entries:
        _add_entries(draft, entries, limits, config)


def repair(run: Run, store: Store) -> Plan:
    """A rule that is switched off is not repaired either."""
    config, limits = run.config, run.limits
    draft, defects, off = Draft(store), Defects(store, run.history), set(config.disabled_rules)
    was_cut = (file := draft.file(INDEX)) and load_index(file.data, store.kind, limits).cut
    _make_readable(draft, limits, off)
    linked: set[str] = set()
    for source in (name for name in defects.lists if not os.path.islink(f"{store.path}/{name}")):
        if findings.DANGLING_LINK.name not in off:
            linked.update(_mend_links(draft, defects, source).values())
        if findings.DUPLICATE_ENTRY.name not in off:
            _drop_repeats(draft, source)
    _reach_all(draft, defects, linked, limits, config)
    for note, whole in defects.wiped() if findings.FRONTMATTER_WIPED.name not in off else ():
        if whole and (file := draft.file(note.name)) and not is_utf16(file.data):
            text = draft.text(note.name).removeprefix("\ufeff")
            body = text[frontmatter(text)[1] :]
            draft.write(note.name, ended(whole, "\n") + ("" if re.match(r"\r?\n", body) else line_end(whole)) + body)
            draft.remarks.append(f"{note.name} gets its frontmatter back.")
    if not was_cut and is_cut(draft, limits):
        fit_index(draft, limits, config.policy.fit_target)
    return draft.plan("repair")
