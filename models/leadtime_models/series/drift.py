"""Whether the covariates that vary in time have moved away from the training data."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leadtime_models.arrays import spaced
from leadtime_models.data.rows import Inputs
from leadtime_models.metrics.drift import Reference
from leadtime_models.report import Drift
from leadtime_models.series.arrays import Indexes, has_target
from leadtime_models.series.data.frame import SeriesFrame

_MOST_ROWS = 500_000


@dataclass(frozen=True)
class CovariateDrift:
    reference: Reference
    thinning: int  # one row in this many is used, in training and afterwards, so that their counts compare

    @classmethod
    def fit(cls, frame: SeriesFrame) -> CovariateDrift:
        layout, rows = frame.layout, np.flatnonzero(has_target(frame.targets))
        thinning = -(-len(rows) // _MOST_ROWS)
        names = [*layout.known.numbers, *layout.past.numbers, *layout.known.levels, *layout.past.levels]
        return cls(Reference.fit(names, _in_time_order(frame, rows, thinning)), thinning)

    def verify(self) -> None:
        if self.thinning < 1:
            raise ValueError("its drift reference is thinned to nothing")

    def check(self, frame: SeriesFrame, rows: Indexes) -> list[Drift]:
        types = frame.layout.known.numbers | frame.layout.past.numbers
        found = self.reference.check(_in_time_order(frame, rows, self.thinning))
        return [drift for drift in found if types.get(drift.feature) != "time"]  # times always move on


def _in_time_order(frame: SeriesFrame, rows: Indexes, thinning: int) -> Inputs:
    rows = rows[spaced(len(rows), -(-len(rows) // thinning))]
    rows = rows[np.argsort(frame.timeline[1][rows], kind="stable")]
    known, past = frame.steps["known"][rows], frame.steps["past"][rows]
    return Inputs(np.hstack([known.numbers, past.numbers], dtype=float), np.hstack([known.codes, past.codes]))
