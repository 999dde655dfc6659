"""The README's commands work as written, and the manual matches the product."""

import re
import shlex
import shutil

from memwarden.base.config import SETTINGS
from memwarden.base.findings import RULES
from rig.home import PYTHON, REPOSITORY
from rig.walk import after_a_consolidation

README = (REPOSITORY / "README.md").read_text()
PAGES = {
    page: page.read_text()
    for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md")]
    if "sample" not in page.parts
}
_TESTED_ELSEWHERE = ("tests/run", "pipx", "claude")  # this run itself, test_install.py and test_plugin.py


def checkout(home):
    for folder in ("tools", "docs/sample", "evidence"):
        shutil.copytree(REPOSITORY / folder, home.path / "memwarden" / folder)
    (home.bin / "python3").symlink_to(PYTHON)
    return home.path / "memwarden"


def test_the_sample_gives_the_output_that_is_shown(home):
    command, shown = re.search(r"(?s)```console\n\$ (.*?)\n(.*?)```", PAGES[REPOSITORY / "docs/upkeep.md"]).groups()
    done = home.execute(["sh", "-c", command], cwd=checkout(home))
    assert (done.returncode, done.out) == (1, shown)


def test_every_command_of_the_readme_runs(guarded):
    lines = [line for block in re.findall(r"(?s)```sh\n(.*?)```", README) for line in block.splitlines()]
    commands = [words for line in lines if (words := shlex.split(line, comments=True))[0] not in _TESTED_ELSEWHERE]
    assert len(commands) == 3
    for words in commands:
        if words[0] == "python3":
            guarded.execute(words, cwd=checkout(guarded), check=True)
        else:
            assert guarded.run(*words[1:], status=None).out


def test_the_alert_and_the_review_give_the_output_that_is_shown(home):
    after_a_consolidation(home)
    for page in ("docs/alerts.md", "README.md"):
        command, shown = re.search(r"(?s)```console\n\$ memwarden (.*?)\n(.*?)```", PAGES[REPOSITORY / page]).groups()
        typed = "".join(re.findall(r",\?\] (.)\n", shown))
        printed = home.in_terminal(command, typed=typed) if typed else home.run(command, status=None).out
        assert printed == re.sub(r"(?<=,\?\] ).\n", "", shown)
    assert home.check()["status"] == "ok"


def test_every_link_in_the_manual_leads_somewhere():
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```", "", text)):
            target = (page.parent / path).resolve() if path else page
            headings = [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-")
                for h in re.findall(r"(?m)^#+ (.*)", PAGES.get(target, ""))
            ]
            assert target.exists() and anchor in ["", *headings], (page.name, path, anchor)


def test_the_way_in_is_short_and_leads_to_every_guide():
    guides = [page.name for page in PAGES if page.parent.name == "docs"]
    assert (len(README.splitlines()) <= 75, len(guides) <= 8) == (True, True)
    assert [name for name in guides if f"(docs/{name})" not in README] == []


def test_every_setting_and_every_rule_is_in_the_manual():
    manual = "".join(PAGES.values())
    assert [rule for rule in RULES if f"`{rule}`" not in manual] == []
    assert [name for name in SETTINGS if not re.search(r"`\[{}\] (\w+`, `)?{}`".format(*name.split(".")), manual)] == []


def test_a_copy_that_was_installed_by_hand_has_all_that_it_needs(home):
    steps = re.search(r"(?s)To install by hand.*?```sh\n(.*?)```", PAGES[REPOSITORY / "docs/reference/timer.md"])[1]
    home.execute(["sh", "-ec", steps], cwd=REPOSITORY, env={"PATH": "/usr/bin:/bin"}, check=True)
    unit = (home.path / ".config/systemd/user/memwarden.service").read_text().replace("%h", str(home.path))
    _, *command = re.search("(?m)^ExecStart=(.*)", unit)[1].split()
    home.fill()
    assert home.json("--client-version", "latest", launcher=[PYTHON, *command])["limits"]["lines"] == 200
