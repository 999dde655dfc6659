"""Plan the union of two stores. The one that is merged from is left as it is."""

from __future__ import annotations

import os
import re
from itertools import count

from memwarden.base.config import Config
from memwarden.base.errors import Usage
from memwarden.base.files import decode, encode, is_utf16
from memwarden.base.state import State
from memwarden.client.limits import Limits
from memwarden.history.plans import Draft, File, Plan
from memwarden.history.spool import snapshot
from memwarden.history.versions import find_store
from memwarden.memory.entries import blocks_of, loose_blocks, render
from memwarden.memory.graph import Graph
from memwarden.memory.links import open_fence, relink
from memwarden.memory.listing import INDEX
from memwarden.memory.measure import swallowed_lines
from memwarden.memory.notes import parse_note, read_notes
from memwarden.memory.pointers import appended, ended, is_list, line_end
from memwarden.upkeep.fit import fit_index, is_cut
from memwarden.upkeep.lists import point_to, split_index
from memwarden.upkeep.repair import pointer_for


def _mended(text: str, name: str, theirs: Graph, renamed: dict[str, str]) -> str:
    return relink(text, name, lambda link: renamed.get(theirs.resolve(link, name) or "")) if renamed else text


def _carried(file: File, name: str, theirs: Graph, renamed: dict[str, str]) -> bytes:
    return file.data if is_utf16(file.data) else encode(_mended(decode(file.data), name, theirs, renamed))


def _new_names(draft: Draft, files: dict[str, File], theirs: Graph, label: str) -> dict[str, str]:
    """A name for each note whose own is taken by another text: a free one, or the one an earlier merge gave it."""

    def is_free_for(new: str, name: str, renamed: dict[str, str]) -> bool:
        ours = draft.file(new)
        return not ours or ours.data == _carried(files[name], name, theirs, renamed)

    clashes = [name for name in files if name != INDEX and not is_free_for(name, name, {})]
    for number in count(1):
        renamed = {name: f"{name[:-3]}-{label}{f'-{number}' if number > 1 else ''}.md" for name in clashes}
        earlier = {name: new for name, new in renamed.items() if draft.file(new)}
        renamed = {name: new for name, new in renamed.items() if not is_free_for(name, name, earlier)}
        if all(new not in files and is_free_for(new, name, renamed) for name, new in renamed.items()):
            break
    return renamed


def _merge_index(draft: Draft, text: str, lists: list[str], limits: Limits) -> None:
    if not draft.text(INDEX).strip():
        draft.write(INDEX, text)
        return
    index = split_index(text, draft.store.kind, limits)
    blocks = blocks_of(text.removeprefix("\ufeff")) if swallowed_lines(index.head) else index.blocks
    have = {block.text.strip() for name in lists for block in blocks_of(draft.text(name))}
    new = [number for number in loose_blocks(blocks) if blocks[number].text.strip() not in have]
    if added := render(blocks, new).lstrip("\r\n"):
        title = blocks[0].text.lstrip("\r\n")
        added = added.removeprefix(title).lstrip("\r\n") if title.startswith("# ") and title.strip() in have else added
        ours = draft.text(INDEX)
        one_list = (
            added.startswith("- ") and ours.rstrip().rpartition("\n")[2].startswith("- ") and not open_fence(ours)
        )
        draft.write(INDEX, (ended(ours, line_end(ours)) if one_list else appended(ours, [""])) + added)


def merge(state: State, config: Config, source_directory: str, target_directory: str, limits: Limits) -> Plan:
    source, target = (find_store(state, config, directory) for directory in (source_directory, target_directory))
    if source.path == target.path:
        raise Usage(
            f"both name the store {source.path}", hint="give the old store's own path; `memwarden check` shows it"
        )
    theirs, ours = Graph(read_notes(source.path)), read_notes(target.path)
    if not theirs.notes:
        raise Usage(f"{source.label} holds no memory", hint="the order is: memwarden merge FROM TO")
    snapshot(state, source, limits)  # what it gains after this is stranded anew
    draft, reader = Draft(target), Draft(source)
    links = [name for name in theirs.notes if os.path.islink(f"{source.path}/{name}")]
    files = {name: file for name in theirs.notes if name not in links and (file := reader.file(name))}
    draft.remarks += [f"{name} is a symlink, and is not copied." for name in links if name != INDEX]
    label = re.sub(r"\W+", "-", os.path.basename(source.project or "")).strip("-")[:30] or "merged"
    renamed = _new_names(draft, files, theirs, label)
    for name, file in files.items():
        if name != INDEX and not draft.file(new := renamed.get(name, name)):
            draft.put(new, file._replace(data=(data := _carried(file, name, theirs, renamed))))
            ours[new] = parse_note(new, data)
            if new != name:
                draft.remarks.append(f"Both have a {name}; the one from {source.label} becomes {new}.")
    if INDEX in theirs.notes:
        index = files.get(INDEX)
        text = decode(index.data) if index and not is_utf16(index.data) else theirs.notes[INDEX].text
        _merge_index(draft, _mended(text, INDEX, theirs, renamed), [name for name in ours if is_list(name)], limits)
    # A note that both have, and that links to a clashing one, leads only to our version of that.
    reached = Graph(ours | {INDEX: parse_note(INDEX, encode(draft.text(INDEX)))}).reach()
    for name in sorted(renamed.get(name, name) for name in theirs.reach() if name not in links):
        if name not in reached:
            point_to(draft, pointer_for(ours[name]))
    if is_cut(draft, limits):
        fit_index(draft, limits)
    return draft.plan(f"merge from {source.label}", merged=source.path)
