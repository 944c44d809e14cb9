"""Series on their grid, with their ids and times: what a panel is made from, and what a version stores."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from leadtime_models.data.names import find_names
from leadtime_models.data.ordering import Roles, number_columns
from leadtime_models.data.spec import DataSpec
from leadtime_models.data.times import time_keys
from leadtime_models.errors import InputError
from leadtime_models.memory import announce
from leadtime_models.series.arrays import Floats, Indexes, distinct, offsets_of, runs
from leadtime_models.series.data.cells import Cells
from leadtime_models.series.data.ids import Ids
from leadtime_models.series.data.layout import Columns, SeriesLayout
from leadtime_models.series.data.placing import Placed
from leadtime_models.series.panel import Calendar, Panel
from leadtime_models.series.time.calendar import dated_calendar, step_calendar
from leadtime_models.series.time.clock import Clock
from leadtime_models.series.time.grid import DAY, HOUR, Grid

# Gaps and steps ahead take memory that no limit on a table's size counts.
MOST_ADDED_CELLS = 200_000_000
_BYTES_A_CELL = 16  # in the frame, and in its panel


@dataclass(frozen=True)
class Spans:
    """Where each series lies on the grid."""

    ids: Ids
    codes: Indexes  # [series]: as in Panel.series_codes
    alignments: Indexes
    firsts: Indexes  # the tick of the first step
    lasts: Indexes  # the tick of the last step of history

    @property
    def lengths(self) -> Indexes:
        return self.lasts - self.firsts + 1

    def take(self, places: Indexes) -> Spans:
        parts = (part[places] for part in (self.codes, self.alignments, self.firsts, self.lasts))
        return Spans(self.ids.take(places), *parts)

    def then(self, others: Spans) -> Spans:
        names = ("codes", "alignments", "firsts", "lasts")
        parts = (np.concatenate([getattr(self, name), getattr(others, name)]) for name in names)
        return Spans(self.ids.then(others.ids), *parts)


@dataclass(frozen=True)
class SeriesFrame:
    """Each series has a row for every step of its span, and `ahead` more."""

    layout: SeriesLayout
    spans: Spans
    ahead: int
    steps: dict[str, Cells]  # [rows], by role
    static: Cells  # [series]
    weights: Floats | None = None  # [rows]

    @classmethod
    def blank(
        cls, layout: SeriesLayout, spans: Spans, ahead: int, rows_given: int | None = None
    ) -> SeriesFrame:
        rows = int(spans.lengths.sum(dtype=float)) + ahead * len(spans.ids)
        _check_size(layout, spans, rows, rows_given)
        steps = {role: columns.blank(rows) for role, columns in layout.by_step.items()}
        return cls(layout, spans, ahead, steps, layout.static.blank(len(spans.ids)))

    @cached_property
    def offsets(self) -> Indexes:
        return offsets_of(self.spans.lengths + self.ahead)

    @property
    def targets(self) -> Floats:
        return self.steps["targets"].numbers

    def rows_at(self, series: Indexes, ticks: Indexes) -> Indexes:
        return self.offsets[series] - self.spans.firsts[series] + ticks

    def times_at(self, series: Indexes, firsts: Indexes, lengths: Indexes) -> Indexes:
        """The times of runs of steps, each given by its series, its first tick and its length."""
        return self.layout.grid.times(
            runs(firsts, lengths), np.repeat(self.spans.alignments[series], lengths)
        )

    def copy_from(
        self, source: SeriesFrame, series: Indexes, source_series: Indexes
    ) -> tuple[Indexes, Indexes]:
        """Fills in the history that both hold, and gives each series' first row filled and their number."""
        firsts = np.maximum(self.spans.firsts[series], source.spans.firsts[source_series])
        lasts = np.minimum(self.spans.lasts[series], source.spans.lasts[source_series])
        lengths = np.maximum(lasts - firsts + 1, 0)
        starts, source_starts = self.rows_at(series, firsts), source.rows_at(source_series, firsts)
        for length in set(lengths.tolist()) - {0}:  # series of one length move as one block
            alike = np.flatnonzero(lengths == length)
            for role, cells in self.steps.items():
                cells.copy_runs(starts[alike], source.steps[role], source_starts[alike], length)
        self.static[series] = source.static[source_series]
        return starts, lengths

    def fill(self, table: pa.Table, placed: Placed) -> Indexes:
        """Lays a table of the same series over them, and gives the rows filled."""
        rows, order = self._rows_for(placed)
        for role, cells in self.steps.items():
            cells[rows] = self.layout.read(role, table, order)
        return rows

    def weighted(self, table: pa.Table, placed: Placed, spec: DataSpec) -> SeriesFrame:
        """With the table's weights, if it has them: 1 on average, and 0 where it has no row."""
        if spec.weight is None or find_names([spec.weight], table.column_names) == [None]:
            return self
        given = np.nan_to_num(np.asarray(Roles.read(table, spec).weights))
        rows, order = self._rows_for(placed)
        weights = np.zeros(len(self.targets), np.float32)
        weights[rows] = (given if order is None else given[order]) / (given.mean() or 1)
        return replace(self, weights=weights)

    def aligned(self, table: pa.Table, placed: Placed, names: list[str]) -> Floats | None:
        """[rows, names]: more number columns of a table that was laid over it. None if it lacks some."""
        if not names or None in find_names(names, table.column_names):
            return None
        rows, order = self._rows_for(placed)
        values = np.full((len(self.targets), len(names)), np.nan)
        values[rows] = number_columns(table, names)[slice(None) if order is None else order]
        return values

    def fill_static(self, table: pa.Table, placed: Placed, names: list[str]) -> None:
        """A series keeps the value that it has where the table's cells are empty."""
        static = self.layout.static
        for place, name in enumerate(static.numbers):
            if name in names:
                values = Columns(numbers={name: static.numbers[name]}).read(table, placed.order).numbers[:, 0]
                constants = _constant(values, placed, name)
                np.copyto(self.static.numbers[:, place], constants, where=~np.isnan(constants))
        for place, name in enumerate(static.levels):
            if name in names and name in self.layout.id_columns:
                ids = pa.table(placed.ids.columns, self.layout.id_columns)
                self.static.codes[:, place] = (
                    Columns(levels={name: static.levels[name]}).read(ids).codes[:, 0]
                )
            elif name in names:
                codes = Columns(levels={name: static.levels[name]}).read(table, placed.order).codes[:, 0]
                constants = _constant(np.where(codes > 0, codes, np.nan), placed, name)
                np.copyto(self.static.codes[:, place], constants, "unsafe", where=~np.isnan(constants))

    def floors(self, target: int) -> Floats:
        """[series]: the target's lower bound, or 0 in series that never go below it where a few others do."""
        layout, codes = self.layout, self.spans.codes
        floors = np.full(len(codes), layout.limits[target][0])
        if (signed := layout.signed_series.get(layout.targets.names[target])) is not None:
            goes_below = np.logical_or.reduceat(self.targets[:, target] < 0, self.offsets[:-1])
            floors[~np.where(codes > 0, np.isin(codes, signed), goes_below)] = 0
        return floors

    def panel(self) -> Panel:
        layout = self.layout
        return Panel(
            offsets=self.offsets,
            lengths=self.spans.lengths,
            horizon=self.ahead,
            seasons=layout.seasons,
            targets=self.targets,
            weights=self.weights,
            known=layout.known.inputs(self.steps["known"]),
            past=layout.past.inputs(self.steps["past"]),
            static=layout.static.inputs(self.static),
            series_codes=self.spans.codes.astype(np.int32),
            n_known_series=layout.n_series,
            calendar=self._calendar(self.timeline[0]),
            time_index=self.timeline[1].astype(np.int32, copy=False),
            bounds=layout.limits,
        )

    @cached_property
    def timeline(self) -> tuple[Indexes, np.ndarray]:
        """The distinct times of all rows, and each row's place among them."""
        spans = self.spans
        sizes = spans.lengths + self.ahead
        # Series mostly share their span, and then one of them stands for all.
        alike = all((part == part[0]).all() for part in (spans.firsts, sizes, spans.alignments))
        series = np.arange(1 if alike else len(sizes))
        times, places = distinct(self.times_at(series, spans.firsts[series], sizes[series]))
        self.layout.clock.check_range(times)
        return times, np.tile(places.astype(np.int32), len(sizes) // len(series))

    def target_table(self) -> pa.Table:
        """The ids, the time and the targets of every row."""
        layout, (times, places) = self.layout, self.timeline
        ids = self.spans.ids.take(np.repeat(np.arange(len(self.spans.ids)), np.diff(self.offsets))).columns
        targets = [pa.array(values, mask=np.isnan(values)) for values in self.targets.T.copy()]
        names = [*layout.id_columns, *layout.clock.columns, *layout.targets.names]
        return pa.Table.from_arrays([*ids, *layout.clock.write(times[places]), *targets], names)

    def keys(self) -> Indexes:
        """The distinct times as `time_keys`, which compare across tables and models."""
        return np.asarray(time_keys(self.layout.clock.values(self.timeline[0])), np.int64)

    def steps_before(self, key: int) -> Indexes:
        """[series]: how many steps of history lie before a time key."""
        before = (self.keys() < key)[self.timeline[1]]
        steps: Indexes = np.minimum(
            np.add.reduceat(before, self.offsets[:-1], dtype=np.int64), self.spans.lengths
        )
        return steps

    def _rows_for(self, placed: Placed) -> tuple[Indexes, Indexes | None]:
        """Where the placed rows that lie inside the spans go, and where they are in their table."""
        rows = np.repeat(self.offsets[:-1] - self.spans.firsts, placed.counts) + placed.ticks
        if (placed.first_ticks >= self.spans.firsts).all():
            return rows, placed.order
        kept = np.flatnonzero(rows >= np.repeat(self.offsets[:-1], placed.counts))
        return rows[kept], kept if placed.order is None else placed.order[kept]

    def _calendar(self, times: Indexes) -> Calendar:
        layout = self.layout
        if not layout.clock.dated:
            return step_calendar(layout.grid.ticks(times), layout.seasons[0])
        wall, step = layout.clock.wall(times), layout.grid.step
        calendar = dated_calendar(wall, step, layout.holidays)
        if not layout.clock.zone or step > HOUR or HOUR % step:
            return calendar
        offsets = (wall - times) // step
        return replace(calendar, steps_a_day=DAY // step, utc_offsets=offsets if np.ptp(offsets) else None)


def _constant(values: np.ndarray, placed: Placed, name: str) -> np.ndarray:
    """Each series' one value, or NaN if it has none."""
    low, high = (extreme.reduceat(values, placed.offsets[:-1]) for extreme in (np.fmin, np.fmax))
    if (low < high).any():
        more = f" and {count - 1:,} more" if (count := (low < high).sum()) > 1 else ""
        raise InputError(
            f"Static column {name!r} has several values in {placed.ids.name((low < high).argmax())}{more}. "
            "Mend those rows, or train without it in `static`.",
            ("static",),
        )
    constants: np.ndarray = high
    return constants


def check_gaps(clock: Clock, grid: Grid, spans: Spans, rows_given: int, width: int) -> None:
    gaps = spans.lengths.sum(dtype=float) - rows_given
    if gaps > max(100 * rows_given, 1_000_000) or gaps * width > MOST_ADDED_CELLS:
        longest = spans.take(np.array([spans.lengths.argmax()]))
        first, last = clock.spell(
            grid.times(np.concatenate([longest.firsts, longest.lasts]), longest.alignments)
        )
        raise InputError(
            f"The rows leave {gaps:,.0f} steps of their grid empty: {longest.ids.name(0)} runs from {first} "
            f"to {last}. Look for a mistyped time, or train with `aggregate` and a coarser `frequency`.",
            ("time",),
        )


def _check_size(layout: SeriesLayout, spans: Spans, rows: int, rows_given: int | None) -> None:
    if rows_given is None:
        return
    width = 1 + sum(len(columns.names) for columns in layout.by_step.values())
    check_gaps(layout.clock, layout.grid, spans, rows_given, width)
    if (rows - rows_given) * width > MOST_ADDED_CELLS:
        raise InputError(
            f"{len(spans.ids):,} series are too many for a horizon of {layout.horizon:,} steps. "
            "Use fewer series, fewer columns or a shorter horizon.",
            ("horizon",),
        )
    announce(rows * width * _BYTES_A_CELL, f"Laying out {rows:,} steps")
