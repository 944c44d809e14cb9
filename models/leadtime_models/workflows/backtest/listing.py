"""The series that a backtest's result lists: a job's result is read whole, so only the largest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Integers
from leadtime_models.data.ordering import number_columns, series_codes
from leadtime_models.data.spec import DataSpec
from leadtime_models.data.types import labels

MOST_SERIES = 2000
UNLISTED = -1


@dataclass(frozen=True)
class ListedSeries:
    places: dict[str, int]  # by name, as `series_codes` gives them
    ids: list[Any]  # as they were sent
    n_series: int

    @classmethod
    def of(cls, table: pa.Table, spec: DataSpec) -> "ListedSeries":
        if not spec.series_columns:
            return cls({"": 0}, [None], 1)
        codes, names = series_codes(table, spec.series_columns)
        sizes = np.bincount(codes, np.nansum(abs(number_columns(table, spec.targets)), 1))
        chosen = np.sort(np.argsort(-sizes, kind="stable")[:MOST_SERIES])
        a_row = np.empty(len(names), np.int64)
        a_row[codes] = np.arange(len(codes))
        columns = table.select(spec.series_columns).take(a_row[chosen]).columns
        spelt = [(labels(c) if pa.types.is_temporal(c.type) else c).to_pylist() for c in columns]
        ids = spelt[0] if len(spelt) == 1 else [list(id_) for id_ in zip(*spelt, strict=True)]
        return cls({names[code]: place for place, code in enumerate(chosen)}, ids, len(names))

    def keys(self, names: Sequence[str]) -> Integers:
        """Each one's place in `ids`."""
        return np.array([self.places.get(name, UNLISTED) for name in names], np.int64)
