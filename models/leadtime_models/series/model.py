"""A trained series model: it forecasts from stored or new history, and scores itself on fresh rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa

from leadtime_models.data.rows import as_table
from leadtime_models.errors import check_quantiles
from leadtime_models.report import Evaluation
from leadtime_models.series.arrays import Floats
from leadtime_models.series.batches import CheckCells, in_batches
from leadtime_models.series.blend.forecaster import ForecastArrays
from leadtime_models.series.explain.parts import n_parts, parts_of
from leadtime_models.series.fitted import FittedSeries
from leadtime_models.series.forecasting import (
    Forecast,
    ForecastPlan,
    choose_series,
    plan_forecast,
    predict,
    tabulate,
)
from leadtime_models.series.groups.corrections import FEWEST_KEPT, Corrections, in_step
from leadtime_models.series.groups.forecasting import ByGroup
from leadtime_models.series.hierarchy.model import find_level
from leadtime_models.series.requests.origins import Origins, find_series, origins_of
from leadtime_models.series.requests.request import Request
from leadtime_models.series.requests.window import window_of
from leadtime_models.series.scores import evaluating

DEFAULT_QUANTILES = (0.1, 0.5, 0.9)


class SeriesModel(FittedSeries):
    tag = "series"

    @cached_property
    def nbytes(self) -> int:
        """Roughly the memory that it holds."""
        held, cells = self.forecaster.nbytes + self.stored.nbytes, len(self.ids) * self.layout.horizon
        if self.groups is None:
            return held
        numbers = 1 + (cells >= FEWEST_KEPT) * (1 + len(self.forecaster.grid.levels))  # for its corrections
        return (
            held
            + 8 * numbers * cells * len(self.targets)
            + (self.groups.forecaster.nbytes if self.groups.forecaster else 0)
        )

    def forecast(
        self,
        history: Any = None,
        future: Any = None,
        horizon: int | None = None,
        series: Sequence[Any] | None = None,
        quantiles: Sequence[float] = DEFAULT_QUANTILES,
        totals: bool = False,
        private: bool = False,
        check_cells: CheckCells | None = None,
        among: slice = slice(None),
        *,
        lead_times: Any = None,
        start: str | int | None = None,
        end: str | int | None = None,
        through: str | int | None = None,
        by: Sequence[str] | None = None,
        explain: bool = False,
        threads: int = 1,
    ) -> Forecast:
        """Tables are Arrow tables or DataFrames. Safe to call from several threads.

        `private` is for a caller who may not read the stored rows: an earlier origin then uses none, and
        `history` cannot replace any.
        `check_cells` hears the size of the forecast before it is made, and may refuse it.
        `among` picks a run of the stored series, so that a forecast of all can be made in batches.
        With `by`, the tables are of groups, and `series` and `lead_times` name groups.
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
            threads,
        )
        if by is not None:
            return self._of_groups(request, list(by), explain, check_cells)
        if explain:
            return self._of_series(request, check_cells, explain)
        return in_batches(self, request, self._of_series, check_cells)

    @np.errstate(all="ignore")
    def _of_series(self, request: Request, check_cells: CheckCells | None, explain: bool = False) -> Forecast:
        origins, future = choose_series(self, request)
        corrections = self._corrections(request, origins) if self.groups else None
        origins = in_step(origins, corrections.end) if corrections else origins
        plan = plan_forecast(self, request, origins, future, check_cells, n_parts(self) * explain)
        return tabulate(plan, *self._predict(plan, corrections, explain))

    @np.errstate(all="ignore")
    def _of_groups(
        self, request: Request, by: list[str], explain: bool, check_cells: CheckCells | None
    ) -> Forecast:
        find_level(self.groups, by)
        grid = self.forecaster.grid
        of_members = replace(request, levels=grid.levels, series=None, lead_times=None, totals=False)
        origins, future = choose_series(self, of_members)
        corrections = self._corrections(of_members, origins)
        chosen = ByGroup.choose(self, request, by, in_step(origins, corrections.end))
        if check_cells is not None:
            check_cells(chosen.cells(n_parts(self) * explain))
        plan = plan_forecast(self, of_members, chosen.members, future)
        made, parts = self._predict(plan, corrections, explain)
        notices = [notice for notice in plan.notices if notice.code != "window_begun"] + chosen.plan.notices
        return tabulate(
            replace(chosen.plan, notices=notices),
            chosen.forecast(made, self.forecaster, corrections),
            {name: chosen.sum(part) for name, part in parts.items()},
        )

    def _predict(
        self, plan: ForecastPlan, corrections: Corrections | None, explain: bool
    ) -> tuple[ForecastArrays, dict[str, Floats]]:
        forecaster = (
            corrections.forecaster_for(self.forecaster, plan.frame) if corrections else self.forecaster
        )
        made = (corrections.predict if corrections else predict)(self, plan, forecaster)
        return made, parts_of(self, plan, forecaster, made.mean) if explain else {}

    def _corrections(self, request: Request, origins: Origins) -> Corrections:
        """From all the series, whichever of them the request selects."""
        assert self.groups is not None
        make = partial(Corrections.of, self.groups, self.forecaster, threads=request.threads)
        if origins.sent is None:
            lock, kept = self._stored_corrections
            with lock:
                if not kept:
                    kept.append(make(origins_of(self.stored, Request(()), self.forecaster.context)))
            return kept[0]
        if request.series is not None:
            origins = origins_of(self.stored, replace(request, series=None), self.forecaster.context)
        return make(origins)

    @cached_property
    def _stored_corrections(self) -> tuple[Lock, list[Corrections]]:
        """The first forecast makes them, and others wait for it."""
        return Lock(), []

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
        with np.errstate(all="ignore"):
            plan = self._trial_plan()
            tabulate(plan, predict(self, plan, self.forecaster), {})
        if self.groups is not None:
            self.groups.check(layout, len(self.forecaster.grid.levels))

    def verify(self) -> None:
        """A new series is tried only on import, as that reads the rows of all."""
        super().verify()
        if self.launches is not None:
            with np.errstate(all="ignore"):
                predict(self, replace(self._trial_plan(), blank=np.zeros(1, np.int64)), self.forecaster)

    def _trial_plan(self) -> ForecastPlan:
        last = np.array([len(self.ids) - 1])
        frame = self.stored.recent(last, self.forecaster.context, self.layout.horizon)
        window = window_of(Origins(frame, 0 * last, []), request := Request(DEFAULT_QUANTILES))
        return ForecastPlan(request, frame, frame.panel(), window, 0 * last, last[:0], [])


def _levels(quantiles: Sequence[float]) -> list[float]:
    check_quantiles(quantiles)
    return sorted({float(level) for level in quantiles})
