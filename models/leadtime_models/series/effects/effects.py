"""Calendar effects and rare flags, taken out of the history before smoothing and put back afterwards.

This is the prior adjustment of X-13ARIMA-SEATS (Findley et al. 1998). The smoother reads too few steps to
have met last year's holidays, so these effects are learned once, from the whole history.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from leadtime_models.arrays import Flags
from leadtime_models.presets import EffectSettings
from leadtime_models.series.arrays import Codes, Floats, Indexes
from leadtime_models.series.panel import Panel, PanelColumns

WEEKS = 52  # points of an annual profile
DAYS_A_YEAR = 365.2425
CLOSED = -12.0  # the logarithm of a factor that stands for exactly 0


@dataclass(frozen=True)
class Event:
    """Something that comes back on days that are known in advance."""

    name: str
    days: Indexes  # since 1970, ascending, for decades ahead: a newer `holidays` package cannot move them
    length: int  # days in one occurrence
    is_holiday: bool

    def exposure(self, starts: Indexes, stops: Indexes) -> Floats:
        """From 0 to 1 for each period: the share of an occurrence that it holds, or of it that is covered."""
        inside = self.days.searchsorted(stops) - self.days.searchsorted(starts)
        return np.asarray(inside / np.minimum(self.length, stops - starts), np.float32)


@dataclass(frozen=True)
class Flag:
    """One value of a known column."""

    column: int
    value: float
    is_category: bool

    def is_set(self, known: PanelColumns, rows: Indexes) -> Flags:
        cells = known.codes if self.is_category else known.numbers
        return np.asarray(cells[:, self.column][rows] == self.value)


@dataclass(frozen=True)
class Adjustment:
    """The effects on some steps of some windows, each [windows, steps]."""

    multiplies: bool  # then effects are logarithms of factors
    events: Floats
    annual: Floats
    settings: EffectSettings

    def __getitem__(self, steps: slice) -> Adjustment:
        return replace(self, events=self.events[:, steps], annual=self.annual[:, steps])

    def remove(self, values: Floats) -> Floats:
        """A step that was all but closed says nothing of the others, so it becomes a gap."""
        if not self.multiplies:
            return np.asarray(values - (self.events + self.annual))
        adjusted: Floats = values / np.exp(self.events + self.annual)
        adjusted[self.events <= np.log(self.settings.least_factor)] = np.nan
        return adjusted

    def restore(self, values: Floats) -> Floats:
        """Changes [windows, steps, levels] in place."""
        effects = (self.events + self.annual)[..., None]
        if self.multiplies:
            values *= (np.exp(effects) * (effects > CLOSED / 2)).astype(values.dtype)
        else:
            values += effects
        return values

    def uncertainty(self, adjusted: Floats) -> Floats:
        """The standard deviation that an event adds to a forecast, in its unit."""
        size = (
            np.minimum(np.abs(self.events), 2) * np.abs(adjusted) if self.multiplies else np.abs(self.events)
        )
        return np.asarray(self.settings.uncertainty * size)


@dataclass(frozen=True)
class Effects:
    """Of one target. Each table has a row for each series code, or a single row for all."""

    multiplies: bool
    events: list[Event]
    event_sizes: Floats  # [codes or 1, events]
    flags: list[Flag]
    flag_sizes: Floats  # [codes or 1, flags]
    annual: Floats  # [codes or 1, WEEKS or 0]
    settings: EffectSettings

    def read(self, panel: Panel, series: Indexes, rows: Indexes) -> Adjustment:
        """For rows [windows, steps]: in each window the same steps from its origin, in order."""
        codes, periods = panel.series_codes[series], panel.calendar.periods
        events, annual = np.zeros((2, *rows.shape), panel.targets.dtype)
        if periods is not None and (self.events or self.annual.size):
            ends = panel.time_index.take(rows[:, [0, -1]])
            alike = (ends == ends[0]).all()  # as when all series are forecast from their common end
            places = periods.of_time.take(panel.time_index.take(rows[0] if alike else rows))
            first, stop = places.min(), places.max() + 1
            covered = places if alike else slice(first, stop)
            starts, stops = periods.starts[covered], periods.stops[covered]

            def at_rows(sizes: Floats, exposures: Floats) -> Floats:
                if alike:
                    return np.asarray(_of(sizes, codes) @ exposures)
                distinct, windows = np.unique(codes, return_inverse=True)
                table = _of(sizes, distinct) @ exposures
                return np.asarray(table.take(places + (windows * len(starts) - first)[:, None]))

            if self.events:
                events += at_rows(
                    self.event_sizes, np.stack([one.exposure(starts, stops) for one in self.events])
                )
            if self.annual.size:
                annual += at_rows(self.annual, along_year(np.eye(WEEKS, dtype=np.float32), starts))
        for flag, sizes in zip(self.flags, _of(self.flag_sizes, codes).T, strict=True):
            events += flag.is_set(panel.known, rows) * sizes[:, None]
        return Adjustment(self.multiplies, events, annual, self.settings)

    def verify(self) -> None:
        if not all(np.isfinite(sizes).all() for sizes in (self.event_sizes, self.flag_sizes, self.annual)):
            raise ValueError("its calendar effects are not finite")


def along_year(profiles: Floats, days: Indexes) -> Floats:
    """[profiles, days] from [profiles, WEEKS]."""
    weeks, shares = np.divmod(days % DAYS_A_YEAR * (WEEKS / DAYS_A_YEAR), 1)
    before, after = profiles[:, weeks.astype(int)], profiles[:, (weeks.astype(int) + 1) % WEEKS]
    return np.asarray(before + (after - before) * shares.astype(np.float32))


def _of(table: Floats, codes: Indexes | Codes) -> Floats:
    return table[codes * (len(table) > 1)]
