"""Order lines and fine readings, made into one row for each series and step."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from leadtime_models.arrays import Flags
from leadtime_models.data.names import find_names
from leadtime_models.data.ordering import weightless_rows
from leadtime_models.data.rows import to_numbers
from leadtime_models.data.spec import Reduction
from leadtime_models.data.types import one_array
from leadtime_models.notices import Notice
from leadtime_models.series.arrays import Floats, Indexes, distinct
from leadtime_models.series.data.absence import holes, holes_notice
from leadtime_models.series.data.ids import Ids, group_rows
from leadtime_models.series.time.bins import Bins
from leadtime_models.series.time.clock import Clock
from leadtime_models.series.time.grid import DAY, HOUR, EvenGrid
from leadtime_models.series.time.rhythm import Rhythm, sample_of

_NEARLY_ALL = 0.95  # of a step's readings; a day of 23 hours has as many
_MOST_MISSED = 0.4  # of a step's days; fewer may be a holiday, and then the low sum is true
_FEWEST_TO_SHOW_NO_REPEATS = 5


@dataclass(frozen=True)
class Lines:
    """A table's rows as they came, each with its series and time."""

    table: pa.Table
    ids: Ids
    series: Indexes
    times: Indexes


@dataclass(frozen=True)
class Aggregated:
    table: pa.Table  # by series, then time
    ids: Ids  # of the lines, whether or not they lay in a whole step
    broken: list[int]  # the names of the steps that the lines cover only in part
    holes: list[int]  # days inside longer steps on which no series has a line
    end: int  # the name of the last step that was kept

    def notices(self, clock: Clock) -> list[Notice]:
        consequence = f"its step is too low, and is a gap if it lacks {_MOST_MISSED:.0%} of its days"
        notices = holes_notice(clock.spell(np.array(self.holes, np.int64)), consequence)
        if not self.broken:
            return notices
        names = " and ".join(map(str, clock.spell(np.array(self.broken))))
        steps = "step, so it was" if len(self.broken) == 1 else "steps, so they were"
        message = f"At {names}, the rows cover only part of the {steps} left out."
        if self.broken[-1] > self.end:
            message += " If the export covers it all and its last days had no rows, give that in `through`."
        return [Notice(code="partial_period", message=message), *notices]


class Aggregation(BaseModel):
    """How a version's lines become steps."""

    model_config = ConfigDict(frozen=True)

    clock: Clock  # reads the lines' times
    step_clock: Clock  # writes the steps' names
    bins: Bins
    reductions: dict[str, Reduction]
    rhythm: Rhythm
    has_repeats: bool  # a series may have several lines at one time
    are_readings: bool  # every time should have a line, so that a sum that lacks some is too low
    weight: str | None = None
    averaged: list[str] = []  # targets whose means skip the lines of weight 0

    def read(self, table: pa.Table, id_columns: list[str]) -> Lines:
        ids, series = group_rows(table, id_columns)
        times = self.clock.read(table, series)
        return Lines(table, ids, series, times - HOUR if self._shifts_hours else times)

    def apply(
        self, lines: Lines, id_columns: list[str], through: int | None = None, ahead: bool = False
    ) -> Aggregated:
        """`through` is the last time that the lines cover. Columns that the table lacks are left out.

        For steps `ahead`, a broken one is kept unless a column is summed.
        """
        ticks, at, slots = self._ticks(lines.times)
        keys, groups = distinct(lines.series * len(ticks) + at)
        series, steps = np.divmod(keys, len(ticks))
        sample, names = lines.times[sample_of(len(groups))], self.bins.names(ticks)
        finer = not self._are_steps(lines, sample, len(keys), ahead or through is not None)
        last = int(ticks[-1] if through is None else self.bins.ticks(np.array([through]))[0])
        broken = self._broken(lines.times, sample, int(ticks[0]), last, through) if finer else []

        columns = dict(zip(id_columns, lines.ids.coded(series), strict=True))
        columns |= zip(self.step_clock.columns, self.step_clock.write(names[steps]), strict=True)
        fewest, days = self._fewest_readings(ticks) if finer and self.are_readings else None, ticks[:0]
        if finer and not ahead and len(days := self._holes(lines, slots, sample)):
            missed = np.bincount(np.searchsorted(ticks, self.bins.ticks(days)), minlength=len(ticks))
            fewest = np.where(
                missed >= _MOST_MISSED * self.bins.grid.step / DAY, np.inf, 0 if fewest is None else fewest
            )
        fewest = None if fewest is None else fewest[steps]
        reducer = _Reducer(lines, groups, len(keys))
        places = find_names(list(self.reductions), lines.table.column_names)
        weightless = weightless_rows(lines.table, self.weight) if self.averaged else None
        for (name, reduction), place in zip(self.reductions.items(), places, strict=True):
            if place is not None:
                skipped = weightless if name in self.averaged else None
                columns[name] = reducer.reduce(lines.table.column(place), name, reduction, fewest, skipped)
        table = pa.table(columns)
        if broken and (not ahead or "sum" in map(self.reductions.get, columns)):
            table, last = table.filter(~np.isin(ticks, broken)[steps]), last - (last in broken)
        *broken, end = self.bins.names(np.array([*broken, last])).tolist()
        return Aggregated(table, lines.ids, broken, days.tolist(), end)

    @property
    def line_clock(self) -> Clock:
        """The one that `Lines.times` follow."""
        return self.step_clock if self._shifts_hours else self.clock

    @property
    def _shifts_hours(self) -> bool:
        """Hour 24 belongs to the day that it ends."""
        return self.clock.second_column != self.step_clock.second_column

    def _ticks(self, times: Indexes) -> tuple[Indexes, Indexes, Indexes]:
        """The distinct steps, each line's place among them, and the finer slots that stood for the lines."""
        step, alignment = self.bins.grid.step, self.bins.alignment
        slot = DAY if step >= 14 * DAY and step % DAY else int(np.gcd.reduce([step, alignment, DAY]))
        slots, by_slot = distinct(times // slot)
        ticks, at = distinct(self.bins.ticks(slots * slot))
        return ticks, by_slot if len(ticks) == len(slots) else at.take(by_slot), slots * slot

    def _holes(self, lines: Lines, slots: Indexes, sample: Indexes) -> Indexes:
        """Where steps are of several days, the slots are days."""
        days = slots // DAY - slots[0] // DAY
        is_daily = self.bins.grid.step > DAY >= self.rhythm.unit and "sum" in self.reductions.values()
        if not is_daily or not len(days) <= days[-1] < 2 * len(days):
            return slots[:0]
        rows = (
            np.bincount(sample // DAY - slots[0] // DAY, minlength=days[-1] + 1)
            * len(lines.times)
            // len(sample)
        )
        rows[days] = np.maximum(rows[days], 1)
        found = holes(rows, np.full_like(rows, len(lines.ids)), EvenGrid(step=DAY))
        times = (np.flatnonzero(found) + int(slots[0]) // DAY) * DAY
        return np.asarray(times[np.isin(self.bins.ticks(times), self.bins.ticks(slots))])

    def _are_steps(self, lines: Lines, sample: Indexes, n_steps: int, trusted: bool) -> bool:
        """Whether the rows are whole steps already. Those of one day may as well be the start of one."""
        if (self.bins.names(self.bins.ticks(sample)) != sample).any():
            return False
        summed = self.has_repeats and len(lines.times) == n_steps >= _FEWEST_TO_SHOW_NO_REPEATS
        return bool(np.ptp(sample)) or summed or trusted

    def _broken(
        self, times: Indexes, sample: Indexes, first: int, last: int, through: int | None
    ) -> list[int]:
        rhythm, earliest, latest = self.rhythm.like(sample), int(times.min()), int(times.max())
        stop = rhythm.after(latest)
        if through is not None:
            stop = rhythm.after(through - (through - latest) % (1 if rhythm.months else rhythm.unit))
        rate = len(np.unique(sample)) / (rhythm.share(earliest, rhythm.after(latest)) or np.inf)
        opens, next_opens, last_opens, closes = self.bins.starts(
            np.array([first, first + 1, last, last + 1])
        ).tolist()
        misses = {
            first: rhythm.before(earliest) >= opens
            and rhythm.is_missed((opens, earliest), (opens, next_opens), rate)
        }
        misses[last] = misses.get(last) or rhythm.is_missed((stop, closes), (last_opens, closes), rate)
        return [tick for tick, missed in misses.items() if missed]

    def _fewest_readings(self, ticks: Indexes) -> Floats:
        lengths = self.bins.starts(ticks + 1) - self.bins.starts(ticks)
        return np.asarray(_NEARLY_ALL * (lengths // self.rhythm.unit))


@dataclass(frozen=True)
class _Reducer:
    lines: Lines
    groups: Indexes  # [lines]
    count: int

    def reduce(
        self, column: pa.ChunkedArray, name: str, how: Reduction, fewest: Floats | None, skipped: Flags | None
    ) -> pa.Array:
        """Empty cells are skipped, and a step that has only those is empty."""
        if how == "last":
            return self._last(one_array(column))
        values, groups = to_numbers(column, name, table=self.lines.table), self.groups
        empty = np.isnan(values) if skipped is None else np.isnan(values) | skipped
        if has_empty := empty.any():
            values, groups = values[~empty], groups[~empty]
        if how in ("min", "max"):
            result = np.full(self.count, np.inf if how == "min" else -np.inf)
            (np.minimum if how == "min" else np.maximum).at(result, groups, values)
            return pa.array(result, mask=np.isinf(result))
        sums = np.bincount(groups, values, self.count).astype(float, copy=False)
        if how == "sum" and not has_empty and fewest is None:
            return pa.array(sums)
        counts = np.bincount(groups, minlength=self.count)
        if how == "mean":
            return pa.array(sums / np.maximum(counts, 1), mask=counts == 0)
        return pa.array(sums, mask=counts < (1 if fewest is None else np.maximum(fewest, 1)))

    def _last(self, column: pa.Array) -> pa.Array:
        """By time, and among lines of one time the lowest in the table."""
        times, groups, rows = self.lines.times, self.groups, None
        if column.null_count or pa.types.is_floating(column.type):
            rows = np.flatnonzero(~np.asarray(column.is_null(nan_is_null=True)))
            times, groups = times[rows], groups[rows]
        latest, chosen = np.full(self.count, np.iinfo(np.int64).min), np.full(self.count, -1)
        np.maximum.at(latest, groups, times)
        at_latest = np.flatnonzero(times == latest[groups])
        np.maximum.at(chosen, groups[at_latest], at_latest if rows is None else rows[at_latest])
        return column.take(pa.array(chosen, mask=chosen < 0))
