"""Every test gets a throwaway home, environment and PATH, so that none can meet the machine's own client."""

import os
import shutil
import tempfile

import pytest

from rig import facts, releases
from rig.fleet import Fleet
from rig.home import Home, settle

NO_SKIPS = bool(os.environ.get("MEMWARDEN_NO_SKIPS"))
LIBRARIES = {"the MCP SDK": releases.MCP_SDK, "markdown-it-py": releases.MARKDOWN_IT}
SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"


def _lack(need):
    if need == "root":
        return os.geteuid() != 0 and "needs root"
    if need == "clients":
        fetched = all(releases.executable(version).exists() for version in releases.PINS)
        return not fetched and "needs the real clients, which `python3 tests/rig/releases.py` fetches"
    if need in LIBRARIES:
        return not LIBRARIES[need].exists() and f"needs {need}, which .ci/run installs"
    return not shutil.which(need, path=SYSTEM_PATH) and f"needs {need}"


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*what): root, clients, or programs by name")


def pytest_runtest_setup(item):
    lacks = [_lack(need) for mark in item.iter_markers("needs") for need in mark.args]
    for lack in filter(None, lacks):
        (pytest.fail if NO_SKIPS else pytest.skip)(lack)


@pytest.fixture(autouse=True)
def home(monkeypatch):
    # Not pytest's tmp_path: its long names would overflow a socket's path and a slug.
    with tempfile.TemporaryDirectory(prefix="mw", ignore_cleanup_errors=True) as root:
        home = Home(root)
        for name in list(os.environ):
            monkeypatch.delenv(name)
        for name, value in home.env.items():
            monkeypatch.setenv(name, value)
        yield home


@pytest.fixture
def guarded(home):
    """A home with known limits and a healthy store of eight notes, after its first check."""
    home.set_limits()
    home.fill()
    settle()
    home.run("check")
    return home


@pytest.fixture
def learned(home):
    """The same, with a store of facts that share few words."""
    home.set_limits()
    facts.fill(home.store)
    settle()
    home.run("check")
    return home


@pytest.fixture
def kind():
    """Of the place of sync. A test may be parametrized with "git" too."""
    return "folder"


@pytest.fixture
def fleet(home, kind):
    return Fleet(home, kind)
