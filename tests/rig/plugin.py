"""What real clients do with the plugin, for the tests and the evidence."""

import json
import shutil
import sys

from rig import client, facts, released, releases
from rig.home import REPOSITORY, write
from rig.sessions import install_plugin, manage

RELEASES = ("2.1.112", "2.1.200", "2.1.358")


def commands(home, version):
    """An apostrophe and a command substitution, which a shell would choke on or run."""
    executable = releases.executable(version)
    home.set_limits()
    facts.fill(home.store)
    install_plugin(executable, home)
    seen = {}
    for name, host in (("in a terminal", None), ("in an editor", "claude-vscode")):
        printed, sent = client.type_in(executable, home, "/memwarden:run search what's the pager $(:>shell-ran)", host)
        answer = facts.FACTS["paging"][0]
        seen[name] = {"printed": answer in printed, "requests": len(sent), "sent": answer in "".join(sent)}
    call = client.tool_call("Bash", command="memwarden get paging")
    sent = client.ask(executable, home, calls=[call], flags=["--allowedTools", "Bash"])
    return seen | {"a shell read it": (home.project / "shell-ran").exists(), "on the Bash tool's PATH": answer in sent}


def update(home):
    """Each commit of the marketplace is a new version of the plugin, which finds the history of the one before."""
    executable, upstream, url = releases.executable(releases.NEWEST), home.root / "upstream", "http://127.0.0.1:9/m.git"
    home.set_limits()
    facts.fill(home.store)
    (home.bin / "python3").symlink_to(sys.executable)
    write(home.path / ".gitconfig", f'[url "file://{upstream}"]\n\tinsteadOf = {url}\n')

    def installed():
        (entry,) = json.loads((home.claude / "plugins/installed_plugins.json").read_text())["plugins"][
            "memwarden@memwarden"
        ]
        return entry["version"]

    def updated():
        commit = home.commit(upstream)
        manage(executable, home, "marketplace", "update", "memwarden")
        manage(executable, home, "update", "memwarden@memwarden")
        return commit.startswith(installed())

    released.copy_checkout(upstream)
    shutil.copytree(REPOSITORY / ".claude-plugin", upstream / ".claude-plugin")
    first = home.commit(upstream)
    manage(executable, home, "marketplace", "add", url)
    manage(executable, home, "install", "memwarden@memwarden")
    seen = {"has this commit": first.startswith(installed())}
    client.ask(
        executable,
        home,
        calls=[client.tool_call("Bash", command=f"rm {home.store}/paging.md")],
        flags=["--allowedTools", "Bash"],
    )
    seen["has the next commit"] = updated()
    printed, _ = client.type_in(executable, home, "/memwarden:run show last --lost")
    seen["history is kept"] = facts.FACTS["paging"][0] in printed
    return seen
