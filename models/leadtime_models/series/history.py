"""Each series' last rows, as a version stores them, and laying newer rows over them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Flags, State
from leadtime_models.columns.names import find_names
from leadtime_models.series.arrays import runs
from leadtime_models.series.cells import Cells
from leadtime_models.series.ids import Ids
from leadtime_models.series.layout import Layout
from leadtime_models.series.panel import Indexes
from leadtime_models.series.placing import Placed, Sorted, place
from leadtime_models.series.tracks import Spans, Tracks


@dataclass(frozen=True)
class Overlay:
    tracks: Tracks
    placed: Placed
    stored: Indexes  # [series]: its place in the stored history, or -1
    uncovered: Flags  # [rows of the tracks]: steps of history that neither the table nor the store has
    withheld: Flags  # [series]: its earlier stored rows were kept private


@dataclass(frozen=True)
class History:
    tracks: Tracks
    began: Indexes  # [series]: the tick of its first row in the dataset, which may no longer be stored

    @classmethod
    def tail_of(cls, tracks: Tracks, steps: int) -> History:
        whole = cls(tracks, tracks.spans.firsts)
        return replace(whole, tracks=whole.recent(np.arange(len(tracks.spans.ids)), steps, ahead=0))

    @property
    def nbytes(self) -> int:
        per_series = 250  # its id as Python objects, and its span
        cells = [*self.tracks.steps.values(), self.tracks.static]
        return sum(part.nbytes for part in cells) + per_series * len(self.began)

    def recent(self, series: Indexes, steps: int, ahead: int) -> Tracks:
        """The last steps of some stored series."""
        spans = self.tracks.spans.take(series)
        spans = replace(spans, firsts=np.maximum(spans.firsts, spans.lasts + 1 - steps))
        tracks = Tracks.blank(self.tracks.layout, spans, ahead)
        tracks.copy_from(self.tracks, np.arange(len(series)), series)
        return tracks

    def overlay(
        self, table: pa.Table, rows: Sorted, context: int, whole: bool = False, private: bool = False
    ) -> Overlay:
        """The table's series, each up to its last row there, with stored rows where the table has none.

        They reach `context` steps back from that row, or with `whole` from the table's first. With
        `private`, stored rows are left out wherever the answer would give them away.
        """
        layout, known = self.tracks.layout, self.tracks.spans
        stored = known.ids.find(rows.ids.keys)
        seen = stored >= 0
        anchors = known.anchors[stored]
        if not seen.all():
            anchors = np.where(seen, anchors, layout.grid.anchors(rows.times, rows.offsets))
        placed = place(rows, layout.clock, layout.grid, anchors)
        withheld = seen & private
        if withheld.any() and not whole:
            withheld &= self._rewinds(table, placed, stored)
        used = seen & ~withheld
        began = np.where(used, np.minimum(self.began[stored], placed.first_ticks), placed.first_ticks)
        firsts = np.maximum(began, (placed.first_ticks if whole else placed.last_ticks + 1) - context)
        spans = Spans(rows.ids, stored + 1, anchors, firsts, placed.last_ticks)
        rows_given = len(rows.times) + int(np.minimum(known.lengths[stored[used]], context).sum())
        tracks = Tracks.blank(layout, spans, layout.horizon, rows_given)

        uncovered = np.ones(len(tracks.targets), bool)
        uncovered[runs(tracks.offsets[1:] - tracks.ahead, np.full(len(seen), tracks.ahead))] = False
        uncovered[tracks.copy_from(self.tracks, np.flatnonzero(used), stored[used])] = False
        uncovered[tracks.fill(table, placed)] = False
        tracks.static[np.flatnonzero(withheld)] = self.tracks.static[stored[withheld]]
        static = layout.static.names
        if seen.all():
            found = find_names(static, table.column_names)
            static = [name for name, column in zip(static, found, strict=True) if column is not None]
        tracks.fill_static(table, placed, static)
        return Overlay(
            tracks, placed, stored, uncovered, withheld & (self.began[stored] < placed.first_ticks)
        )

    def _rewinds(self, table: pa.Table, placed: Placed, stored: Indexes) -> Flags:
        """Series whose rows end or blank out the stored ones early: a forecast would echo those before."""
        empty = np.isnan(self.tracks.layout.targets.read(table, placed.order).numbers)
        ticks = np.where(empty, np.iinfo(np.int64).min, placed.ticks[:, None])
        last_values = np.maximum.reduceat(ticks, placed.offsets[:-1]).min(axis=1)
        ends = self.tracks.spans.lasts[stored]
        rewinds: Flags = (placed.first_ticks <= ends) & (last_values < ends)
        return rewinds

    def state(self) -> State:
        tracks, spans = self.tracks, self.tracks.spans
        arrays = {"began": self.began, "anchors": spans.anchors, "firsts": spans.firsts, "lasts": spans.lasts}
        parts: dict[str, np.ndarray] = {}
        for role, cells in (tracks.steps | {"static": tracks.static}).items():
            parts |= {f"{role}.numbers": cells.numbers, f"{role}.codes": cells.codes}
        return arrays | parts, {"layout": tracks.layout.model_dump(mode="json"), "ids": spans.ids.state()}

    @classmethod
    def from_state(cls, state: State) -> History:
        arrays, info = state
        layout, ids = Layout.model_validate(info["layout"]), Ids.from_state(info["ids"])
        parts = [arrays[name] for name in ("began", "anchors", "firsts", "lasts")]
        if any(part.shape != (layout.n_series,) or part.dtype != np.int64 for part in parts):
            raise ValueError("the stored series do not match their count")
        began, *span = parts
        spans = Spans(ids, np.arange(1, len(ids) + 1), *span)
        if (
            len(ids) != layout.n_series
            or len(ids.columns) != len(layout.id_columns)
            or spans.lengths.min() < 1
        ):
            raise ValueError("the stored series do not match their ids")
        cells = {}
        for role, columns in (layout.by_step | {"static": layout.static}).items():
            cells[role] = Cells(arrays[f"{role}.numbers"], arrays[f"{role}.codes"])
            columns.check(cells[role], len(ids) if role == "static" else int(spans.lengths.sum()))
        static = cells.pop("static")
        return cls(Tracks(layout, spans, 0, cells, static), began)
