"""Adding the rows that an export leaves out, with covariates that do not give them away."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Flags
from leadtime_models.data.names import find_names
from leadtime_models.data.rows import to_numbers
from leadtime_models.data.types import column_type, one_array
from leadtime_models.series.arrays import Floats, Indexes, distinct
from leadtime_models.series.data.placing import Placed
from leadtime_models.series.time.clock import Clock
from leadtime_models.series.time.grid import Grid

_RESTLESS = 0.3  # a covariate that changes between more of a series' rows than this has no state to carry on
_NEARBY_ROWS = 10
_FEWEST_AGREEING = 20  # rows, to show that series share a covariate


@dataclass(frozen=True)
class FilledColumns:
    """What each column holds in an added row. Those not named repeat the series' row before."""

    ids: list[str]
    zero: list[str]
    empty: list[str]
    known: list[str]
    weight: str | None


def with_rows_added(
    table: pa.Table,
    placed: Placed,
    added: tuple[Indexes, Indexes],
    columns: FilledColumns,
    clock: Clock,
    grid: Grid,
) -> tuple[pa.Table, Placed]:
    """`added` has the series and the tick of each new row, in order. The result is in order too."""
    rows = _Rows(placed, *added)
    offsets = placed.offsets + np.searchsorted(rows.series, np.arange(len(placed.offsets)))
    series, ticks = (
        np.repeat(np.arange(len(placed.ids)), np.diff(offsets)),
        rows.merged(placed.ticks, rows.ticks),
    )
    times = grid.times(ticks, np.repeat(placed.alignments, np.diff(offsets)))
    made = dict(zip(columns.ids, placed.ids.coded(series), strict=True))
    made |= zip(clock.columns, clock.write(times), strict=True)
    named = [*made, *columns.zero, *columns.empty, *columns.known, *filter(None, [columns.weight])]
    names = dict(zip(find_names(named, table.column_names), named, strict=True))
    result = []
    for place, column in enumerate(table.columns):
        name = names.get(place)
        if name in made:
            result.append(made[name])
        elif name in columns.zero or (name and name == columns.weight):
            own = to_numbers(column, str(name), table=table)
            own = own if placed.order is None else own[placed.order]
            filler = rows.usual_weight(own) if name == columns.weight else 0.0
            result.append(pa.array(rows.merged(own, filler), from_pandas=True))
        else:
            sources = rows.sources_for_known(column) if name in columns.known else rows.before
            sources = rows.merged(
                rows.order, np.where((sources < 0) | (name in columns.empty), -1, rows.order[sources])
            )
            result.append(column.take(pa.array(sources, mask=sources < 0)))
    filled = Placed(placed.ids, offsets, times, None, ticks, placed.alignments)
    return pa.table(result, table.column_names), filled


@dataclass(frozen=True)
class _Rows:
    """The added rows beside the placed ones. A *source* is a place among the placed rows, or -1."""

    placed: Placed
    series: Indexes
    ticks: Indexes

    @cached_property
    def order(self) -> Indexes:
        return np.arange(len(self.placed.ticks)) if self.placed.order is None else self.placed.order

    @cached_property
    def own_series(self) -> Indexes:
        return np.repeat(np.arange(len(self.placed.ids)), self.placed.counts)

    @cached_property
    def _next(self) -> Indexes:
        """How many placed rows come before each added one."""
        span = int(
            max(self.ticks.max(), self.placed.ticks.max()) - min(self.ticks.min(), self.placed.ticks.min())
        )
        return np.searchsorted(
            self.own_series * (span + 1) + self.placed.ticks, self.series * (span + 1) + self.ticks
        )

    @cached_property
    def _places(self) -> tuple[Indexes, Indexes]:
        """Of the placed rows and of the added ones, among all."""
        added, is_own = (
            self._next + np.arange(len(self.ticks)),
            np.ones(len(self.ticks) + len(self.placed.ticks), bool),
        )
        is_own[added] = False
        return np.flatnonzero(is_own), added

    def merged(self, own: Floats, added: Floats | float) -> Floats:
        values = np.empty(sum(map(len, self._places)), own.dtype)
        values[self._places[0]], values[self._places[1]] = own, added
        return values

    def _within_series(self, sources: Indexes) -> Indexes:
        first, stop = self.placed.offsets[self.series], self.placed.offsets[self.series + 1]
        return np.where(first < stop, np.minimum(np.maximum(sources, first), stop - 1), -1)

    @cached_property
    def before(self) -> Indexes:
        return self._within_series(self._next - 1)

    def usual_weight(self, weights: Floats) -> Floats:
        counted, n_series = weights > 0, len(self.placed.ids)
        sums, counts = (
            np.bincount(self.own_series, part, n_series) for part in (np.where(counted, weights, 0), counted)
        )
        return np.where(counts > 0, sums / np.maximum(counts, 1), 1)[self.series]

    def sources_for_known(self, column: pa.ChunkedArray) -> Indexes:
        """Were a covariate empty, or merely unchanged, on just the steps that sold nothing, a model would
        learn that. So it comes from the series that share it, or else looks like the series' own rows."""
        values = _comparable(column)[self.order]
        same_series = np.diff(self.own_series) == 0
        changes = ~_alike(values[1:], values[:-1]) & same_series
        if changes.sum() > _RESTLESS * same_series.sum():
            sources = self._at_random()
        else:
            after = self._within_series(self._next)
            ticks = self.placed.ticks
            sources = np.where(
                ticks[after] - self.ticks < self.ticks - ticks[self.before], after, self.before
            )
        for own_groups, groups, examples in self._groupings:
            compared = len(values) - np.count_nonzero(examples >= 0)
            if compared >= _FEWEST_AGREEING and _alike(values, values[examples[own_groups]]).all():
                return np.where(examples[groups] >= 0, examples[groups], sources)
        return sources

    def _at_random(self) -> Indexes:
        """A nearby row. A hash of the step picks it, so that the same rows give the same numbers for ever."""
        first, stop = self.placed.offsets[self.series], self.placed.offsets[self.series + 1]
        low, high = np.maximum(self._next - _NEARBY_ROWS, first), np.minimum(self._next + _NEARBY_ROWS, stop)
        mixed = (self.ticks + 7919 * (self._next - first)).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
        return self._within_series(
            low + (mixed >> np.uint64(40)).astype(np.int64) % np.maximum(high - low, 1)
        )

    @cached_property
    def _groupings(self) -> list[tuple[Indexes, Indexes, Indexes]]:
        return list(self._group())

    def _group(self) -> Iterator[tuple[Indexes, Indexes, Indexes]]:
        """By step, then by step and each id column: placed rows' groups, added rows' groups, and sources."""
        parts = self.placed.ids.columns
        by_series = [np.zeros(len(self.placed.ids), np.int64)]
        by_series += [
            part.dictionary_encode().indices.to_numpy().astype(np.int64) for part in parts if len(parts) > 1
        ]
        ticks, steps = distinct(np.concatenate([self.placed.ticks, self.ticks]))
        series, count = np.concatenate([self.own_series, self.series]), len(self.order)
        for codes in by_series:
            found, groups = distinct(codes[series] * len(ticks) + steps)
            examples = np.full(len(found), -1)
            examples[groups[:count]] = np.arange(count)
            yield groups[:count], groups[count:], examples


def _comparable(column: pa.ChunkedArray) -> Floats:
    if column_type(column.type) in ("number", "boolean"):
        return to_numbers(column, "")
    return np.asarray(one_array(column).dictionary_encode().indices.to_numpy(zero_copy_only=False), float)


def _alike(values: Floats, others: Floats) -> Flags:
    """Means of equal numbers may differ in their last digits."""
    return np.isclose(values, others, rtol=1e-9, atol=0, equal_nan=True)
