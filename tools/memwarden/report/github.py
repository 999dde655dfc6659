"""Findings as GitHub Actions' workflow commands, which it shows at their file and line."""

import os
from collections.abc import Iterable

from memwarden.base.findings import Finding
from memwarden.base.paths import within, working_directory
from memwarden.terminal.output import say

_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}


def _escaped(text: str, characters: str) -> str:
    return "".join(f"%{ord(character):02X}" if character in characters else character for character in text)


def _place(finding: Finding) -> dict[str, str]:
    if not finding.file:
        return {}
    path, top = (
        os.path.join(finding.store or "", finding.file),
        os.environ.get("GITHUB_WORKSPACE") or working_directory(),
    )
    is_inside = within(path, os.path.realpath(top))
    return {"file": os.path.relpath(path, os.path.realpath(top)) if is_inside else path, "line": str(finding.line or 1)}


def say_annotations(findings: Iterable[Finding]) -> None:
    for finding in findings:
        properties = _place(finding) | {"title": f"memwarden {finding.rule}"}
        listed = ",".join(key + "=" + _escaped(value, "%\r\n:,") for key, value in properties.items())
        say(
            f"::{_LEVELS[finding.severity]} {listed}::" + _escaped(f"{finding.message}. Fix: {finding.remedy}", "%\r\n")
        )
