"""Failures that a person can act on. Each has a cause and a next step."""


class Error(Exception):
    code = "error"
    exit_status = 2

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def to_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "hint": self.hint}


class Usage(Error):
    """The request itself is wrong."""

    code = "usage"


class NotFound(Usage):
    """The request names something that is not there."""

    code = "not_found"


class Unusable(Error):
    """memwarden cannot do its job."""

    code = "unusable"


class Refused(Error):
    """A plan that would lose something, or that no longer applies."""

    code = "refused"
    exit_status = 1


def cause(error: BaseException) -> str:
    """An exception's reason, without Python's `[Errno 13]` dressing."""
    return error.strerror if isinstance(error, OSError) and error.strerror else str(error)


def as_error(error: OSError) -> Error:
    """A failure of the system, as one of ours."""
    place = f"{error.filename}: " if error.filename else ""
    return Unusable(place + cause(error), getattr(error, "hint", "check its mode, and the disk's free space"))
