import os
import re
import shutil
import time
from urllib.parse import unquote, urlencode

import pytest

from rig import facts
from rig.home import Home, later, note, pointers, write
from rig.web import serving

DAY = 86400


@pytest.fixture
def server(guarded):
    with serving(guarded) as served:
        yield served


def markup(server, path, **query):
    return server.request("GET", f"{path}?{urlencode(query)}").text


def day(days_ago):
    return time.strftime("%Y-%m-%d", time.gmtime(time.time() - days_ago * DAY))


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
        assert "Fine" not in said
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
    assert re.findall(r"Page \d of \d", server.text(f"/events/{event['id']}", lost=2)) == ["Page 2 of 3", "Page 1 of 3"]


def test_the_plot_carries_in_what_came_before_it_keeps_a_peak_and_has_a_scale(home):
    home.set_limits()
    for lines, days_ago in ((100, 200), (220, 10), (120, 10)):
        write(home.store / "MEMORY.md", "- entry\n" * lines)
        home.run("check", status=None, launcher=later(-days_ago * DAY))
    with serving(home) as server:
        assert [fill for _, fill in server.api("GET", "/")["stores"][0]["growth"]] == [0.5, 1.1, 0.6, 0.6]
        assert "0% 100% 90 days ago now" in server.text("/")


def test_the_headline_agrees_with_the_badges_whatever_a_check_has_reported(guarded, server):
    def headline():
        return re.search("<h1>(.*?)</h1>", markup(server, "/"))[1]

    (guarded.store / "link.md").symlink_to(write(guarded.root / "elsewhere.md", "text"))
    write(guarded.store / "MEMORY.md", pointers(9))
    assert headline() == guarded.run("check").out.partition(" · ")[0]
    guarded.consolidate()
    for _ in range(2):
        assert headline() == "1 of 1 store needs attention" and markup(server, "/").count(">Needs attention<") == 1
        guarded.run("check", status=None)
    assert f"{guarded.check()['stores'][0]['notes']} notes" in server.text("/store", store=guarded.store)


def test_a_search_keeps_its_store_and_tells_what_is_gone_from_what_has_moved(learned):
    moved, gone, kept = facts.FACTS["paging"]
    write(learned.store / "paging.md", note("paging", f"- {kept}"))
    write(learned.store / "rota.md", note("rota", moved))
    with serving(learned) as server:
        assert "paging.md , and now in rota.md moved" in server.text("/search", q="pager rotation")
        assert f"paging.md gone {gone}" in server.text("/search", q="disk warnings").replace(" .", ".")
        assert "0 results" in server.text("/search", q="disk warnings", present=1)
        box = re.search("<form class=.search.*?</form>", markup(server, "/search", q="disk", store=learned.store))[0]
        assert f'name="store" value="{learned.store}"' in box
        shown = server.text("/note", store=learned.store, note="paging.md", gone=gone)
        assert "left this note on" in shown
        assert server.api("GET", "/search?q=disk+warnings")["results"] == []
        assert server.api("GET", "/search?q=disk+warnings&history=1")["results"][0]["removed"]


def test_a_timeline_has_each_version_with_its_own_date_and_author_through_renames(home):
    home.set_limits()
    facts.fill(home.store)
    told = [*facts.FACTS["deploys"]]

    def save(name, fact, days_ago=0):
        told.append(fact)
        return write(home.store / name, note("deploys", facts.listed(told)), age=days_ago * DAY)

    def by(session, tool, **given):
        home.hook("PostToolUse", session_id=session, tool_name=tool, tool_input=given)

    save("deploys.md", "Tag every release.", days_ago=40)
    home.run("check", launcher=later(-30 * DAY))
    second = save("deploys.md", "Canaries run for an hour.", days_ago=20).read_bytes()
    home.run("check", launcher=later(-10 * DAY))
    by("first", "Write", file_path=str(save("shipping.md", "Announce it in the channel.")))
    (home.store / "deploys.md").unlink()
    by("first", "Bash", command="rm deploys.md")
    home.lock()
    for fact in ("Freeze in December.", "Thaw in January."):
        save("shipping.md", fact)
        home.run("check", status=None)
    with serving(home) as server:
        shown = markup(server, "/note", store=home.store, note="shipping.md")
        rows = [
            " ".join(re.sub("<[^>]*>", " ", row).split()) for row in re.findall('(?s)<li class="version.*?</li>', shown)
        ]
        expected = [
            "By a consolidation .* \\+ - Thaw",
            "By a consolidation .* \\+ - Freeze",
            "renamed from deploys.md .* By session first .* \\+ - Announce",
            f"{day(20)} .* changed as deploys.md .* \\+ - Canaries",
            f"{day(40)} .* first seen",
        ]
        assert [bool(re.search(pattern, row)) for pattern, row in zip(expected, rows, strict=True)] == [True] * 5, rows
        assert "renamed to shipping.md" in server.text("/note", store=home.store, note="deploys.md")
        version = re.findall(r'name="version" value="(\d+)"', shown)[-2]
        server.apply("/note/restore", store=home.store, note="shipping.md", version=version)
    assert (home.store / "shipping.md").read_bytes() == second


def test_a_page_past_the_end_is_the_last_and_a_pager_leads_to_its_own_list(guarded, server):
    guarded.fill(40)
    for n in range(9):
        write(guarded.store / "note-1.md", note("note-1", f"The body of note-1.{' More.' * n}"))
        guarded.run("check")
    assert "Page 2 of 2" in server.text("/search", q="body", present=1, page=9)
    assert "(event 9)" in server.text("/events", page=9)
    shown = markup(server, "/store", store=guarded.store, page=9, notes=2)
    assert "(event 1)" in shown
    assert re.search('page=1&amp;notes=2#page">← Previous', shown)


def test_one_cause_is_one_form_with_a_plan_for_each_store(learned):
    agent = learned.project / ".claude/agent-memory/tester"
    write(agent / "MEMORY.md", facts.entries(["kiln"]))
    write(agent / "kiln.md", note("kiln", "Never open the kiln above two hundred degrees.", type="feedback"))
    learned.run("check")
    before = facts.said(agent), facts.said(learned.store)
    learned.lock()
    for path in (agent / "kiln.md", learned.store / "billing.md"):
        path.unlink()
    first, second = (event["id"] for event in learned.check(status=1)["unreviewed"])
    with serving(learned) as server:
        assert "and 1 more of the same cause" in server.text("/")
        shown = markup(server, f"/events/{first}")
        assert "tester/kiln.md" in shown
        seen = {name: value for name, value in server.fields_in(shown).items() if name.startswith("revision")}
        assert list(seen) == ["revision", f"revision:{second}"]
        assert "is closed" in server.apply(f"/events/{first}/restore", scope="rest", **seen)
        assert server.text("/events").count("All back") == 2
    assert (facts.said(agent), facts.said(learned.store)) == before


def test_the_api_restores_statements_and_files_together(learned):
    learned.lock()
    for name in ("billing.md", "paging.md"):
        (learned.store / name).unlink()
    learned.run("check", status=1)
    wanted = next(each for each in learned.json("show", 1, "--lost")["lost"] if each["file"] == "paging.md")
    with serving(learned) as server:
        server.api(
            "POST", "/events/1/restore", {"files": ["billing.md"], "statements": [wanted["number"]], "apply": True}
        )
    back = [fact for name in ("billing", "paging") for fact in facts.FACTS[name] if fact in facts.said(learned.store)]
    assert back == [*facts.FACTS["billing"], wanted["text"]]
    assert "2 statements still lost, 4 back" in learned.run("check").out
    learned.run("restore", "last", "--apply")
    assert "6 statements lost" in learned.run("check").out


def test_a_proposal_that_has_been_carried_out_otherwise_is_not_shown(guarded, server):
    guarded.run("archive", "note-1", "--propose")
    assert "1 proposal to review" in server.text("/")
    guarded.run("archive", "note-1", "--apply")
    assert "proposal to review" not in server.text("/")
    assert "no longer waits" in server.text("/proposals/1")


def test_the_state_of_sync_names_the_machines_and_what_is_held_back(learned):
    place, other = learned.root / "place", Home(learned.root / "other")
    other.set_limits()
    with serving(learned) as server:
        assert "Sync is off" in server.text("/sync")
        for machine in (learned, other):
            machine.run("sync", place, "--apply")
        for name in facts.FACTS:
            (learned.store / f"{name}.md").unlink()
        learned.run("sync", "--apply")
        shown = server.text("/sync")
        assert all(words in shown for words in ("last exchange just now", os.uname().nodename, "a loss waits for its"))
        assert "1 thing held back" in server.text("/")
        assert "is then sent on" in server.text("/events/1")
        assert "Review event 1" in shown
        learned.run("ack", 1)
        assert "Nothing is held back" in server.text("/sync") and "held back" not in server.text("/")


def test_a_note_that_was_renamed_and_then_deleted_is_gone(learned):
    write(learned.store / "a.md", note("a", "Quokkas sleep by day and feed at night."))
    for change in (
        lambda: None,
        lambda: (learned.store / "a.md").rename(learned.store / "b.md"),
        (learned.store / "b.md").unlink,
    ):
        change()
        learned.run("check", status=None)
    with serving(learned) as server:
        assert "renamed to b.md" in server.text("/note", store=learned.store, note="a.md")
        assert "This note is gone" in server.text("/note", store=learned.store, note="b.md")


def test_answers_outlast_the_growth_of_their_event_and_a_ticked_file_is_not_let_go(learned):
    learned.lock()
    (learned.store / "billing.md").unlink()
    learned.run("check", status=1)
    with serving(learned) as server:
        field = unquote(re.search('name="(passage[^"]*)" value="go"', markup(server, "/events/1"))[1])
        (learned.store / "tests.md").unlink()
        chosen = {"scope": "chosen", field: "go", "files": "billing.md"}
        onwards = server.request("GET", f"/events/1/preview?{urlencode(chosen)}&revision=1").headers["Location"]
        shown = server.request("GET", onwards).text
        assert "has done more" in shown
        assert re.findall('value="(go|billing.md)" checked', shown) == ["go", "billing.md"]
        assert "lets go" not in server.text("/events/1/preview", **chosen)


def test_a_forgotten_statement_has_no_box_to_tick(learned):
    event = learned.json("forget", "charged in francs", "--apply")["event"]
    with serving(learned) as server:
        shown = markup(server, f"/events/{event}")
        assert (">forgotten<" in shown, 'name="statements"' in shown) == (True, False)
        assert "counts as forgotten no more" in server.text(f"/events/{event}/preview", scope="all")


def renamed_twice(home):
    for old, new in (("paging", "pager"), ("pager", "on-call")):
        (home.store / f"{old}.md").rename(home.store / f"{new}.md")
        write(home.store / "MEMORY.md", (home.store / "MEMORY.md").read_text().replace(f"({old}.md)", f"({new}.md)"))
        home.run("check")


def test_search_lists_a_renamed_notes_old_text_once_and_does_not_call_a_reversed_rule_moved(learned):
    renamed_twice(learned)
    write(learned.store / "on-call.md", note("paging", "\n".join(f"- {each}" for each in facts.FACTS["paging"][::2])))
    write(learned.store / "fridays.md", note("fridays", "Deploy on Fridays."))
    learned.run("check", status=None)
    write(learned.store / "fridays.md", note("fridays", "Never deploy on Fridays."))
    with serving(learned) as server:
        assert "1 result" in server.text("/search", q="disk warnings")
        assert "fridays.md gone" in server.text("/search", q="deploy Fridays")
        assert 'name="present"' in markup(server, "/search", q="disk", present=1)


def test_an_old_index_comes_back_with_the_names_that_its_notes_have_today(learned):
    renamed_twice(learned)
    index = (learned.store / "MEMORY.md").read_text()
    write(learned.store / "MEMORY.md", index + "- A line that came later\n")
    (learned.store / "style.md").unlink()
    learned.run("check", status=None)
    with serving(learned) as server:
        first = re.findall(
            r'name="version" value="(\d+)"', markup(server, "/note", store=learned.store, note="MEMORY.md")
        )
        asked = {"store": learned.store, "note": "MEMORY.md", "version": first[-1]}
        assert "It lists what is no longer there: style.md" in server.text("/note/restore", **asked)
        server.apply("/note/restore", **asked)
        assert "style.md · gone" in server.text("/note", store=learned.store, note="MEMORY.md")
    assert (learned.store / "MEMORY.md").read_text() == index


def test_a_line_of_code_leads_to_its_origin(guarded, server):
    write(guarded.store / "note-1.md", note("note-1", "```sh\nmake release --dry-run\n```"))
    assert "statement=make+release" in markup(server, "/note", store=guarded.store, note="note-1")
    assert "Forget it" in server.text("/why", store=guarded.store, statement="make release --dry-run")


def test_a_stale_restore_leads_to_its_event(learned):
    write(learned.store / "paging.md", note("paging", "Nobody."))
    learned.run("restore", learned.check(status=1)["events"][0]["id"], "--propose")
    write(learned.store / "paging.md", note("paging", "Nobody at all."))
    with serving(learned) as server:
        assert "Decide on event 1 as memory is now" in server.text("/proposals/1")
