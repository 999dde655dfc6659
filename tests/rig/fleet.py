"""Throwaway machines that share a place of sync."""

import json

from rig.facts import fill
from rig.home import Home, contents, write

TOKEN = "ghp_" + "q7Zr2LmX9vTb4NcK8sWd1YhP6fGj3AeU5oIx"


def texts(machine):
    return {name: data for name, (data, _) in contents(machine.store).items() if name.endswith(".md")}


def append(machine, name, line):
    write(machine.store / name, (machine.store / name).read_text() + line + "\n")


def sync(*machines, status=0, **options):
    return [machine.json("sync", "--apply", status=status, **options) for machine in machines][-1]


class Fleet:
    def __init__(self, home, kind):
        self.root, self.folder = home.root, home.root / "place"
        self.place = self.folder if kind == "folder" else f"file://{self.folder}"
        if kind == "git":
            home.git("init", "-q", "--bare", self.folder)

    def machine(self, name):
        machine = Home(self.root / name)
        machine.set_limits()
        return machine

    def join(self, machine, *more):
        machine.run("sync", self.place, *more, "--apply")
        return machine

    def pair(self):
        fill((first := self.machine("a")).store)
        a, b = self.join(first), self.join(self.machine("b"))
        sync(a)
        return a, b

    def part_of(self, machine):
        return self.folder / json.loads((machine.state / "sync.json").read_text())["machine"]

    def holds(self, machine, text):
        if (self.folder / "HEAD").exists():  # in any commit that a branch leads to
            log = machine.execute(["git", f"--git-dir={self.folder}", "log", "--all", "--patch", "--root"])
            return text in log.out
        return any(text.encode() in data for data, _ in contents(self.folder).values())


def replace(machine, name, old, new):
    text = (machine.store / name).read_text()
    assert old in text
    write(machine.store / name, text.replace(old, new))
