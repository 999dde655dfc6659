"""Long random sequences of edits and of every writing command, on two machines that exchange their stores."""

import io
import random
import re
import sys
import time
from itertools import count

import pytest

from rig.home import Home, markdown, note, write
from rig.stores import reached
from rig.year import Clock

REF = "refs/notes/memwarden"
FORMS = [
    "- [On @](@.md) — hook @\n",
    "- [On @](@.md) — hook @\n  - never on Fridays\n",
    "- [On @](@.md): hook @ · [Too @x](@x.md): hook @x\n",
    "- Steps for @:\n  ```sh\n  make deploy\n  ```\n  - never on Fridays\n",
    "- A rule about @, see [it](@.md).\n",
    "- fact @\n",
    "- fact @\n",
    "\n## Part @\n- fact @\n",
    "\n| note | about |\n|---|---|\n| [On @](@.md) | hook @ |\n\n",
]


def facts_in(text):
    """Each edit writes a word that no other does. A link's target and an overflow line say nothing."""
    return set(re.findall(r"\bw\d+x?\b", re.sub(r"\(w\w+\.md\)|\[\[\w+\]\]|.*More of this index.*", "", text)))


class Machine:
    def __init__(self, home, world):
        self.home, self.world, self.random = home, world, world.random
        home.configure("[limits]\nlines = 60\nunits = 5000\n")

    def texts(self):
        return {name: data.decode() for name, (data, _) in markdown(self.home.store).items()}

    def any_note(self):
        return self.random.choice([name for name in self.texts() if not name.startswith("MEMORY")] or ["none.md"])

    def run(self, *arguments, stdin=""):
        for name, value in self.home.env.items():
            self.world.monkeypatch.setenv(name, value)
        self.world.monkeypatch.chdir(self.home.project)
        self.world.monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        self.world.clock.now += self.random.choice([1, 600, 200_000])
        result = self.world.clock.run(*arguments, may_fail=True)
        # The gate is the last defence, and no planner should need it.
        assert not re.search("please report it", result.get("error", {}).get("hint") or ""), result
        return result

    def add(self):
        lines = self.texts().get("MEMORY.md", "# Memory\n").splitlines(True)
        for _ in range(self.random.randint(1, 8)):
            word = f"w{next(self.world.numbers)}"
            entry = self.random.choice(FORMS).replace("@", word)
            places = [at for at, line in enumerate(lines) if line.startswith(("- ", "## "))]
            lines.insert(self.random.choice([*places, *[len(lines)] * 20]), entry)
            for stem in re.findall(r"\((\w+)\.md\)", entry):
                write(self.home.store / f"{stem}.md", note(stem, f"Body {stem}. See [[{self.any_note()[:-3]}]]."))
        write(self.home.store / "MEMORY.md", "".join(lines))

    def spoil(self):
        """Remove a note, or remove, repeat or reword a line."""
        if not (texts := self.texts()):
            return
        name = self.random.choice([*texts, *[name for name in texts if name.startswith("MEMORY")] * 10])
        lines = texts[name].splitlines(True) or [""]
        at = self.random.choice([at for at, line in enumerate(lines) if re.search(r"w\d", line)] or [0])
        how = self.random.choice([[], [lines[at]] * 2, [f"{lines[at].rstrip()} w{next(self.world.numbers)}\n"], None])
        if how is None and name != "MEMORY.md":
            (self.home.store / name).unlink()
        else:
            write(self.home.store / name, "".join([*lines[:at], *(how or []), *lines[at + 1 :]]))
        self.world.given_up |= facts_in(texts[name]) - facts_in(self.texts().get(name, ""))

    def plan(self, *arguments, may_drop_facts=False):
        before, could_reach = self.texts(), reached(self.home.store).keys()
        plan = self.run(*arguments, "--apply") if arguments[0] != "proposals" else self.run(*arguments)
        after = self.texts()
        if "error" in plan:
            assert after == before
            return
        old, new = ({line.strip() for text in side.values() for line in text.split("\n")} for side in (before, after))
        assert old - new - {""} == {drop["text"].strip() for drop in plan["drops"]}, arguments
        findings = self.run("lint", self.home.store).get("findings", [])
        unreachable = {finding["file"] for finding in findings if finding["rule"] == "unreachable"}
        assert unreachable & could_reach <= set(plan["unlinks"]), arguments
        gone = facts_in("".join(before.values())) - facts_in("".join(after.values()))
        for name, text in before.items() if may_drop_facts else ():
            self.world.given_up |= facts_in(text) - facts_in(after.get(name, ""))
        assert gone <= (self.world.given_up if may_drop_facts or arguments[0] == "import" else set()), arguments

    def purge(self):
        before, name = self.texts(), self.any_note()
        if self.random.random() < 0.5:
            result = self.run("purge", "--text", "--reason", "r", "--apply", stdin=f"Body {name[:-3]}.")
        else:
            expected = self.run("purge", name).get("hash", "0")
            result = self.run("purge", name, "--expected-hash", expected, "--reason", "r", "--apply")
        listed, now = (
            {(line["file"], line["line"]) for line in result.get("lines", ())},
            "\n".join(self.texts().values()),
        )
        for file, text in before.items():
            gone = {(file, at) for at, line in enumerate(text.split("\n"), 1) if line.strip() not in now}
            assert file == result.get("file") or gone <= listed
        self.world.given_up |= facts_in("".join(before.values())) - facts_in(now)

    def restore(self):
        logged = self.run("log", "--store", self.home.project)["events"]
        if events := [event for event in logged if event["store"] == str(self.home.store)]:
            event = self.random.choice(events[:4])
            files = self.random.sample(
                names := event["added"] + event["changed"] + event["removed"], min(1, len(names))
            )
            how = self.random.choice([[], ["--force"], ["--lost"], files, [*files, "--force"]])
            self.plan("restore", event["id"], *how, may_drop_facts=how != ["--lost"])

    def take_in(self, other):
        if "error" not in other.run("export") and other.home.git("notes", f"--ref={REF}", "list"):
            self.home.git("fetch", "-q", other.home.project, f"+{REF}:refs/notes/theirs")
            self.home.git("notes", f"--ref={REF}", "merge", "-q", "-s", "cat_sort_uniq", "refs/notes/theirs")
            force = self.random.random() < 0.2
            self.plan("import", *["--force"] * force, may_drop_facts=force)

    def apply_a_proposal(self):
        number = self.run(self.random.choice(["fit", "repair"]), "--propose").get("proposal")
        self.add()
        self.plan("proposals", "apply", number or 1)

    def step(self, other):
        actions = [
            *[self.add, self.spoil, lambda: self.take_in(other)] * 3,
            *(self.purge, self.restore, self.restore, self.apply_a_proposal),
            lambda: self.run("check"),
            lambda: self.plan("fit", "--target", self.random.choice([40, 70])),
            lambda: self.plan("repair"),
            lambda: self.plan("archive", self.any_note()),
            lambda: self.plan("archive", "--undo", self.any_note()),
            lambda: self.plan("remember", f"Remember w{next(self.world.numbers)}"),
            lambda: self.plan("merge", other.home.store, self.home.store),
            lambda: self.plan("restore", "--at", self.world.clock.now - 400_000, may_drop_facts=True),
        ]
        self.random.choice(actions)()


class World:
    def __init__(self, home, monkeypatch, seed):
        self.random, self.numbers, self.monkeypatch = random.Random(seed), count(), monkeypatch
        self.clock = Clock(monkeypatch, home, time.time())
        self.given_up = set()  # the facts that someone has removed on purpose, on either machine
        home.commit()
        (other := Home(home.root / "other")).git("clone", "-q", home.project, ".")
        self.machines = [Machine(home, self), Machine(other, self)]


@pytest.mark.parametrize("seed", range(3))
def test_no_plan_drops_what_it_does_not_name_and_only_a_person_gives_up_a_fact(home, monkeypatch, seed):
    world = World(home, monkeypatch, seed)
    for _ in range(120):
        Machine.step(*world.random.sample(world.machines, 2))
    assert all(machine.run("admin", "verify")["ok"] for machine in world.machines)
    assert len(facts_in("".join(world.machines[0].texts().values()))) > 5
