"""The history that the smoother reads."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from leadtime_models.arrays import unlocked_property
from leadtime_models.series.arrays import Floats, Indexes


@dataclass(frozen=True)
class Context:
    """Windows newest first, with gaps filled from their neighbours and the newest value taken off."""

    values: Floats  # [windows, steps]
    newest: Floats  # [windows, 1]
    seen: NDArray[np.bool_]  # [windows, steps]
    inside: NDArray[np.bool_]  # [windows, steps]: back to the oldest value seen
    lengths: Indexes  # [windows]
    covariates: Floats  # [covariates, windows, steps], filled and shifted as the values are
    ahead: Floats  # [covariates, windows, horizon], shifted likewise

    @classmethod
    def of(cls, warped: Floats, columns: Floats, if_empty: Floats | float = 0.0) -> Context:
        """Takes oldest first: [windows, steps] and [covariates, windows, steps + horizon]."""
        steps = warped.shape[1]
        seen = ~np.isnan(warped)
        oldest = seen.argmax(1)[:, None]
        values, before = warped[:, ::-1], columns[:, :, steps - 1 :: -1]
        if not seen.all():
            places = np.maximum.accumulate(np.where(seen, np.arange(steps), oldest), 1)[:, ::-1]
            windows = np.arange(len(warped))[:, None]
            values = np.where(seen.any(1, keepdims=True), warped[windows, places], if_empty)
            before = columns[:, windows, places]
        lengths = steps - oldest[:, 0]
        inside = np.arange(steps) < lengths[:, None]
        newest, shift = values[:, :1], before[:, :, :1]
        ahead = columns[:, :, steps:] - shift
        return cls(values - newest, newest, seen[:, ::-1], inside, lengths, before - shift, ahead)

    @unlocked_property
    def degrees(self) -> Floats:
        """[windows]: how many values are left to judge by, once one has set the level."""
        return np.asarray(np.maximum(self.seen.sum(1) - 1, 0), np.float32)
