"""A store that no session loads is never called fine, and one that moves keeps its history."""

import json
import shlex
import shutil
import time

import pytest

from rig.home import markdown, note, pointers, rules, unprivileged, write


def renamed_behind_a_symlink(home):
    home.project.symlink_to(home.project.rename(home.project.with_name("harbour")))
    return home.store, "symlink"


def now_inside_a_repository(home):
    home.commit(home.project.parent)
    return home.store, "part of the repository ~/src"


def shadowed(home):
    write(home.project / ".claude/settings.local.json", '{"autoMemoryDirectory": "~/notes"}')
    return home.store, "autoMemoryDirectory in ~/src/shop/.claude/settings.local.json"


def moved_by_a_variable_in_settings(home):
    write(home.settings, json.dumps({"env": {"CLAUDE_CODE_REMOTE_MEMORY_DIR": str(home.path / "other")}}))
    return home.store, "CLAUDE_CODE_REMOTE_MEMORY_DIR in ~/.claude/settings.json"


def named_no_more(home):
    file = write(home.add_project("other") / ".claude/settings.local.json", '{"autoMemoryDirectory": "~/notes"}')
    home.fill(2, home.path / "notes")
    assert rules(home.check()) == []
    file.unlink()
    return home.path / "notes", "names it any more"


def slug_with_an_underscore(home):
    twin = home.store_of(home.add_project("my_app")).parent
    return home.fill(2, twin.with_name(twin.name.replace("my-app", "my_app")) / "memory"), "dash"


def agent_with_a_colon(home):
    return home.fill(2, home.claude / "agent-memory/tools:reviewer"), "tools-reviewer"


WAYS = [
    renamed_behind_a_symlink,
    now_inside_a_repository,
    shadowed,
    moved_by_a_variable_in_settings,
    named_no_more,
    slug_with_an_underscore,
    agent_with_a_colon,
]


@pytest.mark.parametrize("unload", WAYS)
def test_the_warning_says_why_and_its_merge_ends_it(guarded, unload):
    store, why = unload(guarded)
    (finding,) = [finding for entry in guarded.check()["stores"] for finding in entry["findings"]]
    assert (finding["rule"], finding["store"]) == ("not-loaded", str(store)) and why in finding["message"]
    assert "not-loaded" in rules(guarded.json("lint"))
    merged_into = guarded.json(*shlex.split(finding["remedy"])[1:], "--apply")["store"]
    report = guarded.check()
    assert rules(report) == [] and merged_into in [entry["path"] for entry in report["stores"]]


def test_a_healthy_machine_of_many_shapes_gets_no_warning(guarded):
    guarded.commit()
    guarded.git("worktree", "add", "-q", guarded.add_project("tree"))
    guarded.add_project("shop/sub")
    guarded.fill(1, guarded.store_of(guarded.add_project("no repository")))
    guarded.fill(1, guarded.claude / "projects/-of-a-project-that-is-not-listed/memory")
    guarded.fill(1, guarded.path / "dotfiles/memory")
    (linked := guarded.store_of(guarded.add_project("linked"))).parent.mkdir()
    linked.symlink_to(guarded.path / "dotfiles/memory")
    write(guarded.add_project("custom") / ".claude/settings.json", '{"autoMemoryDirectory": "~/custom"}')
    guarded.fill(1, guarded.path / "custom")
    forced = {"CLAUDE_COWORK_MEMORY_PATH_OVERRIDE": str(guarded.fill(1, guarded.path / "forced"))}
    guarded.hook("SessionStart", env=forced)
    for env in ({}, forced, {}):
        report = guarded.check(env=env)
        assert (rules(report), len(report["stores"])) == ([], 6)


def test_a_worktree_that_is_removed_or_a_project_that_moves_with_its_setting_gets_no_warning(guarded):
    guarded.fill(2, guarded.project / ".claude/agent-memory/reviewer")
    guarded.commit()
    guarded.git("worktree", "add", "-q", guarded.add_project("tree"))
    write((custom := guarded.add_project("custom")) / ".claude/settings.json", '{"autoMemoryDirectory": "~/custom"}')
    guarded.fill(1, guarded.path / "custom")
    assert len(guarded.check()["stores"]) == 4
    guarded.git("worktree", "remove", "../tree")
    custom.rename(custom.with_name("custom-2"))
    assert rules(report := guarded.check()) == [] and len(report["stores"]) == 3


def test_a_project_that_the_client_does_not_list_is_found_and_so_is_missed_when_it_moves(guarded):
    (project := guarded.path / "src/by-print.mode/app").mkdir(parents=True)
    guarded.fill(1, guarded.store_of(project))
    assert str(project) in [entry["project"] for entry in guarded.check()["stores"]]
    project.rename(project.with_name("app-2"))
    assert rules(guarded.check()) == ["stranded"]


def test_once_merged_a_store_is_not_in_use_and_its_projects_name_means_the_new_one(guarded):
    write(guarded.store / "MEMORY.md", pointers(8) + "".join(f"- Fact {n}.\n" for n in range(200)))
    write(guarded.settings, '{"autoMemoryDirectory": "~/notes"}')
    guarded.run("merge", guarded.store, "shop", "--apply")
    assert "not in use: merged into ~/notes" in (said := guarded.run("check").out) and "cut" not in said
    assert guarded.run("remember", "Deploy on Mondays", "--store", "shop", cwd=guarded.path).out.startswith(
        "In ~/notes:"
    )


def test_a_link_that_leads_nowhere_and_a_folder_of_agents_that_cannot_be_listed_are_said(guarded):
    (link := guarded.store_of(guarded.add_project("synced"))).parent.mkdir()
    link.symlink_to(guarded.path / "cloud/memory")
    (guarded.claude / "agent-memory").mkdir(mode=0)
    assert rules(guarded.check(status=1, preexec_fn=unprivileged)) == ["out-of-sight", "unreadable"]
    guarded.set_limits("[stores]\nignore = ~/src/synced\n")
    assert "out-of-sight" not in rules(guarded.check(status=None))


@pytest.mark.parametrize("empty_index", [[], ["MEMORY.md"]])
def test_notes_without_an_index_are_a_warning_that_repair_ends(guarded, empty_index):
    store = write(guarded.store_of(guarded.add_project("other")) / "a.md", note("a")).parent
    for name in empty_index:
        write(store / name, "")
    assert rules(guarded.check()) == ["no-index"]
    guarded.run("repair", "--store", "other", "--apply")
    assert rules(guarded.check()) == []


def test_memory_inside_a_project_is_information(guarded):
    write(guarded.project / "memory/cache.py", "")
    assert guarded.json("lint")["findings"] == []
    guarded.fill(1, guarded.project / "memory")
    (finding,) = guarded.json("lint", "--strict")["findings"]
    assert (finding["severity"], finding["target"]) == ("info", str(guarded.project / "memory"))


def test_a_project_that_cannot_be_read_is_a_warning(guarded):
    guarded.project.chmod(0)
    assert rules(guarded.check(cwd=guarded.path, preexec_fn=unprivileged)) == ["project-unreadable"]
    guarded.project.chmod(0o700)


def behind_a_symlink(home):
    home.store.symlink_to(new := home.store.rename(home.path / "dotfiles"))
    return new


def with_its_project(home):
    project = home.project.rename(home.project.with_name("harbour"))
    home.add_project("harbour")
    new = home.store.parent.rename(home.store_of(project).parent) / "memory"
    home.project = project
    return new


def after_a_first_session_there(home):
    home.project = home.project.rename(home.project.with_name("harbour"))
    (new := home.store_of(home.add_project("harbour"))).mkdir(parents=True)
    home.hook("SessionStart")
    return home.store.replace(new)


def with_a_look_half_way(home):
    new = home.store.rename(home.path / "dotfiles")
    home.run("status", "--line")
    home.store.symlink_to(new)
    return new


def in_two_steps_with_a_look_between(home):
    aside = home.store.rename(home.path / "aside")
    home.run("metrics")
    home.project = home.project.rename(home.project.with_name("harbour"))
    (new := home.store_of(home.add_project("harbour"))).parent.mkdir()
    return aside.rename(new)


def with_the_client_folder(home):
    home.claude.symlink_to(home.claude.rename(home.path / "dotfiles"))
    return home.store.resolve()


@pytest.mark.parametrize(
    "move", [behind_a_symlink, with_its_project, after_a_first_session_there, with_the_client_folder]
)
@pytest.mark.parametrize("first", [["check"], ["log", "--store", "."]])
def test_history_follows_a_store_that_moves(guarded, move, first):
    whole, then = markdown(guarded.store), time.time()
    (guarded.store / "note-3.md").unlink()
    guarded.run("check")
    new = move(guarded)
    guarded.run(*first)
    assert [event["removed"] for event in guarded.events("--store", new)] == [["note-3.md"]]
    guarded.run("restore", "--at", then, "--apply")
    assert markdown(new) == whole and [entry["path"] for entry in guarded.check()["stores"]] == [str(new)]


@pytest.mark.parametrize("move", [behind_a_symlink, with_its_project])
def test_what_does_not_arrive_in_a_move_is_a_loss(guarded, move):
    new = move(guarded)
    for n in range(1, 6):
        (new / f"note-{n}.md").unlink()
    (event,) = guarded.check(status=1)["unreviewed"]
    assert (event["store"], len(event["removed"])) == (str(new), 5)


def test_a_store_that_gives_way_to_a_link_to_another_is_not_dropped_in_silence(learned):
    other = learned.fill(2, learned.store_of(learned.add_project("other")))
    learned.run("check")
    shutil.rmtree(learned.store)
    learned.store.symlink_to(other)
    assert [event["kind"] for event in learned.check(status=1)["unreviewed"]] == ["loss"]
    assert [entry["path"] for entry in learned.check()["stores"]] == [str(other)]


def test_history_follows_a_store_that_is_merged(guarded):
    (guarded.store / "note-3.md").unlink()
    guarded.run("check")
    new = guarded.add_project("new")
    guarded.run("merge", "shop", "new", "--apply")
    assert [event["kind"] for event in guarded.events("--store", new)] == ["plan", "change"]
    assert guarded.json("search", "note-3", "--history", cwd=new)["results"][0]["file"] == "note-3.md"
    guarded.run("repair", "--apply", cwd=new)
    assert markdown(guarded.store_of(new))["note-3.md"][0].decode() == note("note-3")


def test_a_store_can_be_named_by_a_unique_part_of_its_projects_name(guarded):
    other = guarded.fill(1, guarded.store_of(guarded.add_project("shop-admin")))
    guarded.fill(1, guarded.project / ".claude/agent-memory/reviewer")
    named = {name: guarded.json("wake", "--store", name)["store"] for name in ("shop", "ADMIN", "review")}
    assert list(named.values()) == list(
        map(str, (guarded.store, other, guarded.project / ".claude/agent-memory/reviewer"))
    )
    assert "could mean 3 stores" in guarded.run("wake", "--store", "sho", status=2).err
    assert "did you mean shop" in guarded.run("wake", "--store", "shpo", status=2).err


def test_each_client_folder_that_was_met_is_guarded_until_it_is_forgotten(guarded):
    work = {"CLAUDE_CONFIG_DIR": str(guarded.path / ".claude-work")}
    store = guarded.fill(1, guarded.path / ".claude-work/projects" / guarded.store.parent.name / "memory")
    guarded.run("install", "--hooks", env=work)
    write(store / "MEMORY.md", pointers(201))
    report = guarded.run("check", status=1).out
    assert "~/src/shop in ~/.claude-work" in report and "fit --store ~/.claude-work/projects/" in report
    assert [folder["stores"] for folder in guarded.json("admin", "folders")["folders"]] == [1, 1]
    assert "hooks in ~/.claude-work/settings.json" in guarded.run("uninstall").out
    guarded.run("admin", "folders", "--forget", "~/.claude-work")
    assert [entry["path"] for entry in guarded.check()["stores"]] == [str(guarded.store)]


def test_a_client_folder_that_is_met_again_is_guarded_as_before(learned):
    time.sleep(2.1)  # until a check trusts the stats
    learned.run("check")
    learned.run("admin", "folders", "--forget", "~/.claude")
    learned.run("check")
    shutil.rmtree(learned.store)
    assert [event["kind"] for event in learned.check(status=1)["unreviewed"]] == ["loss"]


@pytest.mark.parametrize("move", [with_a_look_half_way, in_two_steps_with_a_look_between])
def test_a_look_in_the_middle_of_a_move_costs_no_pin_and_raises_no_loss(guarded, move):
    guarded.run("pin", "note-1")
    guarded.run("check", "--timer")
    move(guarded)
    assert guarded.check("--timer")["unreviewed"] == [] and "note-1.md" in guarded.run("pin").out


def test_a_store_with_copies_of_a_few_notes_does_not_inherit_a_deleted_one(guarded):
    for name in ("note-1.md", "note-2.md"):
        write(guarded.store_of(guarded.add_project("blog")) / name, (guarded.store / name).read_text())
    shutil.rmtree(guarded.store)
    assert [event["store"] for event in guarded.check(status=1)["unreviewed"]] == [str(guarded.store)]


def test_a_slug_that_several_folders_have_is_not_guessed_at(guarded):
    for name in ("web-app", "web/app", "项目", "下载"):
        (guarded.path / "src" / name).mkdir(parents=True)
    guarded.commit(guarded.path / "src/web")
    for name in ("web-app", "项目"):
        guarded.fill(1, guarded.store_of(guarded.path / "src" / name))
    report = guarded.check()
    projects = {entry["project"] for entry in report["stores"]}
    assert (rules(report), projects) == ([], {str(guarded.project), str(guarded.path / "src/web-app"), None})


def test_a_worktree_that_goes_with_notes_that_git_lacks_is_a_loss(guarded):
    guarded.commit()
    guarded.git("worktree", "add", "-q", tree := guarded.add_project("tree"))
    guarded.fill(2, tree / ".claude/agent-memory/reviewer")
    guarded.run("check")
    shutil.rmtree(tree)
    assert [event["causes"] for event in guarded.check(status=1)["unreviewed"]] == [["worktree"]]


def test_a_name_is_not_given_to_a_project_when_another_store_has_it(guarded):
    guarded.commit()
    guarded.add_project("shop/docs")
    agent = guarded.fill(1, guarded.claude / "agent-memory/docs")
    assert guarded.json("wake", "--store", "docs", cwd=guarded.path)["store"] == str(agent)
    (guarded.path / ".claude-work").mkdir()
    work = {"CLAUDE_CONFIG_DIR": str(guarded.path / ".claude-work")}
    assert "could mean 2 stores" in guarded.run("check", "--store", "shop", env=work, status=2).err
