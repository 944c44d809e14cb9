"""Proposals on tables whose roles were planted."""

import holidays
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from leadtime_models import Spec
from leadtime_models.workflows.preview import preview
from leadtime_models.workflows.propose.proposal import propose

RANDOM = np.random.default_rng(0)


def proposed(frame):
    dates = {name: frame[name].dt.date for name in frame if name in ("day", "week", "Date")}
    table = pa.Table.from_pandas(frame.assign(**dates), preserve_index=False)
    spec = propose(table).spec
    return spec, preview(Spec(**spec), table)[1]


def test_a_panel_gets_its_ids_its_fixed_columns_and_its_plan():
    levels = [[11, 12, 13, 14], ["a", "b", "c"], pd.date_range("2024-01-01", periods=70, freq="W-MON")]
    frame = pd.MultiIndex.from_product(levels, names=["StoreID", "sku", "week"]).to_frame(index=False)
    rows = len(frame)
    frame = frame.assign(
        region=np.where(frame["StoreID"] < 13, "north", "south"),
        row_id=np.arange(rows),
        sold=RANDOM.poisson(20, rows),
        unit_price=RANDOM.uniform(4, 5, rows),
        rain=RANDOM.random(rows),
        currency="EUR",
        InStock=RANDOM.random(rows) > 0.01,
    )
    spec, seen = proposed(frame.sample(frac=1, random_state=0))
    assert spec == {
        "target": "sold",
        "time": ["week"],
        "series": ["StoreID", "sku"],
        "features": ["region", "unit_price", "rain"],
        "weight": "InStock",
        "static": ["region"],
        "known_future": ["unit_price"],
        "frequency": "W-MON",
        "horizon": 13,
        "groups": [[], ["region"], ["sku"], ["StoreID"]],
    }
    assert (seen.series, seen.start, seen.end) == (12, "2024-01-01", "2025-04-28")
    largest = frame[frame["InStock"]].groupby(["StoreID", "sku"])["sold"].sum().idxmax()
    assert tuple(seen.table.slice(0, 1).to_pandas().iloc[0, :2]) == largest


@pytest.mark.parametrize(("lines", "frequency"), [(6000, "D"), (300, "W-SUN")])
def test_order_lines_are_summed_to_steps_that_they_fill(lines, frequency):
    frame = pd.DataFrame(
        {
            "order_no": np.arange(lines) // 2,
            "placed": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(RANDOM.integers(0, 86400 * 280, lines), "s"),
            "customer": RANDOM.choice(list("ABCDEFGHIJKLMNOP"), lines),
            "product": RANDOM.choice(["tea", "jam", "oil", "rye", "figs"], lines),
            "qty": RANDOM.integers(1, 9, lines),
            "price": RANDOM.uniform(2, 3, lines),
        }
    )
    spec, seen = proposed(frame)
    wanted = {"target": "qty", "series": ["product"], "aggregate": "sum", "frequency": frequency}
    assert {member: spec[member] for member in wanted} == wanted
    assert (spec["features"], spec.get("known_future"), seen.series) == (["price"], None, 5)


def test_a_column_for_each_month_is_unpivoted():
    months = pd.date_range("2022-01-01", periods=30, freq="MS").strftime("%Y-%m-%d")
    frame = pd.DataFrame(RANDOM.poisson(9, (4, 30)), columns=months)
    spec, seen = proposed(frame.assign(part=list("abcd"), family=list("xxyy"), total=frame.sum(axis=1)))
    assert (spec["target"], spec["series"], spec["features"]) == ("value", ["part"], ["family"])
    assert (spec["frequency"], seen.series, seen.end) == ("MS", 4, "2024-06-01")


def test_a_date_beside_an_hour_is_one_time():
    times = pd.date_range("2024-01-01", periods=24 * 20, freq="h")
    spec, _ = proposed(pd.DataFrame({"Date": times, "Hour": times.hour + 1, "MW": RANDOM.random(len(times))}))
    assert spec == {"target": "MW", "features": [], "time": ["Date", "Hour"], "frequency": "h", "horizon": 24}


def test_a_meter_export_gets_its_zone_and_its_rival_forecast():
    times = pd.date_range("2024-03-20", "2024-04-20", freq="h", tz="Australia/Melbourne").tz_localize(None)
    load = RANDOM.normal(8000, 900, len(times))
    columns = {"SETTLEMENT": times, "TOTALDEMAND": load, "Our forecast": load + 90, "Wind forecast": load / 9}
    frame = pd.DataFrame(columns | {"Temp": RANDOM.random(len(times))})
    spec, _ = proposed(frame)
    wanted = {"target": "TOTALDEMAND", "benchmark": "Our forecast", "known_future": ["Wind forecast"]}
    assert spec == spec | wanted | {"timezone": "Australia/Sydney"}
    assert proposed(frame.rename(columns={"TOTALDEMAND": "VIC"}))[0]["target"] == "VIC"


def test_a_sum_over_later_rows_makes_a_table_model_and_warns_a_series_model():
    frame = pd.DataFrame({"week": pd.date_range("2015-01-05", periods=400, freq="W-MON")})
    sums = pd.Series(RANDOM.normal(size=400)).rolling(6).sum()
    spec, seen = proposed(frame.assign(signal=RANDOM.random(400), gain=sums.shift(-5)))
    assert (spec["target_span"], seen) == (6, None)
    assert "horizon" in proposed(frame.assign(gain=sums))[0]
    table = pa.Table.from_pandas(frame.assign(gain=sums.shift(-5)))
    assert "overlap" in [each.code for each in preview(Spec(target="gain", horizon=4), table)[1].warnings]


def test_a_plan_in_the_last_rows_or_a_markets_name_is_no_look_ahead():
    random, frame = np.random.default_rng(0), pd.DataFrame({"day": pd.date_range("2023-01-01", periods=420)})
    promo, noise = np.repeat(random.random(60) < 0.2, 7), pd.Series(random.normal(100, 4, 420))
    weekly = frame.assign(promo=promo, sales=(noise + 80 * promo)[:-7])
    assert proposed(weekly)[1].warnings == []
    for empty in (1, 28):
        assert "horizon" in proposed(frame.assign(sales=noise.rolling(7).mean()[:-empty]))[0]
    for name in ("day_ahead_price", "Futures close"):
        assert "horizon" in proposed(frame.assign(**{name: noise}))[0]


def test_a_table_with_no_time_is_a_table_model():
    spec, seen = proposed(pd.DataFrame({"rooms": RANDOM.integers(1, 6, 50), "rent": RANDOM.random(50)}))
    assert (spec, seen) == ({"target": "rent", "features": ["rooms"]}, None)


def test_a_year_that_many_rows_share_is_no_time_and_a_price_may_be_the_target():
    houses = {"year_built": RANDOM.integers(1950, 2020, 300), "area": RANDOM.random(300)}
    spec, _ = proposed(pd.DataFrame(houses | {"sale_price": RANDOM.random(300)}))
    assert spec == {"target": "sale_price", "features": ["year_built", "area"]}


@pytest.mark.parametrize(
    ("closed", "country"),
    [(holidays.DE(years=range(2022, 2025)), "DE"), (holidays.US(years=range(2022, 2025)), "US"), ([], None)],
    ids=["germany", "united states", "none"],
)
def test_holidays_are_those_on_which_the_values_dip(closed, country):
    days = pd.date_range("2022-01-01", "2024-12-31")
    level = (100 + 30 * (days.day_of_week > 4)) * np.where(np.isin(days.date, list(closed)), 0.4, 1)
    spec, _ = proposed(pd.DataFrame({"day": days, "units": RANDOM.poisson(level)}))
    assert spec.get("holidays") == country


def test_dips_that_most_countries_share_name_none():
    days = pd.date_range("2021-01-01", "2024-12-31")
    level = np.where(days.strftime("%m-%d").isin(["12-25", "01-01"]), 10, 100)
    assert "holidays" not in proposed(pd.DataFrame({"day": days, "units": RANDOM.poisson(level)}))[0]


def test_lines_whose_quantity_is_always_one_are_counted():
    placed = pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.integers(0, 86400 * 90, 900), "s")
    lines = {"Depot": RANDOM.choice(["Lyon", "Bonn"], 900), "Part": RANDOM.choice(list("abc"), 900)}
    spec, _ = proposed(pd.DataFrame(lines | {"placed": placed, "Qty": 1, "Net Price": RANDOM.random(900)}))
    assert (spec["target"], spec["series"]) == ("Qty", ["Depot", "Part"])
