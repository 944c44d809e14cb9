"""Whether the covariates that vary in time have moved away from the training data."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leadtime_models.arrays import State, nest, spaced, unnest
from leadtime_models.columns.rows import Inputs
from leadtime_models.evaluation.drift import Reference
from leadtime_models.report import Drift
from leadtime_models.series.arrays import has_target
from leadtime_models.series.panel import Indexes
from leadtime_models.series.tracks import Tracks

_MOST_ROWS = 500_000


@dataclass(frozen=True)
class Watch:
    reference: Reference
    thinning: int  # one row in this many is used, in training and afterwards, so that their counts compare

    @classmethod
    def fit(cls, tracks: Tracks) -> Watch:
        layout, rows = tracks.layout, np.flatnonzero(has_target(tracks.targets))
        thinning = -(-len(rows) // _MOST_ROWS)
        names = [*layout.known.numbers, *layout.past.numbers, *layout.known.levels, *layout.past.levels]
        return cls(Reference.fit(names, _in_time_order(tracks, rows, thinning)), thinning)

    def check(self, tracks: Tracks, rows: Indexes) -> list[Drift]:
        types = tracks.layout.known.numbers | tracks.layout.past.numbers
        found = self.reference.check(_in_time_order(tracks, rows, self.thinning))
        return [drift for drift in found if types.get(drift.feature) != "time"]  # times always move on

    def state(self) -> State:
        return nest(reference=self.reference.state(), own=({}, {"thinning": self.thinning}))

    @classmethod
    def from_state(cls, state: State) -> Watch:
        thinning = max(int(unnest(state, "own")[1]["thinning"]), 1)
        return cls(Reference.from_state(unnest(state, "reference")), thinning)


def _in_time_order(tracks: Tracks, rows: Indexes, thinning: int) -> Inputs:
    rows = rows[spaced(len(rows), -(-len(rows) // thinning))]
    rows = rows[np.argsort(tracks.timeline[1][rows], kind="stable")]
    known, past = tracks.steps["known"][rows], tracks.steps["past"][rows]
    return Inputs(np.hstack([known.numbers, past.numbers], dtype=float), np.hstack([known.codes, past.codes]))
