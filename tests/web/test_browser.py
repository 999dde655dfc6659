"""From an alert to the cure, in a real browser."""

from contextlib import contextmanager

import pytest

from rig import client, facts, releases
from rig.client import tool_call
from rig.home import contents, later, markdown, note, write
from rig.web import ENTER, LEFT, RIGHT, TAB, browsing, serving

pytestmark = pytest.mark.needs("chromium", "chromedriver")


@contextmanager
def page(home, path="/"):
    with serving(home) as server, browsing(home) as browser:
        browser.open(server.url)
        browser.open(f"http://127.0.0.1:{server.port}{path}")
        yield browser


def consolidated(home):
    home.lock()
    (home.store / "billing.md").unlink()
    (home.store / "style.md").rename(home.store / "manners.md")
    write(home.store / "paging.md", note("paging", facts.FACTS["paging"][0]))
    write(home.store / "fresh.md", note("fresh", "Quokkas sleep by day."))
    return home.check(status=1)["unreviewed"][0]["id"]


@pytest.mark.needs("root", "clients")
def test_a_statement_that_a_real_consolidation_lost_is_chosen_previewed_brought_back_and_acknowledged(learned):
    learned.run("install", "--hooks")
    path, (kept, wanted, unwanted) = str(learned.store / "billing.md"), facts.FACTS["billing"]
    calls = [tool_call("Read", file_path=path), tool_call("Write", file_path=path, content=note("billing", kept))]
    client.consolidate(releases.executable(releases.NEWEST), learned, calls)
    with page(learned) as browser:
        browser.press("Consolidation")
        assert browser.text.index("What was lost") < browser.text.index("Its files")
        browser.click_on("//summary[contains(., 'only some of it')]")
        browser.click(wanted)
        browser.press("Preview my choices")
        assert wanted not in facts.said(learned.store)
        browser.press("Apply to 1 file")
        assert "it worked" in browser.text
        assert "This brings back 1 statement" in browser.text
        assert [each in facts.said(learned.store) for each in (wanted, unwanted)] == [True, False]
        browser.send("/back")
        browser.find("//p[contains(., 'done already')]")
        browser.press("Acknowledge")
        assert "is acknowledged" in browser.text
        for step in ("Events", "Consolidation"):
            browser.press(step)
        browser.find(f"//li[contains(., '{wanted}')]//span[. = 'restored']")
        for words in ("Accepted", "1 statement still lost, 1 back", "alerts no more"):
            assert words in browser.text
    assert learned.check()["unreviewed"] == []


def test_a_deletion_is_previewed_a_rename_is_one_tick_and_a_double_click_acts_once(learned):
    event = consolidated(learned)
    with page(learned, f"/events/{event}") as browser:
        for name in ("fresh.md", "style.md → manners.md"):
            browser.click(name)
        browser.press("Preview my choices")
        assert "This deletes 1 file from the store: fresh.md." in browser.text
        assert (learned.store / "fresh.md").exists()
        browser.script(
            "document.body.dataset.left = 1; const form = document.querySelector('.actions form');"
            "form.submit(); setTimeout(() => form.submit(), 5)"
        )
        browser.find("//p[contains(., 'it worked')]")
    assert [name in markdown(learned.store) for name in ("fresh.md", "manners.md", "style.md")] == [False, False, True]
    assert len(learned.events("--kind", "plan")) == 1


def test_a_conflict_shows_the_later_edit_and_asks_file_by_file(learned):
    event = consolidated(learned)
    edits = {name: note(name, f"Written later in {name}.") for name in ("fresh.md", "paging.md")}
    for name, text in edits.items():
        write(learned.store / name, text, age=-2 * 3600)
    learned.run("check", launcher=later(2 * 3600))
    with page(learned, f"/events/{event}") as browser:
        assert browser.text.count("edited since") == 2
        browser.press("Undo it all")
        assert "Written later in paging.md." in browser.text
        browser.find(f"//a[. = 'Back to event {event}']")
        browser.click_on("//section[contains(., 'paging.md')]//input[@value = 'overwrite']")
        for step in ("Preview", "Apply to"):
            browser.press(step)
        assert "This stays, since its text is new: fresh.md" in browser.text
    assert (learned.store / "fresh.md").read_text() == edits["fresh.md"]
    assert facts.FACTS["paging"][2] in (learned.store / "paging.md").read_text()


def test_a_form_acts_only_on_what_it_showed(learned):
    event = consolidated(learned)
    with page(learned, f"/events/{event}") as browser:
        for name in ("backups", "deploys", "tests", "catalog"):
            (learned.store / f"{name}.md").unlink()
        browser.press("Acknowledge")
        assert "has done more since you opened it" in browser.text
        assert learned.check(status=None)["unreviewed"]
        browser.press("Bring back all that is lost")
        write(learned.store / "MEMORY.md", "- [Other](fresh.md)\n")
        before = contents(learned.store)
        browser.press("Apply to")
        assert contents(learned.store) == before


def test_a_proposal_opens_with_its_summary_and_says_what_became_of_it(guarded):
    guarded.fill(203)
    guarded.run("fit", "--propose")
    with page(guarded, "/proposals/1") as browser:
        browser.emulate(1200, 800)
        assert "203 → 139 lines" in browser.text
        assert browser.script("return document.documentElement.scrollHeight") <= 800
        browser.press("Apply to")
        browser.send("/back")
        browser.find("//p[contains(., 'done already')]")


def test_a_search_leads_to_the_line_and_on_a_phone_the_status_comes_first(learned):
    write(learned.store / "long.md", note("long", "- filler\n" * 300 + "Switch the kiln off."))
    with page(learned) as browser:
        browser.emulate(360, 700)
        browser.send(browser.find("//input[@type = 'search']") + "/value", text="off")
        for step in ("Search", "long.md:307"):
            browser.press(step)
        assert browser.script("return document.querySelector(':target').getBoundingClientRect().top") < 700
        browser.press("shop")
        tops = "return [...document.querySelectorAll('h2')].map(h => [h.getBoundingClientRect().top, h.innerText])"
        assert min(browser.script(tops))[1] == "Status"


def test_whole_notes_are_decided_by_keyboard_and_that_closes_the_event(learned):
    sections = "".join(f"## Part {n}\n\n{fact}\n\n" for n, fact in enumerate(facts.FACTS["billing"]))
    write(learned.store / "billing.md", note("billing", sections, type="feedback"), age=7200)
    learned.run("check")
    event = consolidated(learned)
    with page(learned, f"/events/{event}") as browser:
        browser.script("document.querySelector('.choice :checked').focus()")
        browser.type(LEFT + TAB + ENTER)  # all of billing.md comes back; on to the next note
        browser.type(TAB + RIGHT + ENTER)
        browser.find("//p[contains(., 'brings back 3 statements, and lets go of 2 statements')]")
        browser.press("Apply to")
        assert f"Event {event} is closed" in browser.text
        browser.press("Back to event")
        assert "3 statements back, 2 let go" in browser.text
        browser.click(facts.FACTS["paging"][1])
        for step in ("Preview my choices", "Apply to"):
            browser.press(step)
    said = facts.said(learned.store)
    assert [fact in said for fact in (*facts.FACTS["billing"], *facts.FACTS["paging"])] == [True] * 5 + [False]
    assert learned.check()["unreviewed"] == []


def test_answers_and_ticks_outlast_paging_and_come_to_one_plan(guarded):
    guarded.fill(60)
    for n in range(1, 61):
        write(guarded.store / f"note-{n}.md", note(f"note-{n}", f"Crate k{n}x holds item i{n}y."), age=7200)
    guarded.run("check", status=None)
    guarded.run("ack")
    guarded.lock()
    for path in guarded.store.glob("note-*"):
        path.unlink()
    event = guarded.check(status=1)["unreviewed"][0]["id"]
    names = [each["file"] for each in guarded.json("review")["notes"]]
    with page(guarded, f"/events/{event}") as browser:
        browser.emulate(360, 700)
        browser.choose(names[0], "Bring back")
        browser.click_on("//input[@name = 'files'][@value = 'note-2.md']")
        browser.press("Next →")
        browser.choose(names[-1], "Bring back")
        browser.press("Preview my choices")
        browser.press("Back to event")
        browser.press("← Previous")
        assert (
            browser.script("return document.querySelectorAll('[value=back]:checked, [name=files]:checked').length") == 2
        )
        for step in ("Preview my choices", "Apply to"):
            browser.press(step)
    assert {path.name for path in guarded.store.glob("note-*")} == {names[0], names[-1], "note-2.md"}
    assert len(guarded.events("--kind", "plan")) == 1


def test_a_deleted_fact_is_found_and_its_note_comes_back(learned):
    before = markdown(learned.store)
    (learned.store / "billing.md").unlink()
    write(learned.store / "MEMORY.md", facts.entries(name for name in facts.FACTS if name != "billing"))
    with page(learned) as browser:
        browser.emulate(360, 700)
        browser.send(browser.find("//input[@type = 'search']") + "/value", text="francs")
        browser.press("Search")
        browser.find("//li[contains(., 'Swiss customers')]//span[. = 'gone']")
        browser.press("billing.md")
        assert all(words in browser.text for words in ("This note is gone", *facts.FACTS["billing"]))
        for step in ("Bring it back", "Apply to 2 files", "Back to billing.md"):
            browser.press(step)
        assert "as it is now" in browser.text
    assert markdown(learned.store) == before


def test_a_statement_leads_to_its_origin_and_is_forgotten_and_no_version_brings_it_back(learned):
    wrong, longer = "Deploy on Fridays.", "Only the owner may ever deploy on Fridays and during the holidays."
    write(learned.store / "deploys.md", note("deploys", facts.listed([*facts.FACTS["deploys"], wrong, longer])))
    learned.hook("PostToolUse", tool_name="Write", tool_input={"file_path": str(learned.store / "deploys.md")})
    with page(learned, f"/note?store={learned.store}&note=deploys.md") as browser:
        browser.click_on(f"//code[contains(., '{wrong}')]/a[. = 'why?']")
        browser.find("//li[contains(., 'written in deploys.md, by session session-1')]")
        for step in ("Forget it", "Apply to 1 file"):
            browser.press(step)
        assert [each in facts.said(learned.store) for each in (wrong, longer)] == [False, True]
        browser.open(browser.script("return location.origin") + f"/note?store={learned.store}&note=deploys.md")
        browser.press("Restore this")
        assert "Left out, having been forgotten: 1 statement" in browser.text
    assert [each["text"] for each in learned.json("forget")["forgotten"]] == [wrong]


def test_answers_outlast_a_reload_and_a_restart(learned):
    consolidated(learned)
    with browsing(learned) as browser:
        with serving(learned, None) as server:
            browser.open(server.url)
            browser.press("Consolidation")
            browser.choose("billing.md", "Bring back")
            browser.send("/refresh")
            assert browser.script("return document.querySelectorAll('[value=back]:checked').length") == 1
        with serving(learned, None) as again:
            browser.press("Preview my choices")
            assert "has kept your answers" in browser.text
            browser.open(again.url)
            for step in ("Consolidation", "Preview my choices", "Apply to"):
                browser.press(step)
    assert (learned.store / "billing.md").exists()


def test_with_large_text_on_a_phone_the_search_is_on_the_screen_and_the_timeline_is_near_by_keyboard(learned):
    with page(learned) as browser:
        browser.emulate(320, 640)
        browser.press("shop")
        browser.script("document.documentElement.style.fontSize = document.body.style.fontSize = '32px'")
        right = "return document.querySelector('.bar button').getBoundingClientRect().right <= innerWidth"
        assert browser.script(right) and browser.script("return innerWidth") == 320
        browser.type("\ue004\ue007\ue004\ue004\ue007")  # skip to the content, past Notes, to Timeline
        assert browser.script("return document.querySelector(':target h2').innerText") == "Timeline"


def test_news_is_kept_and_taken_back_on_a_phone(learned):
    for name, rule in (("tabs", "Indent with tabs."), ("fridays", "Never deploy on Fridays.")):
        write(learned.store / f"{name}.md", note(name, rule, "feedback"))
    with page(learned) as browser:
        browser.emulate(360, 700)
        assert browser.text.index("Indent with tabs.") < browser.text.index("how full the index is")
        browser.click_on("//li[contains(., 'Indent with tabs.')]//button[contains(., 'Forget')]")
        browser.press("Apply to")
        browser.press("Stores")
        browser.press("Keep")
        browser.press("This week")
        assert "Never deploy on Fridays." in browser.text and "tabs" not in browser.text
    assert not (learned.store / "tabs.md").exists() and learned.json("review")["news"] == []
