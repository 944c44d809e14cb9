"""What the client raises and warns."""

from collections.abc import Sequence
from typing import Any

from leadtime.client.shapes import Job


class LeadtimeError(Exception):
    """The service refused a request. `status` is None where no HTTP reply says why."""

    def __init__(self, detail: str, status: int | None = None, errors: Sequence[dict[str, Any]] = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status
        self.errors = list(errors)


class JobError(LeadtimeError):
    """A job failed or was cancelled."""

    def __init__(self, job: Job) -> None:
        reason = f": {job['error']['message']}" if job["error"] else "."
        super().__init__(f"Job {job['id']} {job['status']}{reason}")
        self.job = job


class LeadtimeWarning(UserWarning):
    """A warning that came with a reply."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
