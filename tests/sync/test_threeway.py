"""What two machines have made of one list, as a table: base, ours, theirs, and the result with its conflicts."""

import pytest

from memwarden.sync.threeway import Elsewhere, Versions, merged_list

OLD = "- Old deploy:\n  ```sh\n  make deploy\n  ```\n  - never on Fridays\n"
NEW = "- Release it:\n  ```sh\n  git tag v1\n  make deploy\n  ```\n  - never on Fridays\n"
A, B = "- [A](a.md) — a\n", "- [B](b.md) — b\n"
OURS, APART = "- Use pnpm: its lock file is committed.\n", "\n## Notes\n- one\n"
CASES = {
    "both add to the end": (A, A + "- ours\n", A + B, A + "- ours\n" + B, 0),
    "they remove an entry whose lines our new one has too": (A + OLD, A + OLD + NEW, A, A + NEW, 0),
    "each edits its own of two neighbours": (A + B, f"{A[:-1]}!\n{B}", f"{A}{B[:-1]}!\n", f"{A[:-1]}!\n{B[:-1]}!\n", 0),
    "theirs does not slip under our new heading": (
        f"## Do\n{A}",
        f"## Do\n{A}## Never\n- shout\n",
        f"## Do\n{A}{B}",
        f"## Do\n{A}{B}## Never\n- shout\n",
        0,
    ),
    "both edit one entry": (A, "- [A](a.md) — x\n", "- [A](a.md) — y\n", "- [A](a.md) — x\n", 1),
    "both edit one fact": (
        "- Fire at cone 5.\n",
        "- Fire at cone 6.\n",
        "- Fire at cone 7.\n",
        "- Fire at cone 6.\n",
        1,
    ),
    "both replace one fact with their own": ("- Use npm.\n", OURS, "- Use yarn berry from now on.\n", OURS, 1),
    "they reorder steps while both add to the end": (
        f"- build\n- deploy\n- migrate\n{APART}",
        f"- build\n- deploy\n- migrate\n{APART}- ours\n",
        f"- back up\n- build\n- migrate\n- deploy\n{APART}{B}",
        f"- back up\n- build\n- migrate\n- deploy\n{APART}- ours\n{B}",
        0,
    ),
    "they rename the heading that we add under": (
        f"## Prod\n- host\n{A}",
        f"## Prod\n- host\n{A}- ours\n",
        f"## Live\n- host\n{A}{B}",
        f"## Live\n- host\n{A}- ours\n{B}",
        0,
    ),
    "they add frontmatter": (A, f"{A}- ours\n", f"---\nx: y\n---\n{A}{B}", f"---\nx: y\n---\n{A}- ours\n{B}", 0),
    "each changes other entries of one line": (
        "- [A](a.md) a · [B](b.md) b\n",
        "- [A](a.md) new · [B](b.md) b\n",
        "- [A](a.md) a · [B](b.md) newer · [C](c.md)\n",
        "- [A](a.md) new · [B](b.md) newer · [C](c.md)\n",
        0,
    ),
    "they remove what we edited": (A + B, f"{A}{B[:-1]}!\n", A, f"{A}{B[:-1]}!\n", 1),
    "they edit what we removed": (A + B, A, f"{A}{B[:-1]}!\n", A, 1),
}


@pytest.mark.parametrize("case", CASES)
def test_a_list_is_merged_entry_by_entry(case):
    *versions, text, conflicts = CASES[case]
    assert merged_list(Versions(*versions), Elsewhere((), ()), theirs_win=False)[:2] == (text, conflicts)
    if conflicts:
        assert merged_list(Versions(*versions), Elsewhere((), ()), theirs_win=True).text == versions[2]
