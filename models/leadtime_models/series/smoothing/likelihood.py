"""Raising the likelihood of training windows: the kernels' variances, and the covariates' prior."""

from __future__ import annotations

import numpy as np
from scipy import fft

from leadtime_models import presets
from leadtime_models.presets import SmoothingSettings
from leadtime_models.series.arrays import Floats
from leadtime_models.series.smoothing.context import Context
from leadtime_models.series.smoothing.kernels import KernelPrior
from leadtime_models.series.smoothing.process import Regression, Smoother, regression_terms, whitening


def update_variances(
    variances: Floats, values: Floats, inside: Floats, prior: KernelPrior, share: float
) -> Floats:
    """Scale each variance by how much of its part the data show, over how much it leads one to expect."""
    steps = values.shape[1]
    whiten = whitening(variances @ prior.by_lag + SmoothingSettings.level_variance, steps)
    # In float64: a trend's covariance is huge, and nearly cancels in the sums by lag.
    errors = values @ whiten.T * inside
    noises = np.sqrt((errors**2).sum(1) / np.maximum(inside.sum(1) - 1, 1))
    varied = noises > SmoothingSettings.least_noise
    pulls = errors[varied] / noises[varied, None] @ whiten
    weighted = (whiten * np.sqrt(inside[varied].sum(0))[:, None])[1:]
    shown, expected = (
        share * variances * np.maximum(prior.by_lag[:, :steps] @ _products_by_lag(rows), 0)
        for rows in (pulls, weighted)
    )
    ratio = (shown + prior.count * np.sqrt(prior.usual / variances)) / (expected + prior.count)
    variances = variances * np.clip(ratio**presets.Smoothing.stride, 0.15, 5)
    # Each window has its own scale, so only proportions matter: keep the one-step error near 1.
    return np.asarray(variances * whiten[-1, -1] ** 2) if steps > 1 else variances


def _products_by_lag(rows: Floats) -> Floats:
    """[steps]: the sum over the rows of every product of two values that lie so many steps apart."""
    steps, size = rows.shape[1], fft.next_fast_len(2 * rows.shape[1], real=True)
    spectra = fft.rfft(rows, size)
    return np.asarray(
        fft.irfft((spectra.real**2 + spectra.imag**2).sum(0), size)[:steps] * (1 + (np.arange(steps) > 0))
    )


def fit_regression(smoother: Smoother, history: Context, share: float) -> Regression:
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
