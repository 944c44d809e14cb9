"""Evaluating on fresh rows, drift, and `if_better`."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from leadtime_models import InputError, compare
from leadtime_models.data.rows import Inputs
from leadtime_models.metrics.drift import Reference
from tests.models.planted import codes, curved, fit, train


@pytest.fixture(scope="module")
def model():
    return fit(curved(900)[:600])


def test_evaluating_the_validation_rows_repeats_the_report(model):
    evaluation = model.evaluate(curved(900)[480:600])
    assert evaluation.metrics == model.report.metrics["validation"]
    assert evaluation.baselines["linear"] == model.report.baselines["linear"]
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


WEAK = {"training": {"epochs": 1, "learning_rate": 1e-5}}


@pytest.mark.parametrize("dropped", [[], ["day"]])
def test_only_a_better_model_is_promoted_and_only_on_rows_new_to_both(dropped):
    frame = curved(700).drop(columns=dropped)
    weak, strong = fit(frame[:600], **WEAK), fit(frame[:600], training={"refit": True})
    better, worse = compare(train(frame), weak, frame), compare(train(frame, **WEAK), strong, frame)
    assert (better.promote, worse.promote) == (True, False)
    assert better.challenger < better.champion
    assert "100 validation rows later" in better.reason


def test_with_no_later_rows_the_champion_must_not_have_trained_on_the_validation_part():
    frame = curved()
    challenger = train(frame, training={"refit": True})
    fair = compare(challenger, fit(frame, **WEAK), frame)
    assert fair.promote
    assert fair.challenger == pytest.approx(challenger.model.report.metrics["validation"]["loss"])
    unfair = compare(challenger, fit(frame, training={"epochs": 1, "refit": True}), frame)
    assert (unfair.promote, unfair.champion) == (False, None)
    assert "trained on these validation rows" in unfair.reason


def test_the_new_versions_loss_decides():
    frame = curved(noise=2)
    challenger = train(frame, training={"loss": {"kind": "cost", "under": 9, "over": 1}})
    champion = fit(frame)
    assert (
        challenger.model.report.metrics["validation"]["rmse"] > champion.report.metrics["validation"]["rmse"]
    )
    assert compare(challenger, champion, frame).promote


def test_a_champion_that_cannot_read_the_table_is_kept(model):
    frame = curved(900).drop(columns="b")
    comparison = compare(train(frame, **WEAK), model, frame)
    assert not comparison.promote
    assert "'b' is missing" in comparison.reason
