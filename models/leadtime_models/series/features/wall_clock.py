"""Windows that span a clock change, for targets whose day follows the wall clock and not the sun.

A day may do both: in a load, the morning follows the clocks, and lighting and night-time timers do not.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import spaced
from leadtime_models.series.arrays import Floats, Indexes, runs
from leadtime_models.series.panel import Panel


@dataclass(frozen=True)
class WallClockWindows:
    """Each window as a series of its own, in which every day has the same number of steps."""

    panel: Panel
    leads: Indexes  # [windows, horizon]: the step ahead in `panel` that has each real step's time of day
    shares: Floats  # [targets, windows, horizon]: of each real step, that moves with the clocks

    @classmethod
    def of(
        cls, panel: Panel, series: Indexes, origins: Indexes, context: int, shares: Floats
    ) -> WallClockWindows:
        assert panel.calendar.utc_offsets is not None
        utc_offsets, horizon = panel.calendar.utc_offsets, panel.horizon
        lengths, ahead = np.minimum(origins, context), panel.offsets[series] + origins
        sizes = lengths + horizon
        real, firsts, starts = runs(ahead - lengths, sizes), *np.repeat([ahead - lengths, ahead], sizes, 1)
        moved = real + utc_offsets[panel.time_index[starts - 1]] - utc_offsets[panel.time_index[real]]
        rows = np.where(
            real < starts, moved.clip(firsts, starts - 1), moved.clip(starts, starts + horizon - 1)
        )
        aligned = replace(
            panel,
            offsets=np.append(0, sizes.cumsum()),
            lengths=lengths,
            targets=_mixed(panel.targets[rows], panel.targets[real], shares.T[_hours(panel, rows)]),
            weights=None,
            known=panel.known.take(rows),
            past=panel.past.take(rows),
            static=panel.static.take(series),
            series_codes=panel.series_codes[series],
            time_index=panel.time_index[rows],
        )
        around = utc_offsets[panel.time_index[ahead[:, None] + np.arange(-1, horizon)]]
        leads = (np.arange(horizon) + around[:, 1:] - around[:, :1]).clip(0, horizon - 1)
        return cls(aligned, leads, shares[:, _hours(panel, ahead[:, None] + np.arange(horizon))])

    def at_real_steps(self, quantiles: Floats, target: int) -> Floats:
        """From a forecast [windows, horizon, levels] of `panel`."""
        by_clock = np.take_along_axis(quantiles, self.leads[..., None], 1)
        return _mixed(by_clock, quantiles, self.shares[target, ..., None])


def _mixed(by_clock: Floats, by_sun: Floats, shares: Floats) -> Floats:
    return np.where(
        shares == 1, by_clock, np.where(shares == 0, by_sun, by_sun + shares * (by_clock - by_sun))
    )


def _hours(panel: Panel, rows: Indexes) -> Indexes:
    calendar = panel.calendar
    return np.asarray(calendar.codes[panel.time_index[rows], calendar.code_names.index("hour")] - 1, np.int64)


def fit_clock_shares(panel: Panel, ends: Indexes) -> Floats:
    """[targets, hours]: how much of each moved with the clocks below `ends`; all, if they never changed."""
    day, targets = panel.calendar.steps_a_day, range(panel.targets.shape[1])
    if day == 1 or day not in panel.seasons:
        return np.zeros((len(targets), 24), np.float32)
    return np.array([_shares(panel, ends, target) for target in targets], np.float32)


def _shares(panel: Panel, ends: Indexes, target: int) -> Floats:
    """The day as a whole follows the clocks or the sun, and each hour departs from that as far as shown."""
    changes = list(_changes(panel, ends, target))
    if not changes:
        return np.ones(24)
    happened, by_hour = map(np.stack, zip(*changes, strict=True))
    expected = by_hour.sum(2)
    overall = float(np.sum((happened - expected) ** 2) <= np.sum(happened**2))
    left = happened - overall * expected
    # Differences along the day take out what the weather did.
    left, by_hour = (np.concatenate(one - np.roll(one, 1, 1)) for one in (left, by_hour))
    noise, products = np.abs(left).mean() + 1e-6, by_hour.T @ by_hour
    pull = (noise / presets.Lookback.clock_sd) ** 2 * np.eye(24)
    departures = np.linalg.solve(products + pull, by_hour.T @ left)
    shares = overall + departures * (
        np.abs(departures) * np.sqrt(products.diagonal()) > presets.Lookback.clock_evidence * noise
    )
    # In quarters, so that a day which keeps one clock has exactly its own values, zeros included.
    return np.asarray(np.round(4 * shares).clip(0, 4) / 4)


def _changes(panel: Panel, ends: Indexes, target: int) -> Iterator[tuple[Floats, Floats]]:
    """How the day's shape changed [steps], and how each hour would have changed it [steps, hours]."""
    day, utc_offsets = panel.calendar.steps_a_day, panel.calendar.utc_offsets
    if utc_offsets is None:
        return
    for series in spaced(panel.n_series, presets.Lookback.clock_series):
        rows = panel.offsets[series] + np.arange(ends[series])
        values, jumps = panel.targets[rows, target], np.diff(utc_offsets[panel.time_index[rows]])
        for change in (np.flatnonzero(jumps) + 1).tolist():
            steps = day * min(7, change // day, (len(values) - change) // day)
            if steps:
                days = np.ma.masked_invalid(values[change - steps : change + steps]).reshape(2, -1, day)
                shapes = days.mean(1).anom(1)
                before, after = (shapes / shapes.std(1)[:, None]).filled(0)
                expected = np.roll(before, -jumps[change - 1]) - before
                by_hour = np.eye(24)[_hours(panel, rows[change : change + day])] * expected[:, None]
                yield after - before, by_hour
