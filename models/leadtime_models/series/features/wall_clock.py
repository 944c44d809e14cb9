"""Windows that span a clock change, for targets whose day follows the wall clock and not the sun."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import spaced
from leadtime_models.series.arrays import Indexes, runs
from leadtime_models.series.panel import Panel


@dataclass(frozen=True)
class WallClockWindows:
    """Each window as a series of its own, in which every day has the same number of steps."""

    panel: Panel
    leads: Indexes  # [windows, horizon]: the step ahead in `panel` that has each real step's time of day

    @classmethod
    def of(cls, panel: Panel, series: Indexes, origins: Indexes, context: int) -> WallClockWindows:
        assert panel.calendar.utc_offsets is not None
        utc_offsets, horizon = panel.calendar.utc_offsets, panel.horizon
        lengths, ahead = np.minimum(origins, context), panel.offsets[series] + origins
        sizes = lengths + horizon
        rows, firsts, starts = runs(ahead - lengths, sizes), *np.repeat([ahead - lengths, ahead], sizes, 1)
        moved = rows + utc_offsets[panel.time_index[starts - 1]] - utc_offsets[panel.time_index[rows]]
        rows = np.where(
            rows < starts, moved.clip(firsts, starts - 1), moved.clip(starts, starts + horizon - 1)
        )
        aligned = replace(
            panel,
            offsets=np.append(0, sizes.cumsum()),
            lengths=lengths,
            targets=panel.targets[rows],
            weights=None,
            known=panel.known.take(rows),
            past=panel.past.take(rows),
            static=panel.static.take(series),
            series_codes=panel.series_codes[series],
            time_index=panel.time_index[rows],
        )
        around = utc_offsets[panel.time_index[ahead[:, None] + np.arange(-1, horizon)]]
        return cls(aligned, (np.arange(horizon) + around[:, 1:] - around[:, :1]).clip(0, horizon - 1))


def follows_wall_clock(panel: Panel, ends: Indexes, target: int) -> bool:
    """Whether the day's shape moved with the clocks in the steps below `ends`, or they never changed."""
    day, utc_offsets = panel.calendar.steps_a_day, panel.calendar.utc_offsets
    if day == 1 or day not in panel.seasons:
        return False
    if utc_offsets is None:
        return True
    by_clock = by_sun = 0.0
    for series in spaced(panel.n_series, presets.Lookback.clock_series):
        rows = slice(panel.offsets[series], panel.offsets[series] + ends[series])
        values, jumps = panel.targets[rows, target], np.diff(utc_offsets[panel.time_index[rows]])
        for change in (np.flatnonzero(jumps) + 1).tolist():
            steps = day * min(7, change // day, (len(values) - change) // day)
            if steps:
                days = np.ma.masked_invalid(values[change - steps : change + steps]).reshape(2, -1, day)
                before, after = (days.mean(1).anom(1) / days.std()).filled(0)
                by_clock += np.square(after - np.roll(before, -jumps[change - 1])).sum()
                by_sun += np.square(after - before).sum()
    return bool(by_clock <= by_sun)
