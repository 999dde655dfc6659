"""Which words of a line are which note's entry."""

import pytest

from memwarden.memory.pointers import leads_to, take_entries

TAKING_B = {
    "- [B](b.md) — hook, see [A](a.md)": ("", "- [B](b.md) — hook, see [A](a.md)"),
    "- [A](a.md): one · [B](b.md): two · [C](c.md)": ("- [A](a.md): one · [C](c.md)", "- [B](b.md): two"),
    "- **[B](b.md)** two | **[A](a.md)** one": ("- **[A](a.md)** one", "- **[B](b.md)** two"),
    "- Kiln: [B](b.md), [A](a.md)": ("- Kiln: [A](a.md)", "- [B](b.md)"),
    "- kiln: [A](a.md) · glaze: [B](b.md) two": ("- kiln: [A](a.md)", "- glaze: [B](b.md) two"),
    "- An inline fact · [B](b.md): two": ("- An inline fact", "- [B](b.md): two"),
    "- **Glaze** — see [B](b.md)": ("", "- **Glaze** — see [B](b.md)"),
    "- [B](b.md): two · never force-push · [A](a.md)": ("- never force-push · [A](a.md)", "- [B](b.md): two"),
    "- [B](b.md): `ls | wc` | [A](a.md)": ("- [A](a.md)", "- [B](b.md): `ls | wc`"),
    "- [B](b.md): two · more of it": ("", "- [B](b.md): two · more of it"),
    **{
        f"- [B](b.md) (two){divider}[A](a.md) (one)": ("- [A](a.md) (one)", "- [B](b.md) (two)")
        for divider in ("・", "，", "；", " ", " + ")
    },
    "- [B](b.md) — two\n- ```sh\n  make\n  ```\n": ("- ```sh\n  make\n  ```\n", "- [B](b.md) — two"),
    "- ```sh\n  make\n  ```\n- [B](b.md) — two\n": ("- ```sh\n  make\n  ```\n", "- [B](b.md) — two"),
    **{
        f"{no_open_fence}- [B](b.md) — two\n": (no_open_fence, "- [B](b.md) — two")
        for no_open_fence in (
            "- It fails with:\n\n      a / b\n      ~~~~~^~~\n",
            "```python\n    ```json\n    ```\n```\n",
            "- Run:\n  ```sh\n  make\n",
        )
    },
    "| May | [B](b.md) | two |": ("", "| May | [B](b.md) | two |"),
    "| May | [A](a.md), [B](b.md) | two |": ("| May | [A](a.md) | two |", "- [B](b.md)"),
}
CITING_B = [
    "- Prices are stored in pence. See [B](b.md).",
    "- Never use floats: [B](b.md)",
    "- Avoid Friday deploys — see [B](b.md)",
    "- Use tabs — see [B](b.md)",
    "- Niemals freitags deployen: [B](b.md)",
    "- Не деплоить ночью: [B](b.md)",
    "- 周五不要部署 → [B](b.md)",
    "- 金曜日は絶対にデプロイしないこと → [B](b.md)",
    "- [A](a.md) — unlike [C](c.md), [B](b.md) is slow",
    "| [A](a.md) | replaces [B](b.md) |",
]


@pytest.mark.parametrize("line", TAKING_B)
def test_an_entry_is_taken_with_its_own_words_and_no_others(line):
    rest, (taken,) = take_entries(line, leads_to(["b.md"]))
    assert (rest, *taken) == TAKING_B[line]


@pytest.mark.parametrize("line", CITING_B)
def test_a_link_within_other_words_opens_no_entry(line):
    assert take_entries(line, leads_to(["b.md"])) == (line, [])
