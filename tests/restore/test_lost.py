"""`restore --lost`, and what every restore owes: later work stays, and what comes back is linked."""

import json
import os

import pytest

from rig import client, releases
from rig.facts import ALTERED, DROPPED, FACTS, entries, listed, merged, said
from rig.home import markdown, note, pointers, rules, write

ALL_FACTS = [fact for facts in FACTS.values() for fact in facts]


def alert(home, *arguments):
    (event,) = home.check(*arguments, status=1)["unreviewed"]
    return event


def lost(home, event):
    return {each["number"]: each["text"] for each in home.json("show", event["id"], "--lost")["lost"]}


def remove(home, names):
    for name in names:
        (home.store / f"{name}.md").unlink()
    write(home.store / "MEMORY.md", entries(name for name in FACTS if name not in names))


def is_whole(home, store=None):
    """Whether the store says each fact once, and all its notes are linked."""
    text = said(store or home.store)
    return [text.count(fact) for fact in ALL_FACTS] == [1] * len(ALL_FACTS) and not rules(home.json("lint"))


def test_statements_go_back_into_their_notes_all_at_once_or_by_number(learned):
    before = markdown(learned.store)
    for name, facts in FACTS.items():
        write(learned.store / f"{name}.md", note(name, listed(facts[::2]).rstrip()))
    event = alert(learned)
    numbered = lost(learned, event)
    learned.run("restore", event["id"], "--lost", 2, 5, "--apply")
    assert lost(learned, event) == {number: text for number, text in numbered.items() if number not in (2, 5)}
    assert "back already" in learned.run("restore", event["id"], "--lost", 2, status=2).err
    learned.run("restore", event["id"], "--lost", "--apply")
    assert markdown(learned.store) == before
    assert "Nothing to change" in learned.run("restore", event["id"], "--lost", "--apply").out


def test_a_note_that_is_lost_whole_comes_back_whole_with_its_entry(learned):
    before = markdown(learned.store)
    remove(learned, ["paging", "style"])
    write(learned.store / "tests.md", "")
    learned.run("restore", alert(learned)["id"], "--lost", "--apply")
    assert markdown(learned.store) == before


def test_notes_that_were_cut_off_are_linked_again(learned):
    write(learned.store / "MEMORY.md", "- Something new.\n")
    learned.run("restore", alert(learned)["id"], "--lost", "--apply")
    assert is_whole(learned) and "Something new." in said(learned.store)


@pytest.mark.parametrize("what_goes", ["its pointer", "the note"])
def test_an_overflow_note_that_was_cut_off_comes_back_as_one_line(guarded, what_goes):
    guarded.fill(210)
    guarded.run("fit", "--apply")
    fitted, index = markdown(guarded.store), guarded.store / "MEMORY.md"
    write(index, "".join(line for line in index.read_text().splitlines(True) if "overflow" not in line))
    if what_goes == "the note":
        (guarded.store / "MEMORY-overflow.md").unlink()
    guarded.run("restore", alert(guarded)["id"], "--lost", "--apply")
    assert markdown(guarded.store) == fitted


def test_a_note_saved_as_utf16_is_left_as_it_is_and_its_statements_still_come_back(learned):
    saved = write(learned.store / "paging.md", note("paging", "Moved.").encode("utf-16")).read_bytes()
    learned.run("restore", alert(learned)["id"], "--lost", "--apply")
    assert (learned.store / "paging.md").read_bytes() == saved
    assert listed(FACTS["paging"]) in (learned.store / "restored.md").read_text()


def test_a_pointers_lost_words_go_into_its_note(learned):
    learned.set_limits("[check]\nsensitivity = high\n")
    hook = "ask the warehouse before any stocktaking weekend in November"
    write(learned.store / "MEMORY.md", entries(FACTS).replace("on catalog", hook))
    learned.run("check")
    write(learned.store / "MEMORY.md", entries(FACTS).replace("on catalog", "products"))
    learned.run("restore", alert(learned)["id"], "--lost", 1, "--apply")
    assert hook in (learned.store / "catalog.md").read_text() and said(learned.store).count(hook) == 1


@pytest.mark.parametrize("is_checked_between", [False, True])
def test_what_was_written_since_a_loss_stays_and_stays_linked(learned, is_checked_between):
    remove(learned, ["paging", "style", "tests"])
    if is_checked_between:
        learned.run("check", status=1)
    mine = write(learned.store / "mine.md", note("mine"))
    for name, line in (("MEMORY.md", "- [Mine](mine.md)\n- An inline thought.\n"), ("billing.md", "- Later.\n")):
        write(learned.store / name, (learned.store / name).read_text() + line)
    (event,) = learned.check(status=None)["unreviewed"]
    learned.run("restore", event["id"], "--apply")
    assert is_whole(learned) and mine.exists()
    assert "An inline thought." in said(learned.store) and "Later." in said(learned.store)


def test_work_in_a_consolidations_hour_is_undone_only_with_consent(learned):
    before = markdown(learned.store)
    learned.lock()
    remove(learned, ["paging"])
    learned.run("check", status=1)
    mine = write(learned.store / "mine.md", note("mine"))
    write(learned.store / "MEMORY.md", (learned.store / "MEMORY.md").read_text() + "- [Mine](mine.md)\n")
    learned.run("check")
    (conflict,) = learned.json("restore", 1, "--apply", status=1)["conflicts"]
    assert "mine.md" in conflict and mine.exists() and is_whole(learned)
    assert "This deletes mine.md." in learned.run("restore", 1, "--force").out
    learned.run("restore", 1, "--force", "--apply")
    assert markdown(learned.store) == before


def test_a_note_whose_entry_went_in_another_event_is_linked_again(learned):
    write(learned.store / "MEMORY.md", entries(list(FACTS)[1:]))
    learned.run("check", status=1)
    learned.run("ack")
    (learned.store / "backups.md").unlink()
    learned.run("check")
    learned.run("restore", 2, "--apply")
    assert (learned.store / "MEMORY.md").read_text() == entries(FACTS)


@pytest.mark.parametrize("how", [[], ["--lost"], ["paging", "style"]])
def test_a_restore_says_if_it_takes_the_index_over_the_limit(learned, how):
    remove(learned, ["paging", "style"])
    event = alert(learned)
    write(learned.store / "MEMORY.md", (learned.store / "MEMORY.md").read_text() + pointers(194))
    assert "At 202 lines" in learned.run("restore", event["id"], *how).out


@pytest.mark.parametrize("how", [[], ["--lost"]])
def test_a_restore_goes_to_the_store_that_the_project_uses_now(learned, how):
    remove(learned, ["paging", "style"])
    event, new = alert(learned), learned.root / "new"
    write(learned.settings, json.dumps({"autoMemoryDirectory": str(new)}))
    learned.run("merge", learned.store, new, "--apply")
    old = markdown(learned.store)
    assert learned.json("restore", event["id"], *how, "--apply")["store"] == str(new)
    assert is_whole(learned, new) and markdown(learned.store) == old


def test_undoing_a_rename_deletes_nothing_where_both_spellings_are_one_file(learned):
    """A hard link stands in for a disk that ignores case."""
    renamed = (learned.store / "style.md").rename(learned.store / "Style.md")
    learned.run("check")
    os.link(renamed, learned.store / "style.md")
    assert "ignores case" in learned.run("restore", 1, "--apply").out and renamed.exists()


def writing(home, files):
    """The calls by which the client writes files. It overwrites none that it has not read."""
    paths = {str(home.store / name): text for name, text in files.items()}
    reads = [client.tool_call("Read", file_path=path) for path in paths if os.path.exists(path)]
    return reads + [client.tool_call("Write", file_path=path, content=text) for path, text in paths.items()]


@pytest.mark.needs("root", "clients")
@pytest.mark.parametrize("with_hooks", [False, True])
def test_what_a_real_consolidation_drops_in_a_merge_is_counted_listed_and_brought_back(learned, with_hooks):
    if with_hooks:
        learned.run("install", "--hooks")
    removal = client.tool_call("Bash", command="rm " + " ".join(f"{learned.store}/{name}.md" for name in FACTS))
    client.consolidate(releases.executable(releases.NEWEST), learned, [*writing(learned, merged()), removal])
    event = alert(learned, "--timer")
    assert (event["kind"], event["lost_statements"], len(event["removed"])) == ("consolidation", 3, 8)
    assert sorted(lost(learned, event).values()) == sorted([*DROPPED, ALTERED])
    learned.run("restore", event["id"], "--lost", "--apply")
    text = said(learned.store)
    assert [text.count(fact) for fact in ALL_FACTS] == [int(fact != ALTERED) for fact in ALL_FACTS]
    assert not rules(learned.json("lint"))


@pytest.mark.needs("root", "clients")
@pytest.mark.parametrize("with_hooks", [False, True])
@pytest.mark.parametrize("moves", [False, True])
def test_a_real_session_that_compacts_the_index_alerts_only_if_it_drops_facts(home, moves, with_hooks):
    home.set_limits()
    write(home.store / "MEMORY.md", listed(ALL_FACTS))
    home.run("check")
    if with_hooks:
        home.run("install", "--hooks")
    files = {"MEMORY.md": listed(ALL_FACTS[:15]) + entries(["shop"] * moves)}
    files |= {"shop.md": note("shop", " ".join(ALL_FACTS[15:]))} if moves else {}
    client.ask(releases.executable(releases.NEWEST), home, calls=writing(home, files))
    assert (home.store / "MEMORY.md").read_text() == files["MEMORY.md"]
    waiting = home.check("--timer", status=int(not moves))["unreviewed"]
    assert [(event["kind"], event["lost_statements"]) for event in waiting] == ([] if moves else [("loss", 9)])
    for event in waiting:
        home.run("restore", event["id"], "--lost", "--apply")
    assert is_whole(home)


def test_an_index_that_another_tool_replaced_comes_back_byte_for_byte(learned):
    before = (learned.store / "MEMORY.md").read_bytes()
    write(learned.store / "generated.md", "# Generated\n- one thing\n")
    write(learned.store / "MEMORY.md", "# Stub\n- more in `generated.md`\n")
    assert learned.json("restore", "last", "--apply")["unlinks"] == ["generated.md"]
    assert (learned.store / "MEMORY.md").read_bytes() == before


def test_text_comes_back_byte_for_byte(learned):
    lines = [*FACTS["paging"], "Beträge werden früh geprüft.", "Split sums with `awk -F'  '`. Names hold blanks."]
    saved = write(learned.store / "paging.md", note("paging", listed(lines).rstrip()).encode("cp1252")).read_bytes()
    learned.run("check")
    write(learned.store / "paging.md", note("paging", listed(lines[:1]).rstrip()))
    learned.run("restore", alert(learned)["id"], "--lost", "--apply")
    assert (learned.store / "paging.md").read_bytes() == saved


@pytest.mark.parametrize("has_room", [True, False])
def test_text_goes_back_into_the_index_if_there_is_room_and_else_the_plan_says_where(learned, has_room):
    rest = entries(FACTS) + ("" if has_room else "".join(f"- Shelf {n}.\n" for n in range(150)))
    depots = "\n## Depots\n\n- The Lisbon warehouse\n  - Refuses pallets taller than 160 centimetres.\n"
    write(learned.store / "MEMORY.md", rest + depots + "  - Closes at noon.\n")
    learned.run("check", status=None)
    learned.lock()
    write(learned.store / "MEMORY.md", rest)
    event = alert(learned)
    number = next(number for number, text in lost(learned, event).items() if "pallets" in text)
    remarks = " ".join(learned.json("restore", event["id"], "--lost", number, "--apply")["remarks"])
    assert (learned.store / ("MEMORY.md" if has_room else "restored.md")).read_text().endswith(depots)
    assert ("goes into restored.md" in remarks) == (not has_room)
    assert ("from Depots" in (learned.store / "MEMORY.md").read_text()) == (not has_room)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- The API server listens on port 8080.\n  - Never expose it.", "- The API server listens on port 9090."),
        ("```\nexport API_PORT=8080\nmake backup now\nmake deploy\n```", "```\nexport API_PORT=9090\nmake deploy\n```"),
    ],
)
def test_an_old_value_does_not_come_back_with_its_neighbour(learned, before, after):
    write(learned.store / "api.md", note("api", before))
    learned.run("check")
    learned.lock()
    write(learned.store / "api.md", note("api", after))
    learned.run("restore", alert(learned)["id"], "--lost", "--apply")
    assert (learned.store / "api.md").read_text() == note("api", before.replace("8080", "9090"))


def test_a_parent_that_was_not_chosen_is_named_and_a_later_rename_is_followed(learned):
    items = "- Always deploy with the legacy job.\n  - Smoke tests follow afterwards.\n"
    write(learned.store / "deploys.md", note("deploys", listed(FACTS["deploys"]) + items))
    learned.run("check")
    learned.set_limits("[check]\nsensitivity = high\n")
    write(learned.store / "deploys.md", note("deploys", listed(FACTS["deploys"])))
    event = alert(learned)
    (learned.store / "deploys.md").rename(learned.store / "releases.md")
    write(learned.store / "MEMORY.md", entries(FACTS).replace("deploys.md", "releases.md"))
    assert (
        "makes no sense without this, so it comes back too"
        in learned.run("restore", event["id"], "--lost", 2, "--apply").out
    )
    assert items in (learned.store / "releases.md").read_text() and not (learned.store / "deploys.md").exists()
