"""Evaluating on fresh rows, and drift."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from leadtime_models import InputError
from leadtime_models.data.rows import Inputs
from leadtime_models.metrics.drift import Reference
from tests.models.planted import codes, curved, fit


@pytest.fixture(scope="module")
def model():
    return fit(curved(900)[:600])


def test_evaluating_the_validation_rows_repeats_the_report(model):
    evaluation = model.evaluate(curved(900)[480:600])
    for name in ("loss", "rmse", "r2", "rows"):
        assert evaluation.metrics[name] == pytest.approx(model.report.metrics["validation"][name])
        assert evaluation.baselines["linear"][name] == pytest.approx(model.report.baselines["linear"][name])
    assert evaluation.warnings == []


@pytest.mark.parametrize("dropped", [[], ["day"]])
def test_rows_that_it_trained_on_are_warned_of_with_or_without_their_times(model, dropped):
    frame = curved(900).drop(columns=dropped)
    assert codes(model.evaluate(frame[400:500]).warnings) == {"in_sample"}
    assert model.evaluate(frame[600:]).warnings == []


def test_the_last_value_carries_over_from_the_dataset(model):
    frame = curved(900)
    assert model.evaluate(frame[600:601]).baselines["last_value"]["bias"] == pytest.approx(
        frame.y[599] - frame.y[600]
    )


def test_it_says_how_many_rows_the_80_percent_band_holds(model):
    later = curved(900)[600:]
    low, high = (each[:, 0] for each in model.predict(later, [0.1, 0.9]).quantiles.values())
    assert model.evaluate(later).metrics["coverage_80"] == pytest.approx(later.y.between(low, high).mean())


def test_rows_with_no_actual_value_are_refused(model):
    with pytest.raises(InputError, match="No row has an actual value"):
        model.evaluate(curved(5).assign(y=np.nan))


def test_a_shifted_feature_drifts_and_no_other(model):
    later = curved(900)[600:]
    drift = model.evaluate(later.assign(b=later.b + 1)).drift
    assert [(item.feature, item.drifted) for item in drift] == [("b", True), ("a", False)]


def seasonal_inputs(seed, rows=2000):
    random, days = np.random.default_rng(seed), pd.date_range("2015-01-01", periods=rows)
    wandering = lfilter([1], [1, -0.95], random.normal(size=rows))
    weather = 10 * np.sin(2 * np.pi * days.day_of_year / 365) + wandering
    rare, skewed = random.random(rows) < 0.03, np.exp(random.normal(size=rows))
    numbers = np.c_[random.normal(size=rows), wandering, weather, days.month, days.day_of_week, rare, skewed]
    return Inputs(numbers, np.c_[days.month, random.integers(1, 40, rows)].astype(np.int32))


NAMES = ["plain", "wandering", "weather", "month", "weekday", "rare", "skewed", "month_name", "shop"]


def drifted(reference, inputs):
    return {item.feature for item in reference.check(inputs) if item.drifted}


@pytest.mark.parametrize("length", [1, 14, 60, 500])
def test_later_stretches_of_like_data_raise_no_alarm(length):
    alarms = []
    for seed in range(10):
        inputs = seasonal_inputs(seed)
        alarms += drifted(Reference.fit(NAMES, inputs[:1500]), inputs[1500 : 1500 + length])
    assert alarms == []


def test_planted_changes_of_each_sort_raise_their_alarms():
    inputs = seasonal_inputs(0)
    later = Inputs(inputs.numbers[1500:].copy(), inputs.codes[1500:].copy())
    later.numbers[:, 0] *= 2
    later.numbers[:, 2] += 20
    later.numbers[::2, 6] = np.nan
    later.codes[::3, 1] = 0
    assert drifted(Reference.fit(NAMES, inputs[:1500]), later) == {"plain", "weather", "skewed", "shop"}
