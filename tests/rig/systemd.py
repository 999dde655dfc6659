"""Build the wheel, and follow `unattended.py` under a real `systemd --user`. Needs root."""

import json
import shutil
import sys
from pathlib import Path

from rig import releases
from rig.home import REPOSITORY

HERE = Path(__file__).parent
SYSTEM_PATH = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
NEEDS = ("root", "clients", "systemctl", "setpriv", "ip", "dbus-daemon", "dunst", "Xvfb", "notify-send", "pipx")


def build_wheel(home):
    home.execute(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home.root / "dist"],
        cwd=REPOSITORY,
        check=True,
    )
    return next(home.root.glob("dist/*.whl"))


def observe(home):
    wheel = build_wheel(home)
    shutil.copy(HERE / "unattended.py", wheel.parent)
    for path in (wheel.parent, *wheel.parent.iterdir()):
        path.chmod(0o755)
    client = releases.executable(releases.NEWEST)
    script = ["/usr/bin/python3", "-I", "unattended.py", wheel.name, client]
    done = home.execute([HERE / "with-user-manager", *script], cwd=wheel.parent, env=SYSTEM_PATH, timeout=400)
    assert done.returncode == 0, done.out + done.err
    return json.loads(done.out)
