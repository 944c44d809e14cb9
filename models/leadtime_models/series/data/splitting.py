"""The validation split of a panel: one cut in time through every series."""

from __future__ import annotations

import numpy as np

from leadtime_models.arrays import spaced
from leadtime_models.data.spec import Validation
from leadtime_models.data.splits import split_times
from leadtime_models.errors import InputError
from leadtime_models.series.arrays import Indexes, has_target, offsets_of, runs
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.panel import Panel, PanelSplit

MOST_VALIDATION_WINDOWS = 4096


def default_validation(frame: SeriesFrame, given: Validation) -> Validation:
    """Whole horizons, about 15% of the rows: enough to stop and calibrate on, with most left to learn."""
    horizon = frame.layout.horizon
    counts = np.add.reduceat(has_target(frame.targets), frame.offsets[:-1], dtype=np.int64)
    most = 60 if len(counts) < 5 else max(3, 400 // (len(counts) * horizon))
    horizons = np.clip(np.round(0.15 * counts / horizon), 1, most)
    wanted = np.minimum(horizons * horizon, counts // 2).sum()
    rows_by_time = _rows_by_time(frame)
    from_the_end = np.cumsum(rows_by_time[rows_by_time > 0][::-1])
    last = min(int(np.searchsorted(from_the_end, wanted)) + 1, len(from_the_end) - 1)
    return given.model_copy(update={"last": max(last, 1)})


def split_panel(frame: SeriesFrame, panel: Panel, validation: Validation) -> PanelSplit:
    time_type = frame.layout.clock.values(frame.timeline[0][:1]).type
    cuts = split_times(frame.keys()[_rows_by_time(frame) > 0], validation, time_type)
    train_ends, starts = (frame.steps_before(key) for key in cuts)
    series, origins = windows_from(panel, starts, panel.horizon, MOST_VALIDATION_WINDOWS)
    if not len(series):
        raise InputError(
            "No series has a value both before and inside the validation part, so no forecast could be "
            "checked. Send longer series, or hold out other times with `validation`.",
            ("validation",),
        )
    return PanelSplit(train_ends, starts, series, origins)


def windows_from(panel: Panel, starts: Indexes, horizon: int, most: int) -> tuple[Indexes, Indexes]:
    """Back-to-back windows from each series' start to its end that have a target to score and one before."""
    seen_before = offsets_of(has_target(panel.targets))
    heads = panel.offsets[:-1]
    after_first_value = np.searchsorted(seen_before, seen_before[heads] + 1) - heads
    starts = np.maximum(starts, after_first_value)
    counts = np.maximum(-((starts - panel.lengths) // horizon), 0)
    series = np.repeat(np.arange(panel.n_series), counts)
    origins = starts[series] + horizon * runs(np.zeros_like(counts), counts)
    rows = heads[series] + origins
    scored = np.flatnonzero(seen_before[rows + horizon] > seen_before[rows])
    chosen = scored[spaced(len(scored), most)]
    return series[chosen], origins[chosen]


def _rows_by_time(frame: SeriesFrame) -> Indexes:
    times, places = frame.timeline
    return np.bincount(places[has_target(frame.targets)], minlength=len(times))
