"""Lead times, delivery windows and new series."""

import numpy as np
import pandas as pd
import pytest

import leadtime_models
from leadtime_models.errors import InputError
from tests.models.series.data.exports import notice
from tests.models.series.made_up import along, fit

TOTALS = ["units", "units_q0.1", "units_q0.9"]
WEEKS = pd.date_range("2023-01-02", periods=64, freq="W-MON")


def test_each_total_covers_its_own_lead_time(model, sales):
    lead_times = pd.DataFrame({"store": list("abcdez"), "steps": [1, 2, 3, 4, 2, 9]})

    made = model.forecast(future=sales, totals=True, lead_times=lead_times)

    totals = made.totals.to_pandas().set_index("store")
    for store, steps in zip("abcdef", [1, 2, 3, 4, 2, 4], strict=True):
        alone = model.forecast(future=sales, series=[store], horizon=steps, totals=True).totals.to_pandas()
        np.testing.assert_allclose(totals.loc[store, TOTALS].astype(float), alone[TOTALS].iloc[0], rtol=1e-4)
        assert totals.loc[store, ["first_step", "last_step"]].tolist() == [*sales.week[[100, 99 + steps]]]
    assert notice(made, "missing_lead_time").series == [["f"]]


@pytest.mark.parametrize(
    ("members", "complaint"),
    [
        ({"lead_times": pd.DataFrame({"store": ["a"], "steps": [6]})}, "train with a `horizon` of 6"),
        ({"lead_times": pd.DataFrame({"store": ["a"], "steps": [1.5]})}, "whole numbers from 1 on"),
        ({"lead_times": pd.DataFrame({"store": ["a", "a"], "steps": [1, 2]})}, "different `steps`"),
        ({"lead_times": pd.DataFrame({"store": ["a"], "steps": [1]}), "totals": False}, "Ask for `totals`"),
        ({"end": "2023-12-18", "horizon": 2}, "ask for a `horizon` of 3"),
        ({"start": "2024-01-08"}, "train with a `horizon` of 6"),
        ({"end": "2023-11-01"}, "begins at 2023-12-04"),
        ({"start": "soon"}, "`start` is 'soon'. Give a date"),
        ({"through": "2024-01-01"}, "Send `history`"),
    ],
)
def test_what_cannot_be_reached_is_refused(model, sales, members, complaint):
    with pytest.raises(InputError, match=complaint):
        model.forecast(future=sales, **{"totals": True} | members)


@pytest.mark.parametrize("offsets", [True, False])
def test_all_of_tomorrow_is_one_call_on_days_of_23_and_25_hours(offsets):
    def until(day):
        times = pd.date_range(end=f"{day} 09:00", periods=200, freq="h", tz="Europe/Berlin")
        return along(times if offsets else times.tz_localize(None))

    model = fit(until("2024-03-20"), horizon=39, timezone="Europe/Berlin")

    for today, tomorrow, hours in [("03-30", "03-31", 23), ("06-01", "06-02", 24), ("10-26", "10-27", 25)]:
        history, day = until(f"2024-{today}"), f"2024-{tomorrow}"
        made = model.forecast(history, start=day, end=day, totals=True)
        whole = model.forecast(history).table
        assert made.table["t"] == whole["t"][14 : 14 + hours]
        np.testing.assert_allclose(made.table["y"], whole["y"][14 : 14 + hours], rtol=1e-5)
        total = made.totals.to_pylist()[0]
        assert total["y_q0.1"] < total["y"] == pytest.approx(sum(made.table["y"].to_pylist()))
        assert total["y"] < total["y_q0.9"] < sum(made.table["y_q0.9"].to_pylist())
        assert (total["first_step"].hour, total["last_step"].hour) == (0, 23)
        assert model.forecast(history, start=f"{day}T00:00", end=f"{day}T23:00").table == made.table


@pytest.fixture(scope="module")
def catalogue():
    """Bolts sell 2 and pumps 30; a mixed item either. A launch sells half as much in its first two weeks."""
    random, parts = np.random.default_rng(0), []
    for number in range(60):
        kind = ["bolt", "pump", "mixed"][number % 3]
        weeks = WEEKS[:60][(20 + number // 2) * (number >= 36) :]
        level = {"bolt": 2, "pump": 30, "mixed": [2, 30][number % 2]}[kind]
        ramp = np.where((np.arange(len(weeks)) < 2) & (number >= 36), 0.5, 1)
        parts.append(
            pd.DataFrame({"id": number, "kind": kind, "t": weeks, "y": random.poisson(level * ramp)})
        )
    model = fit(pd.concat(parts), series="id", static=["kind"], horizon=4)
    return leadtime_models.loads(leadtime_models.dumps(model))


def test_a_new_item_is_forecast_from_those_like_it_and_from_earlier_launches(catalogue):
    plan = pd.DataFrame({"id": [100, 101, 102], "kind": ["bolt", "pump", "mixed"], "t": WEEKS[[60, 60, 61]]})

    made = catalogue.forecast(future=plan, totals=True)

    rows = made.table.to_pandas().set_index(["id", "t"])
    assert notice(made, "unseen_series").series == [[100], [101], [102]]
    assert rows.y[100].iloc[-1] == pytest.approx(2, abs=0.8)
    assert rows.y[101].tolist() == pytest.approx([15, 15, 30, 30], rel=0.25)
    assert len(rows.y[102]) == 3
    assert rows["y_q0.1"][102].iloc[-1] < 3 < 24 < rows["y_q0.9"][102].iloc[-1]
    assert made.totals.to_pandas().set_index("id").y[101] == pytest.approx(rows.y[101].sum())
    pd.testing.assert_frame_equal(made.table[:240].to_pandas(), catalogue.forecast().table.to_pandas())


def test_an_empty_row_of_history_gives_a_band_as_wide_as_the_peers_differ(catalogue):
    row = pd.DataFrame({"id": ["new"], "kind": "mixed", "t": WEEKS[59], "y": np.nan})
    last = catalogue.forecast(row).table.to_pylist()[-1]
    assert last["y_q0.1"] < 3 < 24 < last["y_q0.9"]


def test_a_new_item_that_is_not_forecast_is_named(catalogue):
    plan = pd.DataFrame({"id": ["new"], "kind": "pump", "t": WEEKS[60]})

    for made in (catalogue.forecast(future=plan, series=[1]), catalogue.forecast(future=plan[["id", "t"]])):
        assert notice(made, "series_left_out").series == [["new"]]
        assert "new" not in made.table["id"].to_pylist()
    assert catalogue.forecast(future=plan).table["id"][-1].as_py() == "new"


def test_a_new_series_follows_its_own_plan(model, sales):
    plan = sales[sales.week.between(*sales.week[[100, 103]])]
    new = plan[plan.store == "a"].assign(store="new", promo=[0, 1, 0, 0])

    units = model.forecast(future=pd.concat([plan, new])).table["units"].to_numpy()[-4:]

    assert units[1] / units[[0, 2]].mean() == pytest.approx(1.5, abs=0.15)
