"""Plan to take in what another machine has exported."""

from memwarden.base.errors import NotFound
from memwarden.base.files import encode
from memwarden.history.access import History
from memwarden.history.plans import Draft, File, Plan
from memwarden.history.records import digest
from memwarden.memory.listing import is_list
from memwarden.memory.pointers import merge_lines
from memwarden.memory.stores import Store
from memwarden.upkeep import gitnotes
from memwarden.upkeep.gitnotes import Record, tips


def _is_only_behind(ours: File | None, records: list[Record], known: set[str]) -> bool:
    """Whether we have nothing of our own to lose: we hold what we last took in, and theirs replaces that."""
    taken = tips([record for record in records if record.id in known])
    if not ours and not taken:
        return True
    current = tips(records)
    replaced = {record.hash for record in taken or records if record not in current}
    return (ours and digest(ours.data)) in replaced


def _merged_list(text: str, news: list[Record], records: list[Record], known: set[str]) -> str:
    """Our list with each of their new versions merged in, from the last version that both sides had."""
    ancestors = [
        record for record in records if record.id in news[0].replaces and (record.id in known or len(news) > 1)
    ]
    base = ancestors[-1].text if ancestors else None
    for record in news:
        text = merge_lines(text, record.text or "", base or "") if text else record.text or ""
    return text


def _take_in(draft: Draft, name: str, records: list[Record], known: set[str], force: bool) -> bool:
    """Draft one file's import, and say whether that settles all its records."""
    ours = draft.file(name)
    news = [tip for tip in tips(records) if tip.id not in known and tip.hash != (ours and digest(ours.data))]
    if not news:
        return True
    is_only_behind = _is_only_behind(ours, records, known)
    if is_list(name) and (len(news) > 1 or not is_only_behind):
        draft.write(name, _merged_list("" if is_only_behind else draft.text(name), news, records, known))
        return True
    they_agree = len({tip.hash for tip in news}) == 1
    if force or (is_only_behind and they_agree):
        text = news[-1].text
        draft.put(name, None if text is None else File(encode(text), ours.mode if ours else 0o100644))
        return True
    draft.conflicts.append(f"conflict: {name} was changed on both sides; it is left as it is (--force takes theirs)")
    return False


def plan_import(history: History, store: Store, named_repository: str | None, force: bool) -> Plan:
    draft, repository = Draft(store), gitnotes.repository_of(store, named_repository)
    records, refused = gitnotes.parse_records(gitnotes.read_notes(repository), gitnotes.scope_of(store))
    if not records and not refused:
        hint = f"fetch it: git fetch origin {gitnotes.REF}:{gitnotes.REF}"
        raise NotFound(f"{repository} holds no export of this store", hint)
    if refused:
        draft.remarks.append(
            f"{refused:,} exported lines are damaged, or name a file outside the store, and are left out."
        )
    known = gitnotes.taken_in(history, store, records)
    for name, its_records in records.items():
        if draft.can_edit(name) and _take_in(draft, name, its_records, known, force):
            known |= {record.id for record in its_records}
    return draft.plan("import")._replace(exchanged=sorted(known))
