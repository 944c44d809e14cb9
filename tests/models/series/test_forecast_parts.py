"""A forecast's parts, on daily sales whose parts were planted."""

import holidays
import numpy as np
import pandas as pd
import pytest

from leadtime_models import train

HORIZON = 28
KNOWN = ["promo", "price", "heat", "noise", "season"]
SPEC = {
    "target": "y",
    "time": "day",
    "series": "shop",
    "horizon": HORIZON,
    "holidays": "US",
    "known_future": KNOWN,
}


def _sales():
    random, days = np.random.default_rng(0), pd.date_range("2021-09-01", "2024-01-09")
    rows = pd.MultiIndex.from_product([range(6), days], names=["shop", "day"]).to_frame(index=False)
    count, closed = len(rows), pd.to_datetime(list(holidays.US(years=range(2021, 2025))))
    rows["promo"], rows["noise"] = 1 * (random.random(count) < 0.15), random.normal(size=count)
    rows["price"] = np.where(random.random(count) < 0.3, 8.0, 10.0)
    rows["heat"], rows["season"] = (
        random.normal(15, 5, count),
        np.where(random.random(count) < 0.2, "sale", "plain"),
    )
    truth = pd.DataFrame(
        {
            "base": 200.0 + 10 * rows.shop,
            "season": 30 * np.sin(2 * np.pi * rows.day.dt.day_of_week / 7),
            "holidays": -60.0 * rows.day.isin(closed),
            "promo": 50.0 * rows.promo,
            "price": -15 * (rows.price - 10),
            "heat": 3 * (rows.heat - 15),
            "season_": 20.0 * (rows.season == "sale"),
        }
    )
    rows["y"], later = truth.sum(axis=1) + random.normal(0, 5, count), rows.day > days[-HORIZON - 1]
    return (
        rows[~later],
        rows[later].drop(columns="y").reset_index(drop=True),
        truth[later].reset_index(drop=True),
    )


PAST, PLAN, TRUTH = _sales()
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def model():
    return train(PAST, SPEC, threads=1).model


@pytest.fixture(scope="module")
def explained(model):
    return model.forecast(future=PLAN, explain=True).table.to_pandas()


def test_the_parts_add_up_to_the_forecast_that_is_served(model, explained):
    plain = model.forecast(future=PLAN).table.to_pandas()
    pd.testing.assert_frame_equal(explained[list(plain)], plain)
    names = ["base", "season", "holidays", "promo", "price", "heat", "noise", "season_", "other"]
    assert list(explained)[len(list(plain)) :] == [f"y:{name}" for name in names]
    assert explained.filter(like="y:").sum(axis=1).to_numpy() == pytest.approx(plain.y, rel=1e-12)
    pd.testing.assert_frame_equal(model.forecast(future=PLAN, explain=True).table.to_pandas(), explained)


@pytest.mark.parametrize("part", TRUTH)
def test_each_part_is_near_the_planted_one(explained, part):
    assert (explained[f"y:{part}"] - TRUTH[part]).abs().sum() < 0.15 * TRUTH[part].abs().sum()


def test_noise_and_other_are_small_and_a_usual_value_has_no_part(explained):
    assert (explained[["y:noise", "y:other"]].abs().mean() < 0.015 * explained.y.mean()).all()
    for part, is_usual in {"promo": PLAN.promo == 0, "price": PLAN.price == 10}.items():
        assert not explained[f"y:{part}"][is_usual].any()


def test_a_promotions_part_is_what_removing_it_does_and_leaves_the_base(model, explained):
    without, on = model.forecast(future=PLAN.assign(promo=0), explain=True).table.to_pandas(), PLAN.promo == 1
    assert explained["y:promo"][on].to_numpy() == pytest.approx((explained.y - without.y)[on], rel=1e-4)
    assert without[["y:base", "y:season"]].to_numpy() == pytest.approx(
        explained[["y:base", "y:season"]].to_numpy()
    )


def test_fewer_steps_and_series_have_the_same_base_and_totals_sum_the_parts(model, explained):
    made = model.forecast(future=PLAN, explain=True, series=[2], horizon=3, totals=True)
    steps = made.table.to_pandas()
    assert steps["y:base"].to_numpy() == pytest.approx(explained.query("shop == 2")["y:base"][:3], rel=1e-5)
    assert made.totals.to_pandas().filter(like="y:").iloc[0].to_numpy() == pytest.approx(
        steps.filter(like="y:").sum(), abs=1e-6
    )


@pytest.mark.parametrize("swing", [0.0, 0.2])
def test_a_yearly_wave_is_told_from_two_years_of_days(swing):
    random, days = np.random.default_rng(2), np.arange(814)
    season = 200 * swing * np.sin(2 * np.pi * (days + 15) / 365.25)
    rows = pd.DataFrame({"day": pd.date_range("2022-01-01", periods=814), "y": 200 + season})
    rows["y"] *= random.normal(1, 0.08, 814)
    model = train(rows[:800], {"target": "y", "time": "day", "horizon": 14, "training": {"epochs": 2}}).model
    found = model.forecast(explain=True).table["y:season"].to_numpy()
    assert found.mean() == pytest.approx(season[800:].mean(), rel=0.15, abs=2)


def test_a_season_longer_than_the_horizon_is_told_from_the_trend():
    random, months = np.random.default_rng(1), np.arange(123)
    base, factor = 100 + months, 1 + 0.3 * np.cos(2 * np.pi * (months - 1) / 12)
    rows = pd.DataFrame({"month": pd.date_range("2010-01-01", periods=123, freq="MS"), "y": base * factor})
    rows["y"] *= random.normal(1, 0.02, 123)
    model = train(
        rows[:120], {"target": "y", "time": "month", "horizon": 3, "estimator": {"kind": "linear"}}
    ).model
    made = model.forecast(explain=True).table
    assert made["y:base"].to_numpy() == pytest.approx(base[120:], rel=0.03)
    assert made["y:season"].to_numpy() == pytest.approx((base * (factor - 1))[120:], rel=0.15)


def test_a_forecast_over_a_clock_change_has_its_parts():
    hours = pd.date_range("2024-03-05", "2024-03-30 09:00", freq="h")
    rows = pd.DataFrame({"hour": hours, "y": 100 + 20 * np.sin(2 * np.pi * hours.hour / 24)})
    spec = {"target": "y", "horizon": 39, "timezone": "Europe/Berlin", "holidays": "DE"}
    made = (
        train(rows, spec | {"estimator": {"kind": "linear"}}).model.forecast(explain=True).table.to_pandas()
    )
    assert made["y:base"].to_numpy() == pytest.approx(100, rel=0.05)
