import json
import os

import pytest

from rig.home import contents, pointers, rules, unprivileged, write


@pytest.fixture(autouse=True)
def known_limits(home):
    home.set_limits()


def paths(report):
    return {store["path"] for store in report["stores"]}


def test_every_kind_of_store_is_found_and_a_linked_one_counts_once(home):
    other = home.add_project("other")
    stores = [home.store, home.path / "mine", home.root / "theirs", home.root / "extra", home.claude / "agent-memory/a"]
    stores += [home.project / ".claude/agent-memory/b", home.project / ".claude/agent-memory-local/c"]
    for store in stores:
        home.fill(1, store)
    write(home.settings, '{"autoMemoryDirectory": "~/mine"}')
    write(other / ".claude/settings.local.json", json.dumps({"autoMemoryDirectory": str(home.root / "theirs")}))
    home.set_limits(f"[stores]\nextra = {home.root}/extra\n")
    home.store_of(other).parent.mkdir()
    home.store_of(other).symlink_to(home.store)
    (home.claude / "projects/empty/memory").mkdir(parents=True)
    report = home.check()
    assert (sorted(store["path"] for store in report["stores"]), report["empty_stores"]) == (
        sorted(map(str, stores)),
        1,
    )


def test_a_directory_that_a_repository_names_is_not_read_before_it_has_an_index_or_a_session(home):
    write(home.path / "documents/diary.md", "private")
    write(home.project / ".claude/settings.json", '{"autoMemoryDirectory": "~/documents"}')
    assert home.check()["stores"] == []


def test_claude_config_dir_is_honoured(home):
    home.fill()
    store = home.fill(1, home.root / "config/projects/x/memory")
    assert paths(home.check(env={"CLAUDE_CONFIG_DIR": str(home.root / "config")})) == {str(store)}


def test_a_store_keeps_its_project_after_the_client_forgets_it(guarded):
    (guarded.path / ".claude.json").unlink()
    assert "~/src/shop " in guarded.run("check", cwd=guarded.root).out


def test_a_subfolder_and_a_worktree_mean_the_repositorys_store(home):
    home.fill()
    home.commit()
    home.git("worktree", "add", "-q", home.root / "tree")
    for directory in (write(home.project / "sub/file", "").parent, home.root / "tree"):
        assert paths(home.check("--store", directory)) == {str(home.store)}


@pytest.mark.parametrize(("lines", "status"), [(159, "ok"), (160, "warn"), (179, "warn"), (180, "alert")])
def test_warn_starts_at_80_percent_and_alert_at_90(home, lines, status):
    write(home.store / "MEMORY.md", pointers(lines))
    assert home.check(status=int(status == "alert"))["status"] == status
    home.run("check", "--strict", status=int(status != "ok"))


def test_thresholds_can_be_set_and_a_store_ignored(home):
    write(home.store / "MEMORY.md", "a" * 12500)
    home.set_limits("[check]\nwarn = 40\nalert = 50%\n")
    assert "12,500/25,000 units" in home.run("check", status=1).out
    home.set_limits("[check]\nwarn = 40\nalert = 50\n[stores]\nignore = ~/src/shop\n")
    assert home.check()["stores"] == []


@pytest.mark.parametrize("settings", [{"autoMemoryEnabled": False}, {"env": {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}}])
def test_memory_that_is_switched_off_is_reported_with_the_file(guarded, settings):
    file = write(guarded.project / ".claude/settings.json", json.dumps(settings))
    (finding,) = guarded.check()["stores"][0]["findings"]
    assert (finding["rule"], finding["file"]) == ("memory-off", str(file))
    write(file.with_name("settings.local.json"), '{"env": {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "0"}}')
    assert rules(guarded.check()) == []


def test_only_the_switches_and_project_paths_leave_the_global_config(home):
    flag = {"tengu_onyx_plover": {"enabled": False, "available": "SECRET"}}
    write(
        home.path / ".claude.json",
        json.dumps({"key": "SECRET", "cachedGrowthBookFeatures": flag, "projects": {"/a": "SECRET"}}),
    )
    write(home.settings, '{"autoDreamEnabled": true}')
    report = home.check()
    assert report["dream"] == {"setting": True, "enabled": False, "available": None}
    assert "SECRET" not in f"{report}{contents(home.state)}"


def test_checking_paths_records_nothing(home):
    assert paths(home.check(home.fill(), home.store / "MEMORY.md")) == {str(home.store)}
    assert not home.state.exists()
    assert "does not exist" in home.run("check", "nowhere", status=2).err


DAMAGE = {
    "a FIFO": (lambda store: os.mkfifo(store / "MEMORY.md"), "unreadable"),
    "a directory": (lambda store: (store / "MEMORY.md").mkdir(), "unreadable"),
    "a link loop": (lambda store: (store / "MEMORY.md").symlink_to("MEMORY.md"), "unreadable"),
    "a looping store": (lambda store: (store.rmdir(), store.symlink_to("memory")), "unreadable"),
    "a closed note": (lambda store: write(store / "a.md", "x").chmod(0), "unreadable"),
    "a closed store": (lambda store: store.chmod(0), "unreadable"),
    "a name in Latin-1": (lambda store: write(store / "caf\udce9.md", "x"), "odd-name"),
    "an escape in a name": (lambda store: write(store / "a\x1b[2J\n.md", "x"), "odd-name"),
    "another letter case": (lambda store: write(store / "memory.md", "x"), "index-misnamed"),
    "a deep tree": (lambda store: write(store / ("d/" * 11) / "a.md", "x"), "store-too-large"),
    "a huge note": (lambda store: os.truncate(write(store / "a.md", ""), 2**33), "unreadable"),
    "half a settings file": (lambda store: write(store.parents[2] / "settings.json", '{"a": '), "settings-unreadable"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_one_bad_store_is_a_finding_and_stops_nothing(guarded, damage):
    bad = guarded.claude / "projects/a-bad-one/memory"
    bad.mkdir(parents=True)
    spoil, rule = DAMAGE[damage]
    spoil(bad)
    for _ in range(2):
        report = guarded.check(status=None, preexec_fn=unprivileged)
        assert set(rules(report)) - {"no-index"} == {rule}
        assert str(guarded.store) in paths(report)
    assert "\x1b" not in guarded.run("check", status=None, preexec_fn=unprivileged).out
