import json
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from memwarden.client.probe import interpret
from rig import releases
from rig.home import MEMWARDEN, REPOSITORY, later, pointers, rules, write

RECORDED = json.loads((REPOSITORY / "evidence/limits.json").read_text())["releases"]
LOADER = "`${a} (limit: ${kb(U$)})`;`${n} lines (limit: ${L})`;`Only part of it was loaded`;"


def bundle(declarations="L=150,U$=2e4;", version="2.1.900", loader=LOADER):
    """A made-up bundle with a real one's shape."""
    return f'// Version: {version}\nvar N="MEMORY.md",{declarations}' + "/**/" * 9000 + f"{loader}\n"


def install(home, text, place=".local/bin/claude"):
    real = write(home.root / "package/cli.js", text)
    real.chmod(0o755)
    link = home.path / place
    link.parent.mkdir(parents=True, exist_ok=True)
    link.is_symlink() or link.symlink_to(real)
    return real


def numbers(report):
    return tuple(report["limits"][key] for key in ("lines", "units", "source"))


@pytest.mark.parametrize(
    "place",
    [
        "../bin/claude",
        ".local/bin/claude",
        ".local/share/claude/versions/2.1.900",
        ".nvm/versions/node/v22.1.0/bin/claude",
    ],
)
def test_the_client_is_found_on_path_and_in_its_usual_places(home, place):
    real = install(home, bundle(), place)
    report = home.json("limits")
    assert (report["client"], numbers(report)) == ({"path": str(real), "version": "2.1.900"}, (150, 20000, "binary"))


@pytest.mark.parametrize(
    "declarations", ["L=150,U$=2e4,L=90;", "L=f(),U$=2e4;", "L=100*2,U$=2e4;", "L=150;", "xL=1,U$=2;"]
)
def test_what_is_ambiguous_is_unbound(home, declarations):
    install(home, bundle(declarations))
    assert home.json("limits", "--method", "binary")["limits"]["source"] == "unknown"


def test_a_name_reused_elsewhere_in_the_bundle_is_not_taken(home):
    install(home, "var L=7,U$=8;" + " " * 50000 + bundle())
    assert numbers(home.json("limits")) == (150, 20000, "binary")


@pytest.mark.parametrize("shift", [1, 9, 16, 17, 18])
def test_a_warning_across_two_chunks_is_found(home, shift):
    install(home, " " * (2**20 - shift - bundle().index(" lines (")) + bundle())
    assert numbers(home.json("limits", "--method", "binary")) == (150, 20000, "binary")


def test_an_opaque_wrapper_is_never_run_and_a_plain_one_is_seen_through(home):
    wrapper = write(home.bin / "claude", f"#!/bin/sh\necho >{home.root}/ran\nexec other\n")
    wrapper.chmod(0o755)
    assert "wrapper" in home.json("limits", "--method", "probe")["limits"]["reason"]
    write(wrapper, f'#!/bin/sh\nexec "{write(home.root / "a b/cli.js", bundle())}" "$@"\n')
    assert numbers(home.json("limits")) == (150, 20000, "binary")
    assert not (home.root / "ran").exists()


def test_a_shim_that_is_a_binary_is_not_run_either(home):
    (home.bin / "claude").symlink_to(shutil.copy(home.bin / "env", home.root / "shim"))
    assert "wrapper" in home.json("limits")["limits"]["reason"]


PLACES = [
    ".vscode-server/extensions/anthropic.claude-code-2.1.900-linux-x64/resources/native-binary/claude",
    ".config/Claude/claude-code/2.1.900/claude",
    "Library/Application Support/Claude/claude-code/2.1.900/claude.app/Contents/MacOS/claude",
    ".volta/tools/image/packages/@anthropic-ai/claude-code/bin/claude",
    ".local/share/mise/installs/claude/2.1.900/claude",
    "../bin/.claude-wrapped",
]


@pytest.mark.parametrize("place", PLACES)
def test_the_client_is_found_where_other_installers_put_it_and_a_compiled_shim_does_not_end_the_search(home, place):
    shutil.copy(home.bin / "env", home.bin / "claude")
    write(home.path / place, bundle())
    assert numbers(home.json("limits")) == (150, 20000, "binary")


@pytest.mark.parametrize(
    ("variable", "place"),
    [("MISE_DATA_DIR", "installs/claude/2.1.900/claude"), ("VOLTA_HOME", "tools/image/node/22/bin/claude")],
)
def test_a_shim_that_is_a_script_does_not_end_the_search_and_a_version_manager_may_have_moved(home, variable, place):
    write(home.bin / "claude", "#!/usr/bin/env python3\n").chmod(0o755)
    write(home.root / "tools" / place, bundle() + "/**/" * 9000)
    assert numbers(home.json("limits", env={variable: str(home.root / "tools")})) == (150, 20000, "binary")


def test_when_an_update_hides_the_limits_the_last_ones_still_alert_and_the_report_says_so(home):
    install(home, bundle())
    home.run("check")
    install(home, "// Version: 2.1.901\n")
    write(home.store / "MEMORY.md", pointers(151))
    for _ in range(2):
        assert "no longer gives its limits" in home.run("check", "--timer", status=1).out
        home.run("admin", "rebuild")
    assert numbers(home.json("limits")) == (150, 20000, "last-known")


def test_an_update_that_changes_the_limits_is_said_once(home):
    install(home, bundle())
    home.run("check")
    install(home, bundle("L=100,U$=2e4;", "2.1.901"))
    assert "they were 150 lines" in home.run("check").out
    assert "they were" not in home.run("check").out


def test_unknown_limits_fail_open_but_events_still_alert(home):
    write(home.fill() / "MEMORY.md", pointers(300))
    report = home.check()
    assert (report["status"], report["limits"]["assumed"], report["stores"][0]["index"]["cut"]) == (
        "unknown",
        True,
        True,
    )
    assert "assumed" in home.run("check", "--strict", status=1).out
    home.lock()
    home.run("check", status=1)


def test_recorded_limits_stand_in_for_exactly_their_version(home):
    home.configure("[client]\nprobe = off\n")
    install(home, bundle(version="2.1.300", loader=""))
    assert numbers(home.json("limits")) == (200, 25000, "recorded")
    assert "switched off" in home.json("limits", "--method", "probe")["limits"]["reason"]
    install(home, bundle(version="2.1.301", loader=""))
    assert home.json("limits")["limits"]["source"] == "last-known"


def test_limits_can_be_named_by_release_or_set(home):
    assert numbers(home.json("limits", "--client-version", "2.1.59")) == (200, None, "recorded")
    assert "2.1.358" in home.run("limits", "--client-version", "9", status=2).err
    assert "no client at" in home.run("check", "--client", "/nowhere", status=2).err
    home.configure("[limits]\nlines = 10\nunits = 1,000\n")
    assert numbers(home.json("limits")) == (10, 1000, "configured")


def processes_under(directory):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            found += [process] if str(process.joinpath("cwd").readlink()).startswith(str(directory)) else []
        except OSError:
            continue
    return found


def stubborn_client(home):
    """It notes its environment, leaves a child in a session of its own, and hangs."""
    script = f"""require("fs").appendFileSync("{home.root}/runs", JSON.stringify(process.env) + "\\n");
        const forever = "setInterval(() => 0, 1000)";
        require("child_process").spawn(process.execPath, ["-e", forever], {{detached: true, stdio: "ignore"}});
        eval(forever);"""
    install(home, script)
    return home.root / "runs"


@pytest.mark.needs("node")
def test_a_hung_probe_is_ended_without_trace_and_retried_the_next_day(home):
    runs = stubborn_client(home)
    home.configure("[client]\nprobe_timeout = 2\n")
    assert "within 2 s" in home.json("limits", env={"ANTHROPIC_AUTH_TOKEN": "mine"})["limits"]["reason"]
    assert (list((home.root / "tmp").iterdir()), processes_under(home.root / "tmp")) == ([], [])
    seen = json.loads(runs.read_text())
    assert seen["HOME"].startswith(f"{home.root}/tmp/") and "ANTHROPIC_AUTH_TOKEN" not in seen
    assert seen["DISABLE_AUTOUPDATER"] == seen["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] == "1"
    home.run("check")
    assert len(runs.read_text().splitlines()) == 1
    home.run("check", launcher=later(86500))
    assert len(runs.read_text().splitlines()) == 2


@pytest.mark.needs("node")
def test_a_probe_cleans_up_even_when_memwarden_is_killed(home):
    runs = stubborn_client(home)
    with subprocess.Popen([*MEMWARDEN, "limits"], env=home.env) as process:
        while not runs.exists() and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    for _ in range(200):
        if not list((home.root / "tmp").iterdir()):
            break
        time.sleep(0.05)
    assert (list((home.root / "tmp").iterdir()), processes_under(home.root / "tmp")) == ([], [])


@pytest.mark.needs("root", "unshare", "node")
@pytest.mark.parametrize(("text", "is_refused"), [('{"policyHelper": {}}', True), ("{", True), ("{}", False)])
def test_the_probe_is_refused_under_a_managed_policy(home, text, is_refused):
    runs = stubborn_client(home)
    home.configure("[client]\nprobe_timeout = 2\n")
    write(home.root / "etc/claude-code/managed-settings.json", text)
    script = f'/bin/mount -t overlay overlay -o lowerdir={home.root}/etc:/etc /etc && exec "$@"'
    launcher = ["/usr/bin/unshare", "--mount", "sh", "-c", script, "sh", *MEMWARDEN]
    assert ("managed settings" in home.json("limits", launcher=launcher)["limits"]["reason"]) == is_refused
    assert runs.exists() != is_refused


def test_a_loader_that_has_drifted_is_noticed():
    lines = "".join(f"\nw{n:04}" for n in range(195))
    sent = f"---\nname: mwfront\n---\n<!-- mwblock -->\nmwfirst {lines}\n\nmwsize{'🦉' * 7}{'漢' * 11}" + "q" * (
        25000 - 67
    )
    probed = interpret(sent, "2.1.358")
    assert probed.lines == 200
    assert [re.findall("frontmatter|block|inline|bytes", drift)[0] for drift in probed.drift] == [
        "frontmatter",
        "block",
        "inline",
        "bytes",
    ]


@pytest.mark.needs("clients", "node")
@pytest.mark.parametrize("version", releases.PINS)
def test_both_methods_agree_with_the_evidence_on_a_real_release(home, version):
    recorded, client = RECORDED[version], ("--client", releases.executable(version))
    report = home.json("limits", *client)
    assert (numbers(report), report["client"]["version"]) == (tuple(recorded.values()), version)
    probed = home.json("limits", *client, "--method", "probe")
    assert (numbers(probed), probed["limits"]["drift"]) == ((recorded["lines"], recorded["units"], "probe"), [])
    assert home.json("limits", *client, "--method", "binary")["limits"]["assumed"] == (recorded["method"] == "probe")


@pytest.mark.needs("clients", "node")
@pytest.mark.parametrize("method", ["binary", "probe"])
def test_other_numbers_in_a_real_client_are_found(home, method):
    text, found = re.subn(
        r'(="MEMORY\.md",[\w$]+=)200(,[\w$]+=)25000', r"\g<1>137\g<2>12345", releases.executable("2.1.83").read_text()
    )
    assert found == 1
    shutil.copy(releases.executable("2.1.83").with_name("package.json"), install(home, text).parent)
    assert numbers(home.json("limits", "--method", method)) == (137, 12345, method)
    write(home.store / "MEMORY.md", pointers(138))
    assert rules(home.check(status=1)) == ["index-cut"]
