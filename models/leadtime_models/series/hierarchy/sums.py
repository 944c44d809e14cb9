"""Groups as series of their own: the sums of their members' targets, and the means of their covariates."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from scipy import sparse

from leadtime_models.presets import GroupSettings
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.data.frame import SeriesFrame, Spans
from leadtime_models.series.data.ids import Ids
from leadtime_models.series.data.layout import Columns, SeriesLayout
from leadtime_models.series.smoothing.warping import level_and_spread

_BLOCK_CELLS = 200_000


def group_layout(layout: SeriesLayout, id_columns: list[str], count: int) -> SeriesLayout:
    """Of the members' bounds, a sum keeps only the sign."""
    bounds = [(0.0 if low >= 0 else None, 0.0 if high <= 0 else None) for low, high in layout.limits]
    changes = {"id_columns": id_columns, "n_series": count, "bounds": bounds, "signed_series": {}}
    return layout.model_copy(update=changes | dict.fromkeys(("known", "past", "static"), Columns()))


def aligned(frame: SeriesFrame, column: Floats, series: Indexes, ticks: Indexes) -> Floats:
    """[series, ticks] from a column of the frame; NaN where a series has no row."""
    firsts = frame.spans.firsts[series, None]
    values = column.take(frame.offsets[series, None] - firsts + ticks, mode="clip")
    return np.where(
        (ticks < firsts) | (ticks > frame.spans.lasts[series, None] + frame.ahead), np.nan, values
    )


class Summing:
    """Sums like with like: a member's gap, or a step before it began, counts at its share before `origin`.

    Otherwise a stock-out would look like a fall in the whole group, and a launch like growth.
    """

    def __init__(
        self,
        frame: SeriesFrame,
        series: Indexes,
        matrix: sparse.csr_array,
        origin: int,
        settings: GroupSettings,
    ) -> None:
        """`matrix` is [groups, series], and `origin` a tick."""
        self._frame, self._series, self._matrix = frame, series, matrix.tocsc()
        self._least_seen = settings.least_seen
        ticks = np.arange(origin - max(frame.layout.seasons[0], settings.share_steps), origin)
        recent = [aligned(frame, column, series, ticks) for column in frame.targets.T]
        self.means = [level_and_spread(own)[0] for own in recent]  # for each target: [series, 1]
        self._sizes = [level_and_spread(np.abs(own))[0] + 1e-30 for own in recent]

    def frame(self, first: int, last: int, codes: Indexes | None = None) -> SeriesFrame:
        """From tick to tick. With `codes` it is for the groups' forecaster, and has the known columns."""
        source, count = self._frame, self._matrix.shape[0]
        layout, same = group_layout(source.layout, ["group"], count), np.ones(count, np.int64)
        if codes is not None:
            layout = layout.model_copy(update={"known": source.layout.known})
        alignments = source.spans.alignments[self._series[0]] * same
        ids = Ids([pa.array(np.arange(count))])
        spans = Spans(ids, 0 * same if codes is None else codes, alignments, first * same, last * same)
        frame, ticks = SeriesFrame.blank(layout, spans, layout.horizon), np.arange(first, last + 1)
        for place, (low, _) in enumerate(layout.limits):
            sums = self._target(place, ticks, is_signed=low < 0)
            frame.targets.reshape(count, -1, len(layout.limits))[:, : len(ticks), place] = sums
        if layout.known.names:
            self._fill_known(frame, np.arange(first, last + 1 + layout.horizon))
        return frame

    def _target(self, target: int, ticks: Indexes, is_signed: bool) -> Floats:
        column, means, sizes = self._frame.targets[:, target], self.means[target], self._sizes[target]
        sums, seen_sizes, absent = np.zeros((3, self._matrix.shape[0], len(ticks)))
        for chunk, matrix, values in self._blocks(column, ticks):
            seen = ~np.isnan(values)
            sums += matrix @ np.where(seen, values, 0).astype(np.float64)
            seen_sizes += matrix @ (seen * sizes[chunk])
            if is_signed:
                absent += matrix @ (~seen * means[chunk])
        shares = seen_sizes / (self._matrix @ sizes)
        filled = sums + absent if is_signed else sums / np.maximum(shares, self._least_seen)
        return np.where(shares >= self._least_seen, filled, np.nan)

    def _fill_known(self, frame: SeriesFrame, ticks: Indexes) -> None:
        """Numbers are weighted by the members' sizes, and categories are the largest member's."""
        source, known, sizes = self._frame.steps["known"], frame.steps["known"], self._sizes[0]
        for place, column in enumerate(source.numbers.T):
            sums, weights = np.zeros((2, self._matrix.shape[0], len(ticks)))
            for chunk, matrix, values in self._blocks(column, ticks):
                sums += matrix @ (np.nan_to_num(values) * sizes[chunk])
                weights += matrix @ (~np.isnan(values) * sizes[chunk])
            known.numbers[:, place] = (sums / np.where(weights > 0, weights, np.nan)).ravel()
        for place, column in enumerate(source.codes.T):
            largest = self._series[(self._matrix * sizes.T).argmax(1)]
            known.codes[:, place] = np.nan_to_num(aligned(self._frame, column, largest, ticks)).ravel()

    def _blocks(self, column: Floats, ticks: Indexes) -> Iterator[tuple[slice, sparse.csc_array, Floats]]:
        size, column = max(_BLOCK_CELLS // len(ticks), 1), np.ascontiguousarray(column)
        for start in range(0, len(self._series), size):
            chunk = slice(start, start + size)
            yield chunk, self._matrix[:, chunk], aligned(self._frame, column, self._series[chunk], ticks)
