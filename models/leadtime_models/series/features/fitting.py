"""Fitting all that turns a panel into windows: scales, calendar effects and smoothers."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import spaced
from leadtime_models.presets import FeatureSettings
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.effects.fitting import fit_effects
from leadtime_models.series.features.covariates import Covariates, training_rows
from leadtime_models.series.features.featurizer import Featurizer
from leadtime_models.series.features.leaders import find_leaders
from leadtime_models.series.features.lookback import Lookback, is_lean
from leadtime_models.series.features.ranges import Ranges
from leadtime_models.series.features.samples import Origins, actual_values
from leadtime_models.series.features.wall_clock import fit_clock_shares
from leadtime_models.series.features.windows import adjusted_history, history_rows
from leadtime_models.series.features.zeros import ZeroRules
from leadtime_models.series.panel import Panel
from leadtime_models.series.smoothing.fitting import FitWindows, fit_smoothers


def fit_featurizer(
    panel: Panel, ends: Indexes, threads: int = 1, early: Featurizer | None = None
) -> Featurizer:
    """From the steps below `ends`. It keeps the scales of an `early` one, so that the same parts suit it."""
    lookback, effects = Lookback.of(panel), fit_effects(panel, ends)
    covariates = early.covariates if early else Covariates.fit(panel, ends)
    series, origins = _full_windows(ends, lookback.near, presets.Smoothing.cells // lookback.near)
    histories, actual = (
        panel.history(series, origins, lookback.near),
        actual_values(panel, series, origins, ends),
    )
    rows = history_rows(panel, series, origins, lookback.near, lookback.horizon)
    known = np.concatenate(
        [covariates.read_known(panel, series, rows), covariates.read_slow_waves(panel, rows)], 2
    )
    share = min(float(np.ceil(ends / lookback.near).sum()) / len(series), 1.0)
    samples = []
    for target, own in enumerate(effects):
        history, ahead = adjusted_history(own, panel, series, origins, histories[..., target])
        following = actual[..., target] if ahead is None else ahead.remove(actual[..., target])
        profile = early.profiles[target] if early else None
        samples.append(FitWindows(history, following, known, len(covariates.slow_waves), share, profile))
    profiles, smoothers, evidence = zip(
        *fit_smoothers(samples, lookback.periods, not lookback.thorough, threads), strict=True
    )
    if is_lean(panel):
        kept = slice(presets.LeanModel.candidates)
        smoothers = tuple(
            replace(one, variances=one.variances[kept], log_priors=np.atleast_2d(one.log_priors)[kept])
            for one in smoothers
        )
    ranges: list[Ranges | None] = [None] * len(samples)
    if panel.known.number_names:
        low, high = covariates.known.extremes(panel.known, *training_rows(panel, ends))
        ranges = [Ranges.fit(low, high, own) for own in evidence]
    past = covariates.read_past(panel, series, rows[:, : lookback.near], empty=np.nan)
    candidates = np.concatenate([histories, past], 2)
    leaders = early.leaders if early else find_leaders(candidates, list(smoothers), share)
    return Featurizer(
        lookback,
        covariates,
        list(profiles),
        list(smoothers),
        FeatureSettings(by_step=presets.LeanModel.by_step) if is_lean(panel) else FeatureSettings(),
        effects,
        ranges,
        fit_clock_shares(panel, ends),
        leaders,
    )


def refit_featurizer(early: Featurizer, panel: Panel, threads: int) -> Featurizer:
    """With the calendar effects, the clock changes and the covariates' ranges of every step."""
    if panel.lengths.sum() < presets.Smoothing.refit_steps:
        return fit_featurizer(panel, panel.lengths, threads, early)
    ranges = early.ranges
    if panel.known.number_names:
        low, high = early.covariates.known.extremes(panel.known, *training_rows(panel, panel.lengths))
        ranges = [own and replace(own, low=low, high=high) for own in ranges]
    effects, shares = fit_effects(panel, panel.lengths), fit_clock_shares(panel, panel.lengths)
    return replace(early, effects=effects, ranges=ranges, clock_shares=shares)


def fit_zero_rules(panel: Panel, ends: Indexes, lookback: Lookback) -> list[ZeroRules | None]:
    """For each target, tested on the steps below `ends`. None for a target that is often below 0."""
    series, origins = _full_windows(ends, lookback.stretch, presets.Zeros.cells // lookback.context)
    histories, actual = (
        panel.history(series, origins, lookback.context),
        actual_values(panel, series, origins, ends),
    )
    return [
        ZeroRules.fit(histories[..., target], actual[..., target], panel.seasons, _steps_a_year(panel))
        if np.mean(histories[..., target] < 0) < 0.01
        else None
        for target in range(histories.shape[2])
    ]


def _steps_a_year(panel: Panel) -> int:
    """0 unless it is a season."""
    return (
        0
        if panel.calendar.periods is None or "day_sin1" in panel.calendar.number_names
        else panel.seasons[-1]
    )


def _full_windows(ends: Indexes, steps: int, count: int) -> tuple[Indexes, Indexes]:
    """Spread over the origins that have `steps` of history, or half of what their series has."""
    full = Origins(np.clip(ends // 2, 1, steps), np.where(ends > 0, ends + 1, 0))
    return full.places(spaced(full.size, max(count, 1)).astype(np.int64))
