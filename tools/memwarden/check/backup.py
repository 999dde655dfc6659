"""The backup that follows a check's report."""

from memwarden.base.errors import Error, as_error
from memwarden.history.maintenance import back_up
from memwarden.run import Run
from memwarden.terminal.output import complain


def back_up_or_warn(run: Run) -> None:
    """A failure leaves the earlier backup and the check's verdict as they are. The weekly run alerts if it lasts."""
    try:
        with run.locked() as history:
            back_up(history)
    except (Error, OSError) as failure:
        error = as_error(failure) if isinstance(failure, OSError) else failure
        complain(f"the backup was not renewed: {error.message}", error.hint)
