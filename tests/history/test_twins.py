"""The same words under two headings are two statements: each is lost, listed, and back by itself."""

import random
from hashlib import sha256

import pytest

from memwarden.history.rules.statements import lost_statements
from rig.home import markdown, note, sql, write

RULE = "Never run migrations by hand."
RULES = [
    RULE,
    "Always take a snapshot before a deploy.",
    "Do not restart the queue worker at noon.",
    "Never log in as the root account.",
    "Always page the duty engineer first.",
]
FRAMES = {
    "headings": ("## {}\n\n", "- {}\n"),
    "labels": ("**{}**\n\n", "- {}\n"),
    "lead-ins": ("In {}:\n\n", "- {}\n"),
    "parent items": ("- {}\n", "  - {}\n"),
    "table headers": ("| {} |\n|---|\n", "| {} |\n"),
    "paragraphs": ("## {}\n\n", "{}\n"),
}


def under(*headings, rules=(RULE,), frame="headings"):
    opening, line = FRAMES[frame]
    return "\n".join(opening.format(heading) + "".join(map(line.format, rules)) for heading in headings)


BOTH = under("Staging", "Production")
CASES = {  # the files before, the files after, and what is lost: where, and under which heading
    "a section": ({"a": BOTH}, {"a": under("Staging")}, ["a Production"]),
    "the first of two": ({"a": BOTH}, {"a": under("Production")}, ["a Staging"]),
    "one line of it": ({"a": BOTH}, {"a": under("Staging") + "## Production\n"}, ["a Production"]),
    "both": ({"a": BOTH}, {"a": ""}, ["a Staging", "a Production"]),
    "one, while the other is renamed": ({"a": BOTH}, {"a": under("Production cluster")}, ["a Staging"]),
    "one, while the other moves": ({"a": BOTH}, {"a": "", "b": under("Production")}, ["a Staging"]),
    "one, while the other is copied": ({"a": BOTH}, dict.fromkeys("ab", under("Staging")), ["a Production"]),
    "one, while the other is reworded": (
        {"a": BOTH},
        {"a": under("Staging", rules=["Never run migrations by hand, whoever asks."])},
        ["a Production"],
    ),
    "one of three, while another is renamed": (
        {"a": under("Test", "Staging", "Production")},
        {"a": under("Test", "Staging area")},
        ["a Production"],
    ),
    "before and after": ({"a": under("Before it", "After it")}, {"a": under("After it")}, ["a Before it"]),
    "beside another note": (
        {"a": under("Production"), "b": under("Staging")},
        {"a": "", "b": under("Staging")},
        ["a Production"],
    ),
    "beside another note that has grown": (
        {"a": under("Production"), "b": under("Non production")},
        {"a": "", "b": under("Non production") + "- It is wiped nightly.\n"},
        ["a Production"],
    ),
    "a note that only its title tells apart": (
        {"a": f"# Production\n\n{RULE}\n", "b": f"# Staging\n\n{RULE}\n"},
        {"b": f"# Staging\n\n{RULE}\n"},
        ["a Production"],
    ),
    "reordered": ({"a": BOTH}, {"a": under("Production", "Staging")}, []),
    "renamed": ({"a": BOTH}, {"a": under("Staging", "Live")}, []),
    "both renamed": ({"a": BOTH}, {"a": under("Rehearsal", "Live")}, []),
    "regrouped": ({"a": BOTH}, {"a": under("Every environment")}, []),
    "regrouped under both names": ({"a": BOTH}, {"a": under("Staging and production")}, []),
    "moved to another note": ({"a": BOTH}, {"a": under("Staging"), "b": under("Live")}, []),
    "reworded in its place": (
        {"a": BOTH},
        {"a": under("Staging") + under("Production", rules=["Never run migrations by hand, whoever asks."])},
        [],
    ),
    "a repeat under one heading": ({"a": under("Production", "Production")}, {"a": under("Production")}, []),
    "a repeat of another note": ({"a": under("Deploys"), "b": under("Deploy steps")}, {"b": under("Deploy steps")}, []),
    "a repeat of what holds everywhere": ({"a": under("Production"), "b": RULE}, {"b": RULE}, []),
    "a repeat under no subject": ({"a": under("Notes"), "b": under("Gotchas")}, {"b": under("Gotchas")}, []),
}


@pytest.mark.parametrize("case", CASES)
def test_which_copy_is_lost(case):
    *sides, expected = CASES[case]
    before, after = ({f"{name}.md": text for name, text in side.items()} for side in sides)
    changed = {name: before.get(name, "") for name in before | after if before.get(name) != after.get(name)}
    new = {name: text for name, text in after.items() if name in changed}
    lost = lost_statements(changed.items(), new, after.items() - new.items(), earlier=lambda: changed)
    assert [f"{each.statement.file[:-3]} {each.statement.under}" for each in lost] == expected


def start(home, **bodies):
    home.set_limits()
    home.fill(3)
    for name, body in bodies.items():
        rewrite(home, name, body)
    home.check()
    return markdown(home.store)


def rewrite(home, name, body):
    write(home.store / f"{name}.md", note(name, body.rstrip("\n")))


def alert(home):
    (event,) = home.check(status=1)["unreviewed"]
    return event["id"]


def lost(home, event):
    return [each["text"].strip("| ") for each in home.json("show", event, "--lost")["lost"]]


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("staying", ["Staging", "Production"])
def test_a_section_alerts_and_comes_back_where_it_stood(home, frame, staying):
    before = start(home, hosts=under("Staging", "Production", rules=RULES, frame=frame))
    rewrite(home, "hosts", under(staying, rules=RULES, frame=frame))
    event = alert(home)
    assert set(RULES) <= set(lost(home, event))
    home.run("restore", event, "--lost", "--apply")
    assert markdown(home.store)["hosts.md"] == before["hosts.md"]
    assert not lost(home, event) and not home.check()["unreviewed"]


def test_a_note_comes_back_although_another_has_its_words(home):
    before = start(home, **{name: f"# {name}\n\n" + " ".join(RULES) for name in ("staging", "production")})
    (home.store / "production.md").unlink()
    home.run("restore", alert(home), "--lost", "--apply")
    assert markdown(home.store)["production.md"] == before["production.md"]


def test_a_twin_is_back_only_under_its_own_heading(home):
    start(home, hosts=under("Staging", "Production", rules=RULES))
    rewrite(home, "hosts", under("Staging", rules=RULES))
    event = alert(home)
    rewrite(home, "hosts", under("Staging", "Laptops", rules=RULES))
    assert home.check()["unreviewed"]
    assert home.run("show", event, "--lost").out.count('under "production"') == len(RULES)
    rewrite(home, "hosts", under("Staging", "Laptops", "Production", rules=RULES))
    assert not home.check()["unreviewed"] and not lost(home, event)


def test_two_lost_twins_are_decided_apart(home):
    start(home, hosts=under("Staging", "Production", rules=RULES))
    rewrite(home, "hosts", "There are two clusters.")
    event = alert(home)
    staging, production = home.json("review")["passages"]
    assert [each["text"] for each in (staging, production)] == [
        under(heading, rules=RULES) for heading in ("Staging", "Production")
    ]
    home.run("restore", event, "--lost", *production["statements"], "--apply")
    assert "Staging" not in (home.store / "hosts.md").read_text()
    assert [each["text"] for each in home.json("review")["passages"]] == [staging["text"]]


def test_review_lets_one_twin_go_and_brings_the_other_back(home):
    start(home, hosts=under("Staging", "Production", rules=RULES))
    rewrite(home, "hosts", "There are two clusters.")
    event = alert(home)
    home.in_terminal("review", typed="nyy")
    shown, text = home.json("show", event, "--lost"), (home.store / "hosts.md").read_text()
    assert (len(shown["back"]), len(shown["let_go"]), shown["lost"]) == (len(RULES), len(RULES), [])
    assert under("Production", rules=RULES) in text and "Staging" not in text


def test_words_that_were_let_go_stay_so_under_every_heading(home):
    start(home, hosts=under("Staging", "Production", rules=RULES))
    rewrite(home, "hosts", "There are two clusters.")
    event = alert(home)
    hashed = sha256(b"never run migrations by hand").hexdigest()
    sql(home, f"INSERT INTO listed VALUES ({event}, x'{hashed}', 1.0)")
    assert sorted(lost(home, event)) == sorted(2 * RULES[1:])


@pytest.mark.parametrize("target", ["hosts", "live"])
def test_a_session_may_write_text_in_its_new_place_first(home, target):
    old, new = (under(heading, rules=RULES) for heading in ("Production", "Live"))
    start(home, hosts=old)
    steps = [("hosts", old + new), ("hosts", new)] if target == "hosts" else [("live", new), ("hosts", "See live.md.")]
    for name, body in steps:
        rewrite(home, name, body)
        home.hook("PostToolUse", tool_name="Write", tool_input={"file_path": str(home.store / f"{name}.md")})
        assert not home.check()["unreviewed"]


def test_a_twin_that_goes_between_other_edits_is_lost(home):
    start(home, hosts="One. Two. Three.")
    both, one = under("Staging", "Production", rules=RULES), under("Staging", rules=RULES)
    for body in (f"One. Two.\n\n{both}", f"One.\n\n{one}", one):
        rewrite(home, "hosts", body)
        home.hook("PostToolUse")
    assert set(RULES) <= set(lost(home, alert(home)))


@pytest.mark.parametrize("frame", FRAMES)
def test_whichever_twins_go_the_note_comes_back_as_it_was(home, frame):
    headings, chance = ("Test", "Staging", "Production"), random.Random(frame)
    before = start(home, hosts=under(*headings, rules=RULES, frame=frame))
    kept = {heading: [rule for rule in RULES if chance.random() < 0.4] for heading in headings}
    rewrite(home, "hosts", "\n".join(under(heading, rules=its, frame=frame) for heading, its in kept.items() if its))
    home.run("restore", alert(home), "--lost", "--apply")
    assert markdown(home.store)["hosts.md"] == before["hosts.md"]


def test_twins_that_go_in_two_events_both_come_back(home):
    start(home, hosts="There are two clusters.\n\n" + under("Staging", "Production", rules=RULES))
    rewrite(home, "hosts", "There are two clusters.\n\n" + under("Staging", rules=RULES))
    home.run("ack", first := alert(home))
    rewrite(home, "hosts", "There are two clusters.")
    second = alert(home)
    home.run("restore", first, "--lost", "--apply")
    assert len(lost(home, second)) == len(RULES) and home.check()["unreviewed"]
    home.run("restore", second, "--lost", "--apply")
    text = (home.store / "hosts.md").read_text()
    assert [text.count(under(heading, rules=RULES)) for heading in ("Staging", "Production")] == [1, 1]
