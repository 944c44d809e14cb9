"""A forecast of many stored series, made a batch at a time and put together.

Laid out at once, their histories take several times the reply's memory, and only one thread can work on them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import in_threads
from leadtime_models.errors import InputError
from leadtime_models.series.arrays import offsets_of
from leadtime_models.series.data.ids import group_rows
from leadtime_models.series.data.warnings import merged_warnings
from leadtime_models.series.fitted import FittedSeries
from leadtime_models.series.forecasting import Forecast
from leadtime_models.series.requests.request import Request
from leadtime_models.series.requests.window import check_horizon

_BATCH_STEPS = 800_000  # of history and ahead, in all of a batch's series

CheckCells = Callable[[int], None]


def in_batches(
    model: FittedSeries,
    request: Request,
    forecast: Callable[[Request, CheckCells | None], Forecast],
    check_cells: CheckCells | None,
) -> Forecast:
    """The same as `forecast(request, check_cells)`."""
    edges, future = _edges(model, request), request.future
    # A refusal is made again for the whole request, to count all of its series and number all of its rows.
    with suppress(InputError):
        rows = RowsByBatch(model, future, edges) if edges and future is not None else None
        if edges and not (rows and rows.has_new_series):
            if check_cells is not None:
                check_cells(_cells(model, request))
            check_cells = None

            def of_batch(batch: int) -> Forecast:
                among, own = slice(*edges[batch : batch + 2]), rows and rows.of(batch)
                return forecast(replace(request, among=among, future=own, threads=1), None)

            return _joined(in_threads(of_batch, range(len(edges) - 1), request.threads))
    return forecast(request, check_cells)


class RowsByBatch:
    """A table's rows, by the runs of stored series between `edges`. Those of new series are in the last."""

    def __init__(self, model: FittedSeries, table: pa.Table, edges: Sequence[int]) -> None:
        self._table = table.combine_chunks()
        ids, series = group_rows(self._table, model.layout.id_columns)
        places = model.ids.places_of(ids)
        self.has_new_series = bool((places < 0).any())
        runs = np.searchsorted(edges, places % len(model.ids), side="right")  # 0 is before the first edge
        batches = runs.astype(np.min_scalar_type(len(edges))).take(series)  # small numbers sort in one pass
        self._order = np.argsort(batches, kind="stable")
        self._offsets = offsets_of(np.bincount(batches, minlength=len(edges)))[1:]

    def of(self, batch: int) -> pa.Table:
        return self._table.take(self._order[self._offsets[batch] : self._offsets[batch + 1]])


def _edges(model: FittedSeries, request: Request) -> list[int]:
    """None where the series are few, or where one's rows or the reply's size depend on the others."""
    members = (request.series, request.history, request.lead_times, request.start, request.end)
    if model.groups is not None or any(member is not None for member in members):
        return []
    series = range(len(model.ids))[request.among]
    count = len(series) * (model.forecaster.context + model.layout.horizon) // _BATCH_STEPS
    count = min(-(-count // request.threads) * request.threads, len(series))
    return np.linspace(series.start, series.stop, count + 1).astype(int).tolist() if count > 1 else []


def _cells(model: FittedSeries, request: Request) -> int:
    ended, horizon = model.stored.ended, check_horizon(request.horizon, model.layout.horizon)
    count = int(np.count_nonzero(~ended[request.among] | ended.all()))
    return count * horizon * len(model.targets) * (1 + len(request.levels))


def _joined(made: list[Forecast]) -> Forecast:
    return Forecast(
        pa.concat_tables(each.table for each in made),
        None if made[0].totals is None else pa.concat_tables(each.totals for each in made),
        merged_warnings([warning for each in made for warning in each.warnings]),
    )
