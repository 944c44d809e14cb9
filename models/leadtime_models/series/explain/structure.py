"""The smoother's own account of a forecast: its level, its seasons and each cause's effect."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from leadtime_models.arrays import fields_of, in_threads
from leadtime_models.series.arrays import Codes, Floats, Indexes
from leadtime_models.series.effects.effects import Effects
from leadtime_models.series.explain.scenarios import Scenarios, of_cause
from leadtime_models.series.features.featurizer import Featurizer
from leadtime_models.series.features.windows import Windows, history_rows
from leadtime_models.series.panel import Panel
from leadtime_models.series.smoothing.process import Smoother
from leadtime_models.series.smoothing.regressors import regressors_of


@dataclass(frozen=True)
class Structure:
    """In one target's unit."""

    usual: Floats  # [series, horizon]: the forecast with every cause at its usual value
    base: Floats  # the same with no season
    planned: Floats  # the forecast under the plan
    effects: Floats  # [series, horizon, causes]: what the forecast would lose with each


class StructureReader:
    """Takes the structures from the windows that a forecast smooths anyway, and reads any others itself."""

    def __init__(self, scenarios: Scenarios, usual: Panel) -> None:
        self._scenarios, self._usual = scenarios, usual
        self._pieces: dict[int, list[tuple[np.ndarray, ...]]] = {t: [] for t in range(usual.targets.shape[1])}
        own = fields_of(scenarios.forecaster.featurizer, Featurizer)
        self.forecaster = replace(scenarios.forecaster, featurizer=_Watched(**own, on_read=self._take))

    def structure(self, target: int) -> Structure:
        featurizer, usual, pieces = self.forecaster.featurizer, self._usual, self._pieces[target]
        unread = np.ones(usual.n_series, bool)
        for series, *_ in pieces:
            unread[series] = False
        rest, size = np.flatnonzero(unread), featurizer.chunk

        @np.errstate(all="ignore")
        def read(series: Indexes) -> None:
            featurizer.read(usual, series, usual.lengths[series], target)

        chunks = [rest[start : start + size] for start in range(0, len(rest), size)]
        in_threads(read, chunks, self._scenarios.plan.request.threads)
        series, *parts = map(np.concatenate, zip(*pieces, strict=True))
        return Structure(*(part[np.argsort(series)] for part in parts))

    def _take(self, panel: Panel, series: Indexes, origins: Indexes, target: int, windows: Windows) -> None:
        if panel is self._usual and (origins == panel.lengths[series]).all():
            self._pieces[target].append((series, *_read(self._scenarios, panel, series, target, windows)))


@dataclass(frozen=True, kw_only=True)
class _Watched(Featurizer):
    on_read: Callable[[Panel, Indexes, Indexes, int, Windows], None]

    def read(
        self, panel: Panel, series: Indexes, origins: Indexes, target: int, leads: Indexes | None = None
    ) -> Windows:
        windows = super().read(panel, series, origins, target, leads)
        self.on_read(panel, series, origins, target, windows)
        return windows


def _read(
    scenarios: Scenarios, usual: Panel, series: Indexes, target: int, windows: Windows
) -> tuple[Floats, Floats, Floats, Floats]:
    featurizer, planned, rows = scenarios.forecaster.featurizer, scenarios.plan.panel, scenarios.rows[series]
    effects, smoother = scenarios.served.featurizer.effects[target], featurizer.smoothers[target]
    mean, coefficients = windows.smoothed.mean, windows.smoothed.coefficients.T[..., None]
    causes = _causes_of_columns(featurizer, usual)[smoother.regressors[:, 0]]
    at_usual, as_planned = (
        coefficients * _regressors(featurizer, one, series, target) for one in (usual, planned)
    )

    def value(warped: Floats, events: Floats | float = 0.0) -> Floats:
        values, adjustment = windows.warp.undo(warped), windows.adjustment
        if adjustment is None:
            return values
        return replace(adjustment, events=adjustment.events + events).restore(values[..., None])[..., 0]

    slopes, events = np.zeros((2, scenarios.n_causes, *mean.shape))
    for cause in range(scenarios.n_causes):
        slopes[cause] = (as_planned - at_usual)[causes == cause].sum(0)
        if effects is not None:
            own = of_cause(effects, planned, cause)
            events[cause] = own.read(planned, series, rows).events
            events[cause] -= own.read(usual, series, rows).events * (cause < scenarios.n_causes - 1)
    warped, all_events = mean + slopes.sum(0), events.sum(0)
    without = [value(warped - slope, all_events - own) for slope, own in zip(slopes, events, strict=True)]

    season, variance = _season(smoother, windows, featurizer.lookback.periods)
    level = mean - season - at_usual[causes < 0].sum(0)
    # On a bent scale, the mean over a season lies above the value at the season's mean.
    swing = np.sqrt(variance + (coefficients[causes < 0] ** 2).sum(0) / 2)
    base = (windows.warp.undo(level - swing) + windows.warp.undo(level + swing)) / 2
    base *= _mean_annual_factor(effects, usual.series_codes[series])
    whole = value(warped, all_events)
    return value(mean), base, whole, whole[..., None] - np.stack(without, 2)


def _causes_of_columns(featurizer: Featurizer, panel: Panel) -> Indexes:
    """Of the columns that the smoother may regress on; -1 for the calendar's waves."""
    covariates, numbers = featurizer.covariates, len(panel.known.number_names)
    holidays = np.full(len(covariates.holidays), numbers + len(panel.known.code_names))
    waves = np.full(len(covariates.slow_waves), -1)
    return np.concatenate([np.arange(numbers), numbers + covariates.known.flag_columns, holidays, waves])


def _regressors(featurizer: Featurizer, panel: Panel, series: Indexes, target: int) -> Floats:
    """[regressors, windows, horizon]"""
    smoother, covariates = featurizer.smoothers[target], featurizer.covariates
    before = smoother.settings.slow_steps
    rows = history_rows(panel, series, panel.lengths[series], before, panel.horizon)
    known = covariates.read_known(panel, series, rows)
    if (ranges := featurizer.ranges[target]) is not None:
        known = ranges.confine(known, before)[0]
    known = np.concatenate([known, covariates.read_slow_waves(panel, rows)], 2)
    return regressors_of(known, smoother.regressors, before)[..., before:]


def _season(smoother: Smoother, windows: Windows, periods: list[int]) -> tuple[Floats, Floats]:
    """The periodic kernels' posterior mean [windows, horizon], and its variance over a cycle [windows, 1]."""
    steps, cycle = smoother.steps, max(periods, default=1)
    ahead = max(cycle, smoother.horizon)
    by_lag = np.zeros(steps + ahead)
    for kernel, variance in zip(smoother.kernels, smoother.variances[0], strict=True):
        if kernel.period in periods:  # less its mean over a period, which belongs to the level
            mean = replace(kernel, memory=None, scale=1.0).by_lag(kernel.period).mean()
            flat = replace(kernel, period=1, width=0.0)
            by_lag += variance * (kernel.by_lag(len(by_lag)) - mean * flat.by_lag(len(by_lag)))
    whiten, values = smoother.factors.whiten[0], windows.smoothed.adjusted
    inside = np.logical_or.accumulate(~np.isnan(windows.history[:, -steps:]), 1)[:, ::-1]
    weights = ((values - values[:, :1]) @ whiten * inside) @ whiten.T
    season = weights @ by_lag[np.arange(steps)[:, None] + np.arange(1, ahead + 1)]
    return season[:, : smoother.horizon], season[:, :cycle].var(1, keepdims=True)


def _mean_annual_factor(effects: Effects | None, codes: Codes) -> Floats | float:
    if effects is None or not (effects.multiplies and effects.annual.size):
        return 1.0
    return np.asarray(
        np.exp(effects.annual[codes * (len(effects.annual) > 1)], dtype=np.float32).mean(1, keepdims=True)
    )
