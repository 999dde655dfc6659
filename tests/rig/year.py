"""Live through many runs of the command line in one process, on a clock that the caller steps."""

import contextlib
import io
import json
import os
import time

from memwarden.cli.main import main


class Clock:
    def __init__(self, monkeypatch, home, start):
        self.now, self.home = start, home
        monkeypatch.setattr(time, "time", lambda: self.now)
        monkeypatch.setattr(os, "fsync", lambda _: None)  # a year of them takes too long
        monkeypatch.chdir(home.project)

    def write(self, name, text):
        (self.home.store / name).write_text(text)
        os.utime(self.home.store / name, (self.now, self.now))

    def run(self, *arguments, may_fail=False):
        with contextlib.redirect_stdout(printed := io.StringIO()):
            status = main([*map(str, arguments), "--json"])
        assert may_fail or status != 2, printed.getvalue()
        return json.loads(printed.getvalue().splitlines()[-1]) | {"exit": status}
