"""Many series on their time grid, in flat arrays: all that a forecaster sees."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from leadtime_models.series.arrays import Codes, Floats, Indexes, runs, runs_of

_FEWEST_SEASONAL_CHANGES = 4


@dataclass(frozen=True)
class PanelColumns:
    """Columns of one role. Numbers are unscaled, and NaN where empty."""

    numbers: Floats  # [rows, len(number_names)]
    codes: Codes  # [rows, len(code_names)]; 0 is empty or unseen
    number_names: tuple[str, ...]
    code_names: tuple[str, ...]
    sizes: tuple[int, ...]  # how many codes each category has, 0 included

    def take(self, rows: Indexes) -> PanelColumns:
        return replace(self, numbers=self.numbers[rows], codes=self.codes[rows])


@dataclass(frozen=True)
class Periods:
    """The stretches of whole days that steps cover. Steps under a day share their day's."""

    starts: Indexes  # [periods]: days since 1970, ascending
    stops: Indexes
    of_time: Indexes  # [times]: each time's period


@dataclass(frozen=True)
class Calendar(PanelColumns):
    """A row for each distinct time. Numbers are within [-1, 1], and never NaN."""

    periods: Periods | None = None  # None where times are step numbers
    country: str | None = None
    steps_a_day: int = 1  # more only for steps under a day in a time zone
    utc_offsets: Indexes | None = None  # [times], in steps; None if the clocks never change among them


@dataclass(frozen=True)
class Panel:
    """Series laid end to end, one row a step, so that row `offsets[s] + k` is step k of series s.

    A series has `lengths[s]` rows of history, gaps included, and then `horizon` rows for the steps ahead,
    which hold the calendar and any known covariates, and no targets.

    An *origin* counts the steps of history that a forecast may use: from origin o it reads targets and
    past-only inputs at steps below o, and forecasts steps o to o + horizon - 1. So 1 <= o <= lengths[s].
    At forecast time a series holds only its last `context` steps: a step's number carries no meaning.
    """

    offsets: Indexes  # [series + 1]
    lengths: Indexes  # [series]
    horizon: int
    seasons: tuple[int, ...]  # in steps, the main one first: (24, 168) hourly, (7, 364) daily, (1,) if none
    targets: Floats  # [rows, targets]; NaN is a gap
    weights: Floats | None  # [rows]
    known: PanelColumns  # [rows]: known in advance
    past: PanelColumns  # [rows]: usable only before the origin
    static: PanelColumns  # [series]
    series_codes: Codes  # [series]: 1 to n_known_series, or 0 for one that training never saw
    n_known_series: int
    calendar: Calendar
    time_index: Codes  # [rows]: each row's place in `calendar`, which is in time order
    bounds: tuple[tuple[float, float], ...]  # each target's (low, high); infinite where it has none

    @property
    def n_series(self) -> int:
        return len(self.lengths)

    @property
    def season(self) -> int:
        return self.seasons[0]

    def rows_ahead(self, series: Indexes, origins: Indexes, horizon: int) -> Indexes:
        """[windows, horizon]: the rows that are forecast from each origin."""
        return (self.offsets[series] + origins)[:, None] + np.arange(horizon)

    def history(self, series: Indexes, origins: Indexes, steps: int) -> Floats:
        """[windows, steps, targets]: the targets before each origin; NaN before a series began."""
        values = runs_of(self.targets, self.offsets[series] + origins - steps, steps)
        if (origins < steps).any():
            values[np.arange(-steps, 0) < -origins[:, None]] = np.nan
        return values

    def seasonal_changes(self, ends: Indexes) -> Floats:
        """[series, targets]: what MASE divides by, from the steps below `ends`; NaN for a flat series.

        It is the mean change over a season, or over one step where a series is too short for that.
        """
        scales, counts = self._mean_change(ends, self.season)
        if self.season > 1 and (short := counts < _FEWEST_SEASONAL_CHANGES).any():
            scales = np.where(short, self._mean_change(ends, 1)[0], scales)
        return np.where(scales > 0, scales, np.nan)

    def _mean_change(self, ends: Indexes, lag: int) -> tuple[Floats, Indexes]:
        sizes, heads = np.diff(self.offsets), self.offsets[:-1]
        steps, changes = runs(np.zeros_like(ends), sizes), abs(self.targets - np.roll(self.targets, lag, 0))
        seen = ((steps >= lag) & (steps < np.repeat(ends, sizes)))[:, None] & ~np.isnan(changes)
        changes[~seen] = 0
        counts = np.add.reduceat(seen, heads, dtype=np.int64)
        return np.add.reduceat(changes, heads, dtype=np.float64) / np.maximum(counts, 1), counts


@dataclass(frozen=True)
class PanelSplit:
    """One cut in time through every series, and the validation windows that the report scores."""

    train_ends: Indexes  # [series]: held-out weights may learn from steps below this; may be 0
    validation_starts: Indexes  # [series]: steps from this one on are validation; equals lengths if none
    series: Indexes  # [windows]: never empty, and bounded in number
    origins: Indexes  # [windows]: >= validation_starts; a window may run past its series' end, into NaN
