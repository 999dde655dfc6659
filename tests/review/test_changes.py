"""Replaced text waits for a person, who sees what took its place. Bringing text back never makes memory false."""

import json
import shutil

import pytest

from rig.home import contents, markdown, note, text_of, write

OPENING = "The label printer drops every second job."
OLD = "**Fix (not applied yet):** build the vendor driver from source. The build takes forty minutes on those machines."
NEW = "**Fix (applied):** the packaged driver from the backports repository works, and all six machines print."
GONE = "## Paper\n\nOnly matte rolls survive the freezer, since glossy ones curl below zero."


def start(home, store=None, type="project", **bodies):
    store = store or home.store
    home.set_limits()
    write(store / "MEMORY.md", "".join(f"- [{name}]({name}.md)\n" for name in bodies))
    for name, body in bodies.items():
        write(store / f"{name}.md", note(name, body, type))
    home.run("check")


def consolidate(home, type="project", **bodies):
    home.lock()
    for name, body in bodies.items():
        write(home.store / f"{name}.md", note(name, body, type))
    return home.check(status=1)["unreviewed"][-1]["id"]


def body(home, name):
    return (home.store / f"{name}.md").read_text().split("---\n\n")[1].strip()


def waiting(home):
    return [event["id"] for event in home.check(status=None)["unreviewed"]]


@pytest.fixture
def printer(home):
    start(home, printer=f"{OPENING}\n\n{OLD}\n\n{GONE}")
    home.event = consolidate(home, printer=f"{OPENING}\n\n{NEW}")
    return home


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("yy", [OLD, GONE]), ("yn", [NEW, GONE]), ("yb", [OLD, NEW, GONE]), ("nn", [NEW])],
)
def test_each_answer_about_a_replacement(printer, typed, expected):
    shown = printer.in_terminal("review", typed=typed)
    assert f"in its place, printer.md:9:\n    {NEW}" in shown and not waiting(printer)
    for text in (OLD, NEW, GONE):
        assert all((sentence in body(printer, "printer")) == (text in expected) for sentence in text.split(". "))


def test_the_old_text_takes_the_very_place_of_the_new(printer):
    printer.in_terminal("review", typed="yy")
    assert body(printer, "printer") == f"{OPENING}\n\n{OLD}\n\n{GONE}"


@pytest.mark.parametrize("how", ["restore", "a", "A"])
def test_an_answer_for_many_leaves_what_was_replaced_undecided_and_says_so(printer, how):
    if how == "restore":
        said = printer.run("restore", printer.event, "--lost", "--apply").out
    else:
        said = printer.in_terminal("review", typed=how)
    assert "Still undecided: 2 statements that other text has replaced" in said
    assert body(printer, "printer") == f"{OPENING}\n\n{NEW}\n\n{GONE}" and waiting(printer) == [printer.event]
    assert [each["replacement"] for each in printer.json("review")["passages"]] == [NEW]


def test_the_editor_settles_a_replacement(printer):
    editor = write(printer.root / "editor", '#!/bin/sh\necho "From source it takes forty minutes." >> "$1"\n')
    editor.chmod(0o755)
    printer.env["EDITOR"] = str(editor)
    printer.in_terminal("review", typed="nv")
    assert body(printer, "printer").endswith("takes forty minutes.") and not waiting(printer)
    assert not list((printer.root / "tmp").iterdir())


@pytest.mark.parametrize(
    ("old", "new", "is_turned"),
    [
        ("Copy data from production to staging.", "Copy data from staging to production.", True),
        ("Billing calls the ledger service directly.", "The ledger service calls billing directly.", True),
        ("Back up the photos, invoices and mail.", "Back up the mail, invoices and photos.", False),
        ("Run the migration before the deploy.", "Before the deploy, run the migration.", False),
    ],
)
def test_words_that_were_only_turned_round(home, old, new, is_turned):
    start(home, flow=f"- {old}\n- The office closes at six.")
    home.lock()
    write(home.store / "flow.md", note("flow", f"- {new}\n- The office closes at six."))
    assert len(home.check(status=1)["unreviewed"]) == is_turned
    assert ("differs: " in home.in_terminal("review", typed="y")) == is_turned
    assert body(home, "flow").startswith(f"- {old if is_turned else new}\n")


def test_what_was_cut_short_comes_back_whole_and_once(home):
    whole = "Restart the worker, but only after the queue has drained and the nightly export has written its checksum."
    start(home, worker=f"- {whole}\n- The office closes at six.")
    home.run(
        "restore", consolidate(home, worker="- Restart the worker.\n- The office closes at six."), "--lost", "--apply"
    )
    assert body(home, "worker") == f"- {whole}\n- The office closes at six." and not waiting(home)


def test_one_sentence_comes_back_alone_and_a_long_question_fits_a_screen(home):
    sentences = [f"Release r{n} moved widget w{n} behind the flag f{n} for pilot customers." for n in range(200)]
    start(home, log=f"Tag every release. {' '.join(sentences)}")
    consolidate(home, log="Tag every release.")
    first, everything, _ = home.in_terminal("review", typed="m").split(",?] ")
    assert len(first.split()) < 400 and "m shows all" in first and sentences[-1] in everything
    home.in_terminal("review", typed="eny")
    assert body(home, "log") == f"Tag every release. {sentences[1]}"


def test_what_was_brought_back_and_is_dropped_again_alerts_and_comes_first(printer):
    printer.in_terminal("review", typed="yn")
    (printer.store / ".consolidate-lock").unlink()
    write(printer.store / "printer.md", note("printer", f"{OPENING}\n\n{NEW}"))
    assert waiting(printer) and printer.json("review")["passages"][0]["brought_back_before"]
    assert "dropped again" in printer.run("review").out


def test_a_review_across_stores_is_undone_as_one_and_asks_again(home):
    other = home.store_of(home.add_project("blog"))
    lines = {
        store: [f"- Shelf {tag}{n} holds crate {n * 7} of glaze {tag}{n}." for n in range(8)]
        for store, tag in ((home.store, "a"), (other, "b"))
    }
    for store, its in lines.items():
        start(home, store, stock="\n".join(its))
    for store, its in lines.items():
        write(store / "stock.md", note("stock", its[0]))
    events, before = waiting(home), [contents(store) for store in lines]
    undo = home.in_terminal("review", typed="yn").split("Undo: memwarden ")[1].split()
    assert len(events) == 2 and not waiting(home)
    assert "wait again" in home.run(*undo, "--apply").out
    assert [contents(store) for store in lines] == before and waiting(home) == events
    assert len(home.json("review")["passages"]) == 2


def test_a_review_that_only_let_go_can_be_undone(printer):
    undo = printer.in_terminal("review", typed="nn").split("Undo: memwarden ")[1].split()
    printer.run(*undo, "--apply")
    assert waiting(printer) == [printer.event] and len(printer.json("review")["passages"]) == 2


@pytest.mark.parametrize("has_a_check_between", [False, True])
def test_undoing_a_wipe_keeps_what_was_written_since(home, has_a_check_between):
    start(home, deploys="Deploys go through make ship.", queue="The queue is drained each Monday.", tax="Tax is 7%.")
    shutil.rmtree(home.store)
    if has_a_check_between:
        home.run("check", status=1)
    write(home.store / "deploys.md", note("deploys", "Previews are built for each pull request."))
    write(home.store / "MEMORY.md", "- The linter is Biome nowadays.\n- [Deploys](deploys.md)\n")
    home.run("restore", waiting(home)[0], "--apply")
    assert all(words in text_of(home.store) for words in ("make ship", "Monday", "Previews are", "Biome"))
    assert (home.store / "MEMORY.md").read_text().count("(deploys.md)") == 1


def test_undoing_a_consolidation_keeps_a_note_whose_text_is_new(home):
    start(home, printer=OLD, paper=GONE)
    home.lock()
    (home.store / "paper.md").unlink()
    write(home.store / "merged.md", note("merged", "Only matte rolls survive the freezer."))
    write(home.store / "mine.md", note("mine", "Releases are signed with the hardware key in the safe."))
    home.run("restore", home.check(status=1)["events"][0]["id"], "--apply")
    assert sorted(markdown(home.store)) == ["MEMORY.md", "mine.md", "paper.md", "printer.md"]


def test_undoing_a_consolidation_keeps_a_merged_note_that_has_gained_a_rule(home):
    old = "- Never force-push to main.\n- Ask before running migrations.\n- Run the linter before each commit."
    start(home, type="feedback", git=old)
    (home.store / "git.md").unlink()
    event = consolidate(home, "feedback", rules="- Never force-push to main.\n- Sign releases with the hardware key.")
    assert "rules.md" in home.run("restore", event, "--apply").out
    assert "hardware key" in body(home, "rules") and body(home, "git") == old


@pytest.mark.parametrize(
    ("before", "after", "restored"),
    [
        (
            "```\nmake test\nmake build\n./deploy --dry-run prod\n./deploy prod\n```",
            "```\nmake build\n./deploy --force prod\n```",
            "```\nmake test\nmake build\n./deploy --dry-run prod\n./deploy --force prod\n```",
        ),
        (
            "1. Stop the queue.\n2. Take a snapshot.\n3. Run the migration.\n4. Compare row counts.\n5. Start again.",
            "1. Stop the queue.\n2. Run the migration.\n3. Start again.",
            None,
        ),
    ],
    ids=["code", "steps"],
)
def test_what_comes_back_makes_one_recipe_with_what_stayed(home, before, after, restored):
    start(home, type="feedback", deploy=before)
    home.run("restore", consolidate(home, "feedback", deploy=after), "--lost", "--apply")
    assert body(home, "deploy") == (restored or before)


RULES = [f"- Shelf {n} takes only the batch that kiln {n * 3} fired on day {n + 9}." for n in range(7)]


@pytest.mark.parametrize("where", ["CLAUDE.md", ".claude/rules/stock/shelves.md"])
def test_text_that_stands_in_the_projects_instructions_is_not_lost(home, where):
    start(home, stock="\n".join(RULES), other=OPENING)
    write(home.project / where, "# Rules\n\n" + "\n".join(RULES))
    write(home.store / "stock.md", note("stock", "Stock is counted in June."))
    assert not waiting(home)


def test_a_copy_that_another_store_had_all_along_is_no_move(home):
    other = home.store_of(home.add_project("blog"))
    for store in (home.store, other):
        write(store / "stock.md", note("stock", "\n".join(RULES)))
    start(home, other=OPENING)
    write(other / "stock.md", note("stock", "\n".join([*RULES, "- Stock is counted in June."])))
    write(home.store / "stock.md", note("stock", RULES[0]))
    assert waiting(home)


def test_a_note_that_is_rewritten_as_a_matter_of_routine_stops_alerting(home):
    def day(number, lines):
        return "\n".join(f"- Task t{number}x{n} needs part p{number}y{n} from bin b{number}z{n}." for n in range(lines))

    start(home, handover=day(0, 40), other=OPENING)
    alerts = []
    for number, lines in enumerate((35, 40, 35, 20), 1):
        write(home.store / "handover.md", note("handover", day(number, lines)))
        alerts.append(bool(waiting(home)))
        home.run("ack")
    write(home.store / "handover.md", note("handover", day(4, 1)))
    assert alerts == [True, True, False, False] and waiting(home)


def test_a_consolidation_that_lost_nothing_is_reported_once_and_waits_for_nobody(guarded):
    guarded.lock()
    assert guarded.hook("UserPromptSubmit") is None
    said = guarded.run("check", "--timer", status=1).out
    assert "nothing seems lost" in said and "ALERT" not in said and "review" not in said
    assert "has consolidated its memory" in guarded.run("alert").out
    assert guarded.check("--timer")["unreviewed"] == []


MERGED = f"{OPENING}\n\n{NEW} The build takes forty minutes on those machines."


def propose_merging(home, answer, stateless, env=None, merged=MERGED):
    """Return what the server sends, as a client that shows forms would get it."""
    arguments = {"action": "review", "event": home.event, "reason": "merged"}
    arguments["files"] = [{"file": "printer.md", "text": note("printer", merged)}]
    params, forms = {"name": "propose", "arguments": arguments}, {"elicitation": {}}
    with home.talking("mcp", env=env) as say:
        if stateless:
            meta = {"protocolVersion": "2026-07-28", "clientCapabilities": forms}
            params["_meta"] = {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}
        else:
            say({"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25", "capabilities": forms}})
        reply = say({"id": 2, "method": "tools/call", "params": params})
        asked = reply.get("params") or next(iter(reply["result"].get("inputRequests", {}).values()), {}).get("params")
        if asked and stateless:
            answers = dict.fromkeys(reply["result"]["inputRequests"], answer)
            params |= {"inputResponses": answers, "requestState": reply["result"]["requestState"]}
            reply = say({"id": 3, "method": "tools/call", "params": params})
        elif asked:
            reply = say({"id": reply["id"], "result": answer})
    shown = asked and asked["requestedSchema"]["properties"]["apply"]["description"]
    return shown, json.loads(reply["result"]["content"][0]["text"])


@pytest.mark.parametrize("stateless", [False, True])
@pytest.mark.parametrize(
    ("answer", "applies"),
    [
        ({"action": "accept", "content": {"apply": True}}, True),
        ({"action": "accept", "content": {"apply": False}}, False),
        ({"action": "accept"}, False),
        ({"action": "cancel", "content": {"apply": True}}, False),
    ],
)
def test_a_merged_note_is_shown_with_what_it_covers_and_applied_only_on_a_yes(printer, stateless, answer, applies):
    shown, result = propose_merging(printer, answer, stateless)
    assert (
        "covers 1 lost statement, and does not cover 2" in shown and "Not covered, and still undecided: “Only" in shown
    )
    assert f"+{NEW} The build" in shown and result["applied"] == applies
    assert (body(printer, "printer") == MERGED) == applies and waiting(printer) == [printer.event]
    assert len(printer.json("proposals")["proposals"]) == (not applies)


@pytest.mark.parametrize("who", ["nobody", "a hook"])
def test_no_form_is_sent_where_no_person_would_answer_it(printer, who):
    if who == "a hook":
        write(printer.settings, json.dumps({"hooks": {"Elicitation": []}}))
    env = {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"} if who == "nobody" else {}
    shown, result = propose_merging(printer, {"action": "accept", "content": {"apply": True}}, False, env)
    assert not shown and result["proposal"] and body(printer, "printer") != MERGED


def test_a_merged_note_does_not_cover_what_it_files_under_the_opposite(printer):
    merged = f"{OPENING}\n\n{NEW}\n\n" + GONE.replace("Paper", "No longer true")
    shown, _ = propose_merging(printer, {"action": "cancel"}, stateless=False, merged=merged)
    assert "Not covered, and still undecided: “Only matte rolls" in shown


def test_a_rule_is_lost_although_its_entry_still_repeats_it(home):
    start(home, type="feedback", git="- Never force-push to main.\n- Keep commits small.")
    write(home.store / "MEMORY.md", "- [git](git.md) — never force-push to main\n")
    home.run("check")
    write(home.store / "git.md", note("git", "- Keep commits small.", "feedback"))
    assert home.check(status=1)["events"][0]["causes"] == ["rule"]


def test_keeping_both_brings_back_all_the_old_text_that_the_question_showed(home):
    old = "Never force-push to main.\n\n**Why:** it erased a release in May."
    start(home, git=old, other="In this team, never force-push to main at all.")
    consolidate(home, git="Keep commits small.")
    assert "Never force-push" in home.in_terminal("review", typed="b")
    assert old in body(home, "git") and "Keep commits small." in body(home, "git")


@pytest.mark.parametrize("markers", [("1.", "2."), ("-", "-")])
def test_steps_that_were_reworded_tersely_are_not_doubled_by_an_answer_for_many(home, markers):
    old = [
        "**Build** — compile every package of the workspace from a clean tree.",
        "**Ship** it to each region in turn.",
    ]
    new = ["**Build** the workspace.", "**Ship** by region."]
    before, after = ("\n".join(map(" ".join, zip(markers, steps, strict=True))) for steps in (old, new))
    start(home, type="feedback", release=before)
    home.run("restore", consolidate(home, "feedback", release=after), "--lost", "--apply")
    assert len(body(home, "release").splitlines()) == 2
