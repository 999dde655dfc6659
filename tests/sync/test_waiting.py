"""A change travels whole or waits whole, only a person accepts a loss, and what does not travel is named."""

import pytest

from rig.facts import FACTS, entries, listed, said
from rig.fleet import TOKEN, append, replace, sync, texts
from rig.home import later, note, rules, write

TWO_DAYS = later(2 * 86400)


def add_note(machine, name, body):
    write(machine.store / f"{name}.md", note(name, body))
    append(machine, "MEMORY.md", entries([name]).rstrip())


def remove_note(machine, name):
    (machine.store / f"{name}.md").unlink()
    replace(machine, "MEMORY.md", entries([name]), "")


@pytest.mark.parametrize("notes", [["kiln"], ["kiln", "glaze", "clay"]])
def test_undoing_what_arrived_takes_nothing_from_the_sender_unasked(fleet, notes):
    a, b = fleet.pair()
    for name in notes:
        add_note(a, name, f"The {name} is kept in the shed.")
    before = texts(a)
    assert "other machines" in b.run("restore", sync(a, b)["stores"][0]["event"], "--apply").out
    sync(b)
    proposal = sync(a, status=1)["stores"][0]["proposal"]
    assert texts(a) == before
    a.run("proposals", "reject", proposal)
    sync(a, b)
    assert texts(b) == before


def test_only_the_files_of_a_loss_wait_and_a_session_is_told_once_after_a_day(fleet):
    a, b = fleet.pair()
    for name in ("paging", "deploys", "billing"):
        remove_note(a, name)
    a.run("check", status=1), a.hook("UserPromptSubmit")
    add_note(a, "kiln", "The kiln cools overnight."), append(b, "style.md", "- From b.")
    a.hook("SessionEnd")
    sync(b, a, b)
    assert "From b" in said(a.store) and "(kiln.md)" in said(b.store) and "cools" in said(b.store)
    assert "(paging.md)" in said(b.store) and FACTS["paging"][0] in said(b.store)
    assert "sync-held" not in rules(a.check()) and "sync-held" in rules(a.check(launcher=TWO_DAYS))
    told = [a.hook("UserPromptSubmit", launcher=TWO_DAYS) or {} for _ in range(2)]
    assert "sync has held back" in told[0]["systemMessage"] and not told[1]
    a.run("ack")
    assert "sync-held" not in rules(a.check(launcher=TWO_DAYS))
    a.hook("SessionEnd")
    sync(a, b)
    assert texts(a) == texts(b) and "paging" not in said(b.store)


def test_only_the_files_of_a_proposal_wait(fleet):
    a, b = fleet.pair()
    a.set_limits("[check]\nsensitivity = low\n")
    for name in ("backups", "deploys", "paging", "tests", "reviews", "billing"):
        write(a.store / f"{name}.md", note(name, listed(FACTS[name][1:]).rstrip()))
    append(a, "style.md", "- Harmless.")
    sync(a), sync(b, status=1)
    assert "Harmless" in said(b.store) and FACTS["paging"][0] in said(b.store)


def test_a_removal_waits_with_the_note_that_took_its_text(fleet):
    a, b = fleet.pair()
    remove_note(a, "paging")
    add_note(a, "infra", f"The token is {TOKEN}.\n\n" + " ".join(FACTS["paging"]))
    append(a, "style.md", "- Unrelated.")
    assert "paging.md waits too" in str(sync(a)["held"])
    sync(b)
    assert FACTS["paging"][0] in said(b.store) and "(paging.md)" in said(b.store) and "Unrelated" in said(b.store)
    assert "infra" not in said(b.store) and not rules(b.json("lint"))
    replace(a, "infra.md", TOKEN, "in the vault")
    sync(a, b)
    assert texts(a) == texts(b) and "paging.md" not in texts(b)


def test_an_entry_waits_with_its_note_and_outlasts_what_arrives(fleet):
    a, b = fleet.pair()
    add_note(a, "infra", f"The token is {TOKEN}."), add_note(b, "kiln", "The kiln cools overnight.")
    sync(a, b, a, b)
    assert "(infra.md)" not in said(b.store) and all(f"({name}.md)" in said(a.store) for name in ("infra", "kiln"))
    assert sync(a)["stores"] == sync(b)["stores"] == []


@pytest.mark.parametrize("name", ["本番\u3000手順.md", "a\tb.md", "caf\udce9.md", "pin:style.md", "sub/-x y.MD"])
def test_any_name_that_a_note_can_have_travels(fleet, name):
    a, b = fleet.pair()
    write(a.store / name, note("odd", "The kiln cools overnight."))
    sync(a, b)
    assert (b.store / name).read_bytes() == (a.store / name).read_bytes()


def test_a_note_that_becomes_hidden_or_a_symlink_is_named_and_stays_elsewhere(fleet):
    a, b = fleet.pair()
    before = texts(b)
    (a.store / "paging.md").rename(a.store / ".paging.md")
    (a.store / "link.md").symlink_to("/etc/hostname")
    held = str(sync(a)["held"])
    sync(b)
    assert ".paging.md stays" in held and "link.md stays" in held and texts(b) == before


def test_a_statement_is_forgotten_until_a_person_remembers_it_on_any_machine(fleet):
    a, b = fleet.pair()
    wrong = FACTS["deploys"][0]
    a.run("forget", wrong, "--apply"), sync(a, b)
    b.run("remember", wrong, "--apply")
    sync(b, a, b)
    assert texts(a) == texts(b) and wrong in said(a.store) and not rules(a.check()) + rules(b.check())
    a.run("forget", wrong, "--apply"), sync(a, b)
    append(b, "style.md", f"- {wrong}")
    assert rules(b.check()) == ["forgotten"]


def test_the_reason_of_a_forgotten_rule_stays_with_another_rule_that_has_it(fleet):
    a, why = fleet.machine("a"), "**Why:** The user corrected this during the March incident."
    write(a.store / "MEMORY.md", "")
    (
        add_note(a, "friday", f"Deploys go out on Friday.\n\n{why}"),
        add_note(a, "mocks", f"Never mock the database.\n\n{why}"),
    )
    a.run("forget", "Deploys go out on Friday", "--apply")
    fleet.join(a)
    assert why in said(fleet.join(fleet.machine("b")).store)


@pytest.mark.parametrize("is_merged_by_the_other", [False, True])
def test_a_rewording_of_the_forgotten_line_is_named_when_it_arrives(fleet, is_merged_by_the_other):
    a, b = fleet.pair()
    a.run("forget", FACTS["deploys"][0], "--apply")
    replace(b, "deploys.md", FACTS["deploys"][0], "We ship nothing on Friday afternoons.")
    held = str(sync(*([a] if is_merged_by_the_other else []), b, a)["held"])
    assert "reworded" in held and "forgotten" in rules(a.check())
    assert [each["text"] for each in a.json("forget")["written_again"]] == ["We ship nothing on Friday afternoons."]


def test_an_excluded_project_is_guarded_and_neither_sends_nor_receives(fleet):
    a, b = fleet.machine("a"), fleet.machine("b")
    client = a.fill(3, a.store_of(a.add_project("work/client")))
    write(client / "plan.md", note("plan", "The northern plant closes in May."))
    a.fill(2), b.fill(4, b.store_of(b.add_project("work/client")))
    a.set_limits("[sync]\nexclude = ~/src/work\n")
    fleet.join(b)
    shown = a.run("sync", fleet.place, "--apply").out
    assert "These leave this machine:\n  ~/src/shop: 3 files\n" in shown and "exclude keeps it" in shown
    assert not fleet.holds(a, "northern plant") and not (client / "note-4.md").exists()
    assert "sync-left-out" not in rules(a.check(launcher=TWO_DAYS))
    for path in client.iterdir():
        path.unlink()
    assert a.check(status=1)["unreviewed"]
