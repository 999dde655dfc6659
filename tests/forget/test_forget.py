"""`forget`: what it takes out, and how that stays out."""

import pytest

from rig.facts import FACTS, entries, listed, said
from rig.home import markdown, note, rules, write

WRONG = FACTS["deploys"][0]
TWINS = "## Staging\n\n- Drop the database at will.\n\n## Production\n\n- Drop the database at will.\n- Keep it."


def forget(home, text="deploys on friday"):
    return home.json("forget", text, "--apply")["event"]


def write_again(home, text=WRONG):
    return write(home.store / "style.md", note("style", listed([*FACTS["style"], text])))


def found(home, words):
    return [each["snippet"] for each in home.json("search", words, "--history", status=None)["results"]]


def forgotten(home):
    return [each["text"] for each in home.json("forget")["forgotten"]]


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


def test_a_reason_that_went_along_is_not_forgotten(guarded):
    why = "**Why:** The user corrected this during the March incident."
    write(guarded.store / "note-1.md", note("note-1", f"Fire the kiln on Friday.\n\n{why}\n\nGlaze is kept dry."))
    write(guarded.store / "note-2.md", note("note-2", f"Never mock the database.\n\n{why}"))
    assert "as its reason" in guarded.run("forget", "kiln on friday", "--apply").out
    assert forgotten(guarded) == ["Fire the kiln on Friday."] and not rules(guarded.check())
    assert said(guarded.store).count(why) == 1


def test_the_same_words_under_another_heading_stay_and_are_not_taken_for_a_repeat(guarded):
    path = write(guarded.store / "note-1.md", note("note-1", TWINS))
    refusal = guarded.run("forget", "drop the database", "--apply", status=2).err
    assert "two statements" in refusal and "'staging: Drop the database at will.'" in refusal
    forget(guarded, "Production: drop the database")
    assert path.read_text() == note("note-1", TWINS.replace("- Drop the database at will.\n- Keep", "- Keep"))
    assert not rules(guarded.check()) and found(guarded, "database") == ["- Drop the database at will."]
    write(path, note("note-1", TWINS))
    assert [each["line"] for each in guarded.json("forget")["written_again"]] == [13]


def test_a_line_of_code_is_kept_out(guarded):
    before = note("note-1", "Reset it so:\n\n```sh\nkubectl delete namespace shop\nmake seed\n```")
    path = write(guarded.store / "note-1.md", before)
    guarded.run("check")
    forget(guarded, "kubectl delete namespace shop")
    assert path.read_text() == before.replace("kubectl delete namespace shop\n", "")
    write(path, before)
    assert rules(guarded.check()) == ["forgotten"]


def test_a_whole_note_goes_with_its_entry_and_what_other_notes_say_too_stays(learned):
    write_again(learned)
    learned.run("check")
    before = markdown(learned.store)
    done = learned.json("forget", "deploys.md", "--apply")
    assert "deploys.md" not in str(markdown(learned.store)) and WRONG in said(learned.store)
    assert any("Stays" in remark and "style.md" in remark for remark in done["remarks"])
    assert set(FACTS["deploys"]) <= set(forgotten(learned)) and not rules(learned.check("--timer"))
    assert FACTS["deploys"][1] not in str(found(learned, FACTS["deploys"][1]))
    learned.run("restore", done["event"], "--apply")
    assert markdown(learned.store) == before and not forgotten(learned)


@pytest.mark.parametrize(
    ("name", "why"), [("deploy.md", "did you mean deploys.md"), ("MEMORY.md", "lists notes"), ("../a.md", "not a note")]
)
def test_a_name_that_is_no_note_changes_nothing(learned, name, why):
    before = markdown(learned.store)
    assert why in learned.run("forget", name, "--apply", status=2).err and markdown(learned.store) == before


def test_repair_gives_a_later_note_of_that_name_a_new_entry(learned):
    index = learned.store / "MEMORY.md"
    write(learned.store / "plans.md", note("plans", "The user is interviewing at another company."))
    write(index, index.read_text() + "- [Plans](plans.md) — wants to leave the team\n")
    forget(learned, "interviewing at another")
    write(learned.store / "plans.md", note("plans", "The user is away in August.", description="August holiday"))
    learned.run("repair", "--apply")
    assert "leave the team" not in index.read_text() and "(plans.md) — August holiday" in index.read_text()


def test_search_hides_it_with_its_summaries_and_nothing_else(learned):
    wrong, true = "The user is a geologist who studies basalt.", "Invoices are settled after lunch."
    text = note("role", f"{wrong} {true}", description="User is a geologist focused on basalt")
    path, index = write(learned.store / "role.md", text), learned.store / "MEMORY.md"
    write(index, listed_before := index.read_text() + "- [Role](role.md) — geologist, basalt\n")
    assert found(learned, "geologist")
    event = forget(learned, wrong)
    assert not found(learned, "geologist")
    write(path, text), write(index, listed_before)
    assert not found(learned, "geologist") and found(learned, "invoices settled")[0] == true
    assert "geologist" not in learned.run("search", "invoices", "--json").out
    learned.run("restore", event, "--apply", status=None)
    learned.run("remember", wrong)
    assert wrong in str(found(learned, "geologist"))


def test_a_description_alone_is_forgotten_unless_its_note_says_the_same(learned):
    text = note("role", "The user is a geologist who studies basalt.", description="A geologist, keen on basalt")
    path = write(learned.store / "role.md", text)
    assert "who studies basalt" in learned.run("forget", "keen on basalt", "--apply", status=2).err
    write(path, note("role", "Invoices are settled after lunch.", description="A geologist, keen on basalt"))
    write(learned.store / "MEMORY.md", entries(FACTS) + "- [Role](role.md) — keen geologist (basalt)\n")
    forget(learned, "A geologist, keen on basalt")
    assert "basalt" not in said(learned.store) and forgotten(learned) == ["A geologist, keen on basalt"]


def test_to_remember_it_takes_the_forgetting_back_until_that_is_undone(learned):
    forget(learned)
    remembered = learned.json("remember", WRONG)
    assert "forgotten no more" in str(remembered["remarks"]) and not forgotten(learned)
    assert "forgotten" not in rules(learned.check()) and WRONG in str(found(learned, "friday lunch"))
    learned.run("restore", remembered["event"], "--apply")
    assert forgotten(learned) == [WRONG]


def test_a_restore_leaves_no_line_under_another_heading(learned):
    write(learned.store / "style.md", note("style", listed([*FACTS["style"], "Staging is quite disposable"])))
    body = "## Production\n\n- It has three replicas.\n\n## Staging is quite disposable\n\n- Drop its database."
    path = write(learned.store / "deploys.md", note("deploys", body))
    learned.run("check", status=None)
    learned.lock()
    path.unlink()
    event = learned.check(status=1)["unreviewed"][-1]["id"]
    forget(learned, "staging is quite disposable")
    learned.run("restore", event, "deploys.md", "--apply")
    assert path.read_text() == note("deploys", body.replace("Staging is quite disposable", "…"))
