"""Putting a table's rows in order on the time grid, or naming the row that does not fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from leadtime_models.data.spec import DataSpec
from leadtime_models.errors import InputError
from leadtime_models.series.arrays import Indexes, distinct, offsets_of, runs
from leadtime_models.series.data.ids import Ids, group_rows
from leadtime_models.series.time.clock import Clock, find_clock
from leadtime_models.series.time.frequency import alias_of, check_alignments, find_grid
from leadtime_models.series.time.grid import DAY, Grid


@dataclass(frozen=True)
class Sorted:
    """A table's rows by series, then by time."""

    ids: Ids
    offsets: Indexes  # [series + 1]
    times: Indexes  # [rows]
    order: Indexes | None  # [rows]: where each is in the table; None if that was in order

    def take(self, series: Indexes) -> Sorted:
        counts = np.diff(self.offsets)[series]
        rows = runs(self.offsets[series], counts)
        order = rows if self.order is None else self.order[rows]
        return Sorted(self.ids.take(series), offsets_of(counts), self.times[rows], order)

    def series_of(self, row: int) -> str:
        return self.ids.name(np.searchsorted(self.offsets, row, side="right") - 1)

    def row_number(self, row: int) -> int:
        return 1 + (row if self.order is None else int(self.order[row]))


@dataclass(frozen=True)
class Placed(Sorted):
    ticks: Indexes  # [rows]
    alignments: Indexes  # [series]

    @property
    def counts(self) -> Indexes:
        return np.diff(self.offsets)

    @property
    def first_ticks(self) -> Indexes:
        return self.ticks[self.offsets[:-1]]

    @property
    def last_ticks(self) -> Indexes:
        return self.ticks[self.offsets[1:] - 1]


def place_training_rows(table: pa.Table, spec: DataSpec) -> tuple[Clock, Grid, Placed]:
    """Finds the clock and the grid on the way."""
    clock = find_clock(table, spec.time_columns, spec.timezone)
    ids, series = group_rows(table, spec.series_columns)
    errors = []
    for candidate in _ways_to_count(clock, table, series):
        try:
            rows = _in_order(ids, series, candidate.read(table, series), candidate)
            grid = find_grid(rows.times, rows.offsets, spec.frequency, candidate.dated)
            placed = place(rows, candidate, grid, grid.alignments(rows.times, rows.offsets))
        except InputError as error:
            errors.append(error)
            continue
        if spec.frequency and candidate.dated and not candidate.absolute:
            check_alignments(spec.frequency, grid, placed.alignments)
        return candidate, grid, placed
    raise errors[0]


def sort_rows(table: pa.Table, id_columns: list[str], clock: Clock) -> Sorted:
    if not table.num_rows:
        raise InputError("The table has no rows.")
    ids, series = group_rows(table, id_columns)
    return _in_order(ids, series, clock.read(table, series), clock)


def place(rows: Sorted, clock: Clock, grid: Grid, alignments: Indexes) -> Placed:
    ticks = grid.ticks(rows.times)
    row_alignments = np.repeat(alignments, np.diff(rows.offsets))
    fits = grid.holds(rows.times, ticks, row_alignments)
    fits[1:] &= _differs_within_series(ticks, rows.offsets)
    if not fits.all():
        row = int(fits.argmin())
        nearest = clock.spell_one(grid.times(ticks[row : row + 1], row_alignments[row : row + 1])[0])
        steps = f"steps of {alias_of(grid, alignments)}" if clock.dated else f"steps of {grid.step}"
        raise InputError(
            f"Row {rows.row_number(row)} of {rows.series_of(row)} has the time "
            f"{clock.spell_one(rows.times[row])}, which is off its grid ({steps}, such as {nearest}). "
            "Mend or round the time, or train with the `frequency` and `timezone` that the rows follow.",
            ("time",),
        )
    return Placed(rows.ids, rows.offsets, rows.times, rows.order, ticks, alignments)


def _ways_to_count(clock: Clock, table: pa.Table, series: Indexes) -> list[Clock]:
    """Steps under a day usually run on through a clock change, and longer ones follow the wall clock."""
    if clock.zone is None or clock.form == "date":
        return [clock]
    absolute = clock.model_copy(update={"absolute": True})
    steps = np.diff(distinct(clock.read(table, series))[0])
    within_days = len(steps) and np.median(steps) < DAY / 2
    if clock.has_offsets or clock.form == "epoch":
        return [absolute, clock] if within_days else [clock, absolute]
    return [absolute, clock] if within_days else [clock]


def _in_order(ids: Ids, series: Indexes, times: Indexes, clock: Clock) -> Sorted:
    offsets = offsets_of(np.bincount(series))
    rising = (series[1:] > series[:-1]) | ((series[1:] == series[:-1]) & (times[1:] > times[:-1]))
    if rising.all():
        return Sorted(ids, offsets, times, None)
    found, places = distinct(times)
    order = np.argsort(series * len(found) + places)
    rows = Sorted(ids, offsets, times[order], order)
    differs = _differs_within_series(rows.times, offsets)
    if not differs.all():
        raise _repeat_error(rows, int(differs.argmin()), clock)
    return rows


def _differs_within_series(values: Indexes, offsets: Indexes) -> np.ndarray:
    """[rows - 1]: whether the next row has another value or starts another series."""
    differs: np.ndarray = values[1:] != values[:-1]
    differs[offsets[1:-1] - 1] = True
    return differs


def _repeat_error(rows: Sorted, row: int, clock: Clock) -> InputError:
    first, second = sorted((rows.row_number(row), rows.row_number(row + 1)))
    mend = "Sum or remove the repeats, or name in `series` every column that tells them apart."
    if clock.form == "timestamp" and clock.zone is None and rows.times[row] % DAY:
        mend += " If the clocks went back then, train with `timezone`."
    return InputError(
        f"The time {clock.spell_one(rows.times[row])} is repeated in {rows.series_of(row)}, "
        f"in rows {first} and {second}. {mend}",
        ("time",),
    )
