"""`max_seconds`, shared out among the stages of one training."""

import math
import time
from collections.abc import Callable

from leadtime_models.notices import Notice

OutOfTime = Callable[[], bool]
CUT_SHORT = Notice(code="max_seconds", message="Training stopped early, at `max_seconds`.")


def never() -> bool:
    return False


class TimeLimit:
    """It runs from when it is made."""

    def __init__(self, seconds: float | None) -> None:
        self._end, self._cut_short = time.monotonic() + (seconds or math.inf), False

    def share(self, fraction: float) -> OutOfTime:
        """For a stage that may take this fraction of what is left, and stops when told that it has."""
        now = time.monotonic()
        deadline = now + fraction * (self._end - now)

        def out_of_time() -> bool:
            is_late = time.monotonic() >= deadline
            self._cut_short |= is_late
            return is_late

        return out_of_time

    def notices(self) -> list[Notice]:
        return [CUT_SHORT] if self._cut_short else []
