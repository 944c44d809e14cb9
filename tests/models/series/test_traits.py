"""Kinds of data on which any planner knows the answer. The truth is planted."""

import holidays
import numpy as np
import pandas as pd
import pytest

import leadtime_models
from tests.models.series.made_up import codes


def forecast(rows, horizon, future=None, **spec):
    """The model, and its reply as a DataFrame. The default kind, briefly trained."""
    spec = {"target": "y", "horizon": horizon, "training": {"epochs": 2}} | spec
    model = leadtime_models.train(rows, spec, threads=1).model
    model = leadtime_models.loads(leadtime_models.dumps(model))
    return model, model.forecast(future=future).table.to_pandas()


def noisy(times, truth, horizon, noise=0.04):
    values = truth * np.random.default_rng(0).lognormal(0, noise, len(times))
    return pd.DataFrame({"t": times, "y": values})[:-horizon]


def test_each_holiday_has_its_own_effect_on_the_days_around_it():
    times = pd.date_range("2020-01-01", "2024-05-19")
    names = pd.Series(holidays.country_holidays("DE", years=range(2020, 2025), language="en_US"))
    fridays, ascensions = (pd.to_datetime(names.index[names == n]) for n in ("Good Friday", "Ascension Day"))
    truth = np.where(times.isin(fridays - pd.Timedelta(days=1)), 900, 500.0) * np.where(
        times.isin(ascensions), 0.4, 1
    )
    model, made = forecast(noisy(times, truth, 60), 60, holidays="DE")
    np.testing.assert_allclose(made.y, truth[-60:], rtol=0.1)
    assert model.report.details["events"]["y"]["Ascension Day"] == pytest.approx(0.4, abs=0.05)


def test_holidays_without_an_effect_change_nothing():
    times = pd.date_range("2019-01-07", periods=200, freq="W-MON")
    _, made = forecast(noisy(times, np.full(200, 100.0), 20), 20, holidays="US")
    np.testing.assert_allclose(made.y, 100, rtol=0.05)


def test_a_moving_holiday_is_learned_from_months():
    times = pd.date_range("2004-01-01", "2024-06-01", freq="MS")
    new_years = [
        day
        for day, name in holidays.country_holidays("SG", years=range(2004, 2025), language="en_US").items()
        if name == "Chinese New Year"
    ]
    months = (
        pd.Series(pd.to_datetime(new_years))
        .groupby(lambda place: new_years[place].year)
        .min()
        .dt.to_period("M")
    )
    truth = np.where(times.to_period("M").isin(months), 140, 100.0)
    _, made = forecast(noisy(times, truth, 18, 0.02), 18, holidays="SG")
    np.testing.assert_allclose(made.y, truth[-18:], rtol=0.08)


def test_series_share_an_event_and_keep_their_own_sizes():
    times = pd.date_range("2022-01-01", "2024-03-20")
    lifts = {"a": 2.0, "b": 2.0, "c": 1.0, "d": 0.5}
    truths = {name: 80 * np.where(times.day == 15, lift, 1) for name, lift in lifts.items()}
    rows = pd.concat(noisy(times, truth, 10).assign(id=name) for name, truth in truths.items())
    _, made = forecast(rows, 10, series="id")
    np.testing.assert_allclose(made.y, np.concatenate([truth[-10:] for truth in truths.values()]), rtol=0.1)


def test_an_event_adds_to_a_target_that_may_be_negative():
    times = pd.date_range("2022-01-01", "2024-03-05")
    truth = np.where(times.is_month_end, -40.0, 3)
    rows = pd.DataFrame({"t": times, "y": truth + np.random.default_rng(0).normal(0, 4, len(times))})
    np.testing.assert_allclose(forecast(rows[:-10], 10)[1].y, truth[-10:], atol=5)


@pytest.mark.parametrize(("before", "after", "age"), [(300, 180, 5), (50, 80, 40)])
def test_a_new_level_is_taken_up_at_once_and_is_no_trend(before, after, age):
    times = pd.date_range("2021-01-04", periods=132, freq="W-MON")
    truth = np.where(np.arange(132) < 120 - age, before, after)
    np.testing.assert_allclose(forecast(noisy(times, truth, 12, 0.02), 12)[1].y, after, rtol=0.05)


def test_a_shock_does_not_come_back_but_the_time_of_year_does():
    times = pd.date_range("2019-01-01", "2023-08-15")
    truth = 400 + 120 * np.sin(2 * np.pi * times.day_of_year.to_numpy() / 365.25)
    shocked = truth * np.where((times >= "2022-07-01") & (times < "2022-07-22"), 0.3, 1)
    np.testing.assert_allclose(forecast(noisy(times, shocked, 60), 60)[1].y, truth[-60:], rtol=0.08)


def test_a_spike_that_has_just_passed_is_no_level():
    times, truth = pd.date_range("2023-01-02", periods=314), np.full(314, 500.0)
    truth[291:298] = 10_000
    np.testing.assert_allclose(forecast(noisy(times, truth, 14), 14)[1].y, 500, rtol=0.1)


def test_one_high_day_does_not_bring_back_last_years_high_fortnight():
    times = pd.date_range("2022-01-01", "2023-09-06")
    truth = np.where(((times >= "2022-08-23") & (times < "2022-09-06")) | (times == "2023-08-23"), 200, 100.0)
    np.testing.assert_allclose(forecast(noisy(times, truth, 14), 14)[1].y[2:], 100, rtol=0.2)


@pytest.mark.parametrize("own_effect", [0, -15])
def test_a_holiday_that_a_known_number_shows_is_counted_once(own_effect):
    random, times = np.random.default_rng(1), pd.date_range("2018-01-01", "2022-12-31")
    off = (times.month == 12) & (times.day >= 25)
    load = np.convolve(random.normal(0, 4, len(times)), 0.7 ** np.arange(9), "same") - 30 * off
    truth = load + own_effect * off
    rows = pd.DataFrame({"t": times, "load": load, "y": truth + random.normal(0, 2, len(times))})
    _, made = forecast(rows[:-7], 7, rows[-7:].drop(columns="y"), known_future=["load"])
    assert made.y.mean() == pytest.approx(truth[-7:].mean(), abs=4)


def test_a_baseline_that_wins_one_window_does_not_take_over():
    """The level falls back to the long-run median just as the one validation window begins."""
    values = np.r_[np.zeros(60), np.linspace(0, 20, 22), np.zeros(14)]
    rows = pd.DataFrame({"t": np.arange(96), "y": values + np.random.default_rng(0).normal(100, 5, 96)})
    model, _ = forecast(rows, 14, time="t")
    assert "median" not in {part.name for part in model.report.parts if part.weight > 0.2}


def test_a_running_total_rises_at_its_usual_rate():
    times = pd.date_range("2024-01-01", periods=400)
    rates = 50 * (times.day_of_week < 5)
    rows = pd.DataFrame({"t": times, "y": 1e5 + np.random.default_rng(1).poisson(rates).cumsum()})
    assert forecast(rows, 56)[1].y.iloc[-1] - rows.y.iloc[-1] == pytest.approx(2000, rel=0.1)


def test_very_slow_sellers_get_a_fair_mean():
    random = np.random.default_rng(1)
    sales = random.poisson(random.uniform(0.05, 0.15, (300, 1)), (300, 60))
    months = pd.date_range("2018-01-01", periods=60, freq="MS")
    rows = pd.DataFrame({"id": np.repeat(range(300), 60), "t": np.tile(months, 300), "y": sales.ravel()})
    assert forecast(rows, 6, series="id")[1].y.mean() == pytest.approx(sales.mean(), rel=0.1)


def test_a_closed_day_and_a_stopped_item_are_exactly_zero_and_a_slow_one_is_not():
    times, random = pd.date_range("2023-01-02", periods=300), np.random.default_rng(0)
    rates = {
        "open": 30 * (times.day_of_week < 6),
        "stopped": 30 * (np.arange(300) < 150),
        "slow": np.full(300, 0.1),
    }
    rows = pd.concat(
        pd.DataFrame({"id": name, "t": times, "y": random.poisson(rate)}) for name, rate in rates.items()
    )
    _, made = forecast(rows, 14, series="id")
    certain = (made.id == "stopped") | ((made.id == "open") & (pd.to_datetime(made.t).dt.day_of_week == 6))
    assert not made[certain][["y", "y_q0.9"]].any(axis=None)
    assert made.y[made.id == "slow"].mean() > 0.02 and (made.y[(made.id == "open") & ~certain] > 20).all()


@pytest.mark.parametrize("elasticity", [0, -1.5])
def test_a_price_carries_only_as_far_as_it_is_supported(elasticity):
    times, random = pd.date_range("2023-01-02", periods=203), np.random.default_rng(0)
    price = np.r_[random.uniform(9, 11, 200), 10, 8, 0]
    truth = 200 * (np.maximum(price, 8) / 10) ** elasticity
    future = pd.DataFrame({"t": times, "price": price})[-3:]
    model, made = forecast(noisy(times, truth, 3).assign(price=price[:-3]), 3, future, known_future=["price"])
    widths = made["y_q0.9"] - made["y_q0.1"]
    np.testing.assert_allclose(made.y[:2], truth[-3:-1], rtol=0.1)
    assert made.y[2] < 1.5 * truth[-2] and widths[2] > 2 * widths[0]
    assert "out_of_range" in codes(model.forecast(future=future))


def test_padding_with_empty_targets_gives_the_later_steps_of_the_same_forecast():
    times = pd.date_range("2024-01-01", periods=110)
    rows = pd.DataFrame(
        {"t": times, "y": np.r_[np.random.default_rng(0).normal(size=105).cumsum(), [np.nan] * 5]}
    )
    model, made = forecast(rows[:105], 12)
    padded = model.forecast(history=rows).table.to_pandas()
    pd.testing.assert_frame_equal(padded[:7], made[5:].reset_index(drop=True), rtol=1e-4)
    widths = padded["y_q0.9"] - padded["y_q0.1"]
    assert widths[7:].min() > 0.8 * widths[6]


def test_a_running_total_never_falls():
    times = pd.date_range("2024-01-01", periods=120)
    rows = pd.DataFrame(
        {"t": times, "y": np.random.default_rng(0).poisson(3 * (times.day_of_week < 4)).cumsum()}
    )
    _, made = forecast(rows, 14)
    assert (np.diff(np.r_[rows.y.iloc[-1], made["y_q0.1"]]) >= 0).all()


def test_the_default_serves_a_baseline_that_clearly_beats_it():
    """Training rows are noise, and the validation rows a slow swing that only the last value follows."""
    random = np.random.default_rng(0)
    values = np.r_[random.normal(size=340), 30 * np.sin(np.arange(60) / 10)]
    model, _ = forecast(pd.DataFrame({"t": np.arange(400), "y": values}), 1, time="t")
    assert model.report.metrics["validation"]["mae"] < 1.2 * model.report.baselines["naive"]["mae"]


def test_regions_may_be_named_and_unknown_years_are_told():
    rows = noisy(pd.date_range("1980-01-01", periods=40), np.ones(40), 2)
    model, _ = forecast(rows, 2, holidays="DE-Augsburg")
    assert "unknown_holidays" in codes(model.report)
    leadtime_models.resolve({"target": "y", "horizon": 2, "holidays": "ES-Barcelona"}, rows)


@pytest.mark.parametrize("clock", ["Europe/Berlin", "UTC"], ids=["load", "sun"])
@pytest.mark.parametrize("end", ["2024-04-02 23:00", "2024-10-27 23:00"])
def test_the_shape_of_a_day_keeps_its_own_clock_through_a_change(clock, end):
    times = pd.date_range(end=pd.Timestamp(end, tz="Europe/Berlin"), periods=5800, freq="h")
    hours = times.tz_convert(clock).hour
    truth = np.where((hours >= 7) & (hours < 18), 400.0, 200.0)
    _, made = forecast(noisy(times, truth, 36), 36, timezone="Europe/Berlin", training={"epochs": 1})
    np.testing.assert_allclose(made.y, truth[-36:], rtol=0.15)


def test_a_timer_keeps_its_own_clock_within_a_day_that_follows_the_wall_clock():
    times = pd.date_range(end=pd.Timestamp("2024-10-29 23:00", tz="Europe/Berlin"), periods=5848, freq="h")
    timer = times.tz_convert("UTC").hour == 22
    truth = np.where((times.hour >= 7) & (times.hour < 18), 400.0, 200.0) + 100 * timer
    _, made = forecast(noisy(times, truth, 36, 0.02), 36, timezone="Europe/Berlin", training={"epochs": 1})
    np.testing.assert_allclose(made.y, truth[-36:], rtol=0.12)


def orders_and_shipments(lags, weeks=204):
    """Shipments repeat the orders of some weeks before. `other` has nothing to do with either."""
    random = np.random.default_rng(0)
    orders, other = random.normal(100, 20, (2, weeks))
    truth = sum(share * np.roll(orders, lag) for lag, share in lags.items())
    times = pd.date_range("2020-01-06", periods=weeks, freq="W-MON")
    return noisy(times, truth, 4, 0.01).assign(other=other[:-4], orders=orders[:-4]), truth[-4:]


@pytest.mark.parametrize(
    ("lags", "target"), [({4: 1}, "y"), ({4: 0.5, 6: 0.5}, "y"), ({5: 1}, ["y", "orders"])], ids=str
)
def test_a_leading_indicator_is_followed(lags, target):
    rows, truth = orders_and_shipments(lags)
    model, made = forecast(rows, 4, target=target)
    assert set(model.report.details["leaders"]["y"]["orders"]) >= set(lags)
    assert np.abs(made.y - truth).mean() < 0.25 * np.abs(100 - truth).mean()


def test_columns_that_only_move_with_the_target_lead_nothing():
    model, _ = forecast(orders_and_shipments({0: 1})[0], 4)
    assert "leaders" not in model.report.details


def test_a_promotion_that_adds_an_amount_is_not_scaled_by_the_season():
    random, weeks = np.random.default_rng(0), np.arange(216)
    rows = pd.MultiIndex.from_product([range(8), weeks], names=["item", "week"]).to_frame(index=False)
    rows["promo"] = ((random.random(len(rows)) < 0.06) | (rows.week >= 212)).astype(int)
    truth = 100 + 60 * np.cos(2 * np.pi * (rows.week - 214) / 52.18) + 60 * rows.promo
    rows["y"] = truth * random.lognormal(0, 0.04, len(rows))
    rows["week"], ahead = pd.Timestamp("2020-01-06") + pd.to_timedelta(7 * rows.week, "D"), rows.week >= 208
    _, made = forecast(rows[~ahead], 8, rows[ahead].drop(columns="y"), series="item", known_future=["promo"])
    np.testing.assert_allclose(made.y, truth[ahead], rtol=0.11)  # scaled by the season, it is off by a fifth
