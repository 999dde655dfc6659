"""`sync` between throwaway machines, through a folder and through a git repository."""

import hashlib
import json
import os
import re
import shutil
import time

import pytest

from rig import client, released, releases, systemd
from rig.facts import FACTS, entries, fill, listed, said
from rig.fleet import TOKEN, Fleet, append, sync, texts
from rig.home import MEMWARDEN, contents, killed_at, later, note, rules, write

BOTH = pytest.mark.parametrize("kind", ["folder", "git"])


@pytest.mark.parametrize("kind", ["folder", "git"])
def test_stores_that_began_apart_are_joined_and_then_a_sync_writes_nothing(fleet):
    a, b = fleet.machine("a"), fleet.machine("b")
    fill(a.store)
    write(b.store / "kiln.md", note("kiln"))
    write(b.store / "MEMORY.md", entries(["kiln", "style"]))
    preview = a.run("sync", fleet.place).out
    assert "would send 9 files" in preview and "not encrypted" in preview and not fleet.holds(a, "pager")
    fleet.join(a), fleet.join(b)
    sync(a, b)
    assert texts(a) == texts(b) and len(texts(a)) == 10 and not rules(a.json("lint"))
    before = contents(fleet.folder), contents(a.store), a.events()
    assert sync(b, a)["stores"] == [] and (contents(fleet.folder), contents(a.store), a.events()) == before
    assert (
        a.events()[0]["title"].startswith(f"sync from {os.uname().nodename}")
        and "last news of" in a.run("status", status=None).out
    )


def test_a_project_is_known_by_its_remote_or_by_a_map_and_waits_until_it_is_here(fleet):
    a, b = fleet.machine("a"), fleet.machine("b")
    here, blog, mapped = b.add_project("elsewhere"), a.add_project("blog"), b.add_project("weblog")
    for machine, project, url in (
        (a, a.project, "git@example.invalid:me/shop.git"),
        (b, here, "https://example.invalid/me/Shop"),
    ):
        machine.commit(project)
        machine.git("remote", "add", "origin", url, cwd=project)
    fill(a.store), a.fill(2, a.store_of(blog))
    fleet.join(a), fleet.join(b)
    assert len(list(b.store_of(here).iterdir())) == 9 and not b.store.exists()
    assert "not on this machine" in b.run("sync").out
    b.run("sync", "--map", "~/src/blog=~/src/weblog", "--apply")
    write(b.store_of(mapped) / "new.md", note("new"))
    sync(b, a)
    assert (a.store_of(blog) / "new.md").exists()


@BOTH
def test_appends_stay_once_two_rewrites_are_named_and_an_edit_outlives_a_removal(fleet):
    a, b = fleet.pair()
    for machine, days in ((a, "30"), (b, "40")):
        append(machine, "style.md", f"- Only on {days}.\n- On both.")
        write(machine.store / "backups.md", (machine.store / "backups.md").read_text().replace("35", days))
    append(b, "paging.md", "- A late thought.")
    (a.store / "paging.md").unlink()
    write(a.store / "MEMORY.md", entries(name for name in FACTS if name != "paging"))
    sync(a, b, a, b)
    assert texts(a) == texts(b) and "(paging.md)" in said(a.store)
    assert [said(a.store).count(each) for each in ("Only on", "On both", "backups are kept", "late thought")] == [
        2,
        1,
        2,
        1,
    ]
    assert [each["file"] for each in a.check()["stores"][0]["findings"]] == ["backups.md"]


def test_both_kept_is_found_for_two_rewrites_of_one_line_and_not_of_two_lines(fleet):
    a, b = fleet.pair()
    for machine, name, old, new in (
        (a, "backups.md", "35 days", "30 days"),
        (b, "backups.md", "35 days", "40 days"),
        (a, "deploys.md", "after lunch", "after noon"),
        (b, "deploys.md", "one revert commit", "a single revert commit"),
    ):
        write(machine.store / name, (machine.store / name).read_text().replace(old, new))
    sync(a, b, a, b)
    for machine in (a, b):
        assert all(each in said(machine.store) for each in ("30 days", "40 days", "after noon", "a single revert"))
        found = machine.check()["stores"][0]["findings"]
        assert [(each["rule"], each["file"]) for each in found] == [("both-kept", "backups.md")]


@BOTH
def test_a_loss_stays_until_it_is_reviewed_and_then_alerts_nobody_again(fleet):
    a, b = fleet.pair()
    before = texts(b)
    shutil.rmtree(a.store)
    assert "waits for its review" in str(sync(a)["held"]) and sync(b)["stores"] == [] and texts(b) == before
    assert "is then sent on" in a.run("review").out
    a.run("ack")
    sync(a, b)
    assert texts(b) == {} and not b.check()["unreviewed"]


@pytest.mark.parametrize("decision", ["apply", "reject"])
def test_removals_that_add_up_to_a_loss_become_a_proposal(fleet, decision):
    a, b = fleet.pair()
    a.set_limits("[check]\nsensitivity = low\n")
    for name, facts in FACTS.items():
        write(a.store / f"{name}.md", note(name, listed(facts[1:]).rstrip()))
    sync(a)
    number = sync(b, b, status=1)["stores"][0]["proposal"]
    assert FACTS["paging"][0] in said(b.store) and len(b.json("proposals")["proposals"]) == 1
    b.run("proposals", decision, number)
    sync(b, a, b)
    assert texts(a) == texts(b) and (FACTS["paging"][0] in said(a.store)) == (decision == "reject")


@BOTH
@pytest.mark.parametrize("fault", ["emptied", "rolled back", "unreachable"])
def test_a_place_that_fails_deletes_nothing_and_is_filled_again(fleet, fault):
    a, b = fleet.pair()
    old = shutil.copytree(fleet.folder, fleet.root / "old")
    append(a, "style.md", "- Newer.")
    sync(a, b)
    before = texts(b)
    shutil.rmtree(fleet.folder)
    if fault == "unreachable":
        assert "nothing was changed" in b.run("sync", "--apply", status=2).err
        assert "sync began to fail" in b.run("status", launcher=later(3 * 86400), status=1).out
    elif fault == "emptied":
        fleet.folder.mkdir()
        if fleet.place != fleet.folder:
            b.git("init", "-q", "--bare", fleet.folder)
    if fault != "emptied":
        old.rename(fleet.folder)
    sync(b, a, b)
    assert texts(a) == texts(b) == before == texts(fleet.join(fleet.machine("c")))


def test_a_part_that_has_half_arrived_is_skipped_until_it_is_whole(fleet):
    a, b = fleet.pair()
    before = texts(b)
    append(a, "style.md", "- Newer.")
    (a.store / "paging.md").rename(a.store / "pager.md")
    write(a.store / "MEMORY.md", entries(FACTS).replace("paging.md", "pager.md"))
    sync(a)
    late = fleet.part_of(a) / f"{hashlib.sha256((a.store / 'style.md').read_bytes()).hexdigest()}.md"
    write(late, late.read_bytes()[:20])
    assert "not arrived whole" in str(sync(b)["held"]) and texts(b) == before
    sync(a, b)  # its owner mends it
    assert texts(b) == texts(a)


def test_what_is_unsound_in_a_part_is_refused_by_name_and_the_rest_goes_on(fleet):
    a, b = fleet.pair()
    append(a, "style.md", "- Newer.")
    sync(a)
    head = json.loads((part := fleet.part_of(a)).joinpath("part.json").read_text())
    manifest = json.loads((part / f"{head['stores'][0]['manifest']}.json").read_text())
    names = ["../escape.md", "/tmp/escape.md", ".git/config", ".hidden.md", "logs/a.md"]
    data = json.dumps(manifest | dict.fromkeys(names, manifest["style.md"])).encode()
    head["stores"][0]["manifest"] = write(part / f"{hashlib.sha256(data).hexdigest()}.json", data).stem
    head["stores"].append(head["stores"][0] | {"scope": "agent-memory/../../x"})
    write(part / "part.json", json.dumps(head))
    refused = str(sync(b, status=1)["refused"])
    assert all(name in refused for name in names) and texts(b) == texts(a)
    assert sorted(path.name for path in b.path.rglob("*.md")) == sorted(texts(a))


@BOTH
def test_a_secret_and_the_clients_own_files_stay_and_a_purge_cleans_our_part(fleet):
    a, b = fleet.pair()
    write(a.store / "key.md", note("key", f"The token is {TOKEN}."))
    write(a.store / "logs/day.md", "A log.")
    assert "secret keeps key.md" in str(sync(a)["held"]) and not fleet.holds(a, "ghp_") and not fleet.holds(a, "A log")
    said_by_purge = a.run("purge", "--text", "--reason", "private", "--apply", stdin="the office safe").out
    assert f"the history of {os.uname().nodename}" in said_by_purge
    append(b, "backups.md", "- Edited meanwhile.")
    sync(b, a, b)
    assert (
        "office safe" not in said(a.store) + said(b.store)
        and not fleet.holds(a, "office safe")
        and "meanwhile" in said(a.store)
    )


def test_pins_and_forgotten_statements_travel(fleet):
    a, b = fleet.pair()
    a.run("pin", "style"), a.run("forget", "deploys on friday", "--apply")
    sync(a, b)
    assert b.json("pin")["pins"] == ["style.md"] and not fleet.holds(a, "Friday")
    append(b, "style.md", f"- {FACTS['deploys'][0]}")
    assert rules(b.check()) == ["forgotten"]
    b.run("pin", "style", "--remove")
    assert "having been forgotten" in str(sync(b, a)["held"])
    assert a.json("pin")["pins"] == [] and "Friday" not in said(a.store)
    a.run("restore", a.json("forget")["forgotten"][0]["event"], "--apply")
    sync(a, b, a)
    assert texts(a) == texts(b) and said(b.store).count("Friday") == 1


def test_a_note_that_was_deleted_does_not_come_back_with_a_reinstall(fleet):
    a, b = fleet.pair()
    (a.store / "paging.md").unlink()
    sync(a)
    shutil.rmtree(b.state)
    sync(fleet.join(b), a)
    assert texts(a) == texts(b) and "paging.md" not in texts(a)


def test_a_clone_of_a_machine_takes_an_identity_of_its_own_and_a_retired_one_leaves(fleet):
    a, b = fleet.pair()
    twin = fleet.join(fleet.machine("twin"))
    saved = json.loads((a.state / "sync.json").read_text()) | {"born_in": twin.state.stat().st_ino}
    write(twin.state / "sync.json", json.dumps(saved))
    append(a, "style.md", "- From a."), append(twin, "style.md", "- From the twin.")
    assert "new one" in str(sync(a, twin)["held"])
    sync(a, b, twin)
    assert texts(a) == texts(b) == texts(twin) and said(b.store).count("- From") == 2
    part = fleet.part_of(twin)
    twin.run("sync", "--off", "--apply")
    assert not part.exists() and texts(twin) == texts(a) and "not set up" in twin.run("sync", status=2).err


def test_hooks_exchange_in_the_background_but_nothing_arrives_in_a_turn(fleet):
    a, b = fleet.pair()
    append(a, "style.md", "- Newer.")
    sync(a)
    b.hook("UserPromptSubmit")
    assert "end of a turn" in str(sync(b)["held"]) and "Newer" not in said(b.store)
    b.hook("Stop")
    for _ in range(300):
        if "Newer" in said(b.store):
            break
        time.sleep(0.1)
    assert sync(b)["stores"] == [] and texts(b) == texts(a)


@pytest.mark.parametrize(
    ("function", "ending"), [("replace", "style.md"), ("replace", "MEMORY.md"), ("replace", "part.json")]
)
def test_a_kill_loses_nothing(fleet, function, ending):
    a, b = fleet.pair()
    for machine, name in ((a, "one"), (b, "two")):
        append(machine, "style.md", f"- From {name}."), append(machine, "MEMORY.md", f"- Line {name}.")
    sync(a)
    assert b.execute([*killed_at(function, ending), "sync", "--apply"]).returncode == -9
    sync(b, a, b)
    assert texts(a) == texts(b) and [said(a.store).count(each) for each in ("- From", "- Line")] == [2, 2]


@pytest.mark.needs("root", "clients")
def test_a_note_that_a_real_client_wrote_on_one_machine_is_loaded_on_another(fleet):
    a, b = fleet.pair()
    executable, index = releases.executable(releases.NEWEST), str(a.store / "MEMORY.md")
    text = entries(FACTS) + "- The kiln is fired on Tuesdays.\n"
    client.ask(
        executable,
        a,
        calls=[client.tool_call("Read", file_path=index), client.tool_call("Write", file_path=index, content=text)],
    )
    sync(a, b)
    assert "fired on Tuesdays" in client.loaded_index(executable, b)[0]


@pytest.mark.needs(*systemd.NEEDS)
def test_under_a_real_systemd_its_own_timer_runs_it_and_goes_with_it(home):
    released.copy_checkout(app := home.root / "app")
    script = """set -e; mw="/usr/bin/python3 -I $PWD/tools/memwarden"; store=~/.claude/agent-memory/helper
        mkdir -p $store; echo 'First.' > $store/a.md; $mw sync ~/place --apply
        systemctl --user is-active memwarden-sync.timer
        echo 'By the timer.' > $store/b.md; systemctl --user start memwarden-sync.service; grep -rh 'By the' ~/place
        $mw sync --off --apply; ls ~/.config/systemd/user/memwarden* || echo 'No unit is left.'"""
    done = home.execute([systemd.HERE / "with-user-manager", "/bin/sh", "-c", script], cwd=app, env=systemd.SYSTEM_PATH)
    assert all(each in done.out for each in ("a timer", "\nactive\n", "By the timer.", "No unit is left.")), (
        done.out + done.err
    )


@pytest.mark.needs("strace")
def test_one_changed_note_makes_neither_machine_read_another_store(home):
    """The receiver reads the rest of the note's own store, as any plan does, to see that it cuts nothing off."""
    a, b = Fleet(home, "folder").pair()
    a.fill(3, a.store_of(a.add_project("blog")))
    b.add_project("blog")
    sync(a, b)
    time.sleep(3)  # until the files' times can be trusted
    sync(a, b, a, b)
    append(a, "billing.md", "- Coupons expire after twelve weeks.")
    opened = []
    for machine in (a, b):
        trace = machine.root / "trace"
        sync(machine, launcher=["/usr/bin/strace", "-f", "-o", trace, "-e", "trace=openat", *MEMWARDEN])
        opened.append(set(re.findall(r'([\w-]+\.md)", O_RDONLY', trace.read_text())))
    published = f"{hashlib.sha256(texts(a)['billing.md']).hexdigest()}.md"
    assert opened[0] - {published} == {"billing.md", "MEMORY.md"}
    assert opened[1] == {published, *texts(a)}
    assert texts(a) == texts(b)


def test_uninstall_says_that_the_notes_stay_in_the_place(learned):
    learned.run("install", "--hooks")
    learned.run("sync", learned.root / "place", "--apply")
    assert "sync --off --apply" in learned.run("uninstall").out
