"""Plan the union of two stores. The one that is merged from is left as it is."""

from __future__ import annotations

import math
import os
import re
from contextlib import suppress
from itertools import count

from memwarden.base.errors import Usage
from memwarden.base.files import decode, encode, is_utf16, read_file
from memwarden.base.paths import within
from memwarden.base.words import some
from memwarden.client.limits import Limits
from memwarden.history.plans import Draft, File, Plan
from memwarden.history.snapshots import take_snapshot
from memwarden.index.entries import give_entries
from memwarden.index.fit import fit_index, is_cut, usual_options
from memwarden.index.lists import headed, renew_overflow_lines, split_index
from memwarden.memory.differences import Notes, lines_of
from memwarden.memory.entries import blocks_of
from memwarden.memory.graph import Graph
from memwarden.memory.index_text import is_title
from memwarden.memory.links import DEFINITION, Link, relink, targets_in
from memwarden.memory.listing import INDEX, OVERFLOW, is_list, list_store, other_files
from memwarden.memory.measure import load_index, swallowed_lines
from memwarden.memory.merge import merge as merge_files
from memwarden.memory.notes import body_start, parse_note, read_notes
from memwarden.memory.overflow_lines import without_overflow_lines
from memwarden.memory.stores import AGENT_FOLDERS, Store
from memwarden.run import Run

_FOR_OVERFLOW_LINES = 8  # percent of the limits

Renamed = dict[str, str]  # by a note's name in the source, its name in the target


def _mended(text: str, name: str, theirs: Graph, renamed: Renamed) -> str:
    """A note that is `renamed` to its own name keeps its file name, but its `name:` is taken."""

    def new_name(link: Link) -> str | None:
        target = theirs.resolve(link, name) or ""
        return renamed.get(target) if link.kind == "wiki" or renamed.get(target) != target else None

    return relink(text, name, new_name) if renamed else text


def _carried(file: File, name: str, theirs: Graph, renamed: Renamed) -> bytes:
    return file.data if is_utf16(file.data) else encode(_mended(decode(file.data), name, theirs, renamed))


def _new_names(draft: Draft, files: dict[str, File], theirs: Graph, label: str, shadowed: Renamed) -> Renamed:
    """A name for each note whose own is taken by another text: a free one, or the one an earlier merge gave it."""

    def is_free_for(new: str, name: str, renamed: Renamed) -> bool:
        ours = draft.file(new)
        return not ours or ours.data == _carried(files[name], name, theirs, renamed)

    clashes = [name for name in files if not is_list(name) and not is_free_for(name, name, {})]
    for number in count(1):
        renamed = {name: f"{name[:-3]}-{label}{f'-{number}' if number > 1 else ''}.md" for name in clashes}
        earlier = shadowed | {name: new for name, new in renamed.items() if draft.file(new)}
        renamed = {name: new for name, new in renamed.items() if not is_free_for(name, name, earlier)}
        if all(new not in files and is_free_for(new, name, shadowed | renamed) for name, new in renamed.items()):
            break
    return shadowed | renamed


def _relabelled(text: str, ours: str, label: str) -> str:
    """Give another label to each link definition whose own means something else in `ours`."""
    taken = {name.casefold(): target.strip() for name, target in re.findall(f"(?m)^{DEFINITION}", ours)}
    defined = re.findall(f"(?m)^{DEFINITION}", text)
    clashing = {
        name.casefold() for name, target in defined if taken.get(name.casefold(), target.strip()) != target.strip()
    }
    return re.sub(
        r"\[([^\[\]]{1,200})\](?![(\[])", lambda m: f"[{m[1]}-{label}]" if m[1].casefold() in clashing else m[0], text
    )


def _under_our_title(text: str, ours: str) -> str:
    """An index has one title. Theirs becomes a section's heading if anything stands right under it."""
    theirs, our_start = blocks_of(text), blocks_of(ours.removeprefix("\ufeff"))[:1]
    if not theirs or not is_title(theirs, 0) or [block.text.strip() for block in our_start] == [theirs[0].text.strip()]:
        return text
    has_own_entries = any(block.section == 0 and block.kind != "heading" for block in theirs)
    return ("#" + theirs[0].text.lstrip() if has_own_entries else "") + text[len(theirs[0].text) :]


def _as_entries(text: str, ours: str, limits: Limits) -> str:
    """Return their list without what ours has its own of: frontmatter, a title and overflow lines."""
    if not ours.strip():
        return text
    head = split_index(text, "project", limits).head
    body = text.removeprefix("\ufeff") if swallowed_lines(head) else text[len(head) :]
    return headed("", _under_our_title(without_overflow_lines(body), ours[body_start(ours) :]))


def _add_entries(draft: Draft, theirs: dict[str, str], limits: Limits) -> None:
    """Add to each of our lists the entries of its namesake that none of ours has."""
    names = sorted({*theirs, *filter(is_list, draft.names())})
    ours = {name: draft.text(name) for name in names if draft.text(name).strip()}
    entries = {name: _as_entries(text, draft.text(name), limits) for name, text in theirs.items()}
    for text in entries.values():
        draft.follow(text)
    for name, text in merge_files({}, ours, entries, "both").files.items():
        draft.reword(name, text)


def _fit_what_came(run: Run, draft: Draft, in_use: str) -> None:
    """The store in use keeps its entries, even if that leaves its index fuller than a fit would."""
    options, loaded = usual_options(run, draft.store), load_index(encode(in_use), draft.store.kind, run.limits)
    needed = min(100, math.ceil(100 * run.limits.fill(loaded.lines, loaded.units)) + _FOR_OVERFLOW_LINES)
    percent = options.percent if loaded.cut else max(options.percent, needed)
    fit_index(draft, run.limits, options._replace(percent=percent, in_use=lines_of(in_use)))


def merge_lists(run: Run, draft: Draft, theirs: dict[str, str]) -> None:
    """Add to each of our lists the entries of its namesake that we lack."""
    in_use = draft.read(INDEX)
    _add_entries(draft, theirs, run.limits)
    if any(name.startswith(OVERFLOW) for name in draft.edits()):
        renew_overflow_lines(draft)
    if INDEX in draft.edits() and is_cut(draft, run.limits):
        _fit_what_came(run, draft, in_use)


def _copy_other_files(draft: Draft, source: Store) -> list[str]:
    """Those that are no Markdown. Return the names of the ones that are left behind."""
    left, reader = [], Draft(source)
    for name in other_files(list_store(source.path)):
        file = reader.file(name) if reader.can_edit(name) and draft.can_edit(name) else None
        if file and not draft.file(name):
            draft.put(name, file)
        elif not file or not (ours := draft.file(name)) or ours.data != file.data:
            left.append(name)
    return left


def is_a_lone_file(path: str) -> bool:
    """A note; or an index that lies among the client's own files, where its folder is no store."""
    folder, name = os.path.split(os.path.abspath(os.path.expanduser(path)))
    is_among_others = (
        os.path.basename(folder) in (".claude", "projects", *AGENT_FOLDERS)
        or os.path.basename(os.path.dirname(folder)) == "projects"
    )
    return name.endswith(".md") and os.path.isfile(f"{folder}/{name}") and (name != INDEX or is_among_others)


def _with_what_it_lists(folder: str, name: str, but: str) -> Notes:
    """What lies in the folder `but` is left out."""
    notes = {name: parse_note(name, read_file(f"{folder}/{name}"))}
    for target in targets_in(notes[name].text) if name == INDEX else ():
        if within(os.path.realpath(f"{folder}/{target}"), but):
            continue
        with suppress(OSError):
            notes[target] = parse_note(target, read_file(f"{folder}/{target}"))
    return notes


def _files_to_carry(draft: Draft, source: Store, theirs: Graph, is_whole: bool) -> dict[str, File]:
    """Return the source's files but for symlinks. A merge of a whole store names what it leaves behind."""
    links = [name for name in theirs.notes if os.path.islink(f"{source.path}/{name}")]
    if is_whole and (left := [*links, *_copy_other_files(draft, source)]):
        draft.remarks.append(
            f"Not copied, being symlinks, too large, or files whose names are taken: {some(left, 10)}."
        )
    reader = Draft(source)
    return {name: file for name in theirs.notes if name not in links and (file := reader.file(name))}


def _carry_over(run: Run, draft: Draft, source: Store, files: dict[str, File], theirs: Graph, ours: Graph) -> Renamed:
    """Copy their notes, and add their entries to our lists. Return the names that had to change."""
    label = re.sub(r"\W+", "-", os.path.basename(source.project or "")).strip("-")[:30] or "merged"
    shadowed = {name: name for name, note in theirs.notes.items() if ours.find(note.title) not in (None, name)}
    renamed = _new_names(draft, files, theirs, label, shadowed)
    lists = {}
    for name, file in files.items():
        new = renamed.get(name, name)
        if is_list(name):
            text = theirs.notes[name].text if is_utf16(file.data) else decode(file.data)
            lists[name] = _relabelled(_mended(text, name, theirs, renamed), draft.text(name), label)
        elif not draft.file(new):
            draft.put(new, file._replace(data=_carried(file, name, theirs, renamed)))
            if new != name:
                draft.remarks.append(f"Both have a {name}; the one from {source.label} becomes {new}.")
    _add_entries(draft, lists, run.limits)
    return renamed


def merge(run: Run, source: Store, target: Store, only: str | None = None) -> Plan:
    """With `only`, just that file of the source; and if that is an index, the notes that it lists."""
    limits = run.limits
    if source.path == target.path:
        raise Usage(
            f"both name the store {source.path}", hint="give the old store's own path; `memwarden check` shows it"
        )
    if not only and within(target.path, source.path):  # all else there is the client's, or the store itself
        if not os.path.isfile(f"{source.path}/{INDEX}"):
            raise Usage(f"{source.label} holds the store itself", hint="name the note or the folder to merge from")
        only = INDEX
    theirs = Graph(_with_what_it_lists(source.path, only, target.path) if only else read_notes(source.path))
    ours = Graph(read_notes(target.path))
    if not theirs.notes:
        raise Usage(f"{source.label} holds no memory", hint="the order is: memwarden merge FROM TO")
    if not only:
        take_snapshot(run.history, source, limits)  # what it gains after this is stranded anew
    draft = Draft(target)
    files = _files_to_carry(draft, source, theirs, is_whole=not only)
    in_use = draft.read(INDEX)
    renamed = _carry_over(run, draft, source, files, theirs, ours)
    if in_use.strip() and any(name.startswith(OVERFLOW) for name in draft.edits()):
        renew_overflow_lines(draft)
    # A note that both have, and that links to a clashing one, leads only to our version of that.
    their_reachable = {renamed.get(name, name) for name in (theirs.notes if only else theirs.reach())}
    give_entries(draft, ours.reach() | their_reachable, {})
    if is_cut(draft, limits):
        _fit_what_came(run, draft, in_use)
    return draft.plan(f"merge from {source.label}", merged=None if only else source.path)
