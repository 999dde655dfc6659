"""Looking changes no verdict."""

import json

import pytest

from rig.home import later, write
from rig.web import serving


def over_http(path):
    def look(home):
        with serving(home) as server:
            assert server.request("GET", path.format(store=home.store)).status == 200

    return look


def over_mcp(home):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "check"}}
    assert not json.loads(home.run("mcp", stdin=json.dumps(call)).out)["result"]["isError"]


LOOKS = {
    "metrics": lambda home: home.run("metrics"),
    "check --store": lambda home: home.run("check", "--store", home.store, status=None),
    "a check by hand": lambda home: home.run("check", status=None),
    "MCP": over_mcp,
    "the page": over_http("/store?store={store}"),
    "a scrape": over_http("/metrics"),
}


@pytest.mark.parametrize("look", LOOKS)
def test_the_timer_hears_of_every_note_however_often_someone_looks(home, look):
    home.fill(60)
    home.run("check", "--timer")
    for batch in range(3):
        for n in range(1, 5):
            (home.store / f"note-{4 * batch + n}.md").unlink()
        LOOKS[look](home)
    (loss,) = home.check("--timer", status=1)["events"]
    assert (loss["kind"], len(loss["removed"])) == ("loss", 12)


@pytest.mark.parametrize("side", ["from", "to"])
def test_a_move_is_no_loss_whichever_store_is_looked_at_first(home, side):
    other = write(home.store_of(home.add_project("other")) / "MEMORY.md", "# Other\n").parent
    home.fill(30)
    home.run("check")
    for n in range(1, 8):
        (home.store / f"note-{n}.md").rename(other / f"note-{n}.md")
    home.run("check", "--store", other if side == "to" else home.store)
    assert home.check("--timer")["unreviewed"] == []


@pytest.mark.parametrize(("flags", "hours"), [(["--timer"], 6), ([], 25)])
def test_the_timer_or_a_day_ends_the_count(home, flags, hours):
    home.fill(60)
    home.run("check")
    for batch in range(2):
        for n in range(1, 4):
            (home.store / f"note-{3 * batch + n}.md").unlink()
        assert home.check(*flags, launcher=later(batch * hours * 3600))["unreviewed"] == []


def test_a_store_that_was_met_under_another_client_folder_stays_guarded(guarded):
    work = guarded.path / ".claude-work"
    guarded.fill(1, work / "projects/-one/memory")
    guarded.run("check", env={"CLAUDE_CONFIG_DIR": str(work)})
    write(work / "projects/-two/memory/MEMORY.md", "- entry\n" * 230)
    statuses = {store["path"]: store["status"] for store in guarded.check(status=1)["stores"]}
    assert statuses == {
        f"{work}/projects/-two/memory": "alert",
        f"{work}/projects/-one/memory": "ok",
        str(guarded.store): "ok",
    }


def test_a_known_store_that_no_search_finds_is_still_checked(guarded):
    elsewhere = guarded.fill(2, guarded.root / "elsewhere")
    guarded.run("check", "--store", elsewhere)
    write(elsewhere / "MEMORY.md", "- entry\n" * 230)
    assert guarded.check(status=1)["stores"][0]["path"] == str(elsewhere)


def test_a_folder_that_was_empty_is_noticed_once_it_is_not(guarded):
    empty = guarded.store_of(guarded.add_project("new"))
    empty.mkdir(parents=True)
    assert [guarded.check(launcher=later(n))["empty_stores"] for n in (5, 6)] == [1, 1]
    guarded.fill(1, empty)
    assert len(guarded.check()["stores"]) == 2
