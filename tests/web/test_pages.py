import re
import shutil
from urllib.parse import urlencode

import pytest

from rig.home import later, note, pointers, write
from rig.web import serving

pytestmark = pytest.mark.slow
DAY = 86400


@pytest.fixture
def server(guarded):
    with serving(guarded) as served:
        yield served


def markup(server, path, **query):
    return server.request("GET", f"{path}?{urlencode(query)}").text


def test_the_first_run_explains_its_words_and_the_next_step(guarded, server):
    assert all(
        words in server.text("/") for words in ("a folder of notes", "called a consolidation", "memwarden install")
    )
    write(guarded.store / "new.md", note("new"))
    assert "added new.md" in server.text("/events")
    guarded.run("repair", "--apply")
    assert "New here" not in server.text("/")


def test_a_deleted_store_is_counted_has_a_row_and_says_that_it_is_gone(guarded, server):
    shutil.rmtree(guarded.store)
    overview, own, checked = (
        server.text("/"),
        server.text("/store", store=guarded.store),
        guarded.run("check", status=1).out,
    )
    assert all("1 of 1 store needs attention" in said for said in (overview, checked))
    assert all("store is gone" in said for said in (overview, own, checked))
    assert not re.search("No store holds|Nothing is amiss", overview + own)


def test_a_row_has_every_reason_and_lints_errors_in_place_of_fine(guarded, server):
    write(guarded.store / "MEMORY.md", pointers(10))
    for said in (server.text("/"), server.text("/store", store=guarded.store)):
        assert "2 errors in lint" in said
        assert "fine" not in said.lower()
    write(guarded.store / "MEMORY.md", pointers(8) + "- entry\n" * 160)
    write(guarded.store / "a\x1b.md", "x")
    assert [reason in server.text("/") for reason in ("84% full", "control char", "in lint")] == [True, True, False]


def test_search_covers_every_store_counts_pages_marks_and_says_how_it_matched(guarded, server):
    other = guarded.fill(30, guarded.store_of(guarded.add_project("other")))
    write(other / "kiln.md", note("kiln", "word " * 300 + "Fire the thermocouple once, then more." + " word" * 300))
    first, second = server.text("/search", q="body"), server.text("/search", q="body", page=2)
    assert "38 results" in first
    assert (first.count(".md:"), second.count(".md:"), "Page 2 of 2" in second) == (20, 18, True)
    assert "Fire the thermocouple <mark>once</mark>" in markup(server, "/search", q="once")
    assert "a similar word" in server.text("/search", q="thermocline")
    write(other / "old.md", note("old", extra="modified: 2019-03-04\n"))
    assert "by its date" in server.text("/search", q="March 2019")


def test_a_note_is_whole_its_links_can_be_followed_and_it_says_if_it_is_below_the_cut(guarded, server):
    text = "x" * 5000 + " END 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f 10\u202f€ \U0001fae9"
    write(guarded.store / "dark.md", note("dark", f"{text}\nSee [[note-1]] and https://example.invalid/a."))
    write(guarded.store / "MEMORY.md", "<!-- hidden -->\n" + pointers(8) + "- entry\n" * 195 + "- [Dark](dark.md)\n")
    shown = markup(server, "/note", store=guarded.store, note="dark")
    assert text in shown
    assert 'note=note-1.md">[[note-1]]</a>' in shown
    assert 'href="https://example.invalid/a"' in shown
    assert "Below the cut" in shown
    index = server.text("/note", store=guarded.store, note="MEMORY.md")
    assert "hidden --> dropped by the client" in index
    assert "Claude loads nothing below this line · 4 lines" in index
    assert "Nothing l" not in index
    assert "note=dark.md#L1" in markup(server, "/store", store=guarded.store)


def test_an_edit_within_a_consolidations_hour_is_shown_and_asked_about(guarded, server):
    guarded.lock()
    write(guarded.store / "note-1.md", note("note-1", "Shortened."))
    guarded.run("check", status=1)
    write(guarded.store / "note-1.md", note("note-1", "Shortened.\nMy own line."))
    assert "edited since" in server.text("/events/1")
    assert "+ My own line. Keep it as it is now" in server.text("/events/1/preview", scope="all")


def test_every_long_list_has_a_pager(guarded, server):
    for n in range(120):
        write(guarded.store / f"stray-{n:03}.md", note(f"stray-{n}", f"Crate k{n} holds item i{n}."))
    assert "stray-119.md" in server.text("/store", store=guarded.store, notes=5)
    assert "Page 2 of 15" in server.text("/store", store=guarded.store, findings=2)
    for path in guarded.store.glob("stray-*"):
        path.unlink()
    (event,) = server.api("GET", "/")["unreviewed"]
    assert re.findall(r"Page \d of \d", server.text(f"/events/{event['id']}", lost=2)) == ["Page 2 of 2", "Page 1 of 3"]


def test_the_plot_carries_in_what_came_before_it_keeps_a_peak_and_has_a_scale(home):
    home.set_limits()
    for lines, days_ago in ((100, 200), (220, 10), (120, 10)):
        write(home.store / "MEMORY.md", "- entry\n" * lines)
        home.run("check", status=None, launcher=later(-days_ago * DAY))
    with serving(home) as server:
        assert [fill for _, fill in server.api("GET", "/")["stores"][0]["growth"]] == [0.5, 1.1, 0.6, 0.6]
        assert "0% 100% 90 days ago now" in server.text("/")
