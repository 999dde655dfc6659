"""Plan the fixes that need no judgement."""

import os
import re
from collections.abc import Collection

from memwarden.base import findings
from memwarden.base.errors import Refused
from memwarden.base.files import decode_saved, encode, is_utf16, read_file
from memwarden.base.words import count, some
from memwarden.client.limits import Limits
from memwarden.history.plans import Draft, Plan
from memwarden.index.entries import give_entries, keep_reachable
from memwarden.index.fit import fit_if_cut, is_cut, loaded_index
from memwarden.index.lists import add_to_overflow, renew_overflow_lines
from memwarden.lint.defects import Defects, repeats_in, without
from memwarden.memory.conflict_copies import lacking
from memwarden.memory.diff import diff
from memwarden.memory.differences import lines_of
from memwarden.memory.entries import blocks_of
from memwarden.memory.file_names import is_note_name
from memwarden.memory.index_text import loose_blocks
from memwarden.memory.layout import text_of
from memwarden.memory.lines import ended, line_end
from memwarden.memory.links import DEFINITION, relink
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.measure import load_index, measure
from memwarden.memory.merge import merge
from memwarden.memory.notes import frontmatter
from memwarden.memory.parts import parents_of
from memwarden.memory.pieces import lines_keeping
from memwarden.memory.pointers import leads_to, unlinked
from memwarden.memory.signs import sign_in
from memwarden.memory.statements import Statement
from memwarden.memory.stores import Store
from memwarden.memory.tree import Tree
from memwarden.restore.lost import takes_statements
from memwarden.run import Run


def _make_readable(draft: Draft, limits: Limits, off: set[str]) -> None:
    if (file := draft.file(INDEX)) and is_utf16(file.data) and findings.INDEX_UTF16.name not in off:
        try:
            draft.put(INDEX, file._replace(data=file.data.decode("utf-16").encode()))
        except UnicodeError:
            raise Refused(f"{INDEX} starts as UTF-16 but does not go on so", hint="convert it in an editor") from None
        draft.remarks.append("The index is converted from UTF-16 to UTF-8.")
    text = draft.text(INDEX)
    swallowed = measure(encode(text), draft.store.kind, limits).swallowed_lines
    if swallowed and findings.INDEX_SWALLOWED.name not in off:
        draft.write(INDEX, "# Memory" + 2 * line_end(text) + text.removeprefix("\ufeff"))
        draft.let_rearrange([INDEX])  # the rescued lines may hold the heading of what follows
        draft.remarks.append(f"A heading above the opening --- rescues {count(swallowed, 'line')}.")


def _mend_links(draft: Draft, defects: Defects, source: str) -> None:
    """Follow a rename, or bring the note back, or else take the link off its words."""
    homes: dict[str, list[str]] = {}
    for name in defects.notes:
        homes.setdefault(os.path.basename(name).casefold(), []).append(name)
    by_text = {note.text: name for name, note in defects.notes.items() if note.text}
    moved, dead = {}, set()
    for name in dict.fromkeys(link.target for link in defects.dangling(source)):
        file = defects.last_exact(name) if is_note_name(name) else None
        namesakes = homes.get(os.path.basename(name).casefold(), [])
        if now := by_text.get(decode_saved(file.data)) if file else namesakes[0] if len(namesakes) == 1 else None:
            moved[name] = now
            draft.remarks.append(f"The link to {name} now leads to {now}.")
        elif file:
            draft.put(name, file)
            draft.remarks.append(f"{name} is restored from history.")
        elif is_note_name(name) and any(defects.earlier(name)):
            draft.conflicts.append(f"{name} is known only in part, so its link stays: see `memwarden show last --lost`")
        else:
            dead.add(name)
    if dead:
        draft.remarks.append(f"History does not hold {some(sorted(dead))}, so the links go and their words stay.")
        draft.remarks.append("Before you apply this, try `memwarden backfill`: the client's transcripts may hold them.")
    if moved or dead:
        relinked = relink(draft.text(source), source, lambda link: moved.get(link.target))
        draft.reword(source, unlinked(relinked, leads_to(dead)))
        still_there = lines_of(draft.text(source))
        draft.let_go(*(line for line in lines_of(relinked) - still_there if re.match(DEFINITION, line)))


def _drop_repeats(draft: Draft, source: str) -> None:
    if repeats := list(repeats_in(text := draft.text(source))):
        draft.reword(source, without(text, repeats))
        draft.remarks.append(f"{count(len(repeats), 'repeated entry')} dropped from {source}.")


def _exact_copies(draft: Draft, defects: Defects) -> dict[str, str]:
    """Each note that nothing links to and that has the very bytes of a reachable one, with that one."""
    reached = defects.graph.reach()
    originals = {note.text: name for name, note in defects.notes.items() if name in reached and note.text}
    referred = {target for name in defects.notes for _, target in defects.graph.links(name)}
    twins = {name: originals.get(defects.notes[name].text) for name in defects.unreachable() if name not in referred}

    def has_the_same_bytes(name: str, twin: str) -> bool:
        files = () if os.path.islink(f"{draft.store.path}/{twin}") else (draft.file(name), draft.file(twin))
        return len({file and file.data for file in files}) == 1

    return {name: twin for name, twin in twins.items() if twin and has_the_same_bytes(name, twin)}


def _index(run: Run, draft: Draft, defects: Defects, names: list[str]) -> None:
    """Into the index while that raises no alert; else into an overflow note, if its overflow line will be loaded."""
    trial, limits = draft.copy(), run.limits
    if not (given := give_entries(trial, names, defects.lost_pointers)):
        return
    loaded, notes = loaded_index(trial, limits), [name for name in given if not is_list(name)]
    if notes and 100 * limits.fill(loaded.lines, loaded.units) >= run.config.policy.alert:
        blocks, had = blocks_of(trial.text(INDEX)), lines_of(draft.text(INDEX))
        trial = draft.copy()
        give_entries(trial, list(filter(is_list, given)), defects.lost_pointers)
        had |= lines_of(trial.text(INDEX))
        add_to_overflow(trial, blocks, [n for n in loose_blocks(blocks) if not lines_of(blocks[n].text) <= had])
        renew_overflow_lines(trial)
    if notes and is_cut(trial, limits):
        draft.remarks.append(
            f"The index has no room for {count(len(given), 'unreachable note')}: run `memwarden fit` first."
        )
    else:
        draft.adopt(trial)
        draft.remarks.append(f"{count(len(given), 'unreachable note')} indexed.")


def _suspicious(run: Run, draft: Draft, names: list[str]) -> list[str]:
    """An entry would have every session follow such a note. One that a person has kept is trusted."""
    waiting = {each.file for each in run.history.pending.signs() if each.store == draft.store.path}
    kept = run.history.news.kept_in_spite_of_a_sign(draft.store)
    signed = (name for name in names if name not in kept and any(map(sign_in, draft.read(name).split("\n"))))
    return sorted({*signed, *waiting.intersection(names)})


def _reach_all(run: Run, draft: Draft, defects: Defects) -> None:
    off, copies = run.config.disabled_rules, _exact_copies(draft, defects)
    still_unreachable = set(draft.graph().unreachable())
    for name, twin in copies.items() if findings.SYNC_CONFLICT.name not in off else ():
        if name in still_unreachable:
            draft.put(name, None)
            draft.remarks.append(f"{name} goes: it is an exact copy of {twin}.")

    def needs_an_entry(name: str) -> bool:
        if name in defects.lost_pointers:
            return findings.LOST_POINTER.name not in off
        is_a_note = name not in defects.conflict_copies and name.lower() != INDEX.lower()
        return is_a_note and findings.UNREACHABLE.name not in off

    names = [name for name in defects.unreachable() if name not in copies and needs_an_entry(name)]
    if suspicious := _suspicious(run, draft, names):
        draft.remarks.append(f"No entry is given to {some(suspicious)}, which looks planted: see `memwarden review`.")
    _index(run, draft, defects, [name for name in names if name not in suspicious])


def _without(name: str, text: str, statements: Collection[Statement]) -> str:
    """Return a text without those statements. One that others stand under stays."""
    tree, going = Tree(name, text), {(each.line, each.key) for each in statements}
    staying = []
    for part in tree.parts:
        if lines := lines_keeping(part, lambda each: (each.line, each.key) not in going):
            part.rewrite(lines)
            staying.append(part)
    body = [part for part in staying if part.kind not in ("heading", "label", "header")]
    return text_of(tree, only={*body, *parents_of(body)})


def _take_in_conflict_copies(draft: Draft, defects: Defects) -> None:
    """What only a copy says goes into its original, where it stood. Then a copy that is a note goes."""
    for name, original in defects.conflict_copies.items():
        statements = lacking(draft.store.path, name)
        if not statements or not takes_statements(draft, original):
            continue
        ours, theirs = draft.text(original), decode_saved(read_file(f"{draft.store.path}/{name}", follow=False))
        # No common version is known. This one makes an addition of what only the copy says, and of nothing else.
        base = _without(original, theirs, statements)
        draft.follow(theirs, base)
        draft.reword(original, merge({original: base}, {original: ours}, {original: theirs}, "both").files[original])
        draft.remarks.append(f"{original} gets {count(len(statements), 'statement')} that only {name} had.")
        changes = diff(Tree(original, ours), Tree(original, theirs))
        only_there = {each._replace(file=original) for each in statements}
        if rivals := sum(change.kind == "replaced" and change.new in only_there for change in changes):
            draft.remarks.append(f"It then has two wordings of {count(rivals, 'statement')}: take the wrong one out.")
        if is_note_name(name) and draft.can_edit(name):
            draft.put_version(name, None)


def _give_back_frontmatter(draft: Draft, defects: Defects) -> None:
    for note, whole in defects.wiped():
        if whole and (file := draft.file(note.name)) and not is_utf16(file.data):
            text = draft.text(note.name).removeprefix("\ufeff")
            body = text[(start := frontmatter(text).end) :]
            draft.let_go(text[:start])
            draft.write(note.name, ended(whole, "\n") + ("" if re.match(r"\r?\n", body) else line_end(whole)) + body)
            draft.remarks.append(f"{note.name} gets its frontmatter back.")


def repair(run: Run, store: Store) -> Plan:
    """A rule that is switched off is not repaired either."""
    limits, off = run.limits, set(run.config.disabled_rules)
    draft, defects = Draft(store), Defects(store, run.history)
    was_cut = (file := draft.file(INDEX)) and load_index(file.data, store.kind, limits).cut
    _make_readable(draft, limits, off)
    if findings.SYNC_CONFLICT.name not in off:
        _take_in_conflict_copies(draft, defects)
    for source in (name for name in defects.lists if not os.path.islink(f"{store.path}/{name}")):
        if findings.DANGLING_LINK.name not in off:
            _mend_links(draft, defects, source)
        if findings.DUPLICATE_ENTRY.name not in off:
            _drop_repeats(draft, source)
    if findings.FRONTMATTER_WIPED.name not in off:
        _give_back_frontmatter(draft, defects)
    _reach_all(run, draft, defects)
    keep_reachable(draft)
    if not was_cut:
        fit_if_cut(run, draft)
    return draft.plan("repair")
