"""Actuals that come as raw exports: order lines, days with no row, and wide tables."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.service.operations.support import Operated, codes, frame, weeks

LINEAR = {"estimator": {"kind": "linear"}}
SPEC = {
    "target": "units",
    "time": "day",
    "series": "item",
    "horizon": 2,
    "frequency": "W-SUN",
    "aggregate": "sum",
} | LINEAR


def order_lines():
    """Forty weeks from a Monday. The last item sells less than once a week."""
    random, days = np.random.default_rng(0), pd.date_range("2025-01-06", periods=280).strftime("%Y-%m-%d")
    counts = random.poisson([3, 2, 2, 1, 0.1], (len(days), 5))
    day, item = (np.repeat(places.ravel(), counts.ravel()) for places in np.indices(counts.shape))
    return pd.DataFrame(
        {"day": days[day], "item": [f"i{n}" for n in item], "units": random.integers(1, 4, len(day))}
    )


LINES = order_lines()


def lines(first, last):
    return LINES[LINES.day.between(first, last)]


def weekly(rows):
    rows = rows.assign(day=pd.to_datetime(rows.day))
    sums = (
        rows.groupby(["item", pd.Grouper(key="day", freq="W-SUN")]).units.sum().unstack(fill_value=0).stack()
    )
    return sums.rename("actual").reset_index().astype({"day": str})


def test_order_lines_are_summed_across_posts_and_absent_items_sold_nothing(sqlite_service):
    model = Operated.train(sqlite_service, SPEC, lines("2025", "2025-09-02"))  # to a Tuesday
    model.issue()
    assert model.forecast().day.min() == "2025-09-07"

    rest, begun = lines("2025-09-03", "2025-09-14").query("item != 'i4'"), lines("2025-09-15", "2025-09-16")
    assert model.post(rest)["data_end"] == "2025-09-14"
    posted = model.post(begun)
    assert (posted["data_end"], codes(posted)) == ("2025-09-14", ["partial_period"])
    assert model.post(begun)["revision"] == posted["revision"]
    model.post(begun.head(1).assign(units=99), status=409)

    actual = weekly(pd.concat([lines("2025", "2025-09-02"), rest]))
    history = frame(model("GET", "/versions/1/history", series="i0")["table"])
    assert history.units.tail(3).tolist() == actual.query("item == 'i0'").actual.tail(3).tolist()
    assert model.forecast().groupby("item").day.min().to_dict() == {f"i{n}": "2025-09-21" for n in range(5)}
    scored = frame(model("GET", "/forecasts/latest")["forecast"]).merge(actual)
    metrics = model("GET", "/accuracy")["metrics"]
    assert (metrics["rows"], metrics["mae"]) == (
        10,
        pytest.approx((scored.units - scored.actual).abs().mean()),
    )

    before = model.forecast()
    assert model.post(lines("2025-09-17", "2025-09-18"), through="2025-09-21")["data_end"] == "2025-09-21"
    assert model.forecast().day.min() == "2025-09-28"
    model.job("/retrain", {"promote": "always"})
    assert model("GET", "/versions/2")["data_end"] == "2025-09-21"
    assert model("GET", "/accuracy")["metrics"] == metrics
    model("DELETE", "/actuals/revisions/3")
    assert model.forecast().day.min() == "2025-09-21"
    assert_frame_equal(model.forecast("/versions/1"), before)


def test_timed_lines_with_a_flag_take_their_own_template_back(sqlite_service):
    rows = LINES.assign(day=LINES.day + " 09:30", deal=np.where(np.arange(len(LINES)) % 3, "N", "Y"))
    model = Operated.train(sqlite_service, SPEC | {"known_future": ["deal"]}, rows, with_plan=False)
    template = frame(model("POST", "/versions/1/plan-template")["table"])
    assert template.day.min() == "2025-10-19" and template.deal.between(0.1, 0.9).any()
    for plan in (template, template.assign(deal="N")):
        reply = sqlite_service.http.post(f"{model.path}/forecast", files={"future": plan.to_csv(index=False)})
        assert len(reply.json()["forecast"]["data"]) == len(template)


def test_a_group_is_issued_and_scored_over_a_clock_change(sqlite_service):
    hours = pd.date_range("2024-10-20", "2024-10-27 04:00", freq="h", tz="Europe/Berlin").tz_localize(None)
    rows = pd.DataFrame({"hour": hours.astype(str).repeat(2), "meter": ["a", "b"] * len(hours)})
    rows["load"] = np.random.default_rng(0).normal(50, 2, len(rows))
    spec = {"target": "load", "series": "meter", "horizon": 6, "timezone": "Europe/Berlin", "groups": [[]]}
    model = Operated.train(sqlite_service, spec | LINEAR, rows[:-12])
    model.issue(by=[])
    sqlite_service.http.post(f"{model.path}/actuals", files={"file": rows[-12:].to_csv(index=False)})
    scores = model("GET", "/accuracy")["metrics"]
    assert scores["rows"] == 6 and scores["wape"] < 0.1


def test_days_with_no_row_are_zeros_where_the_version_reads_them_so(sqlite_service):
    daily = LINES.groupby(["day", "item"], as_index=False).units.sum()
    spec = {"target": "units", "time": "day", "series": "item", "horizon": 7, "missing_rows": "zero"} | LINEAR
    model = Operated.train(sqlite_service, spec, daily[daily.day <= "2025-09-07"])
    model.issue()
    model.post(daily[daily.day.between("2025-09-08", "2025-09-10")].query("item != 'i4'"))
    assert model("GET", "/accuracy")["metrics"]["rows"] == 15
    model.post(daily[daily.day.between("2025-09-11", "2025-09-14")].query("item != 'i4'"))

    assert set(model.forecast().groupby("item").day.min()) == {"2025-09-15"}
    slow = frame(model("GET", "/accuracy", by="item")["table"]).iloc[-1]
    issued = frame(model("GET", "/forecasts/latest", series="i4")["forecast"])
    assert (slow.rows, slow.bias) == (7, pytest.approx(issued.units.mean()))


def test_a_wide_table_takes_wide_actuals(sqlite_service):
    def wide(start, stop):
        return weeks(start, stop).pivot(index="store", columns="week", values="units").reset_index()

    model = Operated.train(sqlite_service, {"target": "units", "horizon": 2} | LINEAR, wide(0, 40))
    posted = model.post(wide(39, 42))
    assert (posted["added"], posted["changed"]) == (24, 0)
    assert model.forecast().time.min() == "2025-10-27"
    model.job("/retrain")
    assert model("GET", "/versions/2")["data_end"] == "2025-10-20"
