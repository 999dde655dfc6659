"""The repository's own rules."""

import ast
import hashlib
import json
import re
import sys

from memwarden.base.statefiles import STATE_FILES
from rig.home import PACKAGE, REPOSITORY

LAYERS = [
    "base",
    "client",
    "memory",
    "history",
    "run",
    "guard",
    "upkeep",
    "recall",
    "admin",
    "session",
    "unattended",
    "surfaces",
]


HISTORYS_INTERFACE = {
    "known",
    "records",
    "access",
    "recording",
    "losses",
    "past",
    "plans",
    "executor",
    "transfer",
    "maintenance",
    "erasure",
    "rebuilding",
}
SOURCES = {str(file.relative_to(PACKAGE)): file.read_text() for file in PACKAGE.rglob("*.py")}


def imports():
    """Each file with each thing that it imports, as the parts of its full name."""
    for file, source in SOURCES.items():
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
                yield from ((file, [*start, *alias.name.split(".")]) for alias in node.names)


def importers_of(name):
    return {file for file, parts in imports() if name in parts}


def files_matching(pattern):
    return {file for file, source in SOURCES.items() if re.search(pattern, source)}


def test_a_folder_imports_only_from_those_below_it():
    layer = {file: file.partition("/")[0].removesuffix(".py") for file in SOURCES if not file.startswith("__")}
    inner = [
        (file, name[1]) for file, name in imports() if name[0] == "memwarden" and file in layer and name[1] in LAYERS
    ]
    assert len(inner) > 100
    assert [(file, used) for file, used in inner if LAYERS.index(used) > LAYERS.index(layer[file])] == []


def test_other_folders_use_history_only_through_its_interface():
    outside = [(file, name) for file, name in imports() if not file.startswith("history/")]
    assert {name[2] for _, name in outside if name[:2] == ["memwarden", "history"]} == HISTORYS_INTERFACE
    assert all(module in SOURCES["history/__init__.py"] for module in HISTORYS_INTERFACE)
    assert {file.partition("/")[0] for file in files_matching(r"\.database\b")} == {"history"}


def test_sql_stands_only_in_history_db_and_in_the_search_catalogue():
    with_sql = files_matching(r"SELECT |INSERT |UPDATE |DELETE FROM|PRAGMA ") | importers_of("sqlite3")
    assert {file.rpartition("/")[0] for file in with_sql} == {"history/db", "recall"}
    assert not any(file.startswith("recall/") for file in importers_of("DATABASE"))


def test_the_rules_of_history_can_reach_neither_files_nor_the_database_nor_the_clock():
    used = {part for file, name in imports() if file.startswith("history/rules/") for part in name}
    assert "records" in used
    assert used.isdisjoint({"os", "time", "subprocess", "files", "git", "db", "access"})


def test_only_the_run_names_a_store_finds_the_limits_or_opens_history():
    assert importers_of("find_limits") | importers_of("open_history") == {"run.py"}
    assert files_matching(r"\b(store_named|store_called|survey)\(") == {
        "run.py",
        "memory/naming.py",
        "memory/survey.py",
    }


def test_findings_are_made_only_from_the_table_of_rules():
    assert files_matching(r"\bFinding\(") == {"base/findings.py"}


def test_all_that_is_in_the_state_directory_is_in_its_table_and_in_the_manual(guarded):
    guarded.lock()
    for command in ("install --hooks", "check --timer", "alert", "admin weekly", "search body"):
        guarded.run(*command.split(), status=None)
    guarded.hook("UserPromptSubmit", "--recall", prompt="note-3 body")
    names = [path.name for path in guarded.state.iterdir()]
    assert len(names) > 12
    assert [name for name in names if not any(file.matches(name) for file in STATE_FILES)] == []
    holders = [path for path in guarded.state.rglob("*") if path.is_file() and b"body of note" in path.read_bytes()]
    tops = {path.relative_to(guarded.state).parts[0] for path in holders}
    assert {file.holds_text for file in STATE_FILES for top in tops if file.matches(top)} == {True}
    manual = (REPOSITORY / "docs/state.md").read_text()
    assert [file.pattern for file in STATE_FILES if not re.search(f"`{re.escape(file.pattern)}/?`", manual)] == []


def test_nothing_beyond_the_standard_library_is_imported():
    assert {name[0] for _, name in imports()} - sys.stdlib_module_names == {"memwarden"}


def test_the_evidence_is_what_its_manifest_says():
    manifest = json.loads((REPOSITORY / "manifests/evidence.json").read_text())
    files = {f"evidence/{path.name}": path.read_bytes() for path in (REPOSITORY / "evidence").iterdir()}
    assert {name: entry["sha256"] for name, entry in manifest.items()} == {
        name: hashlib.sha256(data).hexdigest() for name, data in files.items()
    }
    assert all(entry["class"] in ("observed", "synthetic") and entry["command"] for entry in manifest.values())
    assert not [name for name, data in files.items() if re.search(rb"/(tmp|home|root|var)/", data)]


def test_every_pinned_release_has_recorded_limits():
    pins = json.loads((REPOSITORY / "manifests/clients.json").read_text())
    assert list(json.loads((REPOSITORY / "evidence/limits.json").read_text())["releases"]) == list(pins)
