"""What a step with no row means, and series that end."""

import numpy as np
import pandas as pd
import pytest

from leadtime_models.errors import InputError
from tests.models.series.data.exports import daily, notice, prepared, steps
from tests.models.series.made_up import fit

RATES = [0.05, 0.2, 0.5, 1, 2, 4] * 4


@pytest.fixture(scope="module")
def clean():
    return daily(RATES, days=160)


@pytest.fixture(scope="module")
def model(clean):
    return fit(clean[(clean.y > 0) & (clean.t < "2024-05-20")], series="id", horizon=7)


def test_days_with_no_sale_give_the_forecast_of_the_zero_filled_table(model, clean):
    dense = fit(clean[clean.t < "2024-05-20"], series="id", horizon=7)
    later = clean[clean.t >= "2024-05-20"]
    later = later[later.groupby("id").y.transform("sum") > 0]

    assert (model.spec.missing_rows, dense.spec.missing_rows) == ("zero", "gap")
    assert notice(model.report, "zero_filled")
    assert model.forecast().table == dense.forecast().table
    assert model.forecast(later[later.y > 0]).table == dense.forecast(later).table
    assert model.evaluate(later[later.y > 0]).metrics == dense.evaluate(later).metrics


def test_a_history_names_the_items_that_it_lacks(model, clean):
    week = clean[clean.t.between("2024-05-20", "2024-05-26") & (clean.y > 0)]
    silent = sorted({*clean.id} - {*week.id})

    absent = notice(model.forecast(week), "absent_series")

    assert silent
    assert (absent.series, absent.count) == ([[id_] for id_ in silent], len(silent))
    assert notice(model.evaluate(week), "absent_series") == absent


def test_a_history_adds_zeros_neither_over_stored_rows_nor_over_a_forgotten_week(model, clean):
    sold = clean[clean.y > 0]
    week = sold[sold.t.between("2024-05-20", "2024-05-26")]
    with_old_row = pd.concat([sold[(sold.id == "i05") & (sold.t < "2024-05-01")][-1:], week])

    assert model.forecast(with_old_row).table == model.forecast(week).table
    assert "first at 2024-05-20" in notice(model.forecast(sold[sold.t >= "2024-05-27"]), "gaps").message
    assert model.forecast(week, through="2024-05-28").table["t"][0].as_py().day == 29


def test_readings_keep_their_gaps_and_an_unclear_table_is_asked_about():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"id": "a", "t": pd.date_range("2024-01-01", periods=300)})[random.random(300) < 0.6]
    amounts = table.assign(y=random.gamma(2, 30, len(table)))

    assert prepared(table.assign(y=random.normal(20, 1, len(table)))).spec.missing_rows == "gap"
    assert prepared(table.assign(y=random.poisson(1, len(table)))).spec.missing_rows == "gap"  # it has zeros
    with pytest.raises(InputError, match='"missing_rows": "zero"'):
        prepared(amounts)
    assert len(steps(amounts, missing_rows="gap")) == len(table)
    assert steps(amounts, missing_rows="zero", through="2024-10-31").t.diff().max() == pd.Timedelta(days=1)


def test_a_day_that_no_series_has_is_a_gap_but_a_closed_weekday_is_0(clean):
    sold = clean[(clean.y > 0) & (clean.t != "2024-03-13") & (clean.t.dt.day_of_week < 6)]

    made = prepared(sold, frequency="D")

    by_day = made.table.to_pandas().groupby("t").y.sum()
    assert pd.Timestamp("2024-03-13") not in by_day.index
    assert by_day["2024-03-17"] == 0
    assert "2024-03-13" in notice(made, "missing_steps").message


def test_days_with_no_order_are_zeros_where_orders_are_few_and_large(clean):
    random = np.random.default_rng(0)
    orders = clean.t.map(dict(zip(clean.t.unique(), random.poisson(1.5, 160), strict=True)))
    lines = clean.assign(y=random.poisson(0.35 * orders * random.gamma(1, 1, 160)[clean.index % 160]))
    assert not notice(prepared(lines[lines.y > 0]), "missing_steps")


def test_a_private_call_from_an_earlier_origin_has_its_zeros_too(model, clean):
    earlier = clean[(clean.t < "2024-04-01") & (clean.y > 0)]
    assert model.forecast(earlier, private=True).table == model.forecast(earlier).table


def test_slow_movers_together_show_the_frequency():
    clean = daily([0.02] * 80, days=400)
    assert prepared(clean[clean.y > 0]).spec.frequency == "D"


def test_covariates_do_not_give_the_zeros_away(clean):
    random = np.random.default_rng(1)
    clean = clean.assign(
        heat=clean.t.dt.day_of_year * 7 % 31,
        paid=random.normal(10, 1, len(clean)),
        price=clean.id.str[1:].astype(int) + clean.t.dt.month,
        size=clean.id.str[1:].astype(int) % 3,
    )

    rows = steps(clean[clean.y > 0], known_future=["heat", "paid", "price"], static=["size"])

    assert rows.notna().all(axis=None)
    assert (rows.heat == clean.heat).all()
    assert (rows["size"] == clean["size"]).all()
    assert (rows.price == clean.price).mean() > 0.9
    assert (rows.paid.diff() == 0)[rows.y == 0].mean() < 0.15


def test_a_series_that_stopped_long_ago_gets_no_order_and_breaks_no_call():
    clean = daily([20] * 4).assign(price=1.0)
    rows = clean[(clean.t < "2024-05-10") & ((clean.id != "i01") | (clean.t < "2024-03-01"))]
    model = fit(rows, series="id", known_future=["price"])
    plan = clean[clean.t >= "2024-05-10"]

    for made in (model.forecast(future=plan), model.forecast(rows, plan)):
        assert set(made.table["id"].to_pylist()) == {"i00", "i02", "i03"}
        assert (notice(made, "ended_series").series, notice(made, "ended_series").count) == ([["i01"]], 1)
    assert model.forecast(future=clean, series=["i01"]).table["t"][0].as_py().month == 3
    assert model.forecast(future=plan[:0], among=slice(1, 2), totals=True).totals.num_rows == 0


def test_a_delisted_item_has_ended_and_a_slow_or_seasonal_one_has_not(clean):
    clean = clean.copy()
    clean.loc[clean.id.isin(["i00", "i04", "i05"]) & (clean.t > "2024-04-25"), "y"] = 0
    clean.loc[(clean.id == "i05") & clean.t.between("2024-02-01", "2024-03-20"), "y"] = 0
    model = fit(clean[clean.y > 0], series="id", horizon=7)

    assert notice(model.forecast(), "ended_series").series == [["i04"]]
    back = pd.DataFrame({"id": ["i04", "i11"], "t": pd.Timestamp("2024-06-09"), "y": 2})
    assert not notice(model.forecast(back), "ended_series")
