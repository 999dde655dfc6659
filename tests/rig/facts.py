"""A store that says something: eight notes of three facts each."""

from rig.home import note, write

FACTS = {
    "backups": [
        "Database backups are kept for 35 days in the cold bucket.",
        "A restore drill runs on the first Monday of each quarter.",
        "The encryption passphrase lives in the office safe.",
    ],
    "deploys": [
        "Nobody deploys on Friday after lunch.",
        "Migrations must finish before the web tier restarts.",
        "A rollback is one revert commit on the release branch.",
    ],
    "paging": [
        "The pager rotation changes every Wednesday morning.",
        "Disk warnings wait until business hours.",
        "Escalate payment outages straight to the finance lead.",
    ],
    "tests": [
        "Integration tests need a running Redis container.",
        "The checkout suite is flaky under parallel workers.",
        "Snapshot fixtures get regenerated with the golden flag.",
    ],
    "style": [
        "Prefer early returns over nested conditionals.",
        "Public functions carry type annotations.",
        "Commit subjects use the imperative mood.",
    ],
    "reviews": [
        "Schema changes require two approving reviewers.",
        "Draft pull requests skip the expensive pipeline.",
        "Generated files are collapsed in the diff viewer.",
    ],
    "billing": [
        "Invoices round half to even, never upward.",
        "Refunds older than ninety days need manual approval.",
        "Swiss customers are charged in francs.",
    ],
    "catalog": [
        "Product images are resized by a nightly worker.",
        "Discontinued items keep their page but lose the buy button.",
        "Search synonyms come from a spreadsheet that marketing owns.",
    ],
}


def listed(facts):
    return "".join(f"- {fact}\n" for fact in facts)


def entries(names):
    return "".join(f"- [{name.title()}]({name}.md) — on {name}\n" for name in names)


def fill(store):
    write(store / "MEMORY.md", entries(FACTS))
    for name, facts in FACTS.items():
        write(store / f"{name}.md", note(name, listed(facts).rstrip()))


def said(store):
    return "".join(path.read_text() for path in sorted(store.rglob("*.md")))


GROUPS = {
    "ops": ["backups", "deploys", "paging"],
    "code": ["tests", "style", "reviews"],
    "shop": ["billing", "catalog"],
}
DROPPED, ALTERED = [FACTS["deploys"][0], FACTS["billing"][2]], FACTS["backups"][0]


def merged():
    """The files after a merge of the eight notes into three that drops two facts and changes a number."""
    kept = {group: [f for name in names for f in FACTS[name] if f not in DROPPED] for group, names in GROUPS.items()}
    notes = {f"{group}.md": note(group, " ".join(facts).replace("35", "30")) for group, facts in kept.items()}
    return notes | {"MEMORY.md": entries(GROUPS)}
