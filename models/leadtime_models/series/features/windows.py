"""Windows of a panel, as the parts see them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from leadtime_models.arrays import Integers
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.effects.effects import Adjustment, Effects
from leadtime_models.series.panel import Panel
from leadtime_models.series.smoothing.process import Smoothed
from leadtime_models.series.smoothing.warping import Warp


@dataclass(frozen=True)
class WindowInputs:
    """What every kind of learner is given. Each predicts the smoother's error, in units of its spread.

    For training on a long horizon, only some of its steps are kept.
    """

    steps: Floats  # [windows, horizon, features]
    progress: Floats  # [windows, horizon]: each step's lead as a share of the horizon
    dates: Indexes  # [windows, horizon, calendar categories]
    summary: Floats  # [windows, features]
    recent: Floats  # [windows, steps, channels], oldest first
    codes: Indexes  # [windows, categories]: the target, the series, then static ones; 0 is unknown

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, windows: Integers | slice) -> WindowInputs:
        return WindowInputs(*(getattr(self, part.name)[windows] for part in fields(self)))

    def every_cell(self) -> tuple[Indexes, Indexes]:
        """The window and the step of each."""
        horizon = self.steps.shape[1]
        return np.divmod(np.arange(len(self) * horizon), horizon)

    @classmethod
    def join(cls, pieces: list[WindowInputs]) -> WindowInputs:
        """With each window's values together in memory, since training picks windows at random."""
        joined = (np.concatenate([getattr(piece, part.name) for piece in pieces]) for part in fields(cls))
        return cls(*map(np.ascontiguousarray, joined))


@dataclass(frozen=True)
class Windows:
    features: Callable[[], tuple[WindowInputs, list[str]]]  # with their names; the smoother needs none
    history: Floats  # [windows, context]: the target as it was
    counts: Indexes  # [windows]: values in the history, as far as it is read in full
    adjustment: Adjustment | None  # of the steps ahead
    warp: Warp
    smoothed: Smoothed
    widening: Floats | None  # [windows, horizon]: for what the parts cannot have learned to allow for

    def error_of(self, values: Floats) -> Floats:
        """From the target's unit to the parts', for [windows, horizon]."""
        values = values if self.adjustment is None else self.adjustment.remove(values)
        return np.asarray((self.warp.apply(values) - self.smoothed.mean) / self.smoothed.spread)

    def value_of(self, errors: Floats) -> Floats:
        """From the parts' unit to the target's, for quantiles [windows, horizon, levels]."""
        # Each level's values lie together in memory: NumPy is slow along an axis of only a few.
        mean, spread = self.smoothed.mean, self.smoothed.spread
        warped = np.empty((errors.shape[-1], *mean.shape), np.float32).transpose(1, 2, 0)
        if self.widening is not None:
            widened = spread * self.widening.astype(np.float32)
            mean, spread = mean + (spread - widened) * errors[..., errors.shape[-1] // 2], widened
        np.multiply(errors, spread[..., None], out=warped)
        warped += mean[..., None]
        values = self.warp.undo(warped)
        return values if self.adjustment is None else self.adjustment.restore(values)


def history_rows(panel: Panel, series: Indexes, origins: Indexes, before: int, after: int = 0) -> Indexes:
    """The rows around each origin. A series' first row stands in for the steps before it began."""
    firsts = panel.offsets[series][:, None]
    rows: Indexes = firsts + origins[:, None] + np.arange(-before, after)
    return np.maximum(rows, firsts, out=rows) if (origins < before).any() else rows


def adjusted_history(
    effects: Effects | None, panel: Panel, series: Indexes, origins: Indexes, history: Floats
) -> tuple[Floats, Adjustment | None]:
    """A target's history [windows, steps] without its effects, and those of the steps ahead."""
    if effects is None:
        return history, None
    steps = history.shape[1]
    adjustment = effects.read(panel, series, history_rows(panel, series, origins, steps, panel.horizon))
    return adjustment[:steps].remove(history), adjustment[steps:]
