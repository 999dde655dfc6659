"""A throwaway copy of the state, for work that must not hold the real one, or cannot write in it."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from memwarden.base.config import Config
from memwarden.base.statefiles import BACKUP, LOCK, REPLACED, SET_ASIDE, UNPACKED


@contextmanager
def state_copy(config: Config, inside: str = "") -> Iterator[Config]:
    """It is made in the folder `inside`, or in the temporary one. Only its owner can read it."""
    left_out = shutil.ignore_patterns(*(each.pattern for each in (BACKUP, LOCK, REPLACED, SET_ASIDE, UNPACKED)))
    with tempfile.TemporaryDirectory(prefix=UNPACKED.name, dir=inside or None) as folder:
        with ExitStack() as held, suppress(FileNotFoundError, shutil.Error):  # a hook's files may go meanwhile
            fcntl.flock(held.enter_context(open(LOCK.path(config.state_dir))), fcntl.LOCK_SH)
            shutil.copytree(config.state_dir, folder, ignore=left_out, dirs_exist_ok=True)
        os.chmod(folder, 0o700)
        yield config._replace(state_dir=folder, copy_of=config.state_dir)
