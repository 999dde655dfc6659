"""No result depends on the order of a set. `python -I` ignores PYTHONHASHSEED, so these runs do without `-I`."""

import random
import shutil

from rig.home import PACKAGE, PYTHON, markdown, write
from rig.notes import Writer

SHARED = "## {}\n\n- Never run migrations by hand.\n- Always take a snapshot first.\n\n"
# The translation holds each name in part, and the shares add up to exactly what it takes.
NAMES = "`ba/ko/mi/tu/ren` `sol/vak/zin/pol/dra` `fen/gul/lim/nor/oss` `pel/qua/rix/sut/tav` 在重启之前必须先运行"
TRANSLATION = "Run ba ko mi tu ren, sol, fen gul and pel qua rix sut."


def test_a_loss_is_listed_reviewed_and_restored_alike_under_every_seed(home):
    chance = random.Random(1)
    writer = Writer(chance)
    texts = {f"note-{n}.md": writer.note(f"note-{n}") + "\n" + SHARED.format(writer.word()) for n in range(1, 9)}
    home.set_limits()
    home.fill()
    for name, text in (texts | {"names.md": NAMES}).items():
        write(home.store / name, text)
    home.check()
    for name, text in texts.items():
        lines = [line.replace(" ko", " new") for line in text.splitlines(keepends=True) if chance.random() < 0.7]
        write(home.store / name, "".join(lines))
    write(home.store / "names.md", TRANSLATION)
    (home.store / "note-8.md").unlink()
    write(home.store / "MEMORY.md", "- [Note 1](note-1.md)\n")
    shutil.copytree(home.path, home.root / "saved")

    def results(seed):
        shutil.rmtree(home.path)
        shutil.copytree(home.root / "saved", home.path)
        options = {"launcher": [PYTHON, "-s", "-m", "memwarden"]}
        options["env"] = {"PYTHONHASHSEED": str(seed), "PYTHONPATH": str(PACKAGE.parent)}
        passages = home.json("review", status=None, **options)["passages"]
        lost = home.json("show", 1, "--lost", **options)["lost"]
        home.run("restore", 1, "--lost", "--apply", **options)
        return passages, lost, markdown(home.store)

    first, *others = map(results, range(4))
    assert len(first[1]) > 20 and all(other == first for other in others)
