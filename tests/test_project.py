"""The repository's own rules."""

import ast
import hashlib
import json
import re
import sys
from functools import cache
from graphlib import TopologicalSorter

from memwarden import __version__
from memwarden.base.statefiles import STATE_FILES
from rig.home import PACKAGE, REPOSITORY

FLOORS = ["base", "client", "memory", "history", "run", "terminal"]  # each may import those before it
# Each may import the floors, and what its row names.
FEATURES = {
    "report": "",
    "index": "",
    "purge": "index",
    "plans": "index purge",
    "alerts": "report",
    "check": "report alerts",
    "events": "report check",
    "notes": "index plans",
    "fit": "index plans",
    "restore": "report index plans events",
    "lint": "report index plans check restore",
    "why": "check",
    "forget": "index plans",
    "review": "index report alerts check plans events restore forget",
    "pins": "index plans notes fit",
    "proposals": "index plans lint",
    "recall": "",
    "backfill": "",
    "session": "report index plans check pins recall backfill",
    "install": "report alerts check session",
    "sync": "report index plans check install",
    "admin": "plans alerts check lint proposals backfill",
}
SURFACES = ["status", "mcp", "web", "cli"]  # each may import all of the above
SOURCES = {str(file.relative_to(PACKAGE)): file.read_text() for file in PACKAGE.rglob("*.py")}


VERSION = __version__.encode()


@cache
def imports():
    """Each file with each thing that it imports, as the parts of its full name."""
    found = []
    for file, source in SOURCES.items():
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
                found += ((file, [*start, *alias.name.split(".")]) for alias in node.names)
    return found


@cache
def imports_by_source():
    """By file, the files that import from it, each with the name."""
    found = {}
    for file, parts in imports():
        found.setdefault("/".join(parts[1:-1]) + ".py", []).append((file, parts[-1]))
    return found


def importers_of(name):
    return {file for file, parts in imports() if name in parts}


def files_matching(pattern):
    return {file for file, source in SOURCES.items() if re.search(pattern, source)}


def folder_of(file):
    return file.partition("/")[0].removesuffix(".py")


def module_graph():
    """The files that each file imports, also inside functions and for type checking."""
    graph = {file: set() for file in SOURCES}
    for file, (package, *parts) in imports():
        candidates = ("/".join(parts[:length]) + ".py" for length in (len(parts), len(parts) - 1))
        graph[file].update([each for each in candidates if each in SOURCES and package == "memwarden"][:1])
    return graph


def test_a_folder_imports_only_the_floors_and_what_its_row_names():
    allowed = {folder: FLOORS[:at] for at, folder in enumerate(FLOORS)}
    allowed |= {folder: [*FLOORS, *others.split()] for folder, others in FEATURES.items()}
    allowed |= {folder: [*FLOORS, *FEATURES] for folder in SURFACES}
    pairs = {(folder_of(file), folder_of(used)) for file, its in module_graph().items() for used in its}
    crossing = {(folder, used) for folder, used in pairs if folder not in (used, "__main__")}
    assert len(crossing) > 100
    assert sorted(pair for pair in crossing if pair[1] not in allowed[pair[0]]) == []
    TopologicalSorter(allowed).prepare()


def test_no_module_is_in_an_import_circle():
    graph = module_graph()
    assert "history/snapshots.py" in graph["history/open.py"]  # which imports it inside a function
    TopologicalSorter(graph).prepare()


def test_the_architecture_page_names_the_folder_of_every_command():
    page = (REPOSITORY / "docs/internals/architecture.md").read_text().partition("## Words")[0]
    rows, folders = re.findall(r"(?m)^- `(\w+)/`: (.*)", page), set(re.findall(r"`(\w+)/`", page))
    documented = {f"{folder}/{name}_command.py" for folder, names in rows for name in re.findall(r"`(\w+)`", names)}
    named_alike = {f"{folder}/{folder}_command.py" for folder in folders} & SOURCES.keys()
    assert documented | named_alike == {file for file in SOURCES if file.endswith("_command.py")}
    assert folders >= {*FLOORS, *FEATURES, *SURFACES} - {"run"}


def test_a_function_that_another_folder_calls_returns_no_bare_tuple_or_dict():
    """A table of records is fine, as is one whose type has a name that says what it maps. So is JSON."""
    bare = r"tuple\[(?!\w+, \.\.\.)|dict\[\w+, (?![A-Z])"
    found = []
    for file, source in SOURCES.items():
        elsewhere = "".join(text for other, text in SOURCES.items() if folder_of(other) != folder_of(file))
        imported = {name for other, name in imports_by_source().get(file, ()) if folder_of(other) != folder_of(file)}
        for top in ast.parse(source).body:
            for function in top.body if isinstance(top, ast.ClassDef) else [top]:
                if isinstance(function, ast.FunctionDef) and re.search(bare, ast.unparse(function.returns)):
                    is_used = function.name in imported if function is top else f".{function.name}(" in elsewhere
                    found += [f"{file}: {function.name}"] if is_used and function.name != "to_json" else []
    assert found == []


def test_other_folders_use_history_only_through_its_interface():
    used = {each for file, its in module_graph().items() if folder_of(file) != "history" for each in its}
    modules = {file.removeprefix("history/")[:-3] for file in used if re.fullmatch("history/(?!rules/).*", file)}
    assert modules == set(re.findall(r"(?m)^(\w+)  ", SOURCES["history/__init__.py"]))
    assert {folder_of(file) for file in files_matching(r"\.database\b")} == {"history"}


def branches_in(node):
    """The decisions below `node`, as cyclomatic complexity counts them. A nested function has its own count."""
    total = 0
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.ClassDef):
            continue
        if isinstance(child, ast.If | ast.IfExp | ast.Assert):
            total += 1
        elif isinstance(child, ast.For | ast.While):
            total += 1 + bool(child.orelse)
        elif isinstance(child, ast.Try):
            total += len(child.handlers) + bool(child.orelse)
        elif isinstance(child, ast.BoolOp):
            total += len(child.values) - 1
        elif isinstance(child, ast.comprehension):
            total += 1 + len(child.ifs)
        total += branches_in(child)
    return total


def test_no_function_has_more_than_30_branches():
    assert branches_in(ast.parse("if a and b or c: [x if y else z for x in xs if x]")) == 6
    branches = {
        f"{file}:{node.lineno} {node.name}": 1 + branches_in(node)
        for file, source in SOURCES.items()
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.FunctionDef)
    }
    assert {function: count for function, count in branches.items() if count > 30} == {}


def test_the_version_is_stated_in_one_place_and_has_a_section_in_the_changelog():
    folders = ("tools", "systemd", ".claude-plugin", "docs")
    files = [REPOSITORY / "pyproject.toml", *(file for name in folders for file in (REPOSITORY / name).rglob("*"))]
    holders = [file for file in files if file.is_file() and file.suffix != ".pyc" and VERSION in file.read_bytes()]
    assert holders == [PACKAGE / "__init__.py", REPOSITORY / "docs/changelog.md"]


def test_sql_stands_only_in_history_db_and_in_the_search_catalogue():
    with_sql = files_matching(r"SELECT |INSERT |UPDATE |DELETE FROM|PRAGMA ") | importers_of("sqlite3")
    assert {file.rpartition("/")[0] for file in with_sql} == {"history/db", "recall"}
    assert not any(file.startswith("recall/") for file in importers_of("DATABASE"))


def test_the_rules_of_history_can_reach_neither_files_nor_the_database_nor_the_clock():
    used = {part for file, name in imports() if file.startswith("history/rules/") for part in name}
    assert "records" in used
    assert used.isdisjoint({"os", "time", "subprocess", "files", "git", "db", "repository"})


def test_only_the_run_names_a_store_finds_the_limits_or_opens_history():
    assert importers_of("find_limits") | importers_of("open_history") == {"run.py"}
    assert files_matching(r"\b(store_named|store_called|survey)\(") == {
        "run.py",
        "memory/store_names.py",
        "memory/survey.py",
    }


def test_findings_are_made_only_from_the_table_of_rules():
    assert files_matching(r"\bFinding\(") == {"base/findings.py"}


def test_all_that_is_in_the_state_directory_is_in_its_table(guarded):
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


def test_no_plan_can_go_round_the_gate():
    """Only the executor swaps a store's files, and the function that starts a plan calls the gate unconditionally."""
    assert importers_of("swap") == {"history/executor.py"}
    assert importers_of("exchange") | importers_of("write_new") == {"history/replaced.py"}
    functions = {
        node.name: node for node in ast.parse(SOURCES["history/executor.py"]).body if isinstance(node, ast.FunctionDef)
    }
    steps = [ast.unparse(statement) for statement in functions["apply_plan"].body]
    first_write = min(at for at, step in enumerate(steps) if "save_plan(" in step or "_write(" in step)
    assert "check_plan(history, plan)" in steps[:first_write]
    assert files_matching(r"save_plan\(.*event=") == {"history/executor.py"}  # recovery finishes only such plans
