import json
import sys

import pytest

from memwarden.client.plugin import FLAGS
from memwarden.session.payloads import EVENTS, MATCHER, TOOL_EVENTS
from rig import client, facts, plugin, releases, rules, sessions
from rig.home import PACKAGE, REPOSITORY, pointers, write

real = pytest.mark.needs("root", "clients")
NEWEST = releases.executable(releases.NEWEST)
OF_THE_PLUGIN = REPOSITORY / "evidence/plugin.json"
OF_RULES = REPOSITORY / "evidence/rules.json"
RECORDED = REPOSITORY / "evidence/protection.json"


def test_the_plugin_has_the_hooks_that_install_writes():
    manifest = json.loads((REPOSITORY / ".claude-plugin/plugin.json").read_text())
    matchers = {event: groups[0].get("matcher") for event, groups in manifest["hooks"].items()}
    assert matchers == {event: MATCHER if event in TOOL_EVENTS else None for event in EVENTS}
    assert "version" not in manifest  # so the client takes each commit for a new version
    assert {name: option["default"] for name, option in manifest["userConfig"].items()} == dict.fromkeys(FLAGS, False)


def test_with_both_kinds_of_hook_only_one_acts_and_it_does_what_either_has_chosen(guarded):
    chosen = {"memwarden@memwarden": {"options": {"recall": True}}}
    write(guarded.settings, json.dumps({"enabledPlugins": {"memwarden@memwarden": True}, "pluginConfigs": chosen}))
    guarded.run("install", "--hooks")
    write(guarded.store / "MEMORY.md", pointers(203))
    assert guarded.hook("SessionStart", "--plugin") is None
    told = guarded.hook("SessionStart")
    assert "3 lines not loaded" in told["systemMessage"]
    assert "note-203.md" in told["hookSpecificOutput"]["additionalContext"]


def test_the_plugin_does_not_yield_to_installed_hooks_whose_program_is_gone(guarded):
    guarded.run("install", "--hooks")
    write(guarded.settings, guarded.settings.read_text().replace(str(PACKAGE), f"{guarded.root}/gone/memwarden"))
    write(guarded.store / "MEMORY.md", pointers(203))
    assert "3 lines not loaded" in guarded.hook("SessionStart", "--plugin")["systemMessage"]


def test_a_plugin_that_one_project_enables_keeps_its_choices_beside_installed_hooks(guarded):
    write(guarded.settings, json.dumps({"pluginConfigs": {"memwarden@memwarden": {"options": {"protect": True}}}}))
    write(guarded.project / ".claude/settings.local.json", '{"enabledPlugins": {"memwarden@memwarden": true}}')
    assert "needs python3" in guarded.run("status", status=1).out
    guarded.fill(160)
    assert "applied a fit" in guarded.hook("Stop", env={"CLAUDE_PROJECT_DIR": str(guarded.project)})["systemMessage"]


def test_the_plugin_names_commands_as_its_user_can_run_them(guarded):
    write(guarded.store / "MEMORY.md", pointers(203))
    assert "(/memwarden:run fit" in guarded.hook("SessionStart", "--plugin")["systemMessage"]


def test_an_old_python_is_mentioned_once_and_blocks_nothing(home):
    script = f"import runpy, sys; sys.version_info = (3, 8); runpy.run_path({str(PACKAGE)!r}, run_name='__main__')"
    launcher = [sys.executable, "-I", "-c", script]
    said = [home.run("hook", "--plugin", stdin='"SessionStart"', launcher=launcher).out for _ in range(2)]
    assert "needs Python 3.9" in json.loads(said[0])["systemMessage"]
    assert said[1] == ""


@real
def test_the_real_client_validates_it_and_runs_its_commands_and_settings(learned):
    clone = sessions.install_plugin(NEWEST, learned, "--config", "protect=true")
    assert "Validation passed" in sessions.manage(NEWEST, learned, "validate", clone)
    assert "from the plugin, with protect" in client.type_in(NEWEST, learned, "/memwarden:status")[0]
    assert "Pinned: deploys.md" in client.type_in(NEWEST, learned, "/memwarden:run pin deploys")[0]
    removals = [client.tool_call("Bash", command=f"rm {learned.store}/{name}.md") for name in facts.GROUPS["ops"]]
    assert "is pinned" in client.ask(NEWEST, learned, calls=removals, flags=["--allowedTools", "Bash"])
    look = client.tool_call("mcp__plugin_memwarden_memwarden__review")
    assert facts.FACTS["paging"][2] in client.ask(NEWEST, learned, "/memwarden:review", calls=[look])


@real
def test_the_real_client_updates_it_as_the_evidence_says(home):
    seen = json.loads(OF_THE_PLUGIN.read_text())["update"]
    assert plugin.update(home) == seen and all(seen.values())


@real
@pytest.mark.parametrize("version", plugin.RELEASES)
def test_real_clients_answer_its_commands_as_the_evidence_says(home, version):
    seen = json.loads(OF_THE_PLUGIN.read_text())["commands"][version]
    assert plugin.commands(home, version) == seen and not seen["a shell read it"]
    assert seen["in a terminal"]["printed"] == (seen["in a terminal"]["requests"] == 0) == (version != "2.1.112")


@real
@pytest.mark.parametrize(
    ("scenario", "version"),
    [
        (scenario, version)
        for scenario in sessions.SCENARIOS
        # Sixty sessions take minutes, so only the newest release runs them again.
        for version in (sessions.RELEASES[-1:] if scenario == "sessions" else sessions.RELEASES)
    ],
)
def test_real_clients_do_what_the_evidence_says(home, version, scenario):
    assert (
        sessions.SCENARIOS[scenario](home, version) == json.loads(RECORDED.read_text())["releases"][version][scenario]
    )


@pytest.mark.parametrize("version", sessions.RELEASES)
def test_the_evidence_shows_that_nothing_was_lost(version):
    seen = json.loads(RECORDED.read_text())["releases"][version]
    assert all(seen["plugin"].values())
    told = facts.FACTS["billing"][1:]
    assert seen["consolidation"] == {"refused": True, "pinned note is there": True, "told": told, "lost": []}
    assert [seen["sessions"][key] for key in ("sessions", "loaded cut", "lines lost", "lint")] == [60, 0, 0, []]


@real
@pytest.mark.parametrize("scenario", rules.SCENARIOS)
def test_a_person_at_the_real_client_sees_what_the_evidence_says(home, scenario):
    assert rules.SCENARIOS[scenario](home) == json.loads(OF_RULES.read_text())["scenarios"][scenario]


def test_the_evidence_shows_each_change_of_a_rule_and_applies_only_what_a_person_approved():
    seen = json.loads(OF_RULES.read_text())["scenarios"]
    assert seen["notice"]["notice"] and seen["a rule after an MCP result"]["notice"]
    assert seen["asking, with nobody there"] == {"news": [rules.PLANTED]}
    for mode in ("by default", "with permissions bypassed"):
        asked = {"asked": True, "waited": True}
        assert seen[f"asking, {mode}"] == {"no": asked | {"written": False}, "yes": asked | {"written": True}}
    applied = [name for name, each in seen.items() if each.get("applied")]
    assert applied == ["form, approved"] and seen["form, approved"]["form"]
