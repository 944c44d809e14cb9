"""Order sheets: the stock that covers each series' lead time with a chosen probability."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.data.names import find_names
from leadtime_models.data.ordering import number_columns
from leadtime_models.errors import InputError, listing
from leadtime_models.notices import Notice
from leadtime_models.operating.issued import quantile_column
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.batches import CheckCells
from leadtime_models.series.data.ids import Ids, group_rows
from leadtime_models.series.data.warnings import about
from leadtime_models.series.model import SeriesModel
from leadtime_models.series.requests.request import reading

_STOCK_COLUMNS = [
    [*(name.replace("_", mark) for mark in ("_", " ", "-", "")), *others]
    for name, *others in (("lead_time", "steps"), ("on_hand", "stock"), ("on_order",))
]
STOCK_NAMES = [name for spellings in _STOCK_COLUMNS for name in spellings]


@dataclass(frozen=True)
class Stock:
    """A line for each series of a sheet. Amounts that were not given are NaN."""

    ids: Ids
    amounts: Floats  # [series, the stock's columns]

    @classmethod
    def read(cls, table: pa.Table, id_columns: list[str]) -> Stock:
        """In the table's order. Several rows of one series, as of its batches, are added up."""
        ids_at = find_names(id_columns, table.column_names)  # an id column may well be called "stock"
        others = [name for place, name in enumerate(table.column_names) if place not in ids_at]
        names = [
            next((name for name in spellings if find_names([name], others) != [None]), None)
            for spellings in _STOCK_COLUMNS
        ]
        if not any(names) or None in ids_at:
            needed = ", ".join([*id_columns, "any of lead_time, on_hand and on_order"])
            raise InputError(f"The table needs the columns {needed}. It has {listing(table.column_names)}.")
        if not table.num_rows:
            raise InputError("The table has no rows.")
        ids, series = group_rows(table, id_columns)
        amounts = np.full((len(ids), len(names)), np.nan)
        for place, name in enumerate(names):
            if name is not None:
                values = number_columns(table, [name])[:, 0]
                np.fmax.at(amounts[:, place], series, values)
                if place:  # not the lead time
                    sums = np.bincount(series, np.nan_to_num(values))
                    amounts[:, place] = np.where(np.isnan(amounts[:, place]), np.nan, sums)
        order = np.argsort(np.unique(series, return_index=True)[1])
        return cls(ids.take(order), amounts[order])

    @classmethod
    def blank(cls, ids: Ids) -> Stock:
        return cls(ids, np.full((len(ids), len(_STOCK_COLUMNS)), np.nan))

    def take(self, places: Indexes) -> Stock:
        return Stock(self.ids.take(places), self.amounts[places])


@dataclass(frozen=True)
class OrderSheet:
    model: SeriesModel
    stock: Stock | None  # None is every series that a forecast covers

    @classmethod
    def of(
        cls, model: SeriesModel, table: pa.Table | None, search: str = "", limit: int | None = None
    ) -> OrderSheet:
        """Only the first `limit` lines whose ids hold each word of `search`."""
        with reading("stock"):
            stock = None if table is None else Stock.read(table, model.layout.id_columns)
        if model.layout.id_columns and (search or limit):
            stock = stock or Stock.blank(model.ids.take(_live(model)))
            stock = stock.take(stock.ids.search(search)[:limit])
        return cls(model, stock)

    def series(self) -> list[list[Any]] | None:
        """Those to forecast, and so to plan for. None is all: only such a forecast has new series."""
        if self.stock is None or not self.model.layout.id_columns:
            return None
        places, live = self.model.ids.places_of(self.stock.ids), _live(self.model)
        wanted = np.intersect1d(places, live)
        if (places < 0).any() or len(wanted) == len(live):
            return None
        return self.model.ids.take(wanted if len(wanted) else live[:1]).values()

    def fill(
        self,
        future: pa.Table | None,
        service_level: float,
        lead_time: int | None = None,
        target: str | None = None,
        check_cells: CheckCells | None = None,
        threads: int = 1,
    ) -> tuple[pa.Table, list[Notice]]:
        """`lead_time` stands in where the stock has none, and is by default the horizon."""
        model, id_columns, stock = self.model, self.model.layout.id_columns, self.stock
        if (target := target or model.targets[0]) not in model.targets:
            raise InputError(f"`target` must be one of {listing(model.targets)}.", ("target",))
        usual = self._checked(lead_time)
        steps = np.full(1, usual) if stock is None else np.nan_to_num(stock.amounts[:, 0], nan=usual)
        lead_times = None
        if stock is not None and len(steps):
            self._check_steps(stock.ids, steps)
            lead_times = pa.table([*stock.ids.columns, steps], [*id_columns, "steps"])
        made = model.forecast(
            future=future,
            series=self.series(),
            horizon=int(steps.max(initial=1)),
            lead_times=lead_times,
            quantiles=[service_level],
            totals=True,
            check_cells=check_cells,
            threads=threads,
        )
        assert made.totals is not None
        totals, warnings = made.totals, made.warnings
        found = Ids([totals[name].combine_chunks() for name in id_columns])
        if stock is None:
            stock, steps = Stock.blank(found), steps.repeat(len(found))
        else:
            places = found.places_of(stock.ids)
            sentence = "The sheet leaves out {}: such a series has ended, or the model does not know it."
            warnings = [each for each in warnings if each.code not in ("missing_lead_time", "ended_series")]
            warnings += about(stock.ids, places < 0, "series_left_out", sentence)
            kept = np.flatnonzero(places >= 0)
            stock, steps, totals = stock.take(kept), steps[kept], totals.take(places[kept])

        expected = totals[target].to_numpy()
        needed = totals[quantile_column(target, service_level)].to_numpy()
        held = stock.amounts[:, 1:]
        figures = {
            "lead_time": steps.astype(np.int64),
            "covers_until": totals["last_step"],
            "expected": expected,
            "safety_stock": needed - expected,
            "stock_needed": needed,
            "on_hand": pa.array(held[:, 0], from_pandas=True),
            "on_order": pa.array(held[:, 1], from_pandas=True),
            "order": np.ceil(needed - np.nansum(held, 1)).clip(0, 2**62).astype(np.int64),
        }
        return pa.table([*totals.select(id_columns), *figures.values()], [*id_columns, *figures]), warnings

    def _checked(self, lead_time: int | None) -> int:
        horizon = self.model.layout.horizon
        if lead_time is not None and not 1 <= lead_time <= horizon:
            raise InputError(f"`lead_time` is {lead_time}. {self._reach}", ("lead_time",))
        return lead_time or horizon

    def _check_steps(self, ids: Ids, steps: Floats) -> None:
        if (wrong := (steps < 1) | (steps > self.model.layout.horizon) | (steps % 1 > 0)).any():
            place = wrong.argmax()
            raise InputError(
                f"The lead time of {ids.name(place)} is {steps[place]:g}. {self._reach}", ("stock",)
            )

    @property
    def _reach(self) -> str:
        return (
            f"Give a whole number of steps from 1 to {self.model.layout.horizon}, "
            "or train with a longer `horizon`."
        )


def _live(model: SeriesModel) -> Indexes:
    """The places of the stored series that a forecast of all covers."""
    return np.flatnonzero(~model.stored.ended | model.stored.ended.all())
