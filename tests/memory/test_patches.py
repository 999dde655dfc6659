"""A patch is one that `git apply` takes, whatever the file is called."""

import random

import pytest

from memwarden.memory.patches import patch
from rig.home import write


@pytest.mark.parametrize(
    ("seed", "name"), [*enumerate(["a.md", "two\nlines.md", 'a "b"\t.md', "é.md", "x.md", "y.md"])]
)
def test_git_makes_the_new_version_of_the_old(home, seed, name):
    chance = random.Random(seed)
    old = [f"line {chance.randrange(10 ** (seed % 3 * 2 + 1))}\n" for _ in range(600)]
    new = [each for line in old for each in chance.choices([[line], [], [line, line], ["new\n"]], [20, 1, 1, 1])[0]]
    before, after = ("".join(lines).encode() for lines in (old, new[300:] + new[:300] if seed == 5 else new))
    file = write(home.project / name, before)
    home.execute(["git", "apply"], stdin=patch(name, before, after), check=True)
    assert file.read_bytes() == after


def numbered(count, line):
    return "".join(f"{line(n)}\n" for n in range(count)).encode()


@pytest.mark.parametrize("kinds", [100_000, 1_000, 200, 1])
def test_a_huge_file_with_every_other_line_changed_gets_a_patch_that_applies(home, kinds):
    before = numbered(100_000, lambda n: n % kinds)
    after = numbered(100_000, lambda n: "new" if n % 2 else n % kinds)
    file = write(home.project / "a.md", before)
    home.execute(["git", "apply"], stdin=patch("a.md", before, after), check=True)
    assert file.read_bytes() == after


def test_a_few_edits_far_apart_in_a_huge_file_are_shown_alone():
    before = numbered(50_000, lambda n: n)
    after = numbered(50_000, lambda n: "new" if n in (5, 25_000, 49_990) else n)
    changed = [line for line in patch("a.md", before, after).splitlines()[2:] if line[0] in "+-"]
    assert changed == ["-5", "+new", "-25000", "+new", "-49990", "+new"]


@pytest.mark.parametrize("kinds", [1, 20, 200])
def test_one_edit_among_repeated_lines_is_shown_alone(kinds):
    before = numbered(50_000, lambda n: n % kinds)
    after = numbered(50_000, lambda n: "new" if n == 400 else n % kinds)
    changed = [line for line in patch("a.md", before, after).splitlines()[2:] if line[0] in "+-"]
    assert changed == ["-0", "+new"]
