"""What raises a loss and what does not, and what is said of it, through the command line."""

import json
import shutil
from pathlib import Path

import pytest

from rig.facts import ALTERED, DROPPED, FACTS, entries, listed, merged
from rig.home import later, note, pointers, rules, sql, write

DAY = 86400


def rewrite(home, names, body):
    for name in names:
        write(home.store / f"{name}.md", body and note(name, body(name)))


def merge(home):
    for name in FACTS:
        (home.store / f"{name}.md").unlink()
    for name, text in merged().items():
        write(home.store / name, text)


def move_to_another_store(home):
    facts = [fact for name in list(FACTS)[:4] for fact in FACTS[name]]
    write(home.store_of(home.add_project("other")) / "MEMORY.md", listed(facts))
    for name in list(FACTS)[:4]:
        (home.store / f"{name}.md").unlink()


def losses(home, *arguments, **options):
    events = home.check(*arguments, status=None, **options)["events"]
    return [event for event in events if event["kind"] == "loss"]


HARM = {  # with the statements lost, and the notes cut off
    "a fact dropped from each note": (lambda h: rewrite(h, FACTS, lambda name: listed(FACTS[name][1:])), 8, 0),
    "notes emptied": (lambda h: rewrite(h, FACTS, ""), 24, 0),
    "a note replaced by a stub": (lambda h: rewrite(h, ["paging"], lambda _: "See elsewhere."), 3, 0),
    "an index clobbered": (lambda h: write(h.store / "MEMORY.md", "# Generated\n"), 0, 8),
    "pointers dropped": (lambda h: write(h.store / "MEMORY.md", entries(list(FACTS)[3:])), 0, 3),
    "the client's folder deleted": (lambda h: shutil.rmtree(h.claude), 24, 0),
}
HARMLESS = {
    "a fact dropped": lambda h: rewrite(h, ["paging"], lambda name: listed(FACTS[name][1:])),
    "lists made into paragraphs": lambda h: rewrite(h, FACTS, lambda name: " ".join(FACTS[name][::-1])),
    "eight notes merged into three": merge,
    "notes moved into another store's index": move_to_another_store,
    "notes saved as UTF-16": lambda h: [write(p, p.read_text().encode("utf-16")) for p in h.store.glob("[a-z]*.md")],
}


@pytest.mark.parametrize("case", HARM)
def test_harm_alerts_once_with_its_counts_and_no_text(learned, case):
    harm, statements, unreachable = HARM[case]
    harm(learned)
    done = learned.run("check", "--json", status=1)
    (event,) = json.loads(done.out)["events"]
    diff = (learned.state / f"diffs/{event['id']}.json").read_text()
    for counts in (event, json.loads(diff)["counts"]):
        assert (counts["lost_statements"], counts["unreachable_notes"]) == (statements, unreachable)
    assert "pager rotation" not in done.out + diff + learned.run("check").out + learned.run("show", event["id"]).out


@pytest.mark.parametrize("case", HARMLESS)
def test_ordinary_work_is_no_loss(learned, case):
    HARMLESS[case](learned)
    assert losses(learned) == []


@pytest.mark.parametrize(("level", "alerts"), [("high", [1, 1]), ("normal", [0, 1]), ("low", [0, 0])])
def test_the_sensitivity_is_one_setting(learned, level, alerts):
    learned.set_limits(f"[check]\nsensitivity = {level}\n")
    HARMLESS["a fact dropped"](learned)
    first = len(losses(learned))
    HARM["a fact dropped from each note"][0](learned)
    assert [first, len(losses(learned))] == alerts


def test_a_few_short_facts_in_chinese_count_as_much_as_in_english(learned):
    chinese = [
        "周五下午不要发布。",
        "回滚需要两个人批准。",
        "集成测试需要缓存容器。",
        "快照用金色标志重新生成。",
        "结账套件在并行时不稳定。",
    ]
    write(learned.store / "MEMORY.md", entries(FACTS) + "\n## 部署\n" + listed(chinese))
    learned.run("check")
    write(learned.store / "MEMORY.md", entries(FACTS))
    (event,) = losses(learned)
    learned.run("restore", event["id"], "--lost", "--apply")
    assert (learned.store / "MEMORY.md").read_text() == entries(FACTS) + "\n## 部署\n" + listed(chinese)


def test_one_note_about_the_user_is_a_loss_but_one_about_the_project_is_not(learned):
    for kind, expected in (("project", []), ("feedback", [["personal"]])):
        path = write(learned.store / "brief.md", note("brief", "Answer without any preamble.", kind))
        learned.run("check")
        path.unlink()
        assert [event["causes"] for event in losses(learned)] == expected


def test_a_note_that_is_put_back_to_older_bytes_is_a_loss(learned):
    path = learned.store / "paging.md"
    older = path.read_text()
    write(path, older + "- Holidays are covered by contractors.\n")
    assert losses(learned) == []
    write(path, older)
    assert [event["causes"] for event in losses(learned)] == [["reverted"]]


@pytest.mark.parametrize(("days_apart", "alerts"), [(9, [0, 0, 1]), (20, [0, 0, 0])])
@pytest.mark.parametrize("forget", [Path.unlink, lambda path: path.write_text("")])
def test_a_quarter_of_the_notes_within_thirty_days_is_a_loss(home, days_apart, alerts, forget):
    home.fill(12)
    home.run("check", "--timer", "--client-version", "latest")
    seen = []
    for n in (1, 2, 3):
        forget(home.store / f"note-{n}.md")
        write(home.store / "MEMORY.md", pointers(12 - n, first=n + 1))
        seen.append(len(losses(home, "--timer", launcher=later(n * days_apart * DAY))))
    assert seen == alerts


def test_a_move_that_a_look_finds_half_done_is_no_loss(learned):
    rewrite(learned, ["backups", "deploys"], lambda _: "See ops.")
    learned.run("metrics")
    write(learned.store / "ops.md", note("ops", listed(FACTS["backups"] + FACTS["deploys"])))
    assert losses(learned) == learned.events("--kind", "loss") == []


def test_a_store_out_of_sight_is_a_warning_that_names_it(learned):
    extra = learned.fill(3, learned.root / "disk/memory")
    learned.set_limits(f"[stores]\nextra = {extra}\n")
    learned.run("check")
    extra.parent.rename(learned.root / "unmounted")
    report = learned.check()
    assert (report["status"], report["events"]) == ("warn", []) and "out-of-sight" in rules(report)
    assert str(extra) in learned.run("check").out


def test_a_damaged_copy_keeps_one_store_from_being_judged_and_stops_nothing(learned):
    sql(learned, "UPDATE copies SET data = x'00' WHERE rowid = 1")
    write(learned.store / "MEMORY.md", entries(FACTS) + pointers(200))
    assert rules(learned.check(status=1)) == ["history-damaged", "index-cut"]


def test_a_consolidation_says_what_it_lost_and_show_lists_just_that(learned):
    learned.lock()
    merge(learned)
    assert "3 statements lost" in learned.run("check", status=1).out
    lost = learned.json("show", 1, "--lost")["lost"]
    assert sorted((each["file"], each["line"], each["text"]) for each in lost[:2]) == [
        ("billing.md", 9, DROPPED[1]),
        ("deploys.md", 7, DROPPED[0]),
    ]
    assert [(each["text"], each["nearest"]["text"]) for each in lost[2:]] == [(ALTERED, ALTERED.replace("35", "30"))]
    assert "compares words, not meanings" in learned.run("show", 1, "--lost").out


def test_further_harm_after_an_ack_alerts_again_and_no_ack_accepts_it_unseen(learned):
    learned.lock()
    assert "nothing seems lost" in learned.run("check", status=1).out
    learned.run("ack")
    rewrite(learned, ["paging"], lambda name: listed(FACTS[name][1:]))
    assert learned.check(status=1)["events"][0]["lost_statements"] == 1
    rewrite(learned, ["billing"], lambda name: listed(FACTS[name][1:]))
    learned.run("metrics")
    assert [event["lost_statements"] for event in learned.json("ack", status=1)["unseen"]] == [2]
    assert learned.json("ack")["acknowledged"] == [1]


def test_a_patch_shows_a_renamed_and_edited_note_once_and_marks_words(learned):
    line = " ".join(FACTS["backups"])
    write(learned.store / "backups.md", note("backups", line))
    learned.run("check")
    (learned.store / "backups.md").unlink()
    write(learned.store / "copies.md", note("backups", line.replace("35", "30")))
    learned.run("check")
    shown = learned.run("show", 2, "--patch").out
    assert "renamed  backups.md → copies.md" in shown and "removed " not in shown and shown.count("@@") == 2
    assert "[-35-]{+30+}" in shown.replace("] {", "]{")


def test_text_that_left_a_file_is_found_in_history_and_outlives_thinning(learned):
    path, fact = learned.store / "paging.md", "Holidays are covered by contractors."
    before = path.read_text()
    for text in (f"{before}- {fact}\n", f"{before}\n"):
        write(path, text)
        learned.run("check")
    learned.run("admin", "compact", launcher=later(800 * DAY))
    assert learned.json("search", "contractors")["results"] == []
    (found,) = learned.json("search", "contractors", "--history")["results"]
    assert (found["file"], found["line"], found["snippet"], found["removed"]) == ("paging.md", 10, fact, True)


@pytest.mark.parametrize(("how", "expected"), [(("clean", "-xdfq"), ["loss"]), (("switch", "-q", "main"), [])])
def test_a_store_that_goes_with_its_parent_from_a_project_that_stays_is_not_out_of_sight(guarded, how, expected):
    store = guarded.project / "docs/memory"
    write(guarded.project / ".claude/settings.local.json", f'{{"autoMemoryDirectory": "{store}"}}')
    guarded.commit()
    guarded.git("switch", "-qc", "notes")
    guarded.fill(store=store)
    if not expected:
        guarded.commit()
    guarded.run("check")
    guarded.git(*how)
    report = guarded.check(status=None)
    assert ([event["kind"] for event in report["unreviewed"]], report["out_of_sight"]) == (expected, [])


def test_a_look_between_copying_notes_to_another_store_and_removing_them_makes_no_loss(learned):
    other = learned.fill(1, learned.store_of(learned.add_project("other")))
    learned.run("check", "--timer")
    notes = sorted(learned.store.glob("[a-z]*.md"))[:4]
    for file in notes:
        write(other / file.name, file.read_text())
    learned.run("metrics")
    for file in notes:
        file.unlink()
    assert losses(learned, "--timer", launcher=later(2 * DAY)) == []


@pytest.mark.parametrize("drops_the_commands", [True, False])
def test_a_rewrite_that_drops_commands_is_a_loss_although_the_note_does_not_shrink(learned, drops_the_commands):
    commands = listed(f"Use `{each}` there." for each in ("kiln halt", "probe --raw", "flash -p m328", "log tail"))
    write(learned.store / "paging.md", note("paging", commands + listed(FACTS["paging"])))
    learned.run("check")
    plans = listed(f"Tomorrow: {fact.lower()[::-1]}" for fact in FACTS["style"] + FACTS["tests"])
    write(learned.store / "paging.md", note("paging", commands * (not drops_the_commands) + plans))
    learned.run("check", status=int(drops_the_commands))


def test_an_entry_that_is_overwritten_is_a_loss(learned):
    write(learned.store / "new.md", note("new"))
    write(learned.store / "MEMORY.md", entries([*list(FACTS)[:-1], "new"]))
    assert [event["causes"] for event in learned.check(status=1)["unreviewed"]] == [["unreachable"]]
