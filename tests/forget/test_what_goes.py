"""What `forget` takes from a file, what it leaves, and when it asks for more words."""

from pathlib import Path

import pytest

from memwarden.base.errors import Usage
from memwarden.forget.forget import forget
from memwarden.history.plans import Draft
from memwarden.history.rules.repeats import Claim, Forgotten
from memwarden.index.removal import take_out
from memwarden.memory.stores import Store
from memwarden.memory.tree import statements_in
from rig.home import note, write

REMOVALS = {  # a note's text, and what is left of it without the statements about the kiln
    "a sentence": ("Keep one. The kiln is  hot. Keep two.", "Keep one. Keep two."),
    "before a small letter": ("The kiln is hot. npm needs the VPN.", "npm needs the VPN."),
    "a row": ("| a | b |\n|---|---|\n| kiln | hot |\n| keep | x |", "| a | b |\n|---|---|\n| keep | x |"),
    "a table's last row": ("Keep.\n\n| a | b |\n|---|---|\n| kiln | hot |", "Keep."),
    "a line of code": ("```\nkiln on\nwait\n```", "```\nwait\n```"),
    "a line of a comment": ("Keep.\n\n<!-- kiln on\nwait\nheat the kiln\n-->", "Keep.\n\n<!--\nwait\n-->"),
    "a block, with its lead-in and its heading": (
        "Keep.\n\n## Run\n\nDo this:\n```\nkiln on\n```\n\n## B\nKeep too.",
        "Keep.\n\n## B\nKeep too.",
    ),
    "not a lead-in that says something": (
        "Every release is built by Jenkins on Monday:\n\n- Fire the kiln.",
        "Every release is built by Jenkins on Monday:",
    ),
    "not an item's children": (
        "- Keep.\n- The kiln is hot.\n  - Wear gloves.\n- Keep too.",
        "- Keep.\n- …\n  - Wear gloves.\n- Keep too.",
    ),
    "not its paragraph's label": ("**Staging:** The kiln is hot. Drop it at will.", "**Staging:** Drop it at will."),
    "a title": ("# The kiln is hot\n\nKeep.", "Keep."),
    "its reason": ("Avoid the kiln.\n\n**Why:** it is hot.\n\n**How to apply:** walk.\n\nKeep.", "Keep."),
    "its reason, in its item": ("- Keep.\n- Avoid the kiln. **Why:** it is hot.", "- Keep."),
    "its reason, under its item": ("- Keep.\n- Avoid the kiln.\n  - **Why:** it is hot.", "- Keep."),
    "its reason, after another's": (
        "Keep.\n\n**Why:** good.\n\nAvoid the kiln.\n\n**Why:** it is hot.",
        "Keep.\n\n**Why:** good.",
    ),
    "not its list's reason": ("- Keep.\n- Avoid the kiln.\n\n**Why:** a fire.", "- Keep.\n\n**Why:** a fire."),
    "not the reason of the rule that it adds to": (
        "Sign each tag.\n\nThe kiln too.\n\n**Why:** a forged tag.",
        "Sign each tag.\n\n**Why:** a forged tag.",
    ),
    "not a reason that may be another's": ("Keep.\n\nThe kiln.\n\n**Why:** a fire.", "Keep.\n\n…\n\n**Why:** a fire."),
    "in Japanese": ("ユーザーはkilnで日報を管理している。テストは毎朝実行する。", "テストは毎朝実行する。"),
    "in Chinese": ("每天早上运行测试。用户用kiln管理日报。", "每天早上运行测试。"),
}
NEEDED = {  # a note's text, and what is left of it where nobody can be asked
    "a heading": ("## A\n\n- One.\n\n## The kiln\n\n- Drop it.", "## A\n\n- One.\n\n## …\n\n- Drop it."),
    "a label": ("**A**\n- One.\n\n**The kiln**\n- Drop it.", "**A**\n- One.\n\n**…**\n- Drop it."),
    "a lead-in": ("Keep. Never do these to the kiln:\n\n1. Drop it.", "Keep. …:\n\n1. Drop it."),
    "a parent item": ("- One.\n- In the kiln:\n  - Drop it.", "- One.\n- …:\n  - Drop it."),
    "a header": ("| a | in the kiln |\n|---|---|\n| x | 80 |", "| … | … |\n|---|---|\n| x | 80 |"),
    "a command's last line": ("```\nwipe \\\n  --only kiln\n```", "```\nwipe \\\n  …\n```"),
    "a condition in code": ("```\nif kiln:\n    wipe()\n```", "```\n…\n    wipe()\n```"),
}


@pytest.fixture
def store(tmp_path):
    return Store(str(tmp_path), "extra", None, str(tmp_path))


def after(store, files, text):
    """Return the files as the plan leaves them."""
    for name, content in files.items():
        write_in(store, name, content)
    return files | {name: new and new.data.decode() for name, _, new in forget(store, text).steps}


def write_in(store, name, content):
    write(Path(store.path, name), content)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("case", REMOVALS)
def test_what_goes(store, case, end):
    before, left = (note("a", body).replace("\n", end) for body in REMOVALS[case])
    assert after(store, {"a.md": before}, "kiln")["a.md"] == left


@pytest.mark.parametrize("case", NEEDED)
def test_what_other_lines_need_is_refused_and_elsewhere_leaves_a_blank(store, case):
    before, left = (note("a", body) for body in NEEDED[case])
    with pytest.raises(Usage, match="cannot go alone"):
        after(store, {"a.md": before}, "kiln")
    take_out(draft := Draft(store), ["a.md"], lambda each: "kiln" in each.text)
    assert draft.text("a.md") == left


def test_where_nobody_can_be_asked_a_reason_stays_and_does_not_become_that_of_another_rule(store):
    body = "Keep.\n\n**Why:** good.\n\nAvoid the kiln.\n\n**Why:** it is hot."
    write_in(store, "a.md", body)
    take_out(draft := Draft(store), ["a.md"], lambda each: "kiln" in each.text)
    assert draft.text("a.md") == body.replace("Avoid the kiln.", "…")


def test_a_lead_in_goes_with_the_lines_that_are_given_too(store):
    files = {"a.md": "Keep.\n\nWe release from Jenkins:\n\n1. Bump the version.\n"}
    assert after(store, files, "We release from Jenkins:\n1. Bump the version.")["a.md"] == "Keep.\n"


@pytest.mark.parametrize(
    "other", ["Never use mocks in tests.", "Use mocks in tests of the mailer.", "Nie use mocks in tests."]
)
def test_a_longer_statement_with_the_same_words_stays(store, other):
    files = {"a.md": f"- Use mocks in tests.\n- {other}\n"}
    assert after(store, files, "use mocks in tests")["a.md"] == f"- {other}\n"
    with pytest.raises(Usage, match="statements that differ"):
        after(store, files, "mocks in tests")


@pytest.mark.parametrize(
    ("line", "left"),
    [
        ("- [A](a.md) — the kiln is hot", "- [A](a.md)"),
        ("- [The kiln is hot](a.md)", "- [a](a.md)"),
        ("- [A](a.md) — the kiln is hot. Glaze is dry.", "- [A](a.md). Glaze is dry."),
        ("- [B](b.md) — glaze · [A](a.md) — the kiln is hot", "- [B](b.md) — glaze · [A](a.md)"),
        ("| [A](a.md) | the kiln is hot |", "| [A](a.md) |  |"),
    ],
)
def test_an_entry_keeps_its_link_and_its_neighbours(store, line, left):
    files = {"MEMORY.md": f"{line}\n", "a.md": "The kiln is hot. Keep.\n", "b.md": "Glaze.\n"}
    assert after(store, files, "kiln is hot")["MEMORY.md"] == f"{left}\n"


def test_the_description_and_the_name_do_not_come_to_say_it(store):
    head = "---\nname: {}\ndescription: {}\n---\n\n"
    body = "The kiln is hot on Monday.\n\nOn Monday a hot kiln is usual.\n"
    before = head.format("kiln is hot on Monday", ">\n  The kiln is hot\n  on Monday.") + body
    left = head.format("kiln is hot on Monday", '"a"') + "On Monday a hot kiln is usual.\n"
    assert after(store, {"a.md": before}, "The kiln is hot on Monday.")["a.md"] == left
    before = head.format("kiln is hot", "oven") + "The kiln is hot. Keep.\n"
    assert after(store, {"a.md": before}, "kiln is hot")["a.md"] == head.format('"a"', "oven") + "Keep.\n"


RUN = "Run the migrations before 3 restarts."


@pytest.mark.parametrize(
    ("forgotten", "other", "is_a_repeat"),
    [
        (RUN, "**RUN** the migrations before 3 restarts", True),
        (RUN, "Always run migrations before 3 restarts.", True),
        (RUN, f"**Note:** {RUN}", True),
        ("Don't mock the database.", "Never mock a database!", True),
        (RUN, "Never run the migrations before 3 restarts.", False),
        (RUN, "Run the migrations after 3 restarts.", False),
        (RUN, "Run the migrations before 4 restarts.", False),
        (RUN, "Run the backups before 3 restarts.", False),
        (RUN, "Run the payment migrations before 3 restarts.", False),
        (RUN, "Run 3 restarts before the migrations.", False),
        (RUN, f"Wrong: {RUN}", False),
        (RUN, f"~~{RUN}~~", False),
        ("Staging runs MySQL and production Postgres.", "Staging runs Postgres and production MySQL.", False),
        ("Use pnpm, not yarn.", "Do not use pnpm, yarn.", False),
        ("Never squash commits.", "Do not always squash commits.", False),
        ("The API speaks http.", "The API speaks https.", False),
        ("We use Jenkins.", "We used Jenkins.", False),
        ("Tests brauchen Docker.", "Tests brauchen kein Docker.", False),
        ("テストは毎朝実行する。", "テストは毎朝実行しない。", False),
        ("```\nmake lint && make test\n```", "```sh\n$ make lint && make test\n```", True),
        ("```\nmake lint && make test\n```", "```\nmake lint || make test\n```", False),
        ("```\nmake lint && make test\n```", "```\n# make lint && make test\n```", False),
    ],
)
def test_a_correction_is_no_repeat(forgotten, other, is_a_repeat):
    (one,), (two,) = (statements_in("a.md", text) for text in (forgotten, other))
    assert (two in Forgotten([Claim(one)])) == is_a_repeat
