"""The smoother against slow, plain references."""

from functools import partial

import numpy as np
import pytest
from scipy.linalg import toeplitz

from leadtime_models.presets import SmoothingSettings
from leadtime_models.series.smoothing.cleaning import fill_gaps, tame_outliers
from leadtime_models.series.smoothing.context import Context
from leadtime_models.series.smoothing.fitting import FitWindows, fit_smoothers
from leadtime_models.series.smoothing.kernels import kernel_prior
from leadtime_models.series.smoothing.process import factorise
from leadtime_models.series.smoothing.regressors import Form, choose_regressors

STEPS, HORIZON = 36, 5
TIME = np.arange(STEPS + HORIZON)


def usual_covariance():
    prior = kernel_prior(STEPS + HORIZON, [4])
    return prior.usual @ prior.by_lag + SmoothingSettings.level_variance


def history_of(values):
    return Context.of(np.array([values], np.float32), np.zeros((0, 1, STEPS + HORIZON), np.float32))


def fitted(values):
    known = np.zeros((*values.shape, 0), np.float32)
    sample = FitWindows(*np.split(values.astype(np.float32), [STEPS], axis=1), known, waves=0, share=1.0)
    [(profile, smoother, _)] = fit_smoothers([sample], [4])
    mean = smoother.forecast(sample.history(profile, smoother.regressors)).mean
    return profile, profile.warp(sample.histories).undo(mean)


@pytest.mark.parametrize("length", [1, 2, 9, STEPS])
def test_a_history_of_any_length_gets_the_exact_gaussian_forecast(length):
    values = np.random.default_rng(0).normal(size=STEPS)
    values[: STEPS - length] = np.nan
    history, factors = history_of(values), factorise(usual_covariance()[None], STEPS)
    mean = (history.values @ factors.whiten[0] * history.inside) @ factors.gain[0]

    covariance = toeplitz(usual_covariance())
    past, ahead = slice(STEPS - length, STEPS), slice(STEPS, None)
    gain = np.linalg.solve(covariance[past, past], covariance[past, ahead])
    variance = np.diag(covariance[ahead, ahead] - covariance[ahead, past] @ gain)
    np.testing.assert_allclose(mean[0], (values[past] - values[-1]) @ gain, atol=1e-3)
    np.testing.assert_allclose(factors.variance[0, length - 1], variance, rtol=1e-3)


def test_gaps_and_outliers_are_mended_from_the_season():
    clean = np.tile([0.0, 10, 3, 6], STEPS // 4) + np.random.default_rng(0).normal(0, 0.1, STEPS)
    whiten = factorise(usual_covariance()[None], STEPS).whiten[0]
    for flaw, mend, tolerance in (
        (np.nan, partial(fill_gaps, rounds=6), 1.5),
        (200, partial(tame_outliers, settings=SmoothingSettings()), 40),
    ):
        history = history_of(np.where(np.arange(STEPS) == 21, flaw, clean))
        mended = (mend(history.values, history, whiten) + history.newest)[0, ::-1]
        assert abs(mended[21] - clean[21]) < tolerance


def test_each_series_gets_its_own_smoothing():
    random = np.random.default_rng(0)
    steady, wandering = random.normal(size=(2, 100, len(TIME)))
    walks = wandering.cumsum(1)
    _, mean = fitted(np.vstack([steady, walks]))
    assert np.abs(mean[:100, 0]).mean() < 0.4  # near the true level, though the last value is not
    assert np.abs(mean[100:, 0] - walks[:, STEPS - 1]).mean() < 0.4


def test_multiplicative_series_get_a_log_like_scale():
    random = np.random.default_rng(0)
    values = np.exp(
        0.08 * TIME + np.tile([0, 1, 0.3, -0.5], 11)[: len(TIME)] + random.normal(0, 0.02, (50, 41))
    )
    profile, mean = fitted(values)
    assert profile.shape == "log"
    assert np.abs(mean / values[:, STEPS:] - 1).mean() < 0.06


def test_a_bend_and_a_lag_are_found_among_useless_columns():
    random = np.random.default_rng(0)
    known = random.normal(size=(60, STEPS, 30)).astype(np.float32)
    values = known[..., 3] + 2 * np.abs(known[..., 3]) + np.roll(known[..., 7], 1, 1)
    chosen = choose_regressors(known, 0, values + random.normal(0, 0.3, values.shape), [], 1.0)[0].tolist()
    assert sorted(chosen[:3]) == [[3, Form.PLAIN], [3, Form.BENT], [7, Form.BEFORE]]
