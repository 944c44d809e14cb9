"""The steps with no row between a series' first row and the table's end, and which of them are zeros."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Flags
from leadtime_models.notices import Notice
from leadtime_models.series.arrays import Indexes, offsets_of, runs
from leadtime_models.series.data.absence import holes, holes_notice, may_be_quiet
from leadtime_models.series.data.filling import FilledColumns, with_rows_added
from leadtime_models.series.data.frame import Spans, check_gaps
from leadtime_models.series.data.history import StoredHistory
from leadtime_models.series.data.placing import Placed
from leadtime_models.series.time.clock import Clock
from leadtime_models.series.time.grid import Grid


@dataclass(frozen=True)
class Completed:
    table: pa.Table
    placed: Placed
    n_zeros: int
    holes: list[str | int]

    def notices(self, zeros: bool) -> list[Notice]:
        notices = []
        if zeros and self.n_zeros:
            message = (
                f"Steps with no row were read as 0: {self.n_zeros:,} of {self.table.num_rows:,}. "
                'If their values are unknown, train with `"missing_rows": "gap"`.'
            )
            notices.append(Notice(code="zero_filled", message=message))
        return notices + holes_notice(self.holes, "it is a gap and not 0")


@dataclass(frozen=True)
class Completion:
    clock: Clock
    grid: Grid
    columns: FilledColumns  # with no column to be zero, it only brings live series up to the table's end
    horizon: int
    stored: StoredHistory | None = None
    counts_on_stored: bool = True
    moves_origins: bool = True  # every series gets a row at the end, even where that step is stored
    starts_whole: bool = True  # no broken step was taken from the table's start

    def apply(self, table: pa.Table, placed: Placed, end: int | None) -> Completed:
        """`end` is the last time that the table covers, if that is not its last row's."""
        has_rows, alignments = placed.counts > 0, placed.alignments
        last_rows = placed.ticks[placed.offsets[1:] - 1]
        latest = int(self.grid.times(last_rows, alignments)[has_rows].max())
        times = np.full_like(alignments, max(latest, latest if end is None else end))
        ends = self.grid.ticks(times)
        ends -= self.grid.times(ends, alignments) > times
        if self.columns.zero:
            series, ticks, skipped = self._zeros(table, placed, ends)
        else:
            series = np.flatnonzero((last_rows < ends) & (last_rows >= last_rows.max() - self.horizon))
            ticks, skipped = ends[series], []
        if len(series):
            table, placed = with_rows_added(
                table, placed, (series, ticks), self.columns, self.clock, self.grid
            )
        return Completed(table, placed, len(series) * bool(self.columns.zero), skipped)

    def _zeros(
        self, table: pa.Table, placed: Placed, ends: Indexes
    ) -> tuple[Indexes, Indexes, list[str | int]]:
        """The series and tick of each, and the times of the holes that were skipped."""
        low, high = int(placed.ticks.min()), int(placed.ticks.max())
        own_firsts = np.where(placed.counts > 0, np.append(placed.ticks, 0)[placed.offsets[:-1]], ends + 1)
        firsts, stored_firsts, stored_lasts = self._beside_stored(placed, own_firsts, low)
        spans = Spans(placed.ids, 0 * ends, placed.alignments, np.minimum(firsts, ends), ends)
        check_gaps(self.clock, self.grid, spans, table.num_rows, table.num_columns)

        heads = offsets_of(spans.lengths)[:-1] - spans.firsts
        absent = np.ones(spans.lengths.sum(), bool)
        absent[np.repeat(heads, placed.counts) + placed.ticks] = False
        kept_from = np.maximum(stored_firsts, spans.firsts)
        absent[
            runs(
                heads + kept_from,
                np.maximum(np.minimum(stored_lasts, ends - self.moves_origins) + 1 - kept_from, 0),
            )
        ] = False
        places = np.flatnonzero(absent)
        series = np.repeat(np.arange(len(ends)), spans.lengths)[places]
        ticks = places - heads[series]

        if high - low > len(absent):  # a few series far apart, so no large panel
            return series, ticks, []
        begun = np.bincount(np.clip(spans.firsts, low, high) - low, minlength=high - low + 1).cumsum()
        is_hole: Flags = holes(np.bincount(placed.ticks - low), begun, self.grid)
        if not is_hole.any():
            return series, ticks, []
        kept = ~is_hole[np.clip(ticks, low, high) - low]
        hole_ticks = np.flatnonzero(is_hole) + low
        times = self.grid.times(hole_ticks, np.full_like(hole_ticks, placed.alignments[0]))
        return series[kept], ticks[kept], self.clock.spell(times)

    def _beside_stored(self, placed: Placed, firsts: Indexes, low: int) -> tuple[Indexes, ...]:
        """Each series' first step to fill, and the first and last of those that are stored already."""
        if self.stored is None:
            return firsts, firsts, firsts - 1
        known = self.stored.frame.spans
        places = known.ids.find(placed.ids.keys)
        seen, lasts = places >= 0, known.lasts[places]
        # Steps before the table's first row are zeros only if so quiet a start is plausible.
        quiet = may_be_quiet(low - lasts - 1, self.stored.sale_shares[places[seen]]) & self.starts_whole
        starts = np.maximum(np.where(quiet, np.minimum(lasts + 1, low), low), self.stored.began[places])
        firsts = np.where(seen, np.minimum(firsts, starts), firsts)
        used = seen & self.counts_on_stored
        return firsts, np.where(used, known.firsts[places], firsts), np.where(used, lasts, firsts - 1)
