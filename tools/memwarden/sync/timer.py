"""The timer for sync. It has units of its own, so that the guard's keep their sandbox."""

from memwarden.base.config import Config
from memwarden.install.lasting_copy import put_lasting_copy
from memwarden.install.systemd import SYNC_UNITS, InstallOptions, put_units, take_units, unit_directory


def start_timer(config: Config) -> bool:
    """Returns whether a user manager is there to run it."""
    if not (directory := unit_directory()):
        return False
    put_lasting_copy()
    put_units(directory, SYNC_UNITS, config, InstallOptions(None, None))
    return True


def stop_timer() -> None:
    take_units(SYNC_UNITS)
