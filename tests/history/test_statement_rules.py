"""Which statements are lost, from a table of cases. `~` marks one that stands with another value."""

import pytest

from memwarden.history.rules.importance import importance
from memwarden.history.rules.likeness import given_new_values
from memwarden.history.rules.statements import lost_statements
from memwarden.memory.terms import negations_in
from memwarden.memory.tree import statements_in

BACKUPS = "Backups are kept for 35 days in the cold bucket."
FREEZE = "Nobody deploys on Friday after lunch."
PORTS = "".join(f"- Port {port} is open on the bastion host.\n" for port in (22, 80, 443))
TEST, LINT = "Run `make test` before every push to main.", "Run `make lint` before every push."
CALLS = ["账单服务在生产环境出现故障时请先联系值班组。", "搜索服务在生产环境出现故障时请先联系平台部。"]

KILN = "The glaze kiln must cool overnight before the door opens."
SPAN = "Skip batches with `.filter { id, left... -> left? Right }` before firing"
SCHEMA, TASK = (f"`plant/kiln/control/firing/{name}`" for name in ("limits.json", "ramp.lua"))

CASES = {
    "a dropped sentence": (f"{BACKUPS} {FREEZE}", BACKUPS, "", [FREEZE]),
    "one that moved to a file that did not change": (f"{BACKUPS} {FREEZE}", BACKUPS, FREEZE, []),
    "other markup and wrapping": (f"{BACKUPS}\n", "- **Backups** are kept for 35\n  days in the `cold` bucket", "", []),
    "other words around the same terms": (BACKUPS, "The cold bucket holds backups, kept 35 days.", "", []),
    "a split into two": (BACKUPS, "Backups go to the cold bucket. They are kept for 35 days.", "", []),
    "a shorter wording that keeps its phrases": (
        "The glaze kiln must cool overnight, or so Tuesday's cracked platters and bowls taught us.",
        "Let the glaze kiln cool overnight after Tuesday's cracked ware.",
        "",
        [],
    ),
    "its words, scattered over other facts": (
        KILN,
        "",
        "- The door seal is new.\n- Glaze buckets stay open.\n- Book the kiln for overnight runs.\n",
        [KILN],
    ),
    "its subject, which the next sentence shares": (
        f"{KILN} Log each time that the door opens on the glaze kiln.",
        "Log each time that the door opens on the glaze kiln.",
        "",
        [KILN],
    ),
    "what another note had said too": (
        KILN,
        "",
        "Its door stays shut while a glaze kiln cools overnight, however busy we are.",
        [],
    ),
    "a reworded end": (KILN, "The glaze kiln must cool overnight before anyone unloads shelves.", "", []),
    "another number": (BACKUPS, BACKUPS.replace("35", "30"), "", [f"~{BACKUPS}"]),
    "the opposite": ("Do not squash merge commits.", "Do squash merge commits.", "", ["~Do not squash merge commits."]),
    "one of several alike": (
        PORTS,
        PORTS.replace("- Port 80 is open on the bastion host.\n", ""),
        "",
        ["Port 80 is open on the bastion host."],
    ),
    "a row": ("| a | b |\n|---|---|\n| staging | db7.internal |\n", "", "", ["| staging | db7.internal |"]),
    "a command": ("```\nmake release SIGN=yes\n```\n", "```\n```\n", "", ["make release SIGN=yes"]),
    "an item with a stop in its code": (f"- {SPAN}\n", "", "", [SPAN]),
    "a line after a date in brackets": (f"[2026-03-01]: {FREEZE}\n", "", "", [f"[2026-03-01]: {FREEZE}"]),
    "a footnote": (f"[^1]: {FREEZE}\n", "", "", [f"[^1]: {FREEZE}"]),
    **{
        f"a line of {name}": (block.format(f"{margin}scp bundle kiln\n"), block.format(""), "", [line])
        for name, block, margin, line in [
            ("indented code", "    make bundle\n{}    ssh unpack\n", "    ", "scp bundle kiln"),
            ("code in an item", "1. Run:\n\n       make bundle\n{}", "       ", "scp bundle kiln"),
            ("code in a quote", "> ```\n> make bundle\n{}> ```\n", "> ", "scp bundle kiln"),
            ("a table without outer bars", "a | b\n--|--\nx | make bundle\n{}", "y | ", "y | scp bundle kiln"),
        ]
    },
    "a heading says nothing": (f"## Old title\n{FREEZE}", f"## Rules\n{FREEZE}", "", []),
    "nor does a long one": ("## Kiln door seal replacement (batch F, 2026-06-12)\n", "", "", []),
    "nor a cross-reference": ("See [[glaze-order]] for why the bucket matters.\n\nRelated: kiln.md\n", "", "", []),
    "nor a question": ("How long did the audit of each screen really take?", "", "", []),
    "a similar rule that survives": (f"- {TEST}\n- {LINT}\n", f"- {TEST}\n", "", [LINT]),
    "a narrower rule that survives": (
        "- Never push to main.\n- Never push to main from the runner.\n",
        "- Never push to main from the runner.\n",
        "",
        ["Never push to main."],
    ),
    "the same rule with a long reason": (
        "Never push to main.",
        "",
        "Never push to main, because the release job tags whatever lands there and ships it to all shops.",
        [],
    ),
    "the same rule for another language": (
        "- Format C++ files with clang.\n- Format C files with clang.\n",
        "- Format C files with clang.\n",
        "",
        ["Format C++ files with clang."],
    ),
    "a lead-in that forbids": (
        "Never do in production:\n- Drop a table.",
        "- Drop a table.",
        "",
        ["Never do in production:"],
    ),
    "a cross-reference with a rule": (
        "See hosts.md; never reboot one in a sale.",
        "",
        "",
        ["See hosts.md; never reboot one in a sale."],
    ),
    "the opposite mark": (
        "- ❌ Deploy on Friday.\n- ✅ Deploy on Friday.\n",
        "- ✅ Deploy on Friday.\n",
        "",
        ["❌ Deploy on Friday."],
    ),
    "a similar rule in Chinese": ("".join(f"- {each}\n" for each in CALLS), f"- {CALLS[0]}\n", "", CALLS[1:]),
    "a translation": (
        "`launch_viz.sh` 启动脚本同时打开 rviz 和 publisher",
        "`launch_viz.sh` starts rviz and publisher",
        "",
        [],
    ),
    "a translation that shortens a path": (
        f"{TASK} задаёт нагрев печи Skutt до 1240 градусов по датчику Orton",
        "`ramp.lua` heats the Skutt to 1240 degrees, going by the Orton probe.",
        "",
        [],
    ),
    "a translation of its neighbour in the same folder": (
        f"- {SCHEMA} 用 JSON Schema 校验温度上限\n- {TASK} 控制升温速度\n",
        f"- {TASK} sets how fast it heats\n",
        "",
        [f"{SCHEMA} 用 JSON Schema 校验温度上限"],
    ),
    "its names, mentioned in passing": (
        "`drain_queue` 必须在 `kilnctl` 重启之前运行，否则订单会丢失",
        "The spring audit covered `drain_queue`, `kilnctl`, invoices, glaze stock, shelves, wheels, aprons, sinks, "
        "lamps, rotas, keys, alarms, gutters, bins, vans, insurance and the website.",
        "",
        ["`drain_queue` 必须在 `kilnctl` 重启之前运行，否则订单会丢失"],
    ),
    "Chinese": (
        "部署前必须先运行数据库迁移。周五下午不要发布。",
        "部署前必须先运行数据库迁移。",
        "",
        ["周五下午不要发布。"],
    ),
    "Japanese that moved": ("本番環境の鍵は金庫にある。", "", "メモ：本番環境の鍵は金庫にある。", []),
    "Korean": (
        "- 배포는 금요일에 하지 않는다\n- 로그는 삼십일 보관한다\n",
        "- 로그는 삼십일 보관한다\n",
        "",
        ["배포는 금요일에 하지 않는다"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_is_lost(case):
    old, new, other, expected = CASES[case]
    lost = lost_statements([("a.md", old)], {"a.md": new}, [("b.md", other)])
    assert ["~" * each.changed + each.statement.text for each in lost] == expected


TURNED = [
    ("Do not deploy billing on Friday.", "Do deploy billing on Friday."),
    ("You shouldn't deploy billing on Friday.", "You should deploy billing on Friday."),
    ("Never deploy billing on Friday.", "Always deploy billing on Friday."),
    ("Do not deploy billing if it is not Friday.", "Do not deploy billing if it is Friday."),
    ("Den Dienst am Freitag nicht ausrollen.", "Den Dienst am Freitag ausrollen."),
    ("Freitags gibt es keine Freigabe.", "Freitags gibt es eine Freigabe."),
    ("Ne déployez pas le service le vendredi.", "Déployez le service le vendredi."),
    ("N'utilisez jamais ce compte.", "Utilisez ce compte."),
    ("El servicio no se despliega los viernes.", "El servicio se despliega los viernes."),
    ("Non distribuire il servizio di venerdì.", "Distribuire il servizio di venerdì."),
    ("Сервис не выкатывать в пятницу.", "Сервис выкатывать в пятницу."),
    ("周五下午不要部署计费服务。", "周五下午要部署计费服务。"),
    ("周五下午不要部署计费服务。", "周五下午部署计费服务。"),
    ("金曜日は本番にデプロイしない。", "金曜日は本番にデプロイする。"),
    ("金曜日は本番にデプロイしません。", "金曜日は本番にデプロイします。"),
    ("금요일에는 결제 서비스를 배포하지 않는다.", "금요일에는 결제 서비스를 배포한다."),
    ("วันศุกร์ไม่ปล่อยระบบชำระเงิน", "วันศุกร์ปล่อยระบบชำระเงิน"),
]


@pytest.mark.parametrize("pair", TURNED)
def test_a_negation_that_goes_or_comes_is_listed_in_any_language(pair):
    for old, new in (pair, pair[::-1]):
        (lost,) = lost_statements([("a.md", old)], {"a.md": new}, [])
        assert lost.changed and not lost.is_outdated and lost.nearest.text == new


@pytest.mark.parametrize(
    "text",
    [
        "It is a no-op with `--no-verify`, in non-blocking mode.",
        'Test with `[ "$a" -ne 0 ]` or `ne(a, b)`.',
        "Edit `main.pas`, `src/nie/` and `inte.yml`.",
        "Kiln No. 5 has a knot, a notice and nothing_else.",
        "这两个环境的配置不同，特别是别名。",
        "別の環境では不具合が少ない。",
    ],
)
def test_what_only_looks_like_a_negation_is_none(text):
    assert negations_in(text) == []


OPENINGS = [  # what two rules open with, and how each goes on
    ("Before deploying the billing service,", " snapshot the orders database.", " tell whoever is on call today."),
    ("Integration tests need", " the Redis container running.", " a clean schema, so reset it with the seed script."),
    ("`scripts/release/publish.sh`", " must never run from a laptop.", " uploads the wheels and tags the commit."),
    ("部署支付服务之前", "必须先备份订单数据库。", "请在群里通知当天值班的同事并等待确认。"),
]


@pytest.mark.parametrize(("opening", "ending", "other_ending"), OPENINGS)
def test_a_rule_that_only_opens_alike_stands_in_for_no_other(opening, ending, other_ending):
    rule, other = f"- {opening}{ending}\n", f"- {opening}{other_ending}\n"
    beside_it = lost_statements([("a.md", rule + other)], {"a.md": other}, [])
    in_another_note = lost_statements([("a.md", rule)], {"a.md": ""}, [("b.md", other)])
    in_its_place = lost_statements([("a.md", rule)], {"a.md": other}, [])
    for lost in (beside_it, in_another_note, in_its_place):
        assert [each.statement.text for each in lost] == [opening + ending]


@pytest.mark.parametrize(("note", "is_lost"), [(f"{BACKUPS} Restores need a ticket.", False), (FREEZE, True)])
def test_a_pointers_words_are_lost_only_if_its_note_lacks_them(note, is_lost):
    index = "- [Backups](b.md) — kept 35 days in the cold bucket, restores need a ticket\n"
    assert (
        bool(lost_statements([("MEMORY.md", index)], {"MEMORY.md": "- [Backups](b.md)\n"}, [("b.md", note)])) == is_lost
    )


def test_a_new_value_supersedes_a_statement_but_not_its_siblings():
    assert given_new_values("a.md", f"{BACKUPS} {FREEZE}", BACKUPS.replace("35", "30")) == {
        "backups are kept for 35 days in the cold bucket"
    }
    assert given_new_values("a.md", PORTS, "- Port 8080 is open on the bastion host.\n") == set()


def test_a_second_entry_for_a_note_is_no_loss():
    kept = "- [Backups](b.md) — shipped and verified\n"
    index = f"- [Backups](b.md) — drafted locally, uncommitted, awaiting a review\n{kept}"
    assert lost_statements([("MEMORY.md", index)], {"MEMORY.md": kept}, [("b.md", FREEZE)]) == []


def test_the_users_rules_come_first_then_commands_and_reasons_and_progress_last():
    texts = [
        "The user wants no tag without a push.",
        "Never deploy on Friday.",
        "Drain it with `kilnctl halt --drain`.",
        "The cold bucket is in Frankfurt, beside the warm one, the logs, the invoices and all the rest.",
        "Release 41 was deployed on 2026-03-04 with the reworked checkout, cart, search and invoice views.",
    ]
    scores = [importance(each, is_personal=False) for text in texts for each in statements_in("a.md", text)]
    assert scores == sorted(set(scores), reverse=True) and scores[-1] == 0
