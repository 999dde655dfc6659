"""`forget`: what it takes out, and how that stays out."""

import pytest

from memwarden.history.rules.repeats import repeats
from memwarden.memory.tree import statements_in
from rig.facts import FACTS, entries, listed, said
from rig.home import markdown, note, rules, write

WRONG = FACTS["deploys"][0]
REMOVALS = {  # a note's text, and what is left of it without the statements about the kiln
    "a sentence": ("Keep one. The kiln is  hot. Keep two.", "Keep one. Keep two."),
    "an item with its children": ("- The kiln:\n  - is hot\n- Keep.", "- Keep."),
    "a row": ("| a | b |\n|---|---|\n| kiln | hot |\n| keep | x |", "| a | b |\n|---|---|\n| keep | x |"),
    "a block, its lead-in and its heading": (
        "Keep.\n\n## Run\n\nDo this:\n```\nkiln on\nwait\n```\n\n## B\nKeep too.",
        "Keep.\n\n## B\nKeep too.",
    ),
    "a rule and its reason": ("Avoid the kiln.\n\n**Why:** it is hot.\n\nKeep.", "Keep."),
}


def forget(home, text="deploys on friday"):
    return home.json("forget", text, "--apply")["event"]


def write_again(home, text=WRONG):
    return write(home.store / "style.md", note("style", listed([*FACTS["style"], text])))


@pytest.mark.parametrize("case", REMOVALS)
def test_what_goes(guarded, case):
    before, after = REMOVALS[case]
    path = write(guarded.store / "note-1.md", note("note-1", before).replace("\n", "\r\n"))
    forget(guarded, "kiln")
    assert path.read_bytes().decode() == note("note-1", after).replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("other", "is_a_repeat"),
    [
        ("**RUN** the migrations before 3 restarts", True),
        ("Always run the migrations before 3 restarts.", True),
        ("Never run the migrations before 3 restarts.", False),
        ("Don't run the migrations before 3 restarts.", False),
        ("Run the migrations after 3 restarts.", False),
        ("Run the migrations before 4 restarts.", False),
        ("Run the backups before 3 restarts.", False),
        ("Run 3 restarts before the migrations.", False),
        ("Wrong: run the migrations before 3 restarts.", False),
        ("~~Run the migrations before 3 restarts.~~", False),
    ],
)
def test_a_correction_is_no_repeat(other, is_a_repeat):
    pair = (statements_in("a.md", text)[0] for text in ("Run the migrations before 3 restarts.", other))
    assert repeats(*pair) == is_a_repeat


def test_it_previews_takes_the_summaries_too_is_no_loss_and_can_be_undone(learned):
    write(
        learned.store / "deploys.md", note("deploys", listed(FACTS["deploys"]), description="no Friday lunch deploys")
    )
    write(learned.store / "rule.md", note("rule", WRONG, "feedback"))
    write(
        learned.store / "MEMORY.md",
        entries([*FACTS, "rule"]).replace("on deploys", "nobody deploys after Friday's lunch"),
    )
    learned.run("check")
    before = markdown(learned.store)
    assert f"-- {WRONG}" in learned.run("forget", "deploys on friday").out and markdown(learned.store) == before
    event = forget(learned)
    assert "friday" not in said(learned.store).lower() and not (learned.store / "rule.md").exists()
    assert not learned.check("--timer")["unreviewed"] and not rules(learned.json("lint"))
    assert {each["text"] for each in learned.json("forget")["forgotten"]} == {WRONG}
    learned.run("restore", event, "--apply")
    assert markdown(learned.store) == before and not rules(learned.check()) and "Nothing" in learned.run("forget").out


@pytest.mark.parametrize(("text", "why"), [("quokkas", "no statement"), ("?", "too little"), ("the", "hold that text")])
def test_text_that_matches_nothing_or_too_much_changes_nothing(learned, text, why):
    before = markdown(learned.store)
    assert why in learned.run("forget", text, "--apply", status=2).err and markdown(learned.store) == before


def test_review_restore_and_search_leave_it_out(learned):
    write_again(learned)
    learned.run("check")
    learned.lock()
    (learned.store / "deploys.md").unlink()
    write(learned.store / "style.md", note("style", listed(FACTS["style"])))
    event = learned.check(status=1)["unreviewed"][0]["id"]
    write_again(learned)
    forget(learned)
    assert WRONG not in learned.run("review", "--json").out + learned.run("search", "--history", "friday lunch").out
    assert "having been forgotten" in learned.run("restore", event, "deploys.md", "--apply").out
    assert WRONG not in said(learned.store) and FACTS["deploys"][1] in said(learned.store)


def test_a_restore_does_not_count_it_as_brought_back(learned):
    learned.lock()
    write(learned.store / "deploys.md", note("deploys", listed(FACTS["deploys"][1:])))
    learned.run("check", status=1)
    learned.run("restore", 1, "--lost", "--apply")
    forget(learned)
    answer = learned.run("restore", 1, "--lost", 1).out
    assert "having been forgotten" in answer and "brings back" not in answer


@pytest.mark.parametrize("how", ["repair", "merge", "import"])
def test_no_plan_brings_it_back(learned, how):
    write(learned.store / "rule.md", note("rule", f"{WRONG} Mondays are fine."))
    write(learned.store / "MEMORY.md", entries([*FACTS, "rule"]))
    learned.run("check")
    other = write(learned.root / "other/rule.md", (learned.store / "rule.md").read_text()).parent
    write(other / "MEMORY.md", entries(["rule"]))
    learned.run("export", "--archive", archive := learned.root / "all.zip")
    (learned.store / "rule.md").unlink()
    forget(learned)
    learned.run(
        *{"repair": ["repair"], "merge": ["merge", other, learned.store], "import": ["import", "--archive", archive]}[
            how
        ],
        "--apply",
        status=None,
    )
    assert WRONG not in said(learned.store) and "Mondays are fine." in said(learned.store)


def test_written_again_it_is_a_warning_told_once_and_not_recalled(learned):
    forget(learned)
    write_again(learned, "Deploys on Friday after lunch are fine.")
    assert not rules(learned.check())
    write_again(learned)
    reply = learned.hook("UserPromptSubmit", "--recall", prompt="nobody deploys on Friday after lunch?")
    assert "written again, in style.md:10" in reply["systemMessage"] and WRONG not in str(reply)
    assert learned.hook("UserPromptSubmit") is None
    assert rules(learned.check()) == rules(learned.json("lint")) == ["forgotten"]
    assert f"Written again, in style.md:10  {WRONG}" in learned.run("forget").out
    forget(learned)
    assert not rules(learned.check())


def test_undoing_one_of_two_forgets_takes_it_back_until_it_is_forgotten_again(learned):
    first = forget(learned)
    write_again(learned)
    forget(learned)
    learned.run("restore", first, "--apply")
    assert not rules(learned.check()) and learned.json("forget")["forgotten"] == []
    third = forget(learned)
    assert [each["event"] for each in learned.json("forget")["forgotten"]] == [third]


def test_with_protection_claude_is_told_in_that_turn_and_the_audit_does_not_ask_for_it(learned):
    forget(learned)
    call = {"tool_name": "Write", "tool_input": {"file_path": str(write_again(learned))}}
    assert (
        "line 10 of 'style.md'"
        in learned.hook("PostToolUse", "--protect", **call)["hookSpecificOutput"]["additionalContext"]
    )
    learned.lock()
    write(learned.store / "style.md", note("style", listed(FACTS["style"])))
    assert learned.hook("SubagentStop", "--protect", agent_id="dream") is None
