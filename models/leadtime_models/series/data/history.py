"""Each series' last rows, as a version stores them, and laying newer rows over them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Flags
from leadtime_models.data.names import find_names
from leadtime_models.series.arrays import Floats, Indexes, has_target, runs
from leadtime_models.series.data.ending import ended_series
from leadtime_models.series.data.frame import SeriesFrame, Spans
from leadtime_models.series.data.ids import Ids
from leadtime_models.series.data.placing import Placed, Sorted, place


@dataclass(frozen=True)
class Overlay:
    frame: SeriesFrame
    placed: Placed
    stored: Indexes  # [series]: its place in the stored history, or -1
    uncovered: Flags  # [rows of the frame]: steps of history that neither the table nor the store has
    withheld: Flags  # [series]: its earlier stored rows were kept private
    overruled: Flags  # [series]: its stored rows stand, where the table has rows of the same times


@dataclass(frozen=True)
class StoredHistory:
    frame: SeriesFrame
    began: Indexes  # [series]: the tick of its first row in the dataset, which may no longer be stored
    found_ended: Flags | None = None  # `ended`, where training kept it: finding it reads every row

    @classmethod
    def tail_of(cls, frame: SeriesFrame, steps: int) -> StoredHistory:
        tail = cls(frame, frame.spans.firsts).recent(np.arange(len(frame.spans.ids)), steps, ahead=0)
        packed = replace(tail, steps={role: cells.packed() for role, cells in tail.steps.items()})
        return cls(packed, frame.spans.firsts, ended_series(tail))

    @property
    def nbytes(self) -> int:
        per_series = 250  # its id as Python objects, and its span
        cells = [*self.frame.steps.values(), self.frame.static]
        return sum(part.nbytes for part in cells) + per_series * len(self.began)

    @cached_property
    def ended(self) -> Flags:
        return ended_series(self.frame) if self.found_ended is None else self.found_ended

    @cached_property
    def sale_shares(self) -> Floats:
        """[series]: the share of its steps that are not 0, kept below 1."""
        sold = (np.abs(self.frame.targets) > 0).any(axis=1)
        return np.add.reduceat(sold, self.frame.offsets[:-1], dtype=float) / (self.frame.spans.lengths + 1)

    def absent_from(self, ids: Ids) -> Flags:
        """[series]: the live ones that are not among the ids."""
        absent, places = ~self.ended, self.frame.spans.ids.find(ids.keys)
        absent[places[places >= 0]] = False
        return absent

    def verify(self) -> None:
        frame, layout, spans = self.frame, self.frame.layout, self.frame.spans
        ended = self.began if self.found_ended is None else self.found_ended
        parts = (
            self.began,
            ended,
            spans.codes,
            spans.alignments,
            spans.firsts,
            spans.lasts,
            *spans.ids.columns,
        )
        if any(np.shape(part) != (layout.n_series,) for part in parts) or len(spans.ids) != layout.n_series:
            raise ValueError("the stored series do not match their count")
        if len(spans.ids.columns) != len(layout.id_columns) or spans.lengths.min() < 1 or frame.ahead:
            raise ValueError("the stored series do not match their ids")
        if not np.array_equal(spans.codes, np.arange(1, layout.n_series + 1)):
            raise ValueError("the stored series are not numbered in order")
        counts = {len(part) for _, part in layout.silences or ()}
        if counts - {layout.n_series}:
            raise ValueError("the stored series do not match their silences")
        layout.static.check(frame.static, layout.n_series)
        for role, columns in layout.by_step.items():
            columns.check(frame.steps[role], int(spans.lengths.sum()))

    def recent(self, series: Indexes, steps: int, ahead: int) -> SeriesFrame:
        """The last steps of some stored series."""
        spans = self.frame.spans.take(series)
        spans = replace(spans, firsts=np.maximum(spans.firsts, spans.lasts + 1 - steps))
        frame = SeriesFrame.blank(self.frame.layout, spans, ahead)
        frame.copy_from(self.frame, np.arange(len(series)), series)
        return frame

    def place(self, rows: Sorted, stored: Indexes | None = None) -> Placed:
        """`stored` has each series' place among the stored ones, whose alignment it must keep."""
        layout, known = self.frame.layout, self.frame.spans
        stored = known.ids.find(rows.ids.keys) if stored is None else stored
        alignments = known.alignments[stored]
        if (stored < 0).any():
            alignments = np.where(stored < 0, layout.grid.alignments(rows.times, rows.offsets), alignments)
        return place(rows, layout.clock, layout.grid, alignments)

    def overlay(
        self, table: pa.Table, rows: Sorted, context: int, whole: bool = False, private: bool = False
    ) -> Overlay:
        """The table's series, each up to its last row there, with stored rows where the table has none.

        They reach `context` steps back from that row, or with `whole` from the table's first. With
        `private`, stored rows are left out where the answer would echo them, and otherwise the table cannot
        replace them: whether a guess changes the forecast would tell whether it is right.
        """
        layout, known = self.frame.layout, self.frame.spans
        stored = known.ids.find(rows.ids.keys)
        seen, placed = stored >= 0, self.place(rows, stored)
        withheld = seen & private
        if withheld.any() and not whole:
            withheld &= placed.last_ticks < known.lasts[stored]
        used = seen & ~withheld
        began = np.where(used, np.minimum(self.began[stored], placed.first_ticks), placed.first_ticks)
        firsts = np.maximum(began, (placed.first_ticks if whole else placed.last_ticks + 1) - context)
        spans = Spans(
            rows.ids, np.where(seen, known.codes[stored], 0), placed.alignments, firsts, placed.last_ticks
        )
        rows_given = len(rows.times) + int(np.minimum(known.lengths[stored[used]], context).sum())
        frame = SeriesFrame.blank(layout, spans, layout.horizon, rows_given)

        uncovered = np.ones(len(frame.targets), bool)
        uncovered[runs(frame.offsets[1:] - frame.ahead, np.full(len(seen), frame.ahead))] = False
        uncovered[runs(*frame.copy_from(self.frame, np.flatnonzero(used), stored[used]))] = False
        secret = np.flatnonzero(has_target(frame.targets)) if private else np.zeros(0, np.int64)
        secrets = {role: cells[secret] for role, cells in frame.steps.items()}
        uncovered[frame.fill(table, placed)] = False
        for role, cells in secrets.items():
            frame.steps[role][secret] = cells
        frame.static[np.flatnonzero(withheld)] = self.frame.static[stored[withheld]]
        static = layout.static.names
        if seen.all():
            found = find_names(static, table.column_names)
            static = [name for name, column in zip(static, found, strict=True) if column is not None]
        frame.fill_static(table, placed, static)
        withheld &= self.began[stored] < placed.first_ticks
        overruled = used & private & (placed.first_ticks <= known.lasts[stored])
        return Overlay(frame, placed, stored, uncovered, withheld, overruled)
