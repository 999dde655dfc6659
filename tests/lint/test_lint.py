import random

import pytest

from rig.home import contents, note, pointers, rules, write
from rig.stores import SHAPES, generate, lines_of, reached

KEY = "ghp_" + "a1B2" * 9


def loud(home, *arguments, status=None):
    findings = home.json("lint", *arguments, status=status)["findings"]
    assert all(finding["remedy"] for finding in findings)
    return [(f["rule"], f["file"], f["line"]) for f in findings if f["severity"] != "info"]


def test_none_of_the_false_alarms_of_a_naive_linter_is_raised(home):
    files = {
        "MEMORY.md": f"""# Notes\nInline prose about `CLAUDE.md` and setup.md.  \n- [A](feedback_a.md) — {"long " * 60}
| t | n |\n|---|---|\n| x | [B](Sub/B_note.md) |\nSee also `bare.md`, [up](../../CLAUDE.md), [web](https://example.com/x.md),
[source](docs/guide.md) and `[code](none.md)`.\n```\n[fenced](none.md)\n```\n""",
        "feedback_a.md": "---\nname: Another name\ndescription: not: valid # yaml\nmetadata: \n  type: feedback\n---\n"
        "[[by its name]](a remark), [[yet to come]], [[Loose_Note]], [src](src/x.md). The password is in 1Password.",
        "Sub/B_note.md": "No frontmatter. token = $GITHUB_TOKEN, [back](../feedback_a.md)",
        "bare.md": note("bare"),
        "c.md": "---\r\nname: by its name\r\ntype: user\r\n---\r\n",
        "project_loose-note.md": note("x"),
        "logs/2026/day.md": "the client's own",
    }
    for name, text in files.items():
        write(home.store / name, text)
    write(home.project / "docs/guide.md", "")
    assert loud(home, status=0) == loud(home, home.store) == []


def test_each_defect_is_found_where_it_is_and_then_repaired(guarded):
    store = guarded.store
    (store / "note-1.md").unlink()
    (store / "note-2.md").rename(store / "renamed.md")
    write(store / "note-3.md", '---\nname: ""\nmetadata:\n  type: project\n---\n\nA later body.\n')
    write(store / "orphan (new).md", note("orphan", description="what it is about"))
    write(store / "note-5.sync-conflict-20260101-ABC.md", note("note-5"))
    write(
        store / "MEMORY.md",
        pointers(3) + pointers(4, 5) + pointers(1, 8) + "- [Never](never.md)\n\nAs [said](no.md), go.\n",
    )
    assert loud(guarded, status=1) == [
        *(("dangling-link", "MEMORY.md", line) for line in (1, 2, 9, 11)),
        ("duplicate-entry", "MEMORY.md", 8),
        ("frontmatter-wiped", "note-3.md", 1),
        ("lost-pointer", "note-4.md", 1),
        ("sync-conflict", "note-5.sync-conflict-20260101-ABC.md", 1),
        *(("unreachable", name, 1) for name in ("orphan (new).md", "renamed.md")),
    ]
    before = contents(store)
    event = guarded.json("repair", "--apply")["event"]
    mended = (
        pointers(8).replace("note-2", "renamed")
        + "- Never\n\nAs said, go.\n\n- [orphan](orphan%20%28new%29.md) — what it is about\n"
    )
    assert (store / "MEMORY.md").read_text() == mended
    assert (store / "note-3.md").read_text() == note("note-3", "A later body.") and (store / "note-1.md").exists()
    assert loud(guarded) == guarded.json("repair")["steps"] == []
    guarded.run("restore", event, "--apply")
    assert contents(store) == before


@pytest.mark.parametrize(
    "data", [pointers(8).encode("utf-16"), ("---\n" + pointers(4) + "---\n" + pointers(4, 5)).encode()]
)
def test_an_index_that_the_client_misreads_is_repaired(guarded, data):
    write(guarded.store / "MEMORY.md", data)
    guarded.run("repair", "--apply")
    assert rules(guarded.check()) == [] and lines_of(pointers(8)) <= lines_of((guarded.store / "MEMORY.md").read_text())


@pytest.mark.parametrize(("lines", "indexed"), [(170, True), (199, True), (200, False)])
def test_repair_never_pushes_an_index_over_its_limit(home, lines, indexed):
    home.set_limits()
    write(home.fill(60) / "MEMORY.md", "".join(f"- fact {n}\n" for n in range(lines)))
    home.run("repair", "--apply")
    assert not home.check(status=None)["stores"][0]["index"]["cut"]
    assert (loud(home) == []) == indexed


@pytest.mark.parametrize("shape", SHAPES)
def test_repair_holds_on_generated_stores(home, shape):
    home.set_limits()
    seeded = random.Random(shape)
    store = generate(home.store, shape, seeded, 12)
    home.run("check")
    whole = reached(store)
    for name in seeded.sample(sorted(whole.keys() - {"MEMORY.md"}), min(2, len(whole) - 1)):
        if f"({name})" in whole["MEMORY.md"]:
            (store / name).unlink()
    write(store / "orphan.md", note("orphan"))
    before = contents(store)
    event = home.json("repair", "--apply")["event"]
    assert {rule for rule, _, _ in loud(home)} <= {"open-fence"} and whole.keys() < reached(store).keys()
    assert lines_of(*whole.values()) <= lines_of(*reached(store).values())
    home.run("restore", event, "--apply")
    assert contents(store) == before


def test_notes_reached_only_below_the_cut_are_a_warning(guarded):
    write(guarded.store / "note-8.md", note("eight", "See [[deep]]."))
    write(guarded.store / "x.md", note("deep"))
    write(guarded.store / "MEMORY.md", pointers(7) + "".join(f"- fact {n}\n" for n in range(193)) + pointers(1, 8))
    assert loud(guarded, status=0) == [("below-cut", "note-8.md", 1), ("below-cut", "x.md", 1)]
    assert loud(guarded, "--disable", "below-cut") == []
    assert "did you mean below-cut" in guarded.run("lint", "--disable", "belowcut", status=2).err


@pytest.mark.parametrize(
    "secret", [KEY, "The router password: hunter2!", "postgres://app:s3cr3tpw@db/x", "-----BEGIN RSA PRIVATE KEY-----"]
)
def test_a_secret_is_located_and_never_echoed(guarded, secret):
    write(guarded.store / "note-1.md", note("one", f"Fine.\n{secret}"))
    assert loud(guarded) == [("secret", "note-1.md", 8)]
    assert secret[-8:] not in guarded.run("lint", "--all").out + guarded.run("lint", "--json").out


def test_near_duplicates_and_old_project_notes_are_information(guarded):
    text = "The deploy script must run from the release branch, after the migrations and before the cache is warmed up"
    write(guarded.store / "note-1.md", note("one", text))
    write(guarded.store / "note-2.md", note("two", text.replace("must", "should")), age=200 * 86400)
    write(guarded.store / "note-3.md", note("three", type="user"), age=200 * 86400)
    found = [(f["rule"], f["file"], f["severity"]) for f in guarded.json("lint")["findings"]]
    assert found == [("near-duplicate", "note-2.md", "info"), ("old-note", "note-2.md", "info")]


def test_links_are_followed_in_and_out_to_a_depth(guarded):
    write(guarded.store / "note-1.md", note("one", "[[note-3]] and [[nowhere]]"))
    write(guarded.store / "note-2.md", note("note-3", "[[NOTE_4]]"))
    write(guarded.store / "note-3.md", note("three"))
    found = guarded.json("links", "one", "--depth", 2)
    assert [(edge["to"], edge["resolved"], edge["depth"]) for edge in found["out"]] == [
        ("note-2.md", True, 1),
        ("nowhere", False, 1),
        ("note-4.md", True, 2),
    ]
    assert [edge["from"] for edge in found["in"]] == ["MEMORY.md"]
    assert "has no note" in guarded.run("links", "../note-1.md", status=2).err


def test_a_secret_in_the_index_is_no_reason_to_purge_the_index(guarded):
    write(guarded.store / "MEMORY.md", f"{pointers(8)}- {KEY}\n")
    (finding,) = guarded.json("lint")["findings"]
    assert (finding["rule"], finding["line"]) == ("secret", 9) and "purge --text" in finding["remedy"]


def test_an_emptied_note_is_a_finding_while_it_is_indexed_and_is_not_indexed_again(guarded):
    write(guarded.store / "note-1.md", "")
    write(guarded.store / "note-8.md", "\n")
    write(guarded.store / "MEMORY.md", pointers(7))
    found = guarded.json("lint")["findings"]
    assert [(finding["rule"], finding["file"]) for finding in found] == [("empty-note", "note-1.md")]
    assert guarded.json("repair")["steps"] == []


def test_control_bytes_are_found_and_lone_carriage_returns_end_lines(guarded):
    write(guarded.store / "note-1.md", note("note-1", "Fine.\nTurn off \x07utoSave.").replace("\n", "\r"))
    (finding,) = guarded.json("lint")["findings"]
    assert (finding["rule"], finding["line"]) == ("control-bytes", 8)
    assert guarded.json("get", "note-1")["description"] == "about note-1"


def test_a_note_that_the_index_names_without_its_type_prefix_is_mentioned(guarded):
    for stem in ("feedback_no_floats", "project_kiln", "user_role", "feedback_testing"):
        write(guarded.store / f"{stem}.md", note(stem))
    write(guarded.store / "MEMORY.md", pointers(8) + "- no_floats · p:kiln · `role` · more testing is due\n")
    assert loud(guarded) == [("unreachable", "feedback_testing.md", 1)]


def test_remember_can_be_told_that_a_secret_is_none(guarded):
    assert "--force" in guarded.run("remember", f"A made-up key: {KEY}", "--name", "fixture", status=1).err
    guarded.run("remember", f"A made-up key: {KEY}", "--name", "fixture", "--force")
    assert KEY in (guarded.store / "fixture.md").read_text() and guarded.check()["status"] == "ok"


ONE, TWO, THREE = (f"[Note {n}](note-{n}.md) — a hook" for n in (1, 2, 3))


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("lines", "mended"),
    [
        ([f"- {ONE}", f"- {TWO} · {ONE} · {THREE}"], [f"- {ONE}", f"- {TWO} · {THREE}"]),
        ([f"- {ONE} · {TWO}", f"- {ONE}", f"- {THREE}"], [f"- {ONE} · {TWO}", f"- {THREE}"]),
        ([f"- {ONE} · {TWO} · {ONE} · {THREE}"], [f"- {ONE} · {TWO} · {THREE}"]),
        ([f"- {ONE} · {TWO} · {THREE}", f"- {TWO} · {ONE}"], [f"- {ONE} · {TWO} · {THREE}"]),
        ([f"- {ONE} · {TWO} · {THREE}", f"- Ops: {TWO} · {ONE}"], [f"- {ONE} · {TWO} · {THREE}", f"- Ops: {TWO}"]),
    ],
)
def test_a_repeat_goes_also_where_it_shares_a_line(home, lines, mended, end):
    home.set_limits()
    index = write(home.fill(3) / "MEMORY.md", end.join([*lines, ""]))
    assert {rule for rule, *_ in loud(home, status=None)} == {"duplicate-entry"}
    home.run("repair", "--apply")
    assert index.read_bytes().decode() == end.join([*mended, ""])
    assert home.json("repair")["steps"] == []


def test_a_store_that_is_named_beside_paths_is_linted_too(guarded):
    write(guarded.store / "MEMORY.md", pointers(9))
    other = guarded.fill(2, guarded.path / "other")
    assert len(guarded.json("lint", other, "--store", guarded.project, status=1)["stores"]) == 2


def test_a_note_that_was_emptied_down_to_its_frontmatter_is_empty_and_is_not_indexed_again(guarded):
    write(guarded.store / "note-8.md", note("note-8", " "))
    write(guarded.store / "brief.md", note("brief", " ", description="Tabs, not spaces"))
    assert loud(guarded) == [("empty-note", "note-8.md", 1), ("unreachable", "brief.md", 1)]
    index = write(guarded.store / "MEMORY.md", pointers(7))
    guarded.run("repair", "--apply")
    assert "brief.md" in index.read_text() and "note-8.md" not in index.read_text()
