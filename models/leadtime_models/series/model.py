"""A trained series model: it forecasts from stored or new history, and scores itself on fresh rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.data.rows import as_table
from leadtime_models.errors import InputError, check_quantiles
from leadtime_models.report import Evaluation
from leadtime_models.series.fitted import FittedSeries
from leadtime_models.series.forecasting import (
    Forecast,
    add_future,
    find_series,
    forecast_frame,
    starting_point,
)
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
    ) -> Forecast:
        """Tables are Arrow tables or DataFrames. Safe to call from several threads.

        `private` is for a caller who may not read the stored rows: an earlier origin then uses none, and
        `history` cannot replace any.
        `check_cells` hears the size of the forecast before it is made, and may refuse it.
        `among` picks a run of the stored series, so that a forecast of all can be made in batches.
        """
        horizon, levels = self._horizon(horizon), _levels(quantiles)
        history, future = (None if table is None else as_table(table) for table in (history, future))
        with np.errstate(all="ignore"):
            frame, warnings = starting_point(
                self.stored, history, series, self.forecaster.context, private, among
            )
            if check_cells is not None:
                check_cells(len(frame.spans.ids) * horizon * len(self.targets) * (1 + len(levels)))
            warnings += add_future(frame, future, horizon)
            made = forecast_frame(self.forecaster, frame, horizon, levels, totals)
        return Forecast(made.table, made.totals, warnings + made.warnings)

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

    def _horizon(self, asked: int | None) -> int:
        trained = self.layout.horizon
        if asked is not None and not 1 <= asked <= trained:
            message = f"`horizon` is {asked}, and this version forecasts 1 to {trained} steps. Ask for those"
            raise InputError(f"{message}, or train with a longer one.", ("horizon",))
        return asked or trained

    def try_out(self) -> None:
        """Raises unless the parts fit together: the last stored series goes through all of them."""
        layout = self.layout
        if layout.horizon != self.spec.horizon or layout.targets.names != self.targets:
            raise ValueError("its stored rows do not match its spec")
        last = np.array([len(self.ids) - 1])
        with np.errstate(all="ignore"):
            frame = self.stored.recent(last, self.forecaster.context, layout.horizon)
            forecast_frame(self.forecaster, frame, layout.horizon, DEFAULT_QUANTILES, totals=False)


def _levels(quantiles: Sequence[float]) -> list[float]:
    check_quantiles(quantiles)
    return sorted({float(level) for level in quantiles})
