"""A trained series model: it forecasts from stored or new history, and scores itself on fresh rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.data.rows import as_table
from leadtime_models.errors import check_quantiles
from leadtime_models.report import Evaluation
from leadtime_models.series.fitted import FittedSeries
from leadtime_models.series.forecasting import (
    Forecast,
    ForecastPlan,
    choose_series,
    plan_forecast,
    predict,
    tabulate,
)
from leadtime_models.series.requests.origins import Origins, find_series
from leadtime_models.series.requests.request import Request
from leadtime_models.series.requests.window import window_of
from leadtime_models.series.scores import evaluating

DEFAULT_QUANTILES = (0.1, 0.5, 0.9)


class SeriesModel(FittedSeries):
    tag = "series"

    @cached_property
    def nbytes(self) -> int:
        """Roughly the memory that it holds."""
        return self.forecaster.nbytes + self.stored.nbytes

    def forecast(
        self,
        history: Any = None,
        future: Any = None,
        horizon: int | None = None,
        series: Sequence[Any] | None = None,
        quantiles: Sequence[float] = DEFAULT_QUANTILES,
        totals: bool = False,
        private: bool = False,
        check_cells: Callable[[int], None] | None = None,
        among: slice = slice(None),
        *,
        lead_times: Any = None,
        start: str | int | None = None,
        end: str | int | None = None,
        through: str | int | None = None,
    ) -> Forecast:
        """Tables are Arrow tables or DataFrames. Safe to call from several threads.

        `private` is for a caller who may not read the stored rows: an earlier origin then uses none, and
        `history` cannot replace any.
        `check_cells` hears the size of the forecast before it is made, and may refuse it.
        `among` picks a run of the stored series, so that a forecast of all can be made in batches.
        """
        history, future, lead_times = (
            None if table is None else as_table(table) for table in (history, future, lead_times)
        )
        request = Request(
            _levels(quantiles),
            history,
            future,
            lead_times,
            horizon,
            series,
            totals,
            start,
            end,
            through,
            private,
            among,
        )
        with np.errstate(all="ignore"):
            plan = plan_forecast(self, request, *choose_series(self, request), check_cells)
            return tabulate(plan, predict(self, plan))

    def evaluate(self, table: Any, private: bool = False) -> Evaluation:
        """Scores of back-to-back forecasts over rows with actual values, and each covariate's drift.

        With `private` it uses no stored rows, since the baselines' errors would give them away.
        """
        with np.errstate(all="ignore"):
            return evaluating.evaluate(self, as_table(table), private)

    def history(self, id_: Sequence[Any] | None = None) -> pa.Table:
        """One series' stored rows: its id, the time and the targets. With no id, the first series'."""
        layout = self.layout
        chosen = np.arange(1) if not id_ else find_series(self.ids, [list(id_)], layout, "the training data")
        return self.stored.recent(chosen, len(self.stored.frame.targets), ahead=0).target_table()

    def try_out(self) -> None:
        """Raises unless the parts fit together: the last stored series goes through all of them."""
        layout = self.layout
        if layout.horizon != self.spec.horizon or layout.targets.names != self.targets:
            raise ValueError("its stored rows do not match its spec")
        last = np.array([len(self.ids) - 1])
        with np.errstate(all="ignore"):
            frame = self.stored.recent(last, self.forecaster.context, layout.horizon)
            window = window_of(Origins(frame, 0 * last, []), request := Request(DEFAULT_QUANTILES))
            plan = ForecastPlan(request, frame, frame.panel(), window, 0 * last, last[:0], [])
            tabulate(plan, predict(self, plan))
            if self.launches is not None:
                predict(self, replace(plan, blank=0 * last))


def _levels(quantiles: Sequence[float]) -> list[float]:
    check_quantiles(quantiles)
    return sorted({float(level) for level in quantiles})
