"""Blends, calibration and totals, on errors whose true distribution is known."""

import numpy as np
import pytest
from scipy.special import ndtri

from leadtime_models.series.forecasters.blending import Blend, Opinions, Outcomes, calibrate, weigh
from leadtime_models.series.forecasters.knots import LEVELS, normal_knots, reading_levels, reading_mean
from leadtime_models.series.forecasters.totals import Totals

HORIZON = 8


def outcomes_of(errors, independent):
    return Outcomes(errors, np.ones_like(errors), np.full_like(errors, -np.inf), independent)


def test_any_level_and_the_mean_are_read_off_the_knots():
    levels = (0.0001, 0.25, 0.49, 0.5, 0.51, 0.9999)
    np.testing.assert_allclose(normal_knots() @ reading_levels(levels), ndtri(levels), atol=1e-5)
    assert np.exp(0.5 * normal_knots()) @ reading_mean() == pytest.approx(np.exp(0.125), rel=0.02)


def test_calibration_moves_each_step_towards_its_own_spread():
    errors = np.random.default_rng(0).normal(size=(2000, HORIZON)) * np.geomspace(0.6, 1.8, HORIZON)
    blend = calibrate(Blend.normal(HORIZON), Opinions(), outcomes_of(errors, 2000), 1e4)
    upper = blend.knots(Opinions())[:, LEVELS.index(0.9)]
    assert upper[0] < 0.9 * ndtri(0.9) < 1.15 * ndtri(0.9) < upper[-1]
    assert (np.diff(upper) > 0).all()


def test_the_better_part_wins_only_as_far_as_the_evidence_goes():
    signal, noise, nonsense = np.random.default_rng(0).normal(size=(3, 500, HORIZON))
    opinions = Opinions(nonsense[..., None] + normal_knots(), signal)
    sure, unsure = (
        weigh(Blend.normal(HORIZON), opinions, outcomes_of(signal + noise, windows), trust=0.3)
        for windows in (500, 1)
    )
    assert sure.points > 0.75 and sure.network < 0.1
    assert unsure.points < 0.4


@pytest.mark.parametrize("steps", [3, HORIZON])
@pytest.mark.parametrize("together", [0.0, 0.5, 1.0])
def test_totals_follow_the_correlation_between_steps(together, steps):
    totals = Totals(together + (1 - together) * np.eye(HORIZON))
    quantiles = totals.quantiles(10 + np.tile(normal_knots(), (1, steps, 1)), np.array([0.1, 0.5, 0.9]))
    spread = np.sqrt(steps + together * steps * (steps - 1))
    np.testing.assert_allclose(quantiles[0], 10 * steps + spread * ndtri([0.1, 0.5, 0.9]), atol=0.1 * spread)


@pytest.mark.parametrize("steps", [1, 7, 20, 200])
def test_blocks_of_steps_give_the_totals_of_a_long_horizon(steps):
    errors = np.random.default_rng(0).normal(size=(2000, 200))
    knots = np.tile(normal_knots(), (2000, 200, 1))
    totals = Totals(np.eye(10) / 20, block=20).updated(errors, knots, np.ones(errors.shape, bool), 2000)
    upper = totals.quantiles(knots[:1, :steps], np.array([0.9]))
    assert upper.item() == pytest.approx(ndtri(0.9) * np.sqrt(steps), rel=0.1)


def test_the_correlation_is_learned_from_validation_errors():
    random = np.random.default_rng(0)
    errors = (random.normal(size=(500, 1)) + random.normal(size=(500, HORIZON))) / np.sqrt(2)
    knots = np.tile(normal_knots(), (500, HORIZON, 1))
    totals = Totals(np.eye(HORIZON)).updated(errors, knots, np.ones(errors.shape, bool), 500)
    low, high = totals.quantiles(knots[:1], np.array([0.1, 0.9]))[0]
    assert np.mean((errors.sum(1) > low) & (errors.sum(1) < high)) == pytest.approx(0.8, abs=0.06)
