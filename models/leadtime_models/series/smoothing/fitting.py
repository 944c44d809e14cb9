"""Fit the smoother, and choose the target's scale, by likelihood on training windows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import toeplitz

from leadtime_models import presets
from leadtime_models.presets import SmoothingSettings
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.quantiles import QuantileGrid
from leadtime_models.series.smoothing.kernels import Component, KernelPrior, kernel_prior
from leadtime_models.series.smoothing.process import (
    Context,
    Regression,
    Smoother,
    regression_terms,
    whitening,
)
from leadtime_models.series.smoothing.regressors import choose_regressors, regressors_of
from leadtime_models.series.smoothing.warping import Shape, TargetProfile, level_and_spread, profile_of


@dataclass(frozen=True)
class FitWindows:
    """Training windows of one target, oldest step first."""

    histories: Floats  # [windows, steps], with NaN gaps
    actual: Floats  # [windows, horizon], NaN past the training steps
    known: Floats  # [windows, steps + horizon, columns]
    waves: int  # how many of those columns, the last, are the calendar's
    share: float  # they overlap, so each is worth only this share of a separate window

    def history(self, profile: TargetProfile, regressors: Indexes) -> Context:
        return Context.of(
            profile.warp(self.histories).apply(self.histories),
            regressors_of(self.known, regressors, SmoothingSettings.slow_steps),
        )


def fit_smoother(sample: FitWindows, periods: list[int]) -> tuple[TargetProfile, Smoother]:
    steps, horizon = sample.histories.shape[1], sample.actual.shape[1]
    regressors = choose_regressors(
        sample.known[:, :steps], sample.waves, sample.histories, periods, sample.share
    )
    prior, profile = kernel_prior(steps + horizon, periods), profile_of(sample.histories)
    choices = [replace(profile, shape=shape) for shape in _shapes(profile, sample.histories)]
    regression = Regression(np.zeros(len(regressors)), np.full(len(regressors), 10.0))
    smoother = Smoother(
        steps,
        horizon,
        prior.kernels,
        prior.usual[None],
        regressors,
        regression,
        1.0,
        0.0,
        SmoothingSettings(),
    )
    history = sample.history(choices[0], regressors)
    for rounds in (5, 8):
        smoother = _improve(smoother, history, prior, sample.share, rounds)
    smoother = replace(smoother, variances=_candidates(smoother, history, prior, profile.sparse))
    fits = [(choice, _suit(smoother, choice, sample)) for choice in choices]
    losses = [
        _forecast_loss(choice, suited, sample) * (1 + presets.Smoothing.shape_margins[choice.shape])
        for choice, suited in fits
    ]
    return fits[int(np.argmin(losses))]


def _suit(smoother: Smoother, profile: TargetProfile, sample: FitWindows) -> Smoother:
    """The same candidates, with the regression and the usual noise of this shape of the target."""
    history = sample.history(profile, smoother.regressors)
    noises = _noises(smoother, history)
    noises = noises[noises > 2 * SmoothingSettings.least_noise]
    usual = float(np.median(noises)) if len(noises) else 0.5
    regression = _fit_regression(smoother, history, sample.share)
    suited = replace(
        smoother, regression=regression, usual_noise=usual, noise_floor=0.3 * usual * profile.sparse
    )
    vars(suited)["factors"] = smoother.factors  # unchanged, and slow to make
    return suited


def _forecast_loss(profile: TargetProfile, smoother: Smoother, sample: FitWindows) -> float:
    """Likelihood would favour the log scale even where it turns a steady rise into an explosive one."""
    grid = QuantileGrid(presets.QUANTILE_GRID)
    smoothed = smoother.forecast(sample.history(profile, smoother.regressors))
    quantiles = profile.warp(sample.histories).undo(
        smoothed.mean[..., None] + smoothed.spread[..., None] * grid.normal
    )
    moves = np.abs(np.diff(np.hstack([sample.histories, sample.actual])))
    scales = level_and_spread(moves)[0]
    weights = ~np.isnan(sample.actual) * np.divide(1, scales, np.zeros_like(scales), where=scales > 0)
    return grid.pinball(quantiles, np.nan_to_num(sample.actual), weights) if weights.any() else 0.0


def _shapes(profile: TargetProfile, histories: Floats) -> list[Shape]:
    if profile.sparse:
        return ["straight"]
    return ["straight", "spiky"] if (histories < 0).any() else ["root", "straight", "log", "spiky"]


def _noises(smoother: Smoother, history: Context) -> Floats:
    errors = smoother.without_covariates(history)[0] @ smoother.factors.whiten[0] * history.inside
    return np.asarray(
        np.sqrt((errors**2).sum(1) / np.maximum(history.degrees, 1)) + SmoothingSettings.least_noise
    )


def _improve(smoother: Smoother, history: Context, prior: KernelPrior, share: float, rounds: int) -> Smoother:
    smoother = replace(smoother, regression=_fit_regression(smoother, history, share))
    values, _ = smoother.without_covariates(history)
    variances = smoother.variances[0]
    for _ in range(rounds):
        variances = _update_variances(variances, values, history.inside, prior, share)
    return replace(smoother, variances=variances[None])


def _update_variances(
    variances: Floats, values: Floats, inside: Floats, prior: KernelPrior, share: float
) -> Floats:
    """Scale each variance by how much of its part the data show, over how much it leads one to expect."""
    steps = values.shape[1]
    whiten = whitening(variances @ prior.by_lag + SmoothingSettings.level_variance, steps)
    errors = values @ whiten.T * inside
    noises = np.sqrt((errors**2).sum(1) / np.maximum(inside.sum(1) - 1, 1))
    varied = noises > SmoothingSettings.least_noise
    pulls = errors[varied] / noises[varied, None] @ whiten
    weighted = (whiten * np.sqrt(inside[varied].sum(0))[:, None])[1:]
    lags = toeplitz(np.arange(steps)).ravel()
    shown, expected = (
        share * variances * np.maximum(prior.by_lag[:, :steps] @ np.bincount(lags, (m.T @ m).ravel()), 0)
        for m in (pulls, weighted)
    )
    ratio = (shown + presets.Smoothing.prior_count * np.sqrt(prior.usual / variances)) / (
        expected + presets.Smoothing.prior_count
    )
    variances = variances * np.clip(ratio, 0.2, 5)
    # Each window has its own scale, so only proportions matter: keep the one-step error near 1.
    return np.asarray(variances * whiten[-1, -1] ** 2) if steps > 1 else variances


def _fit_regression(smoother: Smoother, history: Context, share: float) -> Regression:
    """Empirical Bayes: the windows' coefficients tell where they centre and how much they differ."""
    if not len(history.covariates):
        return smoother.regression
    gram, moment, _ = regression_terms(history, smoother.factors.whiten[0], smoother.settings)
    gram, width = gram.astype(np.float64), gram.shape[1]
    energy = np.einsum("wkk->k", gram) / max(history.degrees.sum(), 1) + 1e-3
    usual = np.linalg.solve(share * gram.sum(0) + np.diag(10 * energy), share * moment.sum(0))
    regression, count = Regression(usual, 30 * energy), share * len(gram)
    for _ in range(8):
        differences = regression.solve(gram, moment) - usual
        inverse = np.linalg.inv(gram + np.diag(regression.precision))
        settled = 1 - regression.precision * inverse[:, range(width), range(width)]
        shown = count * (differences**2).mean(0) + 2 / (30 * energy)
        regression = Regression(usual, (count * settled.mean(0) + 2) / shown)
    return regression


def _candidates(smoother: Smoother, history: Context, prior: KernelPrior, sparse: bool) -> Floats:
    """Departures from the best variances and from the usual ones."""
    best, steps = smoother.variances[0], smoother.steps
    count = min(presets.Smoothing.candidate_cells // steps**2, presets.Smoothing.most_candidates) - 1
    if count < 1:
        return smoother.variances
    departures = np.random.default_rng(0).normal(
        0, presets.Smoothing.diversity * min(1, 60 / steps) ** 0.5, (count, len(Component))
    )
    centres = np.where(np.arange(count)[:, None] % 3 == 2, prior.usual, best)
    if sparse:  # a run of zeros looks perfectly smooth, and would pick the most extreme candidate
        departures /= 3
    variances = np.vstack([best, centres * np.exp(departures[:, prior.components])])
    values, _ = smoother.without_covariates(history)
    # The candidate that is never far off goes first.
    _, _, weights = replace(smoother, variances=variances).explain(values, history)
    return variances[np.argsort(-np.log(weights + 1e-4).sum(1), kind="stable")]
