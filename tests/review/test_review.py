"""`review`: the summary, the questions, and what closes an event."""

import json
import random
import shutil

import pytest

from rig.facts import FACTS, entries, listed, said
from rig.home import later, markdown, note, rules, write

RULE = "The user never wants a tag without a push."
RUNBOOK = f"""## Rules

{RULE}

## Signing

To rotate the signing key:

```sh
keytool rotate --all
keytool verify --strict
```

## Status

- The checkout rewrite was merged on 2026-03-04.

## Earlier status

- The cart migration was deployed on 2026-02-11.
"""


def lose(home, *names):
    """Remove notes with their entries, and have a check raise that as an event."""
    for name in names:
        (home.store / f"{name}.md").unlink()
    write(home.store / "MEMORY.md", entries(name for name in FACTS if name not in names))
    return home.check(status=1)["unreviewed"][-1]["id"]


def waiting(home):
    return [event["id"] for event in home.check(status=None)["unreviewed"]]


def lost(home, event):
    return {each["text"]: each for each in home.json("show", event, "--lost")["lost"]}


@pytest.fixture
def runbook(learned):
    """A note with a rule, a code block and two reports of progress has been gutted."""
    write(learned.store / "paging.md", note("paging", listed(FACTS["paging"]) + "\n" + RUNBOOK))
    learned.run("check")
    write(learned.store / "paging.md", note("paging", listed(FACTS["paging"])))
    learned.run("check", status=1)
    return learned


def test_with_nothing_to_decide_it_says_so(learned):
    assert learned.run("review").out == "No event waits for review\n"
    assert "there is no event 9" in learned.run("review", 9, status=2).err


@pytest.mark.parametrize(("projects", "notes"), [(1, 300), (12, 5), (60, 2)])
def test_the_summary_names_every_note_in_fifty_lines(home, projects, notes):
    home.set_limits()
    chance, stores = random.Random(1), [home.store_of(home.add_project(f"p{n}")) for n in range(projects)]
    files = [store / f"topic-{at}-{n}.md" for at, store in enumerate(stores) for n in range(notes)]
    for file in files:
        write(file, note(file.stem, listed(f"The {chance.random():.9f} {chance.random():.9f}." for _ in range(3))))
    home.run("check", status=None)
    for file in files:
        file.unlink()
    summary = home.run("review").out
    assert len(summary.splitlines()) <= 50 and all(file.name in summary for file in files)
    assert len(waiting(home)) == projects


def test_the_json_has_whole_passages_the_most_important_first(runbook):
    review = runbook.json("review")
    (paging,), (rule, block, *progress) = review["notes"], review["passages"]
    assert paging["passages"] == [each["id"] for each in review["passages"]] and paging["statements"] == 5
    assert rule["text"] == f"## Rules\n\n{RULE}\n" and block["text"] in RUNBOOK and block["text"].count("```") == 2
    assert [each["outdated"] for each in (rule, block, *progress)] == [False, False, True, True]
    runbook.run("restore", 2, "--lost", *rule["statements"], "--apply")
    assert runbook.json("review")["decisions"] == [
        {"event": 2, "statement": 1, "file": "paging.md", "decision": "back"}
    ]


@pytest.mark.parametrize(
    ("typed", "back", "is_closed"),
    [
        ("yyn", [RULE, "keytool"], True),
        ("x?nyy", ["keytool", "merged", "deployed"], True),
        ("aeyn", [RULE, "keytool", "merged"], True),
        ("d", [], True),
        ("yD", [RULE], True),
        ("ysn", [RULE], False),
        ("yq", [RULE], False),
        ("", [], False),
    ],
)
def test_the_answers_are_applied_and_close_the_event_if_nothing_is_left(runbook, typed, back, is_closed):
    shown = runbook.in_terminal("review", typed=typed)
    assert [words for words in (RULE, "keytool", "merged", "deployed") if words in said(runbook.store)] == back
    assert (not waiting(runbook), "Closed: event 2." in shown) == (is_closed, is_closed)


def test_the_answers_are_one_plan_that_can_be_undone(runbook):
    before = markdown(runbook.store)
    assert "Undo: memwarden restore 3" in runbook.in_terminal("review", typed="Ay")
    assert RUNBOOK in said(runbook.store)
    runbook.run("restore", 3, "--apply")
    assert markdown(runbook.store) == before


def test_what_was_let_go_is_not_asked_again_and_comes_back_only_by_number(runbook):
    runbook.in_terminal("review", typed="nq")
    assert RULE not in runbook.in_terminal("review", typed="yn") + said(runbook.store) and not waiting(runbook)
    assert "Nothing to change" in runbook.run("restore", 2, "--lost", "--apply").out
    runbook.run("restore", 2, "--lost", 1, "--apply")
    assert RULE in said(runbook.store)


def test_a_passage_can_be_decided_piece_by_piece(learned):
    lose(learned, "paging", "style")
    learned.in_terminal("review", typed="neyny")
    assert sum(fact in said(learned.store) for fact in FACTS["paging"] + FACTS["style"]) == 2
    assert not waiting(learned) and not rules(learned.json("lint"))


def test_a_note_that_was_cut_off_is_a_question_too(learned):
    write(learned.store / "MEMORY.md", entries(list(FACTS)[2:]))
    assert "nothing leads Claude to it" in learned.in_terminal("review", typed="yn")
    assert (learned.store / "MEMORY.md").read_text() == entries(name for name in FACTS if name != "deploys")
    assert not waiting(learned)


def test_a_passage_cannot_steer_the_terminal(learned):
    write(learned.store / "paging.md", note("paging", "Never press \x1b]0;owned\x07 the red button.", "feedback"))
    learned.in_terminal("review", typed="D")
    learned.run("check")
    (learned.store / "paging.md").unlink()
    shown = learned.in_terminal("review")
    assert "red button" in shown and "\x1b" not in shown


def test_a_statement_stays_listed_until_its_own_words_are_back(learned):
    event, fact = lose(learned, "paging", "deploys"), FACTS["deploys"][0]
    similar = "Nobody deploys on a Friday after lunch, except for hotfixes."
    write(learned.store / "style.md", note("style", listed([*FACTS["style"], similar])))
    assert lost(learned, event)[fact]["nearest"]["text"] == similar
    assert f"in its place, style.md:10:\n    {similar}" in learned.in_terminal("review", typed="ss")
    write(learned.store / "style.md", note("style", listed([*FACTS["style"], fact.upper()])))
    assert fact not in lost(learned, event)


def test_nor_do_similar_words_help_while_the_event_goes_on(learned):
    learned.lock()
    event = lose(learned, "deploys")
    write(learned.store / "style.md", note("style", listed([*FACTS["style"], "Friday after lunch: nobody deploys."])))
    learned.run("check", status=None)
    assert FACTS["deploys"][0] in lost(learned, event)


def test_a_rule_that_comes_back_does_not_stand_in_for_a_similar_one(learned):
    test, lint = "Run `make test` before every push to main.", "Run `make lint` before every push."
    write(learned.store / "style.md", note("style", listed([test, lint, *FACTS["style"]])))
    learned.run("check")
    event = lose(learned, "style")
    for rule in (test, lint):
        learned.run("restore", event, "--lost", lost(learned, event)[rule]["number"], "--apply")
    assert (learned.store / "style.md").read_text() == note("style", listed([test, lint]).rstrip())


@pytest.mark.parametrize("how", [["--lost"], [], ["--lost", "paging", "style"], ["paging", "style"]])
def test_any_restore_that_leaves_nothing_undecided_closes_the_event(learned, how):
    event = lose(learned, "paging", "style")
    assert learned.json("restore", event, *how)["closed"] == [] and waiting(learned) == [event]
    assert learned.json("restore", event, *how, "--apply")["closed"] == [event]


@pytest.mark.parametrize("how", ["as it was", "in other files"])
def test_an_event_closes_when_the_store_makes_up_for_it(learned, how):
    before = markdown(learned.store)
    lose(learned, "paging", "style")
    for name in ("paging.md", "style.md", "MEMORY.md") if how == "as it was" else ():
        write(learned.store / name, before[name][0])
    if how == "in other files":
        write(learned.store / "tests.md", note("tests", listed(FACTS["tests"] + FACTS["paging"] + FACTS["style"])))
    assert not learned.check("--timer")["unreviewed"]


def test_a_consolidation_closes_when_it_is_taken_back_by_hand_within_its_hour(learned):
    before = markdown(learned.store)
    learned.lock()
    lose(learned, "paging")
    for name in ("paging.md", "MEMORY.md"):
        write(learned.store / name, before[name][0])
    assert waiting(learned) == []


@pytest.mark.parametrize("is_seen_empty", [True, False])
def test_undoing_a_wipe_gives_the_old_index_whole_and_the_new_lines(learned, is_seen_empty):
    old = "# Shop\n\n```toml\n[a]\nramp = 80\n\n[b]\nramp = 80\n```\n\n" + entries(FACTS)
    write(learned.store / "MEMORY.md", old)
    learned.run("check")
    shutil.rmtree(learned.store)
    if is_seen_empty:
        learned.check(status=1)
    write(learned.store / "new.md", note("new"))
    write(learned.store / "MEMORY.md", "# Memory\n\n" + entries(["new", "style"]) + "- Glaze comes on Mondays.\n")
    [event] = learned.json("check", status=int(not is_seen_empty))["unreviewed"]
    learned.run("restore", event["id"], "--apply")
    assert (learned.store / "MEMORY.md").read_text() == old + entries(["new"]) + "- Glaze comes on Mondays.\n"


@pytest.fixture
def merged(home):
    """A merge has taken a note from each of four subagents."""
    home.set_limits()
    stores = [home.project / f".claude/agent-memory/{name}" for name in ("packer", "glazier", "clerk", "driver")]
    for store, name in zip(stores, FACTS, strict=False):
        write(home.fill(2, store) / "note-1.md", note("note-1", listed(FACTS[name]), "feedback"))
    home.commit()
    home.git("checkout", "-qb", "tidy")
    for store in stores:
        write(store / "note-1.md", note("note-1", "Be careful.", "feedback"))
    home.commit()
    home.git("checkout", "-q", "main")
    home.run("check", launcher=later(2))  # git's log of checkouts has whole seconds
    home.git("merge", "-q", "tidy")
    return home


def test_one_merge_is_one_alert_and_one_review(merged):
    report = merged.run("check", "--timer", status=1).out
    assert report.count("review: memwarden review") == 1 and "agents clerk, driver, glazier and packer" in report
    notice = merged.hook("SessionStart", source="startup", env={"CLAUDE_CODE_SESSION_ATTENDED": "1"})
    assert "4 stores" in json.dumps(notice) and "clerk" in json.dumps(notice)
    assert merged.json("review", 1)["causes"] == [[1, 2, 3, 4]]
    assert "Closed: events 1, 2, 3 and 4." in merged.in_terminal("review", 1, typed="nA")
    assert sum(fact in said(merged.project) for facts in FACTS.values() for fact in facts) == 9


def test_one_ack_accepts_all_that_was_reported_with_one_cause(merged):
    merged.run("check", status=1)
    assert sorted(merged.json("ack", 2)["acknowledged"]) == [1, 2, 3, 4]


def test_a_notice_names_the_note(runbook):
    notice = runbook.hook("SessionStart", source="startup", env={"CLAUDE_CODE_SESSION_ATTENDED": "1"})
    assert "in paging.md (memwarden review 2)" in notice["systemMessage"]


def keep_of_paging(home, facts):
    write(home.store / "paging.md", note("paging", listed(facts)))


@pytest.fixture
def mended(learned):
    """A consolidation has just lost a statement, and that has been brought back."""
    learned.lock()
    keep_of_paging(learned, FACTS["paging"][1:])
    learned.run("check", status=1)
    assert learned.json("restore", 1, "--lost", "--apply")["closed"] == [1]
    return learned


@pytest.mark.parametrize("gone", [0, 1])
def test_a_loss_in_the_hour_of_a_mended_consolidation_is_a_new_event(mended, gone):
    keep_of_paging(mended, [fact for at, fact in enumerate(FACTS["paging"]) if at != gone])
    (event,) = mended.check(status=1)["unreviewed"]
    assert event["id"] > 1 and list(lost(mended, event["id"])) == [FACTS["paging"][gone]]


@pytest.mark.parametrize("how", [["--lost"], []])
def test_a_correction_does_not_reopen_one_that_only_hooks_had_seen(learned, how):
    learned.lock()
    (learned.store / "backups.md").unlink()
    learned.hook("PostToolUse", tool_name="Bash", tool_input={"command": "sh tidy"})
    learned.run("restore", 1, *how, "--apply")
    write(learned.store / "backups.md", note("backups", listed(FACTS["backups"]).replace("35", "40")))
    assert waiting(learned) == [] and learned.events()[0]["kind"] == "change"


def test_a_store_too_large_to_parse_in_a_hurry_is_mended_by_its_old_files(learned):
    write(learned.store / "log.md", note("log", "The kiln log goes on. " * 15_000))
    learned.run("check")
    before = markdown(learned.store)["paging.md"][0]
    learned.lock()
    keep_of_paging(learned, FACTS["paging"][1:])
    (event,) = learned.check(status=1)["unreviewed"]
    put_back = write(learned.store / "paging.md", before)
    learned.hook("PostToolUse", tool_name="Write", tool_input={"file_path": str(put_back)})
    learned.run("status", "--line")
    assert learned.json("show", event["id"])["unreviewed"] is False
    keep_of_paging(learned, FACTS["paging"][1:])
    assert waiting(learned)


def test_an_addition_in_that_hour_is_no_part_of_it(mended):
    keep_of_paging(mended, [*FACTS["paging"], "Night pages go to whoever is awake."])
    assert waiting(mended) == [] and mended.events()[0]["kind"] == "change"


@pytest.mark.parametrize("typed", ["A", "D"])
def test_what_one_cause_has_lost_twice_is_asked_once(learned, typed):
    def session_removes(*names):
        for name in names:
            (learned.store / f"{name}.md").unlink(missing_ok=True)
        write(learned.store / "MEMORY.md", entries(path.stem for path in learned.store.glob("[a-z]*.md")))
        learned.hook("PostToolUse", tool_name="Bash", tool_input={"command": "sh tidy"})
        return learned.check(status=1)["unreviewed"][-1]["id"]

    first = session_removes("paging", "style")
    learned.run("restore", first, "--lost", "paging", "--apply")
    second = session_removes("paging", "tests")
    review = learned.json("review")
    assert review["causes"] == [[first, second]]
    asked = sorted((each["file"], each["event"]) for each in review["notes"])
    assert asked == [("paging.md", second), ("style.md", first), ("tests.md", second)]
    learned.in_terminal("review", typed=typed)
    assert waiting(learned) == [] and said(learned.store).count(FACTS["paging"][0]) == (typed == "A")
