"""What groups change in a forecast of the series: they share one origin, and their means are reconciled."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from hashlib import blake2b

import numpy as np

from leadtime_models.arrays import fields_of
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.blend.forecaster import ForecastArrays, Forecaster
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.data.ids import Ids
from leadtime_models.series.data.warnings import about
from leadtime_models.series.fitted import FittedSeries
from leadtime_models.series.forecasting import ForecastPlan, predict
from leadtime_models.series.hierarchy.distributions import Shapes
from leadtime_models.series.hierarchy.model import Groups
from leadtime_models.series.hierarchy.reconciling import Cohort, Reconciled, Reconciliation
from leadtime_models.series.panel import Panel
from leadtime_models.series.requests.origins import Origins
from leadtime_models.series.scores.levels import correlations_of

FEWEST_KEPT = 100_000  # series x steps


@dataclass(frozen=True)
class Corrections:
    """What a reconciliation leaves for forecasts from its origin, found again by id."""

    end: int  # the last tick that any series has a row for
    origin: int | None  # None if no series has a value
    ids: Ids
    shifts: Floats  # [series, horizon, targets]
    group_ids: list[Ids]  # for each level
    widening: list[Floats]  # for each level: [groups + 1, horizon, targets], the last for any other group
    unshifted: Floats | None = None  # the forecast under the reference plan, where there is no other plan
    _last: dict[bytes, tuple[ForecastArrays, dict[int, Shapes]]] = field(default_factory=dict)

    @classmethod
    def of(cls, groups: Groups, forecaster: Forecaster, origins: Origins, threads: int) -> Corrections:
        """Of the series that, once in step, end where most do."""
        end = int(origins.frame.spans.lasts.max())
        frame = in_step(origins, end).frame
        ends, counts = np.unique(frame.spans.lasts, return_counts=True)
        cohort = Cohort.at(frame, int(ends[counts.argmax()]) + 1, groups.columns, groups.types)
        if cohort is None:
            return cls(end, None, frame.spans.ids, np.zeros(0), [], [])
        shape, recorded = (len(cohort.series), frame.layout.horizon), None
        if math.prod(shape) >= FEWEST_KEPT and not frame.layout.known.names:
            recorded = np.empty((len(groups.trusts), *shape, len(forecaster.grid.levels)))
            forecaster = _Recording(**fields_of(forecaster, Forecaster), recorded=recorded)
        found, membership = Reconciliation.of(groups, forecaster, cohort, threads=threads), cohort.membership
        targets = range(len(groups.trusts))
        factors = np.stack([found.widening(correlations_of(groups, cohort, one), one) for one in targets], 2)
        widening = [
            np.vstack([factors[membership.levels == place], np.ones_like(factors[:1])])
            for place in range(len(groups.levels))
        ]
        ids = frame.spans.ids.take(cohort.series)
        return cls(
            end,
            cohort.origin,
            ids,
            found.shifts.astype(np.float32),
            membership.ids,
            widening,
            recorded if len(found.own) else None,
        )

    def forecaster_for(self, forecaster: Forecaster, frame: SeriesFrame) -> Forecaster:
        places = self.ids.places_of(frame.spans.ids)
        series = np.flatnonzero((places >= 0) & (frame.spans.lasts + 1 == self.origin))
        rows = frame.offsets[series] + frame.spans.lengths[series]
        return Reconciled.of(forecaster, rows, self.shifts[places[series]])

    def predict(self, model: FittedSeries, plan: ForecastPlan, forecaster: Forecaster) -> ForecastArrays:
        """Level after level is asked for under one plan, so the members' last large forecast is kept."""
        request, panel, steps = plan.request, plan.panel, plan.window.horizon
        is_whole = panel.n_series * steps >= FEWEST_KEPT and plan.frame.spans.ids == self.ids
        if is_whole and isinstance(forecaster, Reconciled):
            forecaster = replace(forecaster, unshifted=self.unshifted)
        if not is_whole or request.totals or request.levels != forecaster.grid.levels:
            return _above_floors(plan, predict(model, plan, forecaster))
        rows = panel.rows_ahead(np.arange(panel.n_series), panel.lengths, steps)
        known = plan.frame.steps["known"][rows.ravel()]
        key = blake2b(b"%d %b%b" % (steps, known.numbers.tobytes(), known.codes.tobytes())).digest()
        if (kept := self._last.get(key)) is None:
            kept = _above_floors(plan, predict(model, plan, forecaster)), {}
            self._last.clear()
            self._last[key] = kept
        return kept[0]

    def shapes_kept_for(self, members: ForecastArrays) -> dict[int, Shapes]:
        """By target, for the caller to fill."""
        return next((shapes for made, shapes in list(self._last.values()) if made is members), {})


@dataclass(frozen=True, kw_only=True)
class _Recording(Forecaster):
    recorded: Floats  # [targets, series, horizon, grid levels]

    def grid_quantiles(self, panel: Panel, series: Indexes, origins: Indexes, target: int) -> Floats:
        self.recorded[target, series] = quantiles = super().grid_quantiles(panel, series, origins, target)
        return quantiles


def _above_floors(plan: ForecastPlan, made: ForecastArrays) -> ForecastArrays:
    """With the means that the reply shows, so that sums over steps and over series are of those."""
    mean = np.maximum(
        made.mean, np.stack([plan.frame.floors(one) for one in range(made.mean.shape[2])], 1)[:, None]
    )
    total = None if made.total_mean is None else (mean * plan.window.summed[..., None]).sum(1)
    return replace(made, mean=mean, total_mean=total)


def in_step(origins: Origins, end: int) -> Origins:
    """Series whose rows stop within a horizon of the tick `end` reach it by gaps, so that they add up."""
    old, horizon = origins.frame, origins.frame.layout.horizon
    behind = end - old.spans.lasts
    behind *= (behind > 0) & (behind <= horizon)
    if not behind.any():
        return origins
    frame = SeriesFrame.blank(old.layout, replace(old.spans, lasts=old.spans.lasts + behind), horizon)
    frame.copy_from(old, np.arange(len(behind)), np.arange(len(behind)))
    begins = np.where(origins.begins < horizon, np.maximum(origins.begins - behind, 0), horizon)
    sentence = "The rows of {} stop before the others'. Those steps are gaps, so that all share one origin."
    late = about(old.spans.ids, (behind > 0) & (old.spans.lengths > 1), "late_series", sentence)
    return replace(origins, frame=frame, begins=begins, notices=origins.notices + late)
