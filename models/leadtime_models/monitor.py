"""How training tells its caller where it is."""

from typing import Protocol

from leadtime_models.report import Epoch


class Monitor(Protocol):
    """Hears of progress. An exception raised here stops training."""

    def stage(self, name: str, done: int | None = None, total: int | None = None) -> None: ...

    def epoch(self, epoch: Epoch) -> None: ...


class Silent:
    """The monitor of a caller that does not listen."""

    def stage(self, name: str, done: int | None = None, total: int | None = None) -> None:
        pass

    def epoch(self, epoch: Epoch) -> None:
        pass
