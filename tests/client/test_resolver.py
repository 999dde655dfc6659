"""memwarden takes the same store for a session as the client does."""

import json

import pytest

from rig import client, layouts, releases
from rig.home import MEMWARDEN, REPOSITORY, note, pointers, write

RECORDED = json.loads((REPOSITORY / "evidence/stores.json").read_text())["layouts"]


@pytest.mark.parametrize("seed", range(layouts.COUNT))
def test_the_store_is_the_one_that_the_newest_release_was_recorded_to_load(home, seed):
    start, layout = layouts.build(home, seed)
    assert layout.items() <= RECORDED[str(seed)].items()
    assert layouts.resolved(home, start) == RECORDED[str(seed)]["loaded"][releases.NEWEST]


@pytest.mark.needs("root", "clients")
@pytest.mark.parametrize("seed", range(1000, 1008))
def test_the_real_client_agrees_on_layouts_that_were_not_recorded(home, seed):
    start, layout = layouts.build(home, seed)
    assert layouts.resolved(home, start) == layouts.loaded_by(releases.executable(releases.NEWEST), home, start), layout


@pytest.mark.needs("root", "clients")
def test_a_subagents_store_is_guarded_where_the_session_has_gone(home):
    store = write(home.project / "sub/.claude/agent-memory/rev/MEMORY.md", pointers(300)).parent
    write(
        home.project / ".claude/agents/rev.md", "---\nname: rev\ndescription: reviews\nmemory: project\n---\nReview.\n"
    )
    home.set_limits()
    home.run("install", "--hooks")
    calls = [
        client.tool_call("Bash", command="cd sub"),
        client.tool_call("Agent", subagent_type="rev", description="review", prompt="review", run_in_background=False),
    ]
    client.ask(releases.executable(releases.NEWEST), home, calls=calls, flags=["--allowedTools", "Bash,Agent"])
    assert [entry["path"] for entry in home.check(status=1)["stores"]] == [str(store)]


def managed(home, files):
    """A launcher that sees those files in /etc/claude-code."""
    for name, values in files.items():
        write(home.root / "etc/claude-code" / name, json.dumps(values))
    script = f'/bin/mount -t overlay overlay -o lowerdir={home.root}/etc:/etc /etc && exec "$@"'
    return ["/usr/bin/unshare", "--mount", "sh", "-c", script, "sh", *MEMWARDEN]


@pytest.mark.needs("root", "unshare")
@pytest.mark.parametrize(("from_the_server", "chosen"), [({}, "drop-in"), ({"model": "opus"}, "user")])
def test_one_managed_source_stands_alone_and_a_hidden_drop_in_is_none(home, from_the_server, chosen):
    names = {
        "managed-settings.json": "file",
        "managed-settings.d/1.json": "drop-in",
        "managed-settings.d/.2.json": "hidden",
    }
    launcher = managed(home, {file: {"autoMemoryDirectory": f"~/{name}"} for file, name in names.items()})
    write(home.settings, '{"autoMemoryDirectory": "~/user"}')
    write(home.claude / "remote-settings.json", json.dumps(from_the_server))
    assert home.json("wake", "--client-version", "latest", launcher=launcher)["store"] == str(home.path / chosen)


@pytest.mark.parametrize("existing", ["caf-", "cafe-", None])
def test_on_a_mac_accents_are_composed_unless_only_the_other_folder_exists(home, existing):
    project = home.add_project("cafe\u0301")
    folder = home.store.parent.name.removesuffix("shop")
    if existing:
        write(home.claude / "projects" / (folder + existing) / "memory/a.md", note("a"))
    as_a_mac = f"import runpy, sys; sys.platform = 'darwin'; runpy.run_path({MEMWARDEN[2]!r}, run_name='__main__')"
    found = home.json("wake", "--client-version", "latest", cwd=project, launcher=[*MEMWARDEN[:2], "-c", as_a_mac])
    assert found["store"].endswith(f"{folder}{existing or 'caf-'}/memory")


ODD_SETTINGS = [
    {"cleanupPeriodDays": 0},
    {"cleanupPeriodDays": 30.0},
    {"cleanupPeriodDays": 1.5},
    {"statusLine": {"command": "memwarden status --line"}},
    {"permissions": {"deny": "Bash"}},
    {"permissions": {"ask": "Bash"}},
    {"enabledPlugins": {"a@b": "yes"}},
    {"enabledPlugins": {"a@b": ["1.0"]}, "effortLevel": "huge"},
]


@pytest.mark.needs("root", "clients")
@pytest.mark.parametrize("odd", ODD_SETTINGS, ids=str)
def test_a_file_with_an_odd_value_is_ignored_just_when_the_real_client_ignores_it(home, odd):
    write(home.settings, json.dumps(odd | {"autoMemoryDirectory": "~/notes"}))
    loaded = layouts.loaded_by(releases.executable(releases.NEWEST), home, home.project)
    assert layouts.resolved(home, home.project) == loaded
