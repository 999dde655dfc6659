"""tools/bin/memwarden. The Mac's and Windows's ways are acted by scripts and variables: neither system is run."""

import json
import sys

import pytest

from rig.home import PACKAGE, PYTHON, REPOSITORY, write

LAUNCHER = [REPOSITORY / "tools/bin/memwarden"]


def script(path, body):
    write(path, f"#!/bin/sh\n{body}\n").chmod(0o755)


def start(home, **env):
    return home.hook("SessionStart", launcher=LAUNCHER, env=env)


@pytest.mark.parametrize("name", ["python3", "python3.12", "python"])
def test_it_passes_over_a_python_that_does_not_work_and_remembers_one_that_does(guarded, name):
    script(guarded.root / "shims/python3", f"echo ran >> {guarded.root}/shim.log; exit 127")
    (guarded.bin / name).symlink_to(PYTHON)
    guarded.env["PATH"] = f".:{guarded.root}/shims:{guarded.bin}"
    script(guarded.project / "python3", f"echo ran > {guarded.root}/project.log")
    start(guarded)
    assert "is fine" in guarded.run("check", launcher=LAUNCHER).out
    assert (guarded.root / "shim.log").read_text() == "ran\n" and not (guarded.root / "project.log").exists()


def test_it_looks_again_when_the_remembered_python_is_gone_and_works_through_a_link(guarded):
    write(guarded.state / "python", "/gone/python3\n")
    (guarded.bin / "python3").symlink_to(PYTHON)
    (guarded.bin / "memwarden").symlink_to(LAUNCHER[0])
    assert "is fine" in guarded.execute(["sh", "-c", "memwarden"]).out


@pytest.mark.parametrize(("env", "advice"), [({}, "Install python3"), ({"OS": "Windows_NT"}, "WSL")])
def test_where_it_cannot_run_a_person_is_told_once(home, env, advice):
    assert home.hook("UserPromptSubmit", launcher=LAUNCHER, env=env) is None
    assert start(home, CLAUDE_CODE_SESSION_ATTENDED="0", **env) is None
    said = start(home, **env)["systemMessage"]
    assert "nothing is guarded" in said and advice in said and start(home, **env) is None
    assert advice in home.run("check", launcher=LAUNCHER, env=env, status=2).err


def test_python_itself_points_a_windows_user_to_wsl(home):
    pretend = f"import runpy, sys; sys.platform = 'win32'; runpy.run_path('{PACKAGE}', run_name='__main__')"
    assert "WSL" in home.run("check", launcher=[sys.executable, "-I", "-c", pretend], status=2).err


@pytest.mark.parametrize("has_tools", [False, True])
def test_a_macs_stubs_are_run_only_if_the_developer_tools_are_there(guarded, has_tools):
    stubs, tools = guarded.root / "usr-bin", guarded.root / "tools"
    for name in ("python3", "git"):
        script(stubs / name, f"echo {name} >> {guarded.root}/dialog; exit 1")
        script(tools / "usr/bin" / name, "")
    script(stubs / "xcode-select", f"echo {tools}" if has_tools else "exit 2")
    (guarded.bin / "python3").symlink_to(PYTHON)
    guarded.commit()
    write(guarded.store / "note-1.md", "Changed.")
    guarded.run("export", launcher=LAUNCHER, env={"PATH": f"{stubs}:{guarded.bin}"}, status=None)
    ran = (guarded.root / "dialog").read_text().split() if (guarded.root / "dialog").exists() else []
    assert set(ran) == ({"python3", "git"} if has_tools else set())


def test_a_session_gets_it_on_the_bash_tools_path(guarded):
    (guarded.bin / "python3").symlink_to(PYTHON)
    file = write(guarded.root / "it's.env", "export OTHER=1")
    guarded.hook("SessionStart", "--plugin", env={"CLAUDE_ENV_FILE": str(file)})
    done = guarded.execute(["sh", "-c", '. "$0"; test $OTHER = 1 && memwarden check --json', file])
    assert json.loads(done.out)["status"] == "ok"
