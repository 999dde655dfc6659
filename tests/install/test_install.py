import json
import os
import shlex
import subprocess
import sys

import pytest

from rig import systemd
from rig.home import MEMWARDEN, PYTHON, REPOSITORY, contents, later, pointers, rules, write

PROBED = ["2.1.358", "probe", 200, 25000]


def holds_its_promises(seen):
    quiet = {"result": "success", "alerts": []}
    assert seen["healthy"] == seen["weekly"] == seen["after_consolidation"] == quiet
    assert seen["timer_catches_up"] and seen["units_verify"] and seen["metrics_written"] and seen["history_kept"]
    assert seen["portable"]["exposure"] <= 6.5 and seen["sandboxed"]["exposure"] <= 2.0
    assert seen["portable"]["probe"] == seen["sandboxed"]["probe"] == PROBED
    for case, kind, words in (
        ("full_index", "finding", "221/200 lines"),
        ("consolidation", "finding", "1 removed"),
        ("unusable_state", "failure", "damaged"),
        ("weekly_on_damage", "finding", "history is damaged"),
        ("timeout", "failure", "timed out"),
        ("missing_executable", "failure", "executable is missing"),
    ):
        (alert,) = seen[case]["alerts"]
        assert alert["kind"] == kind and words in alert["says"], case
    assert seen["full_index_again"] == seen["own_alert_unit"] == {"result": "exit-code", "alerts": []}
    assert len(seen["notification"]) == 1 and "&lt;b&gt;&amp;shop" in seen["notification"][0]
    assert "both failed" in seen["last_resort"]
    assert set(seen["journal"].values()) == {2, 3, 4}
    assert any("Lingering is off" in line for line in seen["install_says"])
    kept = ["odd 100% $place/config/memwarden", "odd 100% $place/state/memwarden"]
    assert seen["after_uninstall"] == {"files": kept, "units": ""}


@pytest.mark.needs(*systemd.NEEDS)
def test_a_life_under_a_real_systemd_holds_the_promises_and_is_the_one_recorded(home):
    seen, recorded = systemd.observe(home), json.loads((REPOSITORY / "evidence/systemd.json").read_text())
    holds_its_promises(seen)
    alerts = [case for case in recorded if isinstance(recorded[case], dict) and "alerts" in recorded[case]]
    assert [seen[case] for case in alerts] == [recorded[case] for case in alerts]


def test_the_wheel_works_outside_the_checkout(home):
    venv = home.root / "venv"
    home.execute([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    install = [sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-index"]
    home.execute([*install, systemd.build_wheel(home)], check=True)
    installed = [venv / "bin/memwarden"]
    assert home.run("--version", launcher=installed).out.startswith("memwarden 0.")
    assert home.check("--client-version", "latest", launcher=installed)["limits"]["lines"] == 200
    assert f"ExecStart={venv}/bin/python -I {venv}/lib/" in home.run("install", "--dry-run", launcher=installed).out


def test_a_dry_run_changes_nothing_and_quotes_odd_paths(home):
    before = contents(home.path)
    shown = home.run("install", "--dry-run", "--state-dir", "/a b/100%$x", env={"CLAUDE_CONFIG_DIR": '/c"%'}).out
    assert '--state-dir "/a b/100%%$$x"' in shown and 'Environment="CLAUDE_CONFIG_DIR=/c\\"%%"' in shown
    assert contents(home.path) == before


def test_the_units_name_python_in_a_way_that_outlives_its_upgrade(home):
    (home.bin / "python3").symlink_to(os.path.realpath(PYTHON))
    assert (
        f"ExecStart={home.bin}/python3 -I {home.path}/.local/share/memwarden/alert.pyz"
        in home.run("install", "--dry-run").out
    )


def test_without_a_user_manager_the_cron_line_does_the_job(guarded):
    line = guarded.run("install", status=2).out.splitlines()[-1]
    write(guarded.store / "MEMORY.md", pointers(201))
    assert "201/200 lines" in guarded.execute(["sh", "-c", line.split(" ", 5)[5].replace("\\%", "%")]).out


def test_under_cron_an_alert_that_never_ran_is_made_up_for(guarded):
    line = guarded.run("install", status=2).out.splitlines()[-1].split(" ", 5)[5].replace("\\%", "%")
    guarded.lock()
    guarded.run("check", "--timer", status=1)
    assert "consolidated" in guarded.execute(["sh", "-c", line]).out
    assert guarded.execute(["sh", "-c", line]).out == ""


def test_a_check_by_hand_notices_a_silent_timer(guarded):
    write(guarded.path / ".config/systemd/user/memwarden.timer", "")
    guarded.run("check", "--timer")
    assert rules(guarded.check(launcher=later(23 * 3600))) == []
    assert rules(guarded.check(launcher=later(25 * 3600))) == ["timer-silent"]


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_and_a_progress_line(home, env, coloured):
    home.fill()
    screen, terminal = os.openpty()
    subprocess.run(MEMWARDEN, env=home.env | env, stdout=terminal, stderr=terminal, check=True)
    shown = os.read(screen, 65536).decode()
    assert ("\x1b[" in shown) == coloured and "first snapshot" in shown
    assert "\x1b" not in home.run().out


def test_a_closed_pipe_is_quiet(guarded):
    done = guarded.execute(["sh", "-c", f"{shlex.join(MEMWARDEN)} | :"])
    assert done.err == ""


def test_under_cron_a_failure_reaches_a_command_on_the_path_that_install_saw(guarded):
    write(guarded.root / "own/notifier", '#!/bin/sh\ncat > "$HOME/inbox"\n').chmod(0o755)
    guarded.set_limits(told := "[alert]\ncommand = notifier\n")
    said = guarded.run("install", status=2, env={"PATH": f"{guarded.bin}:{guarded.root}/own"}).out
    guarded.set_limits(f"{told}[check]\nwarn = high\n")
    guarded.execute(["sh", "-c", said.splitlines()[-1].split(" ", 5)[5].replace("\\%", "%")])
    assert "could not do its job" in (guarded.path / "inbox").read_text()
    assert "crontab -e" in guarded.run("uninstall").out
