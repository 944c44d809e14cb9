"""The errors that feature logic raises. `http/problems.py` turns each into an RFC 9457 reply."""

from collections.abc import Sequence

Location = Sequence[str | int]


class Problem(Exception):
    """Something the caller should be told. `detail` names the cause and the mend."""

    status = 500
    retry_after: int | None = None

    def __init__(self, detail: str) -> None:
        super().__init__(detail)
        self.detail = detail


class Unauthorized(Problem):
    status = 401


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class NotAcceptable(Problem):
    status = 406


class Conflict(Problem):
    status = 409


class TooLarge(Problem):
    status = 413


class Unsupported(Problem):
    status = 415


class Invalid(Problem):
    """A request that is well formed but cannot be honoured. `loc` is the path to the part at fault."""

    status = 422

    def __init__(self, detail: str, loc: Location = ()) -> None:
        super().__init__(detail)
        self.loc = tuple(loc)


class HungUp(Problem):
    """Nobody reads this reply. It ends the work, and shows in the log."""

    status = 400


class Busy(Problem):
    status = 429
    retry_after = 2


class QueueFull(Problem):
    status = 429
    retry_after = 10


class Unavailable(Problem):
    status = 503
    retry_after = 2


class SourceAway(Problem):
    """Unlike Leadtime's own database, a source is not waited for."""

    status = 503
    retry_after = 10


class DiskFull(Problem):
    status = 507


class StartupError(Exception):
    """A reason not to start, for the operator: commands print it without a traceback."""
