"""Putting a table's rows in order on the time grid, or naming the row that does not fit."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Flags
from leadtime_models.data.faults import others
from leadtime_models.data.file_facts import row_number
from leadtime_models.data.spec import DataSpec
from leadtime_models.errors import InputError
from leadtime_models.series.arrays import Indexes, distinct, offsets_of, runs
from leadtime_models.series.data.ids import Ids, group_rows
from leadtime_models.series.data.repeats import mend_for_repeats
from leadtime_models.series.time.clock import Clock, find_clock
from leadtime_models.series.time.frequency import alias_of, check_alignments, find_grid, fits, parse_alias
from leadtime_models.series.time.grid import DAY, Grid

_FEWEST_POOLED = 5  # series


@dataclass(frozen=True)
class Sorted:
    """A table's rows by series, then by time."""

    ids: Ids
    offsets: Indexes  # [series + 1]
    times: Indexes  # [rows]
    order: Indexes | None  # [rows]: where each is in the table; None if that was in order
    table: pa.Table | None = field(default=None, kw_only=True)  # for messages

    def take(self, series: Indexes) -> Sorted:
        counts = np.diff(self.offsets)[series]
        rows = runs(self.offsets[series], counts)
        order = rows if self.order is None else self.order[rows]
        return Sorted(self.ids.take(series), offsets_of(counts), self.times[rows], order, table=self.table)

    def series_of(self, row: int) -> str:
        return self.ids.name(np.searchsorted(self.offsets, row, side="right") - 1)

    def row_number(self, row: int) -> int:
        place = row if self.order is None else int(self.order[row])
        return place + 1 if self.table is None else row_number(self.table, place)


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


def place_training_rows(
    table: pa.Table, spec: DataSpec, always_open: bool = False
) -> tuple[Clock, Grid, Placed]:
    """Finds the clock and the grid on the way. With `always_open`, no step is closed for having no row."""
    clock = find_clock(table, spec.time_columns, spec.timezone)
    ids, series = group_rows(table, spec.series_columns)
    errors = []
    for candidate in _ways_to_count(clock, table, series):
        try:
            rows = _in_order(table, ids, series, candidate, spec)
            if always_open and spec.frequency and candidate.dated:
                grid = parse_alias(spec.frequency)
            else:
                grid = find_grid(rows.times, rows.offsets, spec.frequency, candidate.dated)
                grid = grid if spec.frequency else _pooled_if_better(grid, rows, candidate.dated)
            placed = place(rows, candidate, grid, grid.alignments(rows.times, rows.offsets), spec)
        except InputError as error:
            errors.append(error)
            continue
        if spec.frequency and candidate.dated and not candidate.absolute:
            check_alignments(spec.frequency, grid, placed.alignments)
        return candidate, grid, placed
    raise errors[0]


def _pooled_if_better(grid: Grid, rows: Sorted, dated: bool) -> Grid:
    """Slow movers' own rows lie too far apart to show the frequency, but together they fill it."""
    if grid.step <= DAY or len(rows.ids) < _FEWEST_POOLED or fits(grid, rows.times, rows.offsets):
        return grid
    times = distinct(rows.times)[0]
    pooled = find_grid(times, np.array([0, len(times)]), None, dated)
    return pooled if 2 * len(times) * pooled.step > np.ptp(times) else grid


def sort_rows(table: pa.Table, id_columns: list[str], clock: Clock) -> Sorted:
    if not table.num_rows:
        raise InputError("The table has no rows.")
    ids, series = group_rows(table, id_columns)
    return _in_order(table, ids, series, clock, None)


def place(
    rows: Sorted, clock: Clock, grid: Grid, alignments: Indexes, spec: DataSpec | None = None
) -> Placed:
    """`spec` is that of a training table."""
    ticks = grid.ticks(rows.times)
    row_alignments = np.repeat(alignments, np.diff(rows.offsets))
    held = grid.holds(rows.times, ticks, row_alignments)
    held[1:] &= _differs_within_series(ticks, rows.offsets)
    if spec is not None and clock.dated and held.mean() < 0.5:  # then no single row is at fault
        mend = 'To make steps of them, add `"aggregate": "sum"` (or "mean")'
        raise InputError(
            f"`frequency` is {spec.frequency!r}, but most rows lie between such steps. {mend}."
            if spec.frequency
            else f'The times follow no frequency. {mend} and a `frequency` such as "D".',
            ("frequency",),
        )
    if not held.all():
        row = int(held.argmin())
        nearest = clock.spell_one(grid.times(ticks[row : row + 1], row_alignments[row : row + 1])[0])
        steps = f"steps of {alias_of(grid, alignments)}" if clock.dated else f"steps of {grid.step}"
        raise InputError(
            f"Row {rows.row_number(row)} of {rows.series_of(row)} has the time "
            f"{clock.spell_one(rows.times[row])}, which is off its grid ({steps}, such as {nearest})."
            f"{others(np.count_nonzero(~held) - 1)} Mend the time. To sum rows into steps, train with "
            '`"aggregate": "sum"` and a `frequency`.'
            + " Local times may need `timezone`."
            * (clock.form != "date" and clock.dated),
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


def _in_order(table: pa.Table, ids: Ids, series: Indexes, clock: Clock, spec: DataSpec | None) -> Sorted:
    """`spec` is that of a training table."""
    times, offsets = clock.read(table, series), offsets_of(np.bincount(series))
    rising = (series[1:] > series[:-1]) | ((series[1:] == series[:-1]) & (times[1:] > times[:-1]))
    if rising.all():
        return Sorted(ids, offsets, times, None, table=table)
    found, places = distinct(times)
    order = np.argsort(series * len(found) + places, kind="stable")
    rows = Sorted(ids, offsets, times[order], order, table=table)
    differs = _differs_within_series(rows.times, offsets)
    if not differs.all():
        raise _repeat_error(rows, differs, clock, spec)
    return rows


def _differs_within_series(values: Indexes, offsets: Indexes) -> np.ndarray:
    """[rows - 1]: whether the next row has another value or starts another series."""
    differs: np.ndarray = values[1:] != values[:-1]
    differs[offsets[1:-1] - 1] = True
    return differs


def _repeat_error(rows: Sorted, differs: Flags, clock: Clock, spec: DataSpec | None) -> InputError:
    row, count = int(differs.argmin()), np.count_nonzero(~differs)
    first, second = sorted((rows.row_number(row), rows.row_number(row + 1)))
    assert rows.table is not None
    mend = mend_for_repeats(rows.table, rows.times, rows.times[1:][~differs], clock, spec)
    return InputError(
        f"The time {clock.spell_one(rows.times[row])} is repeated in {rows.series_of(row)}, in rows {first} "
        f"and {second}.{others(count - 1)} {mend}",
        ("time",),
    )
