"""Generated notes, and random sequences of edits and plans. No plan changes what memory says, unless it says so."""

import os
import random
import time
from collections import Counter

import pytest

from memwarden.memory.overflow_lines import is_overflow_line
from memwarden.memory.tree import Tree
from rig.home import markdown, write
from rig.notes import Writer
from rig.year import Clock

SEEDS = int(os.environ.get("MEMWARDEN_SEEDS", "4"))
# The only reasons for which a plan may be turned down here. The gate's are not among them.
FAIR_REFUSALS = (
    "changed after event",
    "the target leaves no room",
    "cannot be taken out",
    "statements hold that text",
    "cannot go alone",
)


def statements_of(store):
    """What a store says, but for headings, descriptions and overflow lines. The title of its index is no context."""
    trees = [Tree(name, data.decode()) for name, (data, _) in markdown(store).items()]
    parts = [part for tree in trees for part in tree.parts if not is_overflow_line(part.text)]
    said = [each for part in parts if part.kind not in ("heading", "header") for each in part.statements if each.key]
    return [each._replace(context=tuple(key for key in each.context if key != "memory")) for each in said]


class World:
    def __init__(self, home, monkeypatch, seed):
        self.home, self.chance = home, random.Random(seed)
        self.writer, self.clock = Writer(self.chance), Clock(monkeypatch, home, time.time())
        self.other = home.store_of(home.add_project("other"))
        self.written = set()  # each key with each context that it has had after an edit
        self.applied = Counter()
        home.configure("[limits]\nlines = 60\nunits = 5000\n")
        for store in (home.store, home.store, home.store, self.other):
            self.add_note(store)
        self.look()

    def run(self, *arguments):
        self.clock.now += 600
        return self.clock.run(*arguments, may_fail=True)

    def look(self):
        for each in statements_of(self.home.store) + statements_of(self.other):
            self.written.add((each.key, each.context))
        self.run("check")

    def any_file(self):
        return self.home.store / self.chance.choice(sorted(markdown(self.home.store)))

    # What sessions do.

    def add_note(self, store=None):
        store, name = store or self.home.store, self.writer.word()
        write(store / f"{name}.md", self.writer.note(name, blocks=4))
        index = (store / "MEMORY.md").read_bytes().decode() if (store / "MEMORY.md").exists() else "# Memory\n"
        section = "\n".join(["", *self.writer.heading(), "", *self.writer.block(), "", ""])
        entry = f"- [{name}]({name}.md) — {self.writer.words(3)}\n"
        write(store / "MEMORY.md", index + self.chance.choice(["\n", section]) + entry)

    def add_block(self):
        path = self.any_file()
        write(path, path.read_bytes().decode() + "\n".join(["", *self.writer.block(), ""]))

    def cut(self):
        """Take some parts out of a file, with or without what stands under them."""
        path = self.any_file()
        tree, lines = Tree(path.name, path.read_bytes().decode()), path.read_bytes().splitlines(True)
        going = self.chance.sample(tree.parts, min(len(tree.parts), self.chance.randint(1, 4)))
        if self.chance.random() < 0.7:
            going = [each for part in going for each in part.walk()]
        numbers = {number for part in going for number in range(part.first, part.end)}
        write(path, b"".join(line for number, line in enumerate(lines) if number not in numbers))

    def delete(self):
        if not (path := self.any_file()).name.startswith("MEMORY"):
            path.unlink()

    # What memwarden does.

    def plan(self, *arguments, may_take=lambda statement: False, is_a_version=False):
        files, before = markdown(self.home.store), statements_of(self.home.store)
        plan = self.run(*arguments, "--apply")
        if "error" in plan:
            assert any(reason in plan["error"]["message"] for reason in FAIR_REFUSALS), (arguments, plan)
        if not plan.get("event"):
            assert markdown(self.home.store) == files, arguments
            return
        self.applied[arguments[0]] += 1
        planned, after = markdown(self.home.store), statements_of(self.home.store)
        if not is_a_version:
            self.assert_the_same_meaning(before, after, may_take, arguments)
        undoing = self.run("restore", plan["event"], "--apply")
        assert markdown(self.home.store) == files, (arguments, undoing)
        self.run("restore", undoing["event"], "--apply")
        assert markdown(self.home.store) == planned, arguments

    def assert_the_same_meaning(self, before, after, may_take, arguments):
        keys = {each.key for each in after}
        assert [each.text for each in before if each.key not in keys and not may_take(each)] == [], arguments
        went = {each.key for each in before} - keys
        had = Counter((each.file, each.key, each.about, each.context) for each in before)
        has = Counter((each.file, each.key, each.about, each.context) for each in after)
        assert [place for place, times in has.items() if times > max(1, had[place])] == [], arguments
        stood = {(each.key, each.about) for each in before}
        staying = [each for each in after if (each.key, each.about) in stood]
        contexts = {(each.key, each.context) for each in before} | self.written
        under_what_went = {each.key for each in before if any(gone in key for key in each.context for gone in went)}
        moved = [each for each in staying if (each.key, each.context) not in contexts]
        assert [each for each in moved if each.key not in under_what_went] == [], arguments

    def restore(self):
        events = [each for each in self.run("log")["events"] if each["store"] == str(self.home.store)]
        if edits := [each for each in events if each["kind"] != "plan"]:
            how = self.chance.choice([["--lost"], ["--lost"], ["--lost"], [], ["--force"]])
            self.plan("restore", self.chance.choice(edits[:3])["id"], *how, is_a_version=how != ["--lost"])

    def forget(self):
        statements = statements_of(self.home.store)
        wrong = self.chance.choice([each for each in statements if not each.about])

        def goes_with_it(each):
            is_its_frame = any(each.key in key for key in wrong.context)
            is_its_reason = each.file == wrong.file and each.text.startswith("**Why:**")
            return wrong.key in each.key or is_its_frame or is_its_reason or each.about == wrong.file

        self.plan("forget", wrong.text, may_take=goes_with_it)

    def step(self):
        self.chance.choice([self.add_note, self.add_block, self.cut, self.cut, self.cut, self.delete])()
        if self.chance.random() < 0.15:
            self.add_note(self.other)
        self.look()
        plans = [
            *[self.restore] * 3,
            self.forget,
            lambda: self.plan("fit", "--target", self.chance.choice([20, 40])),
            lambda: self.plan("repair"),
            lambda: self.plan("merge", self.other, self.home.store),
        ]
        self.chance.choice(plans)()


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_plan_drops_repeats_or_moves_a_statement_and_each_can_be_undone_exactly(home, monkeypatch, seed):
    world = World(home, monkeypatch, seed)
    for _ in range(20):
        world.step()
    assert len(world.applied) >= 2
