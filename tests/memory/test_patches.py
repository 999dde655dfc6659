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
