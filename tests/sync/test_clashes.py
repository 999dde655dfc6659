"""What two machines do at once, and what a purge does to either, leaves no text false, lost or leaked."""

import pytest

from rig.fleet import Fleet, append, replace, sync, texts
from rig.home import contents, note, rules, text_of, write

PASSWORD = "kQ7vN2xw9Lp4"


def both_with(fleet, **bodies):
    a, b = fleet.pair()
    for name, body in bodies.items():
        write(a.store / f"{name}.md", note(name, body))
        append(a, "MEMORY.md", f"- [{name}]({name}.md)")
    sync(a, b)
    return a, b


def purge(machine, text):
    machine.run("purge", "--text", "--reason", "leaked", "--apply", stdin=text)


def test_a_reason_does_not_pass_to_another_rule_when_its_own_is_forgotten(fleet):
    a, b = both_with(fleet, ops="Never touch the database by hand.\n\nShip on Friday evenings.")
    a.run("forget", "ship on Friday", "--apply")
    append(b, "ops.md", "\n**Why:** Traffic is lowest then.")
    sync(a, b, a, b)
    assert texts(a) == texts(b) and b"by hand.\n\n\xe2\x80\xa6\n\n**Why:**" in texts(a)["ops.md"]
    assert "both-kept" in rules(a.check())


def test_an_edit_follows_a_move_within_a_note(fleet):
    a, b = both_with(
        fleet, plan="## Todo\n\n- Move the invoices to the new bucket.\n- Call back.\n\n## Done\n\n- Tidy."
    )
    replace(a, "plan.md", "- Move the invoices to the new bucket.\n", "")
    append(a, "plan.md", "- Move the invoices to the new bucket.")
    replace(b, "plan.md", "new bucket", "new cold bucket")
    sync(a, b, a)
    assert texts(a) == texts(b) and texts(a)["plan.md"].endswith(
        b"- Tidy.\n- Move the invoices to the new cold bucket.\n"
    )


@pytest.mark.parametrize("clash", ["a rename and a correction", "two moves"])
def test_what_cannot_be_merged_is_named(fleet, clash):
    line = "- Releases leave the building on Friday.\n"
    a, b = both_with(fleet, days=f"## Open\n\n{line}- One.\n\n## Allowed\n\n- Two.\n\n## Forbidden\n\n- Three.")
    if clash == "two moves":
        for machine, above in ((a, "- Two.\n"), (b, "- Three.\n")):
            replace(machine, "days.md", line, "")
            replace(machine, "days.md", above, above + line)
    else:
        (a.store / "days.md").rename(a.store / "weekdays.md")
        replace(a, "MEMORY.md", "(days.md)", "(weekdays.md)")
        replace(b, "days.md", "Friday", "Monday")
    sync(a, b, a)
    assert all("both-kept" in rules(machine.check()) for machine in (a, b))


def test_a_new_row_keeps_its_header_when_a_column_is_inserted(fleet):
    a, b = both_with(fleet, hosts="| host | port |\n|---|---|\n| web | 80 |")
    write(a.store / "hosts.md", note("hosts", "| host | owner | port |\n|---|---|---|\n| web | shop | 80 |"))
    append(b, "hosts.md", "| mail | 25 |")
    sync(a, b, a)
    assert b"| host | port |\n|---|---|\n| mail | 25 |" in texts(a)["hosts.md"]


def test_files_that_are_no_markdown_travel_and_a_clash_keeps_both(fleet):
    a, b = fleet.pair()
    write(a.store / "plan.bin", b"\0first")
    sync(a, b)
    for machine, data in ((a, b"\0one"), (b, b"\0other")):
        assert (machine.store / "plan.bin").read_bytes() == b"\0first"
        write(machine.store / "plan.bin", data)
    sync(a, b, a, b)
    others = [
        {name: data for name, (data, _) in contents(each.store).items() if name.endswith(".bin")} for each in (a, b)
    ]
    assert others[0] == others[1] and sorted(others[0].values()) == [b"\0one", b"\0other"]


def test_a_secret_that_is_held_back_does_not_leave_in_another_file(fleet):
    a, _ = fleet.pair()
    append(a, "style.md", f"- The mirror's password: {PASSWORD}")
    append(a, "tests.md", f"- Log in with {PASSWORD} first.")
    replace(a, "MEMORY.md", "on style", f"on style and {PASSWORD}")
    sync(a)
    assert not fleet.holds(a, PASSWORD)


def test_a_purge_in_one_project_leaves_the_same_text_in_another(fleet):
    a, b = fleet.pair()
    blogs = [machine.store_of(machine.add_project("blog")) for machine in (a, b)]
    write(blogs[0] / "MEMORY.md", "- The database listens on port 5432.\n")
    append(a, "style.md", "- The door opens with 5432.")
    sync(a, b)
    purge(a, "5432")
    write(blogs[1] / "MEMORY.md", expected := "- The database listens on port 5432.\n- Posts go out at noon.\n")
    sync(b, a, b)
    assert [(blog / "MEMORY.md").read_text() for blog in blogs] == [expected] * 2 and "5432" not in text_of(b.store)


def test_a_purged_text_in_a_name_goes_on_the_other_machine_too(fleet):
    a, b = both_with(fleet, **{"client-bluejay77": "Invoices for bluejay77 go by post."})
    purge(a, "bluejay77")
    sync(a, b, a, b)
    assert "bluejay77" not in f"{texts(b)}" and texts(a) == texts(b) and not fleet.holds(a, "bluejay77")


def test_a_note_that_is_deleted_and_then_purged_goes_everywhere(fleet):
    a, b = both_with(fleet, private="\n".join(f"- Room {n} is let to tenant t{n} until May." for n in range(8)))
    (a.store / "private.md").unlink()
    a.run("check", status=1)
    hashed = a.json("purge", "private.md")["hash"]
    a.run("purge", "private.md", "--expected-hash", hashed, "--reason", "private", "--apply")
    sync(a, b)
    assert "private.md" not in texts(b)


def test_undoing_a_forget_that_arrived_remembers_it(fleet):
    a, b = both_with(fleet, ops="- Ship on Friday evenings.\n- Tag it.")
    a.run("forget", "ship on Friday", "--apply")
    b.run("restore", sync(a, b)["stores"][0]["event"], "--apply")
    sync(b, a, b)
    assert all(b"Friday evenings" in texts(machine)["ops.md"] for machine in (a, b))


def test_moving_to_another_place_takes_the_part_out_of_the_first(fleet, home, kind):
    a, _ = fleet.pair()
    append(a, "style.md", "- Only on this machine so far.")
    sync(a)
    home.root = home.root / "second"
    home.root.mkdir()
    Fleet(home, kind).join(a)
    assert not fleet.holds(a, "Only on this machine")
