"""Where our own files live. Idle hooks import this, so it needs nothing but `os`."""

import os

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_XDG = {"STATE": ".local/state", "CONFIG": ".config", "DATA": ".local/share"}


def home() -> str:
    return os.path.expanduser("~")


def working_directory() -> str:
    try:
        return os.getcwd()
    except OSError:  # it has been deleted
        return home()


def xdg(kind: str) -> str:
    """An XDG base directory. The specification has a relative value ignored."""
    value = os.environ.get(f"XDG_{kind}_HOME", "")
    return value if os.path.isabs(value) else os.path.join(home(), _XDG[kind])


def default_state_dir() -> str:
    return os.path.join(xdg("STATE"), "memwarden")


def config_file() -> str:
    return os.path.join(xdg("CONFIG"), "memwarden", "config.ini")


def shipped(name: str) -> str:
    """A file from the top of the repository, which the wheel carries inside the package."""
    inside = os.path.join(PACKAGE, name)
    return inside if os.path.exists(inside) else os.path.join(os.path.dirname(os.path.dirname(PACKAGE)), name)


def lasting_copy() -> str:
    """Where `install` puts the package, if it runs from a folder that the plugin's next update removes."""
    return os.path.join(xdg("DATA"), "memwarden", "copies", "current")


def is_in_the_plugin_cache(path: str) -> bool:
    return "/plugins/cache/" in path


def within(path: str, directory: str) -> bool:
    return path == directory or path.startswith(directory.rstrip("/") + "/")


def tilde(path: str) -> str:
    """A path as people write it."""
    top = home().rstrip("/")
    return "~" + path[len(top) :] if top and within(path, top) else path


def which(program: str) -> list[str]:
    """Every match on PATH. Relative entries are passed over: they would run a repository's files."""
    found = (os.path.join(entry, program) for entry in os.environ.get("PATH", "").split(os.pathsep))
    return [path for path in found if os.path.isabs(path) and os.path.isfile(path) and os.access(path, os.X_OK)]
