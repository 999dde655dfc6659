"""The repository's own rules."""

import ast
import hashlib
import json
import re
import sys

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


def imports():
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                yield from ((file.relative_to(PACKAGE), name.split(".")) for name in names)


def test_a_folder_imports_only_from_those_below_it():
    inner = [(file, name) for file, name in imports() if name[0] == "memwarden" and name[1:] and file.parts[1:]]
    assert len(inner) > 100
    assert [(file, name) for file, name in inner if LAYERS.index(name[1]) > LAYERS.index(file.parts[0])] == []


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
