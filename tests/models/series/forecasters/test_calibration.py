"""Blends, calibration and totals, on errors whose true distribution is known."""

import numpy as np
import pytest
from scipy.special import ndtri

from leadtime_models.presets import QUANTILE_GRID
from leadtime_models.series.blend.calibration import calibrate
from leadtime_models.series.blend.totals import Totals
from leadtime_models.series.blend.weights import Blend, Outcomes, weigh
from leadtime_models.series.quantiles import QuantileGrid

HORIZON = 8
GRID = QuantileGrid(QUANTILE_GRID)
SMOOTHED = {"smoothing": np.tile(GRID.normal, (HORIZON, 1))}


def outcomes_of(errors, independent):
    return Outcomes(GRID, errors, np.ones_like(errors), np.full_like(errors, -np.inf), independent)


def test_any_level_and_the_mean_are_read_off_the_grid():
    levels = (0.0001, 0.25, 0.49, 0.5, 0.51, 0.9999)
    np.testing.assert_allclose(GRID.normal @ GRID.at_levels(levels), ndtri(levels), atol=1e-5)
    assert np.exp(0.5 * GRID.normal) @ GRID.mean == pytest.approx(np.exp(0.125), rel=0.02)


def test_calibration_moves_each_step_towards_its_own_spread():
    errors = np.random.default_rng(0).normal(size=(2000, HORIZON)) * np.geomspace(0.6, 1.8, HORIZON)
    blend = calibrate(Blend.alone("smoothing", SMOOTHED), SMOOTHED, outcomes_of(errors, 2000), 1e4)
    upper = blend.quantiles(SMOOTHED)[:, GRID.levels.index(0.9)]
    assert upper[0] < 0.9 * ndtri(0.9) < 1.15 * ndtri(0.9) < upper[-1]
    assert (np.diff(upper) > 0).all()


def test_the_better_part_wins_only_as_far_as_the_evidence_goes():
    signal, noise, nonsense = np.random.default_rng(0).normal(size=(3, 500, HORIZON))
    parts = SMOOTHED | {
        "nonsense": nonsense[..., None] + GRID.normal,
        "right": signal[..., None],
        "wrong": -signal[..., None],
    }
    usual = {"nonsense": 0.1, "right": 0.1, "wrong": 0.1}
    sure, unsure = (
        weigh(parts, outcomes_of(signal + noise, windows), usual, 0.3).median_weights for windows in (500, 1)
    )
    assert sure["right"] > 0.7 and sure.get("nonsense", 0) + sure.get("wrong", 0) < 0.1
    assert unsure["right"] < 0.4


@pytest.mark.parametrize("steps", [3, HORIZON])
@pytest.mark.parametrize("together", [0.0, 0.5, 1.0])
def test_totals_follow_the_correlation_between_steps(together, steps):
    totals = Totals(together + (1 - together) * np.eye(HORIZON), GRID)
    quantiles = totals.quantiles(10 + np.tile(GRID.normal, (1, steps, 1)), np.array([0.1, 0.5, 0.9]))
    spread = np.sqrt(steps + together * steps * (steps - 1))
    np.testing.assert_allclose(quantiles[0], 10 * steps + spread * ndtri([0.1, 0.5, 0.9]), atol=0.1 * spread)


@pytest.mark.parametrize("steps", [1, 7, 20, 200])
def test_blocks_of_steps_give_the_totals_of_a_long_horizon(steps):
    errors = np.random.default_rng(0).normal(size=(2000, 200))
    quantiles = np.tile(GRID.normal, (2000, 200, 1))
    totals = Totals(np.eye(10) / 20, GRID, block=20).updated(
        errors, quantiles, np.ones(errors.shape, bool), 2000
    )
    upper = totals.quantiles(quantiles[:1, :steps], np.array([0.9]))
    assert upper.item() == pytest.approx(ndtri(0.9) * np.sqrt(steps), rel=0.1)


def test_the_correlation_is_learned_from_validation_errors():
    random = np.random.default_rng(0)
    errors = (random.normal(size=(500, 1)) + random.normal(size=(500, HORIZON))) / np.sqrt(2)
    quantiles = np.tile(GRID.normal, (500, HORIZON, 1))
    totals = Totals(np.eye(HORIZON), GRID).updated(errors, quantiles, np.ones(errors.shape, bool), 500)
    low, high = totals.quantiles(quantiles[:1], np.array([0.1, 0.9]))[0]
    assert np.mean((errors.sum(1) > low) & (errors.sum(1) < high)) == pytest.approx(0.8, abs=0.06)
