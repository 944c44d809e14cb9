"""`if_better`."""

import numpy as np
import pandas as pd
import pytest

import leadtime_models
from leadtime_models import compare
from tests.models.planted import curved, fit, inputs, train
from tests.models.series.made_up import SHOPS, shops, weeks

WEAK = {"training": {"epochs": 1, "learning_rate": 1e-5}}


def linear(frame, **spec):
    return leadtime_models.train(frame, {"target": "y", "estimator": {"kind": "linear"}} | spec, threads=1)


def sloped(rows, seed=0):
    frame, random = inputs(rows, seed=seed)
    return frame.assign(y=frame.a + random.normal(size=rows))


@pytest.mark.parametrize("dropped", [[], ["day"]])
def test_another_spec_is_promoted_only_if_better_on_rows_new_to_both(dropped):
    frame = sloped(700).drop(columns=dropped)
    blind, sighted = {"features": ["b"]}, {"features": ["a"]}
    better = compare(linear(frame, **sighted), linear(frame[:600], **blind).model, frame)
    worse = compare(linear(frame, **blind), linear(frame[:600], **sighted).model, frame)
    assert (better.promote, worse.promote) == (True, False)
    assert (better.challenger < better.champion, worse.challenger > worse.champion) == (True, True)
    assert "100 rows later" in better.reason


@pytest.mark.parametrize("new_rows", [1, 12])
def test_a_few_new_rows_never_promote_a_spec_that_lost_its_feature(new_rows):
    for seed in range(10):
        frame = sloped(100 + new_rows, seed)
        assert not compare(linear(frame, features=["b"]), linear(frame[:100]).model, frame).promote


@pytest.mark.parametrize("new_rows", [1, 10, 200])
def test_the_same_spec_on_later_data_wins_a_tie(new_rows):
    for seed in range(5):
        frame = sloped(400 + new_rows, seed)
        comparison = compare(linear(frame), linear(frame[:400]).model, frame)
        assert comparison.promote
        assert "the champion's spec and later data" in comparison.reason


def test_the_same_spec_wins_after_a_change_of_regime_that_only_its_refit_saw():
    frame = sloped(500)
    frame.loc[410:, "y"] -= 4 * frame.a
    comparison = compare(linear(frame), linear(frame[:450]).model, frame)
    assert comparison.promote
    assert comparison.challenger < comparison.champion


def test_the_same_spec_loses_when_its_table_was_spoilt():
    frame = sloped(700)
    spoilt = frame.assign(y=np.where(frame.index < 500, -frame.y, frame.y))
    comparison = compare(linear(spoilt), linear(frame[:500]).model, spoilt)
    assert not comparison.promote
    assert comparison.challenger > comparison.champion


def test_an_option_that_either_spec_set_makes_them_differ():
    frame = sloped(401)
    assert not compare(linear(frame), linear(frame[:400], training={"seed": 1}).model, frame).promote
    assert not compare(linear(frame, training={"refit": False}), linear(frame[:400]).model, frame).promote
    assert compare(linear(frame, training={"seed": 0}), linear(frame[:400]).model, frame).promote


def test_with_no_later_rows_the_champion_must_not_have_trained_on_the_validation_part():
    frame = curved()
    challenger = train(frame)
    fair = compare(challenger, fit(frame, **WEAK), frame)
    assert fair.promote
    assert fair.challenger == pytest.approx(challenger.model.report.metrics["validation"]["loss"])
    unfair = compare(challenger, linear(frame).model, frame)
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


def test_a_champion_that_cannot_read_the_table_is_kept():
    frame = sloped(200)
    comparison = compare(linear(frame.drop(columns="b")), linear(frame[:150]).model, frame.drop(columns="b"))
    assert not comparison.promote
    assert "'b' is missing" in comparison.reason


def test_series_are_compared_from_the_same_origins():
    sales = shops(100)
    sighted = SHOPS | {"estimator": {"kind": "linear"}}
    blind = {
        "target": "units",
        "series": "store",
        "horizon": 6,
        "features": [],
        "estimator": {"kind": "linear"},
    }
    old_blind, new_blind, old, new = (
        leadtime_models.train(weeks(sales, 0, stop), spec, threads=1)
        for spec in (blind, sighted)
        for stop in (88, 100)
    )

    won, lost = compare(new, old_blind.model, sales), compare(new_blind, old.model, sales)

    assert won.promote and won.challenger < won.champion
    assert "72 rows later than all of the champion's data" in won.reason
    assert not lost.promote and lost.challenger > lost.champion
    assert compare(new, old.model, sales).promote
    assert "no fair comparison" in compare(new_blind, new.model, sales).reason
    assert "never trained on" in compare(new_blind, new.held_out, sales).reason


def test_order_lines_are_compared_as_their_weeks():
    days = pd.date_range("2024-01-01", periods=7 * 150)
    lines = pd.DataFrame({"day": days.repeat(2), "y": np.random.default_rng(0).poisson(5, 2 * len(days))})
    spec = {"horizon": 2, "aggregate": "sum", "frequency": "W-SUN"}
    comparison = compare(linear(lines, **spec), linear(lines[: 14 * 120], **spec).model, lines)
    assert comparison.promote
    assert "11 rows later" in comparison.reason


def test_empty_rows_for_the_steps_ahead_do_not_count_as_the_champions_data():
    def until(rows):
        frame = sloped(80)[: rows + 8]
        return frame.assign(y=frame.y[:rows])

    champion = linear(until(60), horizon=2).model
    assert compare(linear(until(62), horizon=2), champion, until(62)).promote
