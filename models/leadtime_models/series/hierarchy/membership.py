"""Which series belong to which groups: the summing matrix, which is always sparse."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy import sparse

from leadtime_models.series.arrays import Floats, Indexes, offsets_of
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.data.ids import Ids, group_rows


@dataclass(frozen=True)
class SummingMatrix:
    matrix: sparse.csr_array  # [groups, series]
    levels: Indexes  # [groups]

    @cached_property
    def counts(self) -> Indexes:
        """[groups]: of their members."""
        return np.asarray(np.diff(self.matrix.indptr), np.int64)

    def sum(self, values: Floats) -> Floats:
        """[groups, ...] from [series, ...]."""
        return np.reshape(self.matrix @ values.reshape(len(values), -1), (-1, *values.shape[1:]))

    def take(self, groups: Indexes) -> SummingMatrix:
        return SummingMatrix(self.matrix[groups], self.levels[groups])


@dataclass(frozen=True)
class Membership(SummingMatrix):
    """All the groups of some levels, numbered level after level."""

    ids: list[Ids]  # for each level
    of_series: Indexes  # [levels, series]

    @classmethod
    def of(cls, labels: pa.Table, levels: Sequence[Sequence[str]]) -> Membership:
        """`labels` has a row for each series."""
        ids, places = zip(*(group_rows(labels, columns) for columns in levels), strict=True)
        sizes = np.array([len(own) for own in ids])
        of_series = np.array(places) + offsets_of(sizes)[:-1, None]
        series = np.tile(np.arange(of_series.shape[1]), len(ids))
        matrix = sparse.csr_array((np.ones(len(series), np.float32), (of_series.ravel(), series)))
        return cls(matrix, np.repeat(np.arange(len(ids)), sizes), list(ids), of_series)


def labels_of(frame: SeriesFrame, types: Mapping[str, str]) -> pa.Table:
    """Each series' ids, and its values in the static columns that `types` gives the Arrow types of."""
    layout = frame.layout
    columns = dict(zip(layout.id_columns, frame.spans.ids.columns, strict=True))
    for (name, values), codes in zip(layout.static.levels.items(), frame.static.codes.T, strict=True):
        if name in types and name not in columns:
            texts = pa.array(["", *values]).take(codes)  # series with no value make a group of their own
            columns[name] = texts.cast(types[name]) if codes.all() else texts
    return pa.table(columns or {"": [0]})
