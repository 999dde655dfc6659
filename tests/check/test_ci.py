"""`check` and `lint` on a repository, as CI and pre-commit run them."""

import re

import pytest

from rig.home import REPOSITORY, note, pointers, write

LATEST = ("--client-version", "latest")


@pytest.fixture
def store(home):
    home.commit()
    write(home.project / "node_modules/x/MEMORY.md", pointers(300))
    return home.fill(3, home.project / "a, b/.claude/agent-memory/reviewer")


@pytest.mark.parametrize("command", ["check", "lint"])
def test_a_folder_is_searched_for_its_stores_and_one_without_any_says_so(home, store, command):
    assert [entry["path"] for entry in home.json(command, ".", *LATEST)["stores"]] == [str(store)]
    (home.project / "docs").mkdir()
    assert "there is no store in docs" in home.run(command, "docs", *LATEST).out
    home.run(command, "docs", "--strict", *LATEST, status=1)


def test_annotations_name_the_file_and_the_line_and_strict_fails_on_a_warning(home, store):
    write(store / "100%\n::error::.md", note("orphan"))
    home.run("lint", ".", *LATEST)
    _, *annotations = home.run("lint", ".", "--strict", "--format", "github", *LATEST, status=1).out.splitlines()
    assert len(annotations) == 2 and all(line.startswith("::warning file=a%2C b/") for line in annotations)
    write(store / "MEMORY.md", pointers(215))
    place = "file=a%2C b/.claude/agent-memory/reviewer/MEMORY.md,line=201"
    assert (
        f"::error {place},title=memwarden index-cut::15 lines"
        in home.run("check", ".", "--format=github", *LATEST, status=1).out
    )


def test_neither_pre_commit_hook_depends_on_the_users_arguments_config_or_client(home, store):
    hooks = (REPOSITORY / ".pre-commit-hooks.yaml").read_text()
    check, lint = (entry.split() for entry in re.findall("entry: memwarden (.*)", hooks))
    home.configure("[limits]\nlines = 999\nunits = 99999\n[lint]\ndisable = dangling-link\n")
    write(home.settings, "{")
    for private in (home.store, home.project / ".claude/agent-memory-local/mine"):
        write(private / "MEMORY.md", pointers(1))
    home.run(*check, "--strict", store / "MEMORY.md")
    home.run(*lint, "--strict")
    write(store / "MEMORY.md", pointers(215))
    home.run(*check, "--all", store / "MEMORY.md", status=1)
    assert "dangling-link" in home.run(*lint, "--all", status=1).out and "  args:" not in hooks


def test_an_index_does_not_hide_the_agents_stores_below_it(home, store):
    write(home.project / "a, b/MEMORY.md", "# How we manage memory\n")
    assert str(store) in [entry["path"] for entry in home.check(".", *LATEST)["stores"]]
