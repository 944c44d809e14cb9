"""Fit the smoothing baseline, and choose the target's scale, by likelihood on training windows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import toeplitz

from leadtime_models.series.forecasters.kernels import Group, Kernels, kernels
from leadtime_models.series.forecasters.knots import normal_knots, pinball
from leadtime_models.series.forecasters.protocol import Floats, Indexes
from leadtime_models.series.forecasters.regressors import choose_regressors, regressors_of
from leadtime_models.series.forecasters.smoothing import (
    LEAST_NOISE,
    History,
    Regression,
    Smoother,
    regression_terms,
    whitening,
)
from leadtime_models.series.forecasters.warping import Habits, Shape, level_and_spread, observe_habits

MOST_CANDIDATES = 32
CANDIDATE_CELLS = 800_000  # bounds candidates x steps x steps, which is the work of one forecast
PRIOR_COUNT = 0.5
DIVERSITY = 2.0
# By how much each shape must beat `root`, which is never far off.
SHAPE_MARGINS = {"root": 0.0, "straight": 0.015, "log": 0.015, "spiky": 0.05}


@dataclass(frozen=True)
class Sample:
    """Training windows of one target, oldest step first."""

    histories: Floats  # [windows, steps], with NaN gaps
    actual: Floats  # [windows, horizon], NaN past the training steps
    known: Floats  # [windows, steps + horizon, columns]
    waves: int  # how many of those columns, the last, are the calendar's
    share: float  # they overlap, so each is worth only this share of a separate window

    def history(self, habits: Habits, regressors: Indexes) -> History:
        return History.of(
            habits.warp(self.histories).apply(self.histories), regressors_of(self.known, regressors)
        )


def fit_smoother(sample: Sample, periods: list[int]) -> tuple[Habits, Smoother]:
    steps, horizon = sample.histories.shape[1], sample.actual.shape[1]
    regressors = choose_regressors(
        sample.known[:, :steps], sample.waves, sample.histories, periods, sample.share
    )
    parts, habits = kernels(steps + horizon, periods), observe_habits(sample.histories)
    choices = [replace(habits, shape=shape) for shape in _shapes(habits, sample.histories)]
    regression = Regression(np.zeros(len(regressors)), np.full(len(regressors), 10.0))
    smoother = Smoother(steps, horizon, periods, parts.usual[None], regressors, regression, 1.0, 0.0)
    history = sample.history(choices[0], regressors)
    for rounds in (5, 8):
        smoother = _improve(smoother, history, parts, sample.share, rounds)
    smoother = replace(smoother, variances=_candidates(smoother, history, parts, habits.sparse))
    fits = [(choice, _suit(smoother, choice, sample)) for choice in choices]
    losses = [
        _forecast_loss(choice, suited, sample) * (1 + SHAPE_MARGINS[choice.shape]) for choice, suited in fits
    ]
    return fits[int(np.argmin(losses))]


def _suit(smoother: Smoother, habits: Habits, sample: Sample) -> Smoother:
    """The same candidates, with the regression and the usual noise of this shape of the target."""
    history = sample.history(habits, smoother.regressors)
    noises = _noises(smoother, history)
    noises = noises[noises > 2 * LEAST_NOISE]
    usual = float(np.median(noises)) if len(noises) else 0.5
    regression = _fit_regression(smoother, history, sample.share)
    suited = replace(
        smoother, regression=regression, usual_noise=usual, noise_floor=0.3 * usual * habits.sparse
    )
    vars(suited)["factors"] = smoother.factors  # unchanged, and slow to make
    return suited


def _forecast_loss(habits: Habits, smoother: Smoother, sample: Sample) -> float:
    """Likelihood would favour the log scale even where it turns a steady rise into an explosive one."""
    smoothed = smoother.forecast(sample.history(habits, smoother.regressors))
    knots = habits.warp(sample.histories).undo(
        smoothed.mean[..., None] + smoothed.spread[..., None] * normal_knots()
    )
    moves = np.abs(np.diff(np.hstack([sample.histories, sample.actual])))
    scales = level_and_spread(moves)[0]
    weights = ~np.isnan(sample.actual) * np.divide(1, scales, np.zeros_like(scales), where=scales > 0)
    return pinball(knots, np.nan_to_num(sample.actual), weights) if weights.any() else 0.0


def _shapes(habits: Habits, histories: Floats) -> list[Shape]:
    if habits.sparse:
        return ["straight"]
    return ["straight", "spiky"] if (histories < 0).any() else ["root", "straight", "log", "spiky"]


def _noises(smoother: Smoother, history: History) -> Floats:
    errors = smoother.without_covariates(history)[0] @ smoother.factors.whiten[0] * history.inside
    return np.asarray(np.sqrt((errors**2).sum(1) / np.maximum(history.degrees, 1)) + LEAST_NOISE)


def _improve(smoother: Smoother, history: History, parts: Kernels, share: float, rounds: int) -> Smoother:
    smoother = replace(smoother, regression=_fit_regression(smoother, history, share))
    values, _ = smoother.without_covariates(history)
    variances = smoother.variances[0]
    for _ in range(rounds):
        variances = _update_variances(variances, values, history.inside, parts, share)
    return replace(smoother, variances=variances[None])


def _update_variances(
    variances: Floats, values: Floats, inside: Floats, parts: Kernels, share: float
) -> Floats:
    """Scale each variance by how much of its part the data show, over how much it leads one to expect."""
    steps = values.shape[1]
    whiten = whitening(variances @ parts.by_lag, steps)
    errors = values @ whiten.T * inside
    noises = np.sqrt((errors**2).sum(1) / np.maximum(inside.sum(1) - 1, 1))
    varied = noises > LEAST_NOISE
    pulls = errors[varied] / noises[varied, None] @ whiten
    weighted = (whiten * np.sqrt(inside[varied].sum(0))[:, None])[1:]
    lags = toeplitz(np.arange(steps)).ravel()
    shown, expected = (
        share * variances * np.maximum(parts.by_lag[:, :steps] @ np.bincount(lags, (m.T @ m).ravel()), 0)
        for m in (pulls, weighted)
    )
    ratio = (shown + PRIOR_COUNT * np.sqrt(parts.usual / variances)) / (expected + PRIOR_COUNT)
    variances = variances * np.clip(ratio, 0.2, 5)
    # Each window has its own scale, so only proportions matter: keep the one-step error near 1.
    return np.asarray(variances * whiten[-1, -1] ** 2) if steps > 1 else variances


def _fit_regression(smoother: Smoother, history: History, share: float) -> Regression:
    """Empirical Bayes: the windows' coefficients tell where they centre and how much they differ."""
    if not len(history.covariates):
        return smoother.regression
    gram, moment, _ = regression_terms(history, smoother.factors.whiten[0])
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


def _candidates(smoother: Smoother, history: History, parts: Kernels, sparse: bool) -> Floats:
    """Departures from the best variances and from the usual ones."""
    best, steps = smoother.variances[0], smoother.steps
    count = min(CANDIDATE_CELLS // steps**2, MOST_CANDIDATES) - 1
    if count < 1:
        return smoother.variances
    departures = np.random.default_rng(0).normal(
        0, DIVERSITY * min(1, 60 / steps) ** 0.5, (count, len(Group))
    )
    centres = np.where(np.arange(count)[:, None] % 3 == 2, parts.usual, best)
    if sparse:  # a run of zeros looks perfectly smooth, and would pick the most extreme candidate
        departures /= 3
    variances = np.vstack([best, centres * np.exp(departures[:, parts.groups])])
    values, _ = smoother.without_covariates(history)
    # The candidate that is never far off goes first.
    _, _, weights = replace(smoother, variances=variances).explain(values, history)
    return variances[np.argsort(-np.log(weights + 1e-4).sum(1), kind="stable")]
