"""Three machines, each with its own copy of a shared folder, to which the others' parts come late and in pieces.

Each line has a word of its own. After a round of random steps the machines exchange until nothing moves. Then they
agree, have each line that nobody removed just once, and nothing that was removed, forgotten or purged.
"""

import os
import random
import re
import shutil

import pytest

from rig.facts import said
from rig.fleet import sync, texts
from rig.home import killed_at, note, write

SEEDS = int(os.environ.get("MEMWARDEN_SEEDS", "3"))
NOTES = ("one.md", "two.md", "three.md")


class World:
    def __init__(self, fleet, seed):
        self.fleet, self.chance = fleet, random.Random(seed)
        self.machines = [fleet.machine(name) for name in "abc"]
        self.live, self.gone, self.purged, self.lines, self.snapshots = set(), set(), set(), 0, []
        first = self.machines[0]
        write(first.store / "MEMORY.md", "".join(f"- [{name}]({name}) — a note\n" for name in NOTES))
        for name in NOTES:
            write(first.store / name, note(name[:-3], "\n".join(self.line() for _ in range(6))))
        for machine in self.machines:
            machine.commit(), machine.git("remote", "add", "origin", "https://example.invalid/team/shop")
            machine.run("sync", machine.root / "place", "--apply")
        self.settle()

    def line(self):
        self.lines += 1
        self.live.add(word := f"zq{self.lines}x")
        words = ("".join(self.chance.choices("bdfgklmnprstv", k=6)) for _ in range(4))
        return f"- The {word} {' '.join(words)}."

    def some_line(self, machine):
        path = machine.store / self.chance.choice(NOTES)
        lines = re.findall(r"- The zq.*\n", path.read_text()) if path.exists() else []
        return (path, self.chance.choice(lines)) if len(lines) > 3 else (None, None)

    def drop(self, line):
        self.live.discard(word := line.split()[2])
        self.gone.add(word)

    # The steps.

    def add(self, machine):
        path, line = self.some_line(machine)
        if path:
            write(path, path.read_text().replace(line, f"{line}{self.line()}\n"))

    def remove(self, machine):
        path, line = self.some_line(machine)
        if path:
            write(path, path.read_text().replace(line, "")), self.drop(line)

    def forget(self, machine):
        path, line = self.some_line(machine)
        if path:
            machine.run("forget", line[2:], "--apply"), self.drop(line)

    def purge(self, machine):
        path, line = self.some_line(machine)
        if path and "[purged]" not in line:
            self.purged.add(phrase := " ".join(line.split()[3:5]))
            self.live.discard(line.split()[2])  # a purge is an edit, which outlives a removal
            machine.run("purge", "--text", "--reason", "private", "--apply", stdin=phrase)

    def exchange(self, machine):
        result = sync(machine, status=None)
        assert not result["refused"]
        return result

    def kill(self, machine):
        ending = self.chance.choice([*NOTES, "part.json", "sync.json"])
        machine.execute([*killed_at("replace", ending), "sync", "--apply"])

    def deliver(self, machine, to=None, share=None):
        to, share = to or self.chance.choice(self.machines), share or self.chance.choice([1, 1, 0.6])
        source = machine.root / "place" / self.fleet.part_of(machine).name
        target = to.root / "place" / source.name
        target.mkdir(exist_ok=True)
        for name in sorted({path.name for path in (*source.glob("*"), *target.glob("*"))}) if to is not machine else ():
            if self.chance.random() < share:
                shutil.copy(source / name, target / name) if (source / name).exists() else (target / name).unlink()

    # Between rounds.

    def move(self, machine):
        name = f"moved-{self.lines}"
        machine.project = machine.project.rename(machine.project.with_name(name))
        machine.store = machine.store_of(machine.add_project(name))

    def restore(self, machine):
        store, kept = self.chance.choice(self.snapshots)[machine]
        if store == machine.store and not self.purged:  # no purge reaches a backup
            for folder, name in ((machine.store, "store"), (machine.state, "state")):
                for path in folder.iterdir():
                    shutil.rmtree(path) if path.is_dir() else path.unlink()
                shutil.copytree(kept / name, folder, dirs_exist_ok=True)

    def take_snapshots(self):
        self.snapshots.append({})
        for machine in self.machines:
            kept = machine.root / f"snapshot-{len(self.snapshots)}"
            shutil.copytree(machine.store, kept / "store"), shutil.copytree(machine.state, kept / "state")
            self.snapshots[-1][machine] = machine.store, kept

    # A round.

    def settle(self):
        """Every removal here is meant, so a person accepts whatever waits."""
        for _ in range(8):
            results = []
            for machine in self.machines:
                results.append(result := self.exchange(machine))
                if "review" in str(result["held"]):
                    machine.run("check", status=None), machine.run("ack")
                for proposal in filter(None, (each["proposal"] for each in result["stores"])):
                    machine.run("proposals", "apply", proposal)
                for other in self.machines:
                    self.deliver(machine, other, 1)
            if not any(result["stores"] or result["held"] for result in results):
                return
        raise AssertionError(results)

    def judge(self):
        first, *others = self.machines
        assert all(texts(other) == texts(first) for other in others)
        text = said(first.store)
        assert {word for word in self.live if text.count(f" {word} ") != 1} == set()
        assert {word for word in self.gone if re.search(rf" {word} (?!\[purged)", text)} == set()
        assert {phrase for phrase in self.purged if phrase in text} == set()

    def play_a_round(self):
        self.take_snapshots()
        self.chance.choice([self.move, self.restore])(self.chance.choice(self.machines))
        steps = {self.add: 6, self.remove: 3, self.forget: 1, self.purge: 0.4, self.exchange: 7, self.deliver: 7}
        steps[self.kill] = 1
        for step in self.chance.choices(list(steps), list(steps.values()), k=30):
            step(self.chance.choice(self.machines))
        self.settle()
        self.judge()


@pytest.mark.parametrize("seed", range(SEEDS))
def test_machines_agree_and_keep_each_line_that_nobody_removed_once(fleet, seed):
    world = World(fleet, seed)
    for _ in range(3):
        world.play_a_round()
    assert world.gone
