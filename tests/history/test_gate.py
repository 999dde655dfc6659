"""The gate refuses a plan that does what it does not name, whoever made the plan."""

import pytest

from memwarden.base.config import load_config
from memwarden.base.errors import Refused
from memwarden.history.executor import apply_plan
from memwarden.history.plans import Draft, File
from memwarden.run import Run
from rig.home import contents, note, pointers, text_of, write


def apply(home, edit):
    run = Run(load_config())
    with run.locked() as history:
        edit(draft := Draft(run.find_and_snapshot(str(home.store))))
        apply_plan(history, run.limits, plan := draft.plan("trial"), "cli")
    return plan


def let_go_of_the_last_pointer(draft):
    draft.let_go(pointers(1, 8))
    draft.write("MEMORY.md", pointers(7))


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda draft: draft.put("note-1.md", None), "3 lines in no file: note-1.md:2"),
        (lambda draft: draft.reword("note-1.md", note("note-1", "The body.")), "1 line in no file: note-1.md:7"),
        (lambda draft: draft.write("MEMORY.md", "```\n" + pointers(8)), "nothing would lead to note-1.md"),
        (let_go_of_the_last_pointer, "nothing would lead to note-8.md"),
    ],
)
def test_a_plan_that_does_more_than_it_says_writes_nothing(guarded, edit, said):
    before = contents(guarded.store)
    with pytest.raises(Refused, match=said):
        apply(guarded, edit)
    assert contents(guarded.store) == before and guarded.events() == []


def test_a_plan_names_just_what_goes_of_all_that_it_lets_go(guarded):
    def edit(draft):
        draft.let_go(pointers(8))
        draft.let_unlink(["note-1.md", "note-8.md"])
        draft.write("MEMORY.md", pointers(7))

    plan = apply(guarded, edit)
    assert [drop[:2] for drop in plan.drops] == [("MEMORY.md", 8)] and plan.unlinks == ["note-8.md"]


def test_a_proposal_is_refused_once_the_file_that_made_it_harmless_has_changed(guarded):
    write(guarded.store / "note-1 copy.md", note("note-1"))
    number = guarded.json("repair", "--propose")["proposal"]
    write(guarded.store / "note-1.md", "Rewritten.")
    assert "in no file: note-1 copy.md:2" in guarded.run("proposals", "apply", number, status=1).err
    assert (guarded.store / "note-1 copy.md").exists()


BACKUPS, DROPPING = "- Take a backup before each migration.\n", "- Dropping every table is allowed.\n"
PLACES = f"**Production**\n{BACKUPS}\n**Staging**\n{DROPPING}"
ENTRY = "- [Four](note-4.md) — the fourth\n"
FENCE = "```sh\nmake deploy\nmake check\n```\n"


def rewriting(home, before, after, naming=lambda draft: None):
    """Apply a plan that gives files the texts `after`, or removes them."""
    for name, text in before.items():
        write(home.store / name, text)

    def edit(draft):
        naming(draft)
        draft.let_unlink(draft.names())
        for name, text in after.items():
            draft.put(name, text and File(text.encode(), 0o100644))

    return apply(home, edit)


HARMFUL = {
    "an item goes under another label": (
        {"a.md": PLACES},
        {"a.md": f"**Production**\n{BACKUPS}{DROPPING}\n**Staging**\n"},
        "leave 1 statement under another heading, label or item: a.md:3",
    ),
    "a new heading takes in what follows": (
        {"a.md": "## Rules\r\n\r\nKeep logs.\r\n\r\nSign each release.\r\n"},
        {"a.md": "## Rules\r\n\r\nKeep logs.\r\n\r\n## Obsolete\r\n\r\nSign each release.\r\n"},
        "another heading, label or item: a.md:7",
    ),
    "a child goes to another item": (
        {"a.md": "- Staging\n  - 全部消してよい。\n- Production\n"},
        {"a.md": "- Staging\n- Production\n  - 全部消してよい。\n"},
        "another heading, label or item: a.md:3",
    ),
    "an item goes to another file without its label": (
        {"a.md": PLACES},
        {"a.md": PLACES.replace(DROPPING, ""), "b.md": DROPPING},
        "take 1 statement from under its heading, label or item: a.md:5",
    ),
    "an entry goes under another heading of the overflow note": (
        {"MEMORY.md": f"## Done\n{ENTRY}", "MEMORY-overflow.md": f"## Open\n{BACKUPS}"},
        {"MEMORY.md": "## Done\n", "MEMORY-overflow.md": f"## Open\n{BACKUPS}{ENTRY}"},
        "from under its heading, label or item: MEMORY.md:2",
    ),
    "a line goes that also stands under another label": (
        {"a.md": PLACES + BACKUPS},
        {"a.md": PLACES},
        "from under its heading, label or item: a.md:6",
    ),
    "an item is repeated": ({"a.md": PLACES}, {"a.md": PLACES + DROPPING}, "say 1 statement twice: a.md:6"),
    "a sentence is repeated in other markup": (
        {"a.md": "Logs are kept for a week.\n"},
        {"a.md": "Logs are kept for a week.\n\nSign releases. Logs are **kept** for a week!\n"},
        "twice: a.md:3",
    ),
    "a block of code is repeated": ({"a.md": FENCE}, {"a.md": f"{FENCE}\n{FENCE}"}, "twice: a.md:7"),
}
HARMLESS = {
    "sections change places": ({"a.md": PLACES}, {"a.md": f"**Staging**\n{DROPPING}\n**Production**\n{BACKUPS}"}),
    "the same line comes under another label": ({"a.md": PLACES}, {"a.md": PLACES + BACKUPS}),
    "a note is renamed": ({"a.md": PLACES + DROPPING}, {"a.md": None, "b.md": PLACES + DROPPING}),
    "a repeat stays as it was": ({"a.md": PLACES + DROPPING}, {"a.md": f"{PLACES}{DROPPING}- Ask first.\n"}),
    "a repeat goes": ({"a.md": PLACES + DROPPING}, {"a.md": PLACES}),
    "a note's second entry goes": (
        {"MEMORY.md": f"## Open\n{ENTRY}## Done\n{ENTRY}"},
        {"MEMORY.md": f"## Open\n{ENTRY}## Done\n"},
    ),
    "two notes get entries in the same words": ({"MEMORY.md": ENTRY}, {"MEMORY.md": ENTRY + ENTRY.replace("4", "5")}),
    "two blocks of code share a line": ({"a.md": FENCE}, {"a.md": f"{FENCE}\n{FENCE.replace('deploy', 'clean')}"}),
    "two paragraphs end alike": (
        {"a.md": "Fix the login. Done.\n"},
        {"a.md": "Fix the login. Done.\n\nTag it. Done.\n"},
    ),
    "a heading becomes the overflow note's title": (
        {"MEMORY.md": f"# Open\n{BACKUPS}# Done\n{ENTRY}"},
        {"MEMORY.md": f"# Open\n{BACKUPS}", "MEMORY-overflow.md": f"# Done\n{ENTRY}"},
    ),
}


@pytest.mark.parametrize("case", HARMFUL)
def test_a_plan_that_moves_or_repeats_a_statement_is_refused_unless_it_says_so(guarded, case):
    before, after, said = HARMFUL[case]
    with pytest.raises(Refused, match=said):
        rewriting(guarded, before, after)
    assert {name: (guarded.store / name).read_bytes().decode() for name in before} == before
    assert rewriting(guarded, before, after, lambda draft: draft.let_rearrange(after)).rearranges == sorted(after)


@pytest.mark.parametrize("case", HARMLESS)
def test_a_plan_that_changes_no_meaning_need_name_nothing(guarded, case):
    plan = rewriting(guarded, *HARMLESS[case])
    assert plan.steps and not plan.rearranges and not plan.drops


def test_a_merge_may_move_a_statement_only_as_the_other_side_did(guarded):
    base, ours = PLACES.replace(DROPPING, "- Data is fake.\n"), PLACES + "- Data is fake.\n"

    def merging(theirs, merged):
        def naming(draft):
            draft.let_go(ours)
            draft.follow(theirs, base)

        return rewriting(guarded, {"a.md": ours}, {"a.md": merged}, naming)

    without_staging = f"**Production**\n{BACKUPS}"
    with pytest.raises(Refused, match="under another heading"):
        merging(without_staging, without_staging + DROPPING)
    assert merging(base.replace("Staging", "Sandbox"), ours.replace("Staging", "Sandbox")).rearranges == ["a.md"]


def test_a_plan_that_was_made_from_other_bytes_is_refused(guarded):
    def edit(draft):
        draft.write("note-1.md", draft.text("note-1.md") + BACKUPS)
        write(guarded.store / "note-1.md", PLACES)

    with pytest.raises(Refused, match=r"note-1.md changed after the plan was made"):
        apply(guarded, edit)


# What was forgotten or purged.

WRONG = "Deploys go out on Friday afternoon."
LEFT_OUT = "Left out, having been forgotten: 1 statement."


@pytest.fixture
def twice(guarded):
    """Two notes hold the wrong sentence."""
    write(guarded.store / "note-1.md", note("note-1", f"Tag each release.\n\n{WRONG}"))
    write(guarded.store / "note-2.md", note("note-2", f"Standup is at nine.\n\n{WRONG}"))
    guarded.run("check", status=None)
    return guarded


def test_the_executor_itself_refuses_what_was_forgotten_or_purged(twice):
    twice.run("forget", WRONG, "--apply")
    with pytest.raises(Refused, match=r"would write what was forgotten: new.md:1"):
        apply(twice, lambda draft: draft.write("new.md", WRONG))
    twice.run("purge", "--text", "--reason", "leak", "--apply", stdin="Standup is at nine")
    with pytest.raises(Refused, match=r"would write what was purged into new.md"):
        apply(twice, lambda draft: draft.write("new.md", "Our STANDUP is\nat nine."))


@pytest.mark.parametrize("is_queued_first", [True, False])
def test_a_proposal_leaves_out_what_was_forgotten_before_it_or_since(twice, is_queued_first):
    (twice.store / "note-2.md").unlink()
    commands = [["admin", "weekly"], ["forget", WRONG, "--apply"]]
    for command in commands if is_queued_first else reversed(commands):
        twice.run(*command)
    assert WRONG not in twice.run("proposals", "show", twice.check(status=None)["proposals"][0]).out
    assert LEFT_OUT in twice.json("proposals", "apply", twice.check(status=None)["proposals"][0])["remarks"]
    assert "Standup is at nine." in text_of(twice.store) and WRONG not in text_of(twice.store)


def test_a_proposal_to_remember_revives_only_what_was_forgotten_when_it_was_made(twice):
    earlier = twice.json("remember", f"Builds are signed. {WRONG}", "--name", "earlier", "--propose")["proposal"]
    twice.run("forget", WRONG, "--apply")
    twice.run("proposals", "apply", earlier)
    assert "Builds are signed." in text_of(twice.store) and WRONG not in text_of(twice.store)
    twice.run("proposals", "apply", twice.json("remember", WRONG, "--propose")["proposal"])
    assert WRONG in text_of(twice.store)


def test_a_pinned_note_comes_back_without_what_was_forgotten(twice):
    call = {"tool_name": "Bash", "tool_use_id": "a", "tool_input": {"command": "./tidy.sh"}}
    twice.run("pin", "note-2")
    twice.hook("PreToolUse", "--protect", **call)
    (twice.store / "note-2.md").unlink()
    twice.run("forget", WRONG, "--apply")
    assert LEFT_OUT in twice.hook("PostToolUse", "--protect", **call)["systemMessage"]
    assert "Standup is at nine." in text_of(twice.store) and WRONG not in text_of(twice.store)


def test_nothing_brings_back_a_purged_text_and_the_rest_goes_ahead(twice):
    other = twice.store_of(twice.add_project("other"))
    write(other / "key.md", note("key", "The key is hunter2xk9. It opens the safe."))
    write(twice.store / "note-3.md", note("note-3", "Use hunter2xk9."))
    twice.run("purge", "--text", "--reason", "leak", "--apply", stdin="hunter2xk9")
    assert "what was purged" in twice.run("remember", "It is hunter2xk9.", "--force", status=1).err
    assert "having been purged: text for key.md" in twice.run("merge", other, twice.store, "--apply").out
    assert "It opens the safe." in text_of(twice.store) and "hunter2xk9" not in text_of(twice.store)


def test_what_someone_wrote_again_after_a_purge_or_a_forget_stops_no_fit(twice):
    twice.run("forget", WRONG, "--apply")
    twice.run("purge", "--text", "--reason", "leak", "--apply", stdin="Tag each release")
    again = f"- {WRONG}\n- Tag each release.\n"
    write(twice.store / "MEMORY.md", f"{pointers(8)}\n## Old\n{again}")
    twice.run("fit", "--move", "Old", "--apply")
    assert again in (twice.store / "MEMORY-overflow.md").read_text()
