"""Find the installed client, without running anything."""

import os
import re
from collections.abc import Iterator

from memwarden.base.errors import cause
from memwarden.base.files import decode, names_in, read_file
from memwarden.base.paths import home, tilde, which, xdg

_NATIVE = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_LARGEST_WRAPPER = 64 << 10
_BIN_FOLDERS = (
    ".local/bin",
    ".claude/local",
    ".claude/local/node_modules/.bin",
    ".npm-global/bin",
    ".npm/bin",
    ".bun/bin",
    ".yarn/bin",
    ".volta/tools/image/packages/@anthropic-ai/claude-code/bin",
    ".linuxbrew/bin",
    "node_modules/.bin",
    "bin",
)
_PACKAGES = (".claude/local/node_modules", ".npm-global/lib/node_modules", ".local/lib/node_modules")


class LimitsNotFound(Exception):
    """One way of learning the limits has failed, for the reason given."""


def release(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d{1,9}", version)[:3])


def _newest_first(directory: str) -> list[str]:
    return [os.path.join(directory, name) for name in sorted(names_in(directory), key=release, reverse=True)]


def _places(program: str) -> Iterator[str]:
    """PATH, then the usual places under HOME: a unit has almost no PATH."""
    yield from which(program)
    yield from (os.path.join(home(), folder, program) for folder in _BIN_FOLDERS)
    tools = (f"{xdg('DATA')}/mise/installs/{tool}" for tool in ("claude", "claude-code", "node"))
    for versions in (f"{home()}/.nvm/versions/node", *tools):
        for version in _newest_first(versions):
            yield from (f"{version}/bin/{program}", f"{version}/{program}")


def _candidates() -> Iterator[str]:
    yield from _places("claude")
    yield from _newest_first(f"{xdg('DATA')}/claude/versions")
    for folder in _PACKAGES:
        yield from (f"{home()}/{folder}/@anthropic-ai/claude-code/{name}" for name in ("bin/claude.exe", "cli.js"))


def is_native(path: str) -> bool:
    return read_file(path, 4, truncate=True) in _NATIVE


def _see_through(path: str, depth: int = 0) -> str:
    """The client behind links, and behind a script that does nothing but `exec` one fixed path."""
    real = os.path.realpath(path)
    if os.stat(real).st_size > _LARGEST_WRAPPER or os.path.basename(real) == "cli.js" or is_native(real):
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
    """The real path of the client's executable."""
    reasons = []
    for path in [named] if named else _candidates():
        try:
            if os.path.isfile(path):
                return _see_through(path)
        except LimitsNotFound as error:
            reasons.append(str(error))
        except (OSError, ValueError) as error:
            reasons.append(f"{tilde(path)} cannot be read: {cause(error)}")
    missing = f"there is no client at {tilde(named)}" if named else "Claude Code is not on PATH or in its usual places"
    raise LimitsNotFound(reasons[0] if reasons else missing)


def find_node() -> str | None:
    return next((path for path in _places("node") if os.path.isfile(path)), None)
