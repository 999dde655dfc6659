"""Kill a real run at each of its writes, or fill the disk there, by having strace tamper with the system call."""

import re
import shutil

from rig.home import MEMWARDEN

_CALLS = {"kill": ("write", "fdatasync", "rename", "unlink"), "full": ("write", "pwrite64", "rename", "mkdir")}
_ALIASES = {"rename": "?rename,?renameat,?renameat2", "unlink": "?unlink,?unlinkat", "mkdir": "?mkdir,?mkdirat"}


def at_every_write(home, fault, arguments, stdin="", every=1):
    """Run memwarden with `fault` at each write in turn, each time from the same files. Yields a name for the step."""
    saved, log = home.root / "saved", home.root / "trace"
    shutil.copytree(home.path, saved, symlinks=True)

    def run(*tampering):
        shutil.rmtree(home.path)
        shutil.copytree(saved, home.path, symlinks=True)
        strace = ["/usr/bin/strace", "-o", log, *tampering]
        return home.execute([*strace, MEMWARDEN[0], "-B", *MEMWARDEN[1:], *arguments], stdin=stdin)

    assert run().returncode in (0, 1)
    trace, steps = log.read_text(errors="replace"), 0
    for call in _CALLS[fault]:
        total = len(re.findall(rf"(?m)^{call}(at2?)?\(", trace))
        # SQLite writes a page at a time; between two syncs one is much like the next.
        # And so is each of the hundreds of removals that clear a temporary folder.
        for nth in range(1, total + 1, 13 if call == "pwrite64" else total // 40 * 4 or every):
            effect = f"signal=KILL:when={nth}" if fault == "kill" else f"error=ENOSPC:when={nth}+"
            done = run("-e", f"inject={_ALIASES.get(call, call)}:{effect}")
            assert "Traceback" not in done.err, done.err
            steps += 1
            yield f"{fault} at {call} {nth}", done
    assert steps >= 2
