"""Find the installed client, without running anything."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator

from memwarden.base.errors import cause
from memwarden.base.files import decode, names_in, read_file
from memwarden.base.paths import home, tilde, which, xdg

_NATIVE = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_LARGEST_WRAPPER = 64 << 10
_SMALLEST_NATIVE = 20 << 20  # the client carries a whole JavaScript runtime
_NAMES = r"\.?claude(\.exe|-(un)?wrapped_?)?|[\d.]+"
_BIN_FOLDERS = (
    ".local/bin",
    ".claude/local",
    ".claude/local/node_modules/.bin",
    ".npm-global/bin",
    ".npm/bin",
    ".bun/bin",
    ".yarn/bin",
    ".linuxbrew/bin",
    ".nix-profile/bin",
    ".local/state/nix/profile/bin",
    "node_modules/.bin",
    "bin",
)
_HOMEBREW = ("/opt/homebrew/bin", "/usr/local/bin")
_MISE_TOOLS = ("claude", "claude-code", "npm-anthropic-ai-claude-code", "aqua-anthropics-claude-code", "node")
_PACKAGES = (".claude/local/node_modules", ".npm-global/lib/node_modules", ".local/lib/node_modules")
_IN_VOLTA = "tools/image/packages/@anthropic-ai/claude-code"
_EDITORS = (
    *(".vscode", ".vscode-server", ".vscode-insiders", ".vscode-server-insiders", ".vscode-oss"),
    *(".cursor", ".cursor-server", ".windsurf", ".local/share/code-server"),
)


class LimitsNotFound(Exception):
    """One way of learning the limits has failed, for the reason given."""


def release(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d{1,9}", version)[:3])


def _newest_first(*directories: str, prefix: str = "") -> list[str]:
    found = ((name, directory) for directory in directories for name in names_in(directory) if name.startswith(prefix))
    return [f"{directory}/{name}" for name, directory in sorted(found, key=lambda pair: release(pair[0]), reverse=True)]


def _volta() -> str:
    return os.environ.get("VOLTA_HOME") or f"{home()}/.volta"


def _places(program: str) -> Iterator[str]:
    """PATH, then the usual places: a unit has almost no PATH."""
    yield from which(program)
    yield from (os.path.join(home(), folder, program) for folder in _BIN_FOLDERS)
    yield from (f"{folder}/{program}" for folder in _HOMEBREW if sys.platform == "darwin")
    yield f"{_volta()}/{_IN_VOLTA}/bin/{program}"
    mise = os.environ.get("MISE_DATA_DIR") or f"{xdg('DATA')}/mise"
    tools = (f"{mise}/installs/{tool}" for tool in _MISE_TOOLS)
    for versions in (f"{home()}/.nvm/versions/node", *tools, f"{_volta()}/tools/image/node"):
        for version in _newest_first(versions):
            yield from (f"{version}/bin/{program}", f"{version}/{program}")


def _candidates() -> Iterator[str]:
    yield from _places("claude")
    yield from _newest_first(f"{xdg('DATA')}/claude/versions")
    for folder in (*(f"{home()}/{each}" for each in _PACKAGES), f"{_volta()}/{_IN_VOLTA}/lib/node_modules"):
        yield from (f"{folder}/@anthropic-ai/claude-code/{name}" for name in ("bin/claude.exe", "cli.js"))
    extensions = (f"{home()}/{editor}/extensions" for editor in _EDITORS)
    for extension in _newest_first(*extensions, prefix="anthropic.claude-code-"):
        yield f"{extension}/resources/native-binary/claude"
    desktop_apps = (
        f"{folder}/Claude/claude-code" for folder in (xdg("CONFIG"), f"{home()}/Library/Application Support")
    )
    for version in _newest_first(*desktop_apps):
        yield from (f"{version}/claude", f"{version}/claude.app/Contents/MacOS/claude")


def is_native(path: str) -> bool:
    return read_file(path, 4, truncate=True) in _NATIVE


def _may_be_a_shim(path: str) -> bool:
    """A version manager's shim is a small script; or a binary that has another name, or is small."""
    name, size = os.path.basename(path), os.path.getsize(path)
    if not is_native(path):
        return size <= _LARGEST_WRAPPER and name != "cli.js"
    return not re.fullmatch(_NAMES, name) or size < _SMALLEST_NATIVE


def _see_through(path: str, depth: int = 0) -> str:
    """The client behind links, behind nix's wrappers, and behind a script that does nothing but `exec` one path."""
    real = os.path.realpath(path)
    folder, name = os.path.split(real)
    if depth < 4 and os.path.isfile(wrapped := f"{folder}/.{name.lstrip('.')}-wrapped"):
        return _see_through(wrapped, depth + 1)
    if os.stat(real).st_size > _LARGEST_WRAPPER or name == "cli.js" or is_native(real):
        return real
    text = decode(read_file(real))
    if not re.match(r"#!.*sh\b", text) and not real.endswith("/bin/claude.exe"):
        return real  # it can be read as it is; `probe` decides whether it may be run
    code = [line.strip() for line in text.split("\n") if line.strip() and not line.lstrip().startswith("#")]
    only = len(code) == 1 and re.fullmatch(r"""exec +(?:node +)?(["']?)(/[^"'$`\\]+)\1 +"\$@\"""", code[0])
    if only and depth < 4:
        return _see_through(only[2], depth + 1)
    raise LimitsNotFound(f"{tilde(path)} is a wrapper script, which memwarden does not run; name the client behind it")


def find_client(named: str | None) -> str:
    """The real path of the client's executable. What may be a shim is taken only if there is nothing else."""
    reasons, doubtful = [], []
    for path in filter(os.path.isfile, [named] if named else _candidates()):
        try:
            if not _may_be_a_shim(real := _see_through(path)):
                return real
            doubtful.append(real)
        except LimitsNotFound as error:
            reasons.append(str(error))
        except (OSError, ValueError) as error:
            reasons.append(f"{tilde(path)} cannot be read: {cause(error)}")
    if doubtful:
        return min(doubtful, key=is_native)  # a script can at least be read
    missing = f"there is no client at {tilde(named)}" if named else "Claude Code is not on PATH or in its usual places"
    raise LimitsNotFound(reasons[0] if reasons else missing)


def find_node() -> str | None:
    """A shim has another real name, and would not work in the probe's empty home."""
    nodes = (path for path in _places("node") if os.path.isfile(path))
    return next((path for path in nodes if os.path.basename(os.path.realpath(path)).startswith("node")), None)
