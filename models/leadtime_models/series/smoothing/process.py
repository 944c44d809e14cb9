"""The smoother: a Gaussian process of level, damped trend, seasons and covariates (Roberts et al. 2013).

Each candidate is one choice of how fast those parts change. A window weighs the candidates by how well they
explain its own history, so every series gets its own smoothing with no fit of its own. Histories are handled
newest first: the leading rows of a Cholesky factor are then the factor of any shorter history.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, matmul_toeplitz, toeplitz

from leadtime_models.arrays import unlocked_property
from leadtime_models.presets import SmoothingSettings
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.smoothing.cleaning import fill_gaps, tame_outliers
from leadtime_models.series.smoothing.context import Context
from leadtime_models.series.smoothing.kernels import Kernel, by_lag_of
from leadtime_models.series.smoothing.shifts import Steps, find_shifts, from_lasting_level


@dataclass(frozen=True)
class Factors:
    whiten: Floats  # [candidates, steps, steps]: history @ this gives independent unit errors
    gain: Floats  # [candidates, steps, horizon]: errors @ this gives the forecast
    variance: Floats  # [candidates, steps, horizon]: of the forecast, by the history's length less one
    log_spread: Floats  # [candidates, steps]: likewise, half the log determinant

    @unlocked_property
    def steps(self) -> Steps:
        return Steps.of(self.whiten[0])


def whitening(by_lag: Floats, steps: int) -> Floats:
    """The inverse of the lower Cholesky factor of the covariance of `steps` values."""
    covariance = toeplitz(by_lag[:steps])
    covariance.flat[:: steps + 1] += 1e-10 * covariance[0, 0]
    lower, _ = lapack.dpotrf(covariance, lower=True, overwrite_a=True)
    return np.asarray(lapack.dtrtri(lower, lower=True, overwrite_c=True)[0])


def factorise(by_lag: Floats, steps: int) -> Factors:
    """Takes each candidate's covariance by lag, [candidates, steps + horizon]."""
    whiten = np.stack([whitening(one, steps) for one in by_lag])
    apart = np.arange(steps)[:, None] + np.arange(1, by_lag.shape[1] - steps + 1)
    gain = whiten @ by_lag[:, apart]
    variance = np.maximum(by_lag[:, :1, None] - np.cumsum(gain**2, 1), 1e-6)
    logs = -np.log(np.diagonal(whiten, axis1=1, axis2=2))
    arrays = whiten.transpose(0, 2, 1), gain, variance, np.cumsum(logs, 1) - logs[:, :1]
    # Denormal numbers would slow every product that follows.
    return Factors(*(np.ascontiguousarray(np.where(np.abs(a) < 1e-12, 0, a), np.float32) for a in arrays))


@dataclass(frozen=True)
class Regression:
    """Each window's own coefficients for the covariates, shrunk towards those of all windows.

    Coefficients are in units of the window's errors before the regression, so that series can share them.
    """

    usual: Floats  # [covariates]
    precision: Floats  # [covariates]: how little they differ between windows

    def solve(self, gram: Floats, moment: Floats) -> Floats:
        pulled = moment + self.precision * self.usual
        return np.linalg.solve(gram + np.diag(self.precision), pulled[..., None])[..., 0]


def regression_terms(
    history: Context, whiten: Floats, settings: SmoothingSettings
) -> tuple[Floats, Floats, Floats]:
    """The normal equations of each window after whitening, and the unit that they are in."""
    errors = history.values @ whiten * history.inside
    design = (history.covariates @ whiten * history.inside).transpose(1, 0, 2)
    unit = np.sqrt((errors**2).sum(1) / np.maximum(history.degrees, 1))[:, None] + settings.least_noise
    return design @ design.transpose(0, 2, 1), (design @ errors[..., None])[..., 0] / unit, unit


@dataclass(frozen=True)
class Smoothed:
    mean: Floats  # [windows, horizon]
    spread: Floats  # [windows, horizon]: the standard deviation of its error
    effect: Floats  # [windows, horizon]: the covariates' part of the mean
    coefficients: Floats  # [windows, regressors]
    adjusted: Floats  # [windows, steps]: the history, newest first, filled and less the covariates' part
    shifts: Floats  # [windows, steps]: the changes of level that were taken out of it, by their age


@dataclass(frozen=True)
class Smoother:
    steps: int
    horizon: int
    kernels: list[Kernel]
    variances: Floats  # [candidates, kernels]; the first candidate suits the series as a whole
    regressors: Indexes  # [regressors, 2]: a known column, and its form
    regression: Regression
    usual_noise: float
    noise_floor: float
    settings: SmoothingSettings
    log_priors: Floats | float = 0.0  # [candidates, 1]: by how often each suited the training windows
    lasting: int | None = None  # the steps after which a change of level counts as lasting; None if never

    @unlocked_property
    def by_lag(self) -> Floats:
        return np.asarray(
            self.variances @ by_lag_of(self.kernels, self.steps + self.horizon) + self.settings.level_variance
        )

    @unlocked_property
    def factors(self) -> Factors:
        return factorise(self.by_lag, self.steps)

    @unlocked_property
    def main_filter(self) -> Floats:
        """[steps, horizon]: the first candidate's forecast as weights on a full history."""
        return np.asarray(self.factors.whiten[0] @ self.factors.gain[0])

    def forecast(self, history: Context) -> Smoothed:
        factors, degrees, prior = self.factors, history.degrees, self.settings.noise_prior_steps
        values, coefficients = self.without_covariates(history)
        effect = np.einsum("wk,kwh->wh", coefficients, history.ahead)
        values, shifts = self.without_shifts(values, history)
        tamed = (
            values if self.noise_floor else tame_outliers(values, history, factors.whiten[0], self.settings)
        )
        errors, squares, weights = self.explain(tamed - tamed[:, :1], history)
        # With few values, a window's own errors say little about its noise.
        noises = np.exp(
            (degrees * 0.5 * np.log(squares) + prior * np.log(self.usual_noise)) / (degrees + prior)
        )
        noises = np.hypot(noises, self.noise_floor)
        means = errors @ factors.gain
        mean = np.einsum("cw,cwh->wh", weights, means)
        own = np.einsum("cw,cwh->wh", weights * noises**2, factors.variance[:, history.lengths - 1])
        between = np.einsum("cw,cwh->wh", weights, (means - mean) ** 2)
        spread = np.sqrt(self._after_gaps(own + between, history.seen.argmax(1)[:, None]))
        return Smoothed(
            mean=history.newest + tamed[:, :1] + mean + effect,
            spread=spread.astype(np.float32),
            effect=effect,
            coefficients=coefficients,
            adjusted=history.newest + values,
            shifts=shifts,
        )

    def _after_gaps(self, variances: Floats, gaps: Indexes) -> Floats:
        """After trailing gaps, a step lies that much farther from the last value."""
        if not gaps.any():
            return variances
        leads = np.arange(self.horizon)
        if not self.settings.skips_gaps:
            return np.asarray(variances * (1 + np.log1p(gaps / (leads + 2))))
        beyond = np.maximum(leads + gaps - (self.horizon - 1), 0)
        return np.asarray(
            np.take_along_axis(variances, leads + gaps - beyond, 1)
            * (1 + np.log1p(beyond / (self.horizon + 1)))
        )

    def without_shifts(self, values: Floats, history: Context) -> tuple[Floats, Floats]:
        """The history moved to its present level, and the changes of level that this undid."""
        if self.lasting is None:
            return values, np.zeros_like(values)
        shifts = find_shifts(values, history, self.factors.whiten[0], self.factors.steps, self.settings)
        # A jump no larger than the series' usual wandering over a horizon is no new level.
        if not len(rows := np.flatnonzero(shifts.any(1))):
            return values, shifts
        errors = (values[rows] - np.cumsum(shifts[rows], 1)) @ self.factors.whiten[0] * history.inside[rows]
        wandering = np.sqrt(
            (errors**2).sum(1) / np.maximum(history.degrees[rows], 1) * self.factors.variance[0, -1, -1]
        )
        shifts[rows[np.abs(shifts[rows]).max(1) < self.settings.least_shift * wandering]] = 0
        shifts[rows] = from_lasting_level(shifts[rows], history.lengths[rows], self.lasting)
        values = values.copy()
        values[rows] -= np.cumsum(shifts[rows], 1)
        return values, -shifts

    def without_covariates(self, history: Context) -> tuple[Floats, Floats]:
        """The history less the covariates' effect, with its gaps filled, and their coefficients."""
        values, whiten = history.values, self.factors.whiten[0]
        coefficients = np.zeros((len(values), 0), np.float32)
        if len(history.covariates):
            gram, moment, unit = regression_terms(history, whiten, self.settings)
            coefficients = (self.regression.solve(gram, moment) * unit).astype(np.float32)
            values = values - np.einsum("wk,kws->ws", coefficients, history.covariates)
        return fill_gaps(values, history, whiten, self.settings.fill_rounds), coefficients

    def explain(self, values: Floats, history: Context) -> tuple[Floats, Floats, Floats]:
        """Each candidate's errors [candidates, windows, steps], their mean square, and its weight."""
        errors, settings = values @ self.factors.whiten, self.settings
        if not history.inside.all():
            errors *= history.inside
        squares = (
            np.einsum("cws,cws->cw", errors, errors) / np.maximum(history.degrees, 1)
            + settings.least_noise**2
        )
        log_spread = self.factors.log_spread[:, history.lengths - 1] / np.maximum(history.lengths - 1, 1)
        evidence = -settings.tempering * history.degrees * (0.5 * np.log(squares) + log_spread)
        evidence = evidence + self.log_priors
        weights = np.exp(np.maximum(evidence - evidence.max(0), -30)).astype(np.float32)
        return errors, squares, weights / weights.sum(0)

    def error_covariance(self, mixes: Floats) -> Floats:
        """Of mixes [mixes, horizon] of the first candidate's errors, each scaled to a variance of 1."""
        by_lag = self.by_lag[0]
        apart = np.arange(self.steps)[:, None] + np.arange(1, self.horizon + 1)
        gain = whitening(self.by_lag[0], self.steps) @ by_lag[apart]
        scaled = mixes.T / np.sqrt(by_lag[0] - (gain**2).sum(0))[:, None]
        explained = gain @ scaled
        return np.asarray(
            scaled.T @ matmul_toeplitz(by_lag[: self.horizon], scaled) - explained.T @ explained
        )
