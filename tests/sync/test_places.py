"""Real hosts and disks: what git's settings, protected branches, sharing tools and file systems do to sync."""

import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from memwarden.base.remotes import has_credentials, name_of, without_credentials
from rig import released, systemd
from rig.facts import entries, fill, said
from rig.fleet import TOKEN, append, replace, sync, texts
from rig.home import PACKAGE, PYTHON, everything_in_the_state, note, write

GIT = pytest.mark.parametrize("kind", ["git"])
PROTECTS_THE_FIRST_BRANCH = """#!/bin/sh
[ -s first ] || echo "$1" > first
read first < first
if [ "$1" = "$first" ] && git rev-parse -q --verify "$1" && ! git merge-base --is-ancestor "$2" "$3"; then
    echo "You are not allowed to force push to a protected branch." >&2; exit 1
fi
"""


@GIT
@pytest.mark.parametrize("host", ["protects the first branch", "refuses force pushes"])
def test_a_host_with_rules_holds_only_what_memory_says_and_nothing_after_off(fleet, home, host):
    if host == "refuses force pushes":
        home.git("config", "receive.denyNonFastForwards", "true", cwd=fleet.folder)
    else:
        write(fleet.folder / "hooks/update", PROTECTS_THE_FIRST_BRANCH).chmod(0o755)
    a, b = fleet.pair()
    replace(a, "backups.md", "35 days", "60 days")
    assert sync(a, b)["held"] == [] and texts(a) == texts(b) and not fleet.holds(a, "35 days")
    for machine in (a, b):
        assert machine.json("sync", "--off", "--apply")["withdrawn"]
    assert not fleet.holds(a, "backups")


@GIT
def test_a_host_that_keeps_every_commit_works_and_is_named(fleet, home):
    for setting in ("receive.denyNonFastForwards", "receive.denyDeletes"):
        home.git("config", setting, "true", cwd=fleet.folder)
    a, b = fleet.pair()
    replace(a, "backups.md", "35 days", "60 days")
    assert "keeps earlier versions" in str(sync(a)["held"]) and sync(b) and texts(a) == texts(b)
    assert "earlier commits" in a.run("sync", "--off", "--apply").out and sync(b)["machines"] == []


@GIT
def test_a_refusal_is_reported_as_one_and_off_can_be_tried_again(fleet):
    a, _ = fleet.pair()
    hook = write(fleet.folder / "hooks/pre-receive", "#!/bin/sh\necho 'Commits must be signed.' >&2; exit 1\n")
    hook.chmod(0o755)
    append(a, "style.md", "- Newer.")
    error = a.run("sync", "--apply", status=2).err
    assert "refused the push" in error and "must be signed" in error and "cannot reach" not in error
    assert not a.json("sync", "--off", "--apply")["withdrawn"]
    hook.unlink()
    assert a.json("sync", "--off", "--apply")["withdrawn"]


@GIT
@pytest.mark.parametrize(
    ("setting", "algorithm"),
    [("safe.bareRepository explicit", "sha1"), ("push.gpgSign true", "sha1"), ("fetch.fsckObjects true", "sha256")],
)
def test_it_works_under_gits_documented_settings(fleet, home, setting, algorithm):
    shutil.rmtree(fleet.folder)
    home.git("init", "-q", "--bare", f"--object-format={algorithm}", fleet.folder)
    a, b = fleet.machine("a"), fleet.machine("b")
    fill(a.store)
    for machine in (a, b):
        machine.git("config", "--global", *setting.split())
        machine.env["GIT_DEFAULT_HASH"] = "sha256" if algorithm == "sha1" else "sha1"
        fleet.join(machine)
    assert texts(a) == texts(b)


@pytest.mark.parametrize(
    "spellings",
    [
        "git@github.com:Me/shop.git https://github.com/me/shop/ ssh://git@ssh.github.com:443/me/shop.git",
        "git@github.com:1024/shop.git https://me@example.invalid:s3cret@github.com/1024/shop?private_token=s3cret",
        "git@ssh.dev.azure.com:v3/org/team/shop https://org@dev.azure.com/org/team/_git/shop"
        " https://org.visualstudio.com/DefaultCollection/team/_git/shop",
        "ssh://git@git.example.invalid:7999/team/shop.git https://git.example.invalid/scm/team/shop.git",
        "file:///srv/git/shop.git /srv/git/shop ../../srv/git/shop.git",
    ],
)
def test_the_usual_spellings_of_one_remote_have_one_name(spellings):
    names = {name_of(address, "/work/shop") for address in spellings.split()}
    assert len(names) == 1 and "s3cret" not in names.pop()


@pytest.mark.parametrize(
    ("one", "other", "is_one_project"),
    [
        ("gh:me/shop", "https://github.com/me/shop", True),
        ("git@github-work:me/shop.git", "https://github.com/me/shop", True),
        ("git@gitlab.com:me/shop.git", "https://github.com/me/shop", False),
        ("/Volumes/My Passport/shop.git", "/Volumes/My Passport/thesis.git", False),
    ],
)
def test_one_remote_is_one_project_and_two_never_are(fleet, one, other, is_one_project):
    a, b = fleet.machine("a"), fleet.machine("b")
    fill(a.store)
    for machine, address in ((a, one), (b, other)):
        machine.git("config", "--global", "url.https://github.com/.insteadOf", "gh:")
        machine.commit(), machine.git("remote", "add", "origin", address)
        fleet.join(machine)
    assert b.store.exists() == is_one_project


def test_a_project_stays_matched_when_it_gets_a_remote_or_another(fleet):
    a, b = fleet.pair()
    a.commit(), a.git("remote", "add", "origin", "https://example.invalid/team/shop")
    for address in ("https://example.invalid/team/shop", "https://example.invalid/new-team/shop"):
        a.git("remote", "set-url", "origin", address)
        append(a, "style.md", f"- See {address}."), append(b, "tests.md", f"- Not {address}.")
        sync(a, b, a)
        assert texts(a) == texts(b) and said(a.store).count(address) == 2


@pytest.mark.parametrize(
    ("address", "is_refused"),
    [
        (f"https://{TOKEN}@example.invalid/m.git", True),
        ("https://me:s3cret@example.invalid/m.git", True),
        ("https://me@example.invalid:s3cret@example.invalid/m.git", True),
        ("https://example.invalid/m.git?private_token=s3cret", True),
        ("ssh://git:s3cret@example.invalid/m.git", True),
        ("https://org@dev.azure.com/org/_git/m", False),
        ("ssh://git@example.invalid/m.git", False),
        ("git@example.invalid:m.git", False),
    ],
)
def test_an_address_with_a_credential_is_told_from_one_with_a_user(address, is_refused):
    assert has_credentials(address) == is_refused
    assert "s3cret" not in without_credentials(address) and TOKEN not in without_credentials(address)


def test_a_token_in_the_place_or_in_a_projects_remote_is_neither_stored_nor_published(fleet):
    a = fleet.machine("a")
    fill(a.store), a.commit()
    a.git("remote", "add", "origin", f"https://me@example.invalid:{TOKEN}@example.invalid/shop.git?token={TOKEN}")
    assert TOKEN not in a.run("sync", f"https://{TOKEN}@example.invalid/memory.git", "--apply", status=2).err
    fleet.join(a)
    assert not fleet.holds(a, TOKEN) and TOKEN.lower().encode() not in everything_in_the_state(a).lower()


@GIT
@pytest.mark.parametrize("remote", ["origin", "upstream"])
def test_a_projects_own_remote_is_no_place(fleet, remote):
    a = fleet.machine("a")
    fill(a.store), a.commit(blog := a.add_project("blog"))
    a.git("remote", "add", remote, fleet.folder, cwd=blog)
    assert "~/src/blog" in a.run("sync", fleet.place, "--apply", status=2).err and not fleet.holds(a, "backups")


def test_a_sharing_tools_own_files_are_passed_over(fleet):
    a, b = fleet.pair()
    for name in (".DS_Store", "desktop.ini", "Icon\r", "Thumbs.db", "@eaDir/x", "part (conflicted copy).json"):
        write(fleet.part_of(a) / name, "x")
    append(a, "style.md", "- Newer.")
    result = sync(a, b)
    assert result["held"] == result["refused"] == [] and texts(a) == texts(b)


def test_a_file_that_cannot_be_read_is_named_with_its_cause(fleet):
    a, b = fleet.pair()
    append(a, "style.md", "- Newer."), sync(a)
    evicted = f"""import errno, os, runpy, sys
def refuse(event, arguments):
    if event == "open" and "/place/" in str(arguments[0]) and str(arguments[0]).endswith(".md"):
        raise OSError(errno.EDEADLK, os.strerror(errno.EDEADLK))
sys.addaudithook(refuse)
runpy.run_path({str(PACKAGE)!r}, run_name="__main__")"""
    assert "download" in str(sync(b, launcher=[PYTHON, "-I", "-c", evicted])["held"])
    assert sync(b) and texts(a) == texts(b)


@contextmanager
def on_exfat(folder, image):
    """It ignores case, and refuses some characters in names."""
    programs = {"env": systemd.SYSTEM_PATH, "check": True, "capture_output": True, "text": True}
    folder.mkdir()
    write(image, bytes(16 << 20))
    subprocess.run(["/usr/sbin/mkfs.exfat", image], **programs)
    device = subprocess.run(["/sbin/losetup", "--find", "--show", image], **programs).stdout.strip()
    try:
        subprocess.run(["/sbin/mount.exfat-fuse", "-o", "umask=077", device, folder], **programs)
        yield
    finally:
        subprocess.run(["/bin/umount", folder], capture_output=True)
        subprocess.run(["/sbin/losetup", "--detach", device])


@pytest.mark.needs("root", "mkfs.exfat", "mount.exfat-fuse")
def test_names_that_a_disk_takes_for_one_or_refuses_overwrite_nothing_and_hold_up_nothing(fleet):
    a, b = fleet.machine("a"), fleet.machine("b")
    with on_exfat(b.claude / "projects", fleet.root / "disk"):
        fill(a.store)
        for name in ("Kiln.md", "Glaze.md", "glaze.md", "what?.md"):
            write(a.store / name, note("x", f"From a, in {name}"))
        write(b.store / "kiln.md", note("kiln", "The kiln cools overnight."))
        fleet.join(a)
        held = str(b.json("sync", fleet.place, "--apply")["held"])
        assert all(f"{name} does not arrive" in held for name in ("Kiln.md", "glaze.md", "what?.md"))
        sync(a, b)
        assert all("cools overnight" in said(each.store) and "style.md" in texts(each) for each in (a, b))
        (a.store / "style.md").rename(a.store / "Style.md")
        replace(a, "MEMORY.md", entries(["style"]), entries(["style"]).replace("style.md", "Style.md"))
        sync(a, b)
        assert "Style.md" in texts(b) and "style.md" not in texts(b)


@pytest.mark.needs(*systemd.NEEDS)
@pytest.mark.parametrize(("needed", "promise"), [("SSH_AUTH_SOCK", "a timer every"), ("OTHER", "will not reach")])
def test_the_timer_reaches_the_place_as_the_shell_does_or_set_up_says_so(home, needed, promise):
    released.copy_checkout(app := home.root / "app")
    ssh = f'[ -n "${needed}" ] || exit 255; for last; do :; done; exec sh -c "$last"'
    script = f"""mkdir -p ~/bin ~/.claude/agent-memory/helper; echo First. > ~/.claude/agent-memory/helper/a.md
        printf '#!/bin/sh\\n%s\\n' '{ssh}' > ~/bin/ssh; chmod +x ~/bin/ssh; git init -q --bare ~/memory.git
        export PATH=~/bin:$PATH {needed}=~/socket
        /usr/bin/python3 -I tools/memwarden sync git@git.example.invalid:$HOME/memory.git --apply"""
    done = home.execute([systemd.HERE / "with-user-manager", "/bin/sh", "-c", script], cwd=app, env=systemd.SYSTEM_PATH)
    assert "sent 1 file" in done.out and promise in done.out, done.out + done.err


def test_a_new_machine_gets_its_notes_from_a_place_in_format_1_and_names_who_must_upgrade(home):
    desktop = released.unpack(home, "0.3.0")
    before = texts(desktop)
    for folder in (desktop.store, desktop.state):
        shutil.rmtree(folder)
    result = desktop.json("sync", home.root / "place", "--apply")
    assert texts(desktop).keys() >= before.keys() and "until it is upgraded" in str(result["held"])
    assert json.loads((home.root / "place" / result["machine"] / "part.json").read_text())["format"] == 2
