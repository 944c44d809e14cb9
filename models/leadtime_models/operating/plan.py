"""A standing plan: the `future` of every forecast that sends none."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.data.names import find_names, select
from leadtime_models.errors import InputError
from leadtime_models.notices import Notice
from leadtime_models.series.arrays import offsets_of, runs
from leadtime_models.series.data import warnings
from leadtime_models.series.data.future import Future
from leadtime_models.series.data.ids import group_rows, keys_of
from leadtime_models.series.data.placing import sort_rows
from leadtime_models.series.data.steps import long_rows
from leadtime_models.series.model import SeriesModel
from leadtime_models.table.model import TableModel


def check_plan(model: SeriesModel | TableModel, table: pa.Table) -> list[Notice]:
    if isinstance(model, TableModel):
        select(table, [*model.spec.series_columns, *model.spec.time_columns])
        return model.predict(table).warnings
    layout = model.layout
    if not takes_plan(model):
        raise InputError(
            "This model has no `known_future` or `static` columns, so a plan would change nothing."
        )
    usable, keys = usable_columns(model, table), [*layout.id_columns]
    keys += layout.clock.columns if layout.known.names else []
    if None in find_names(keys, usable.column_names):
        select(table, keys)  # whose refusal lists every column that was sent
    future = Future.read(layout, usable)
    if future is None or not layout.known.names:
        return []
    sort_rows(future.table, layout.id_columns, layout.clock)
    layout.known.read(future.table)
    notices = warnings.unseen_categories(future.table, [layout.known], [])
    return notices + warnings.empty_cells(future.table, layout.known.names)


def takes_plan(model: SeriesModel) -> bool:
    """With `static` columns alone, a plan still names the series that it launches."""
    return bool(model.spec.known_future or model.spec.static)


def usable_columns(model: SeriesModel, table: pa.Table) -> pa.Table:
    """A plan outlives versions, so it may have columns that this one would refuse."""
    spec = model.spec
    table = long_rows(model.layout, table, spec.known_future) if len(spec.known_future) == 1 else table
    usable = dict.fromkeys([*spec.series_columns, *spec.time_columns, *spec.known_future, *spec.static])
    return table.select(
        [place for place in find_names(list(usable), table.column_names) if place is not None]
    )


class Plan:
    """Indexed by series, so that a forecast of a few does not read the rows of all."""

    def __init__(self, model: SeriesModel, table: pa.Table) -> None:
        self.table = usable_columns(model, table).combine_chunks()
        self._id_columns = model.spec.series_columns
        self._ids, series = group_rows(self.table, self._id_columns)
        self._order, self._offsets = np.argsort(series, kind="stable"), offsets_of(np.bincount(series))

    @property
    def nbytes(self) -> int:
        return int(self.table.nbytes + self._order.nbytes + 250 * len(self._ids))

    def rows_of(self, series: Sequence[Any] | None) -> pa.Table:
        if series is None:
            return self.table
        places = self._ids.find(keys_of(series, self._id_columns))
        places = places[places >= 0]
        starts = self._offsets[places]
        return self.table.take(self._order[runs(starts, self._offsets[places + 1] - starts)])
