"""From an alert to the cure, in a real browser."""

from contextlib import contextmanager

import pytest

from rig import client, facts, releases
from rig.client import tool_call
from rig.home import contents, later, markdown, note, write
from rig.web import browsing, serving

pytestmark = [pytest.mark.needs("chromium", "chromedriver"), pytest.mark.slow]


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
def test_a_statement_that_a_real_consolidation_lost_is_ticked_previewed_brought_back_and_acknowledged(learned):
    learned.run("install", "--hooks")
    path, (kept, wanted, unwanted) = str(learned.store / "billing.md"), facts.FACTS["billing"]
    calls = [tool_call("Read", file_path=path), tool_call("Write", file_path=path, content=note("billing", kept))]
    client.consolidate(releases.executable(releases.NEWEST), learned, calls)
    with page(learned) as browser:
        browser.press("Consolidation")
        assert browser.text.index("What was lost") < browser.text.index("Its files")
        browser.click(wanted)
        browser.press("Bring back the ticked")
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
    assert learned.check()["unreviewed"] == []


def test_a_deletion_is_previewed_a_rename_is_one_tick_and_a_double_click_acts_once(learned):
    event = consolidated(learned)
    with page(learned, f"/events/{event}") as browser:
        for name in ("fresh.md", "style.md → manners.md"):
            browser.click(name)
        browser.press("Restore the ticked files")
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
        browser.send(browser.find("//section[contains(., 'paging.md')]//input[@value = 'overwrite']") + "/click")
        for step in ("Preview", "Apply to"):
            browser.press(step)
        assert "The later edit of fresh.md stays" in browser.text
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
