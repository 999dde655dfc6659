"""A throwaway home, and memwarden run inside it as a user would run it."""

import ctypes
import json
import os
import pty
import re
import shutil
import sqlite3
import subprocess
import sys
import termios
import time
import zlib
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from rig.forks import Forks, can_fork

REPOSITORY = Path(__file__).resolve().parents[2]
PACKAGE = REPOSITORY / "tools" / "memwarden"
PYTHON = os.environ.get("MEMWARDEN_PYTHON") or sys.executable  # the one that runs memwarden; pytest needs a newer one
MEMWARDEN = [PYTHON, "-I", str(PACKAGE)]  # as a `launcher`, this gives a real process
FORKS = Forks(PYTHON, PACKAGE)
# Only these reach a throwaway PATH, so that a client installed on the machine is never found.
_NAMES = ("sh", "bash", "env", "cat", "ls", "rm", "sleep", "git", "node")
PROGRAMS = {name: path for name in _NAMES if (path := shutil.which(name, path="/usr/bin:/bin") or shutil.which(name))}
NOBODY = 65534


def pointers(count, first=1, hook="a hook"):
    return "".join(f"- [Note {n}](note-{n}.md) — {hook}\n" for n in range(first, first + count))


def note(name, body=None, type="project", description=None, extra=""):
    head = f"name: {name}\ndescription: {description or f'about {name}'}\ntype: {type}\n{extra}"
    return f"---\n{head}---\n\n{body or f'The body of {name}.'}\n"


def settle():
    """Wait until memwarden trusts the stats of what was just written. Fresher files are read again at its next look."""
    time.sleep(0.02)


def write(path, content, age=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode("utf-8", "surrogateescape"))
    if age is not None:
        os.utime(path, (time.time() - age,) * 2)
    return path


def contents(directory):
    """Every file below `directory`, with its bytes and mode."""
    files = (path for path in sorted(directory.rglob("*")) if path.is_file())
    return {str(path.relative_to(directory)): (path.read_bytes(), path.stat().st_mode) for path in files}


class Forked(list):
    """A launcher for which a fork of a warm process may stand in. Its words start a real process that does the same."""

    def __init__(self, words, seconds_ahead=0):
        super().__init__(words)
        self.seconds_ahead = seconds_ahead


QUICKLY = Forked(MEMWARDEN)


class Home:
    def __init__(self, root):
        self.root = Path(root).resolve()
        self.path = self.root / "home"
        self.claude = self.path / ".claude"
        self.settings = self.claude / "settings.json"
        self.state = self.path / ".local/state/memwarden"
        self.bin = self.root / "bin"
        for directory in (self.claude, self.bin, self.root / "tmp"):
            directory.mkdir(parents=True)
        for name, program in PROGRAMS.items():
            (self.bin / name).symlink_to(program)
        self.env = {
            "HOME": str(self.path),
            "PATH": str(self.bin),
            "TMPDIR": str(self.root / "tmp"),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
        }
        self.project = self.add_project("shop")
        self.store = self.store_of(self.project)

    def store_of(self, project):
        return self.claude / "projects" / re.sub("[^A-Za-z0-9]", "-", str(project)) / "memory"

    def add_project(self, name):
        project = self.path / "src" / name
        project.mkdir(parents=True, exist_ok=True)
        file = self.path / ".claude.json"
        config = json.loads(file.read_text()) if file.exists() else {"projects": {}}
        config["projects"][str(project)] = {}
        file.write_text(json.dumps(config))
        return project

    def fill(self, notes=8, store=None):
        """A healthy store."""
        store = store or self.store
        write(store / "MEMORY.md", pointers(notes))
        for n in range(1, notes + 1):
            write(store / f"note-{n}.md", note(f"note-{n}"))
        return store

    def configure(self, text):
        return write(self.path / ".config/memwarden/config.ini", text)

    def set_limits(self, more=""):
        self.configure(f"[limits]\nlines = 200\nunits = 25000\n{more}")

    def lock(self, age=0, store=None):
        """What the client does as a consolidation starts."""
        return write((store or self.store) / ".consolidate-lock", "4242", age)

    def consolidate(self):
        """A consolidation that takes a note of the store that `fill` made."""
        self.lock()
        (self.store / "note-8.md").unlink()

    def execute(self, command, stdin="", cwd=None, env=None, timeout=120, launcher=(), **options):
        words = list(map(str, command))
        stdin = stdin if isinstance(stdin, bytes) else stdin.encode()
        cwd = cwd or (self.project if self.project.exists() else self.path)
        env = self.env | (env or {})
        if isinstance(launcher, Forked) and can_fork(env) and not options:
            done = FORKS.run(words, stdin, cwd, env, timeout, launcher.seconds_ahead)
        else:
            words = [*map(str, launcher), *words]
            done = subprocess.run(words, input=stdin, capture_output=True, cwd=cwd, env=env, timeout=timeout, **options)
        done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        return done

    def run(self, *arguments, status=0, launcher=QUICKLY, **options):
        """Run memwarden, and hold it to an exit status unless that is None."""
        done = self.execute(arguments, launcher=launcher, **options)
        assert "Traceback" not in done.err, done.err
        assert status in (None, done.returncode), f"exit {done.returncode}\n{done.out}{done.err}"
        return done

    def in_terminal(self, *arguments, typed="", status=0):
        """Run memwarden in a terminal, where each character of `typed` is a line, and then input ends."""
        screen, terminal = pty.openpty()
        modes = termios.tcgetattr(terminal)
        modes[3] &= ~termios.ECHO  # all is typed ahead
        termios.tcsetattr(terminal, termios.TCSANOW, modes)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        command, env = [*MEMWARDEN, *map(str, arguments)], self.env | {"NO_COLOR": "1"}
        with subprocess.Popen(command, cwd=self.project, env=env, **streams) as process:
            os.close(terminal)
            os.write(screen, "".join(f"{key}\n" for key in typed).encode() + b"\x04")
            shown = b""
            with suppress(OSError):  # which is how a terminal ends
                while more := os.read(screen, 65536):
                    shown += more
        os.close(screen)
        text = shown.decode().replace("\r\n", "\n")
        assert process.returncode == status and "Traceback" not in text, text
        return text

    @contextmanager
    def talking(self, *arguments, env=None):
        """Yield a function that sends a running memwarden one JSON-RPC message, and returns its next."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [*MEMWARDEN, *arguments], cwd=self.project, env=self.env | (env or {}), **pipes
        ) as process:

            def say(message):
                print(json.dumps({"jsonrpc": "2.0"} | message), file=process.stdin, flush=True)
                return json.loads(process.stdout.readline())

            yield say

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).out)

    def check(self, *arguments, **options):
        return self.json("check", *arguments, **options)

    def hook(self, event, *arguments, env=None, launcher=QUICKLY, status=0, **fields):
        """Run the hook as the client would; return what it tells the client, if anything."""
        payload = {"hook_event_name": event, "session_id": "session-1", "cwd": str(self.project)} | fields
        env = {"MEMWARDEN_DEBUG": "1"} | (env or {})
        done = self.run("hook", *arguments, stdin=json.dumps(payload), env=env, launcher=launcher, status=status)
        return json.loads(done.out) if done.out else None

    def events(self, *arguments):
        return self.json("log", *arguments)["events"]

    def git(self, *arguments, cwd=None):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "init.defaultBranch=main")
        return self.execute(["git", *identity, *arguments], cwd=cwd, check=True).out.strip()

    def commit(self, project=None):
        self.git("init", "-q", cwd=project)
        self.git("add", "-A", cwd=project)
        self.git("commit", "-q", "--allow-empty", "-m", f"work in {project}", cwd=project)
        return self.git("rev-parse", "HEAD", cwd=project)


def unprivileged():
    """For `preexec_fn`: file modes bind the child even if it is root."""
    drop_from_bounding_set, overrides = 24, (1, 2)
    for capability in overrides if os.geteuid() == 0 else ():
        assert ctypes.CDLL(None).prctl(drop_from_bounding_set, capability, 0, 0, 0) == 0


def later(seconds):
    """A launcher whose clock is `seconds` ahead."""
    script = (
        f"import runpy, time; now = time.time; time.time = lambda: now() + {seconds}; "
        f"runpy.run_path({str(PACKAGE)!r}, run_name='__main__')"
    )
    return Forked([PYTHON, "-I", "-c", script], seconds)


def killed_at(function, ending):
    """A launcher that is killed as it calls that function of `os` with a first or second argument that ends so."""
    # A plan replaces a file through the C library, and encodes the two paths for that just before.
    functions = ["replace", "fsencode"] if function == "replace" else [function]
    script = f"""import functools, os, runpy
def call(real, *given, **more):
    if any(str(each).endswith({ending!r}) for each in given[:2] if not isinstance(each, bytes)):
        os.kill(os.getpid(), 9)
    return real(*given, **more)
for function in {functions}:
    setattr(os, function, functools.partial(call, getattr(os, function)))
runpy.run_path({str(PACKAGE)!r}, run_name='__main__')"""
    return [PYTHON, "-I", "-c", script]


def text_of(store):
    return "\n".join(data.decode(errors="replace") for data, _ in markdown(store).values())


def markdown(store):
    return {name: file for name, file in contents(store).items() if name.endswith(".md")}


def sql(home, statement):
    with closing(sqlite3.connect(home.state / "state.db")) as connection, connection:
        return connection.execute(statement).fetchall()


def everything_in_the_state(home):
    raw = b"".join(data for data, _ in contents(home.state).values())
    return raw + b"".join(zlib.decompress(data) for (data,) in sql(home, "SELECT data FROM copies"))


def rules(report):
    """The rules of all findings in a check's or a lint's report."""
    return sorted(finding["rule"] for part in [report, *report["stores"]] for finding in part.get("findings", ()))


def modules_loaded(home, *arguments, **options):
    """The modules that a run imports: ours without the package's name, and the standard library's."""
    printed = home.run(*arguments, launcher=[*MEMWARDEN[:2], "-X", "importtime", PACKAGE], **options).err
    names = {line.split()[-1] for line in printed.splitlines()}
    ours = {name.removeprefix("memwarden.") for name in names if name.startswith("memwarden.")}
    return {name for name in ours if not (PACKAGE / name.replace(".", "/")).is_dir()}, names
