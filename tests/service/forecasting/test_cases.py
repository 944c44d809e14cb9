"""Inputs that break forecasting tools, through a running server."""

import datetime
import json

import numpy as np
import pandas as pd
import pytest

from tests.models.series.made_up import QUICK, along
from tests.support.processes import new_name


@pytest.fixture
def service(sqlite_service):
    return sqlite_service


def submit(service, csv, **spec):
    spec = {"target": "y", "horizon": 2} | QUICK | spec
    files = {"table": ("table.csv", csv.encode(), "text/csv")}
    return service.http.post(f"/v1/models/{new_name()}/train", data={"spec": json.dumps(spec)}, files=files)


def train(service, frame, **spec):
    response = submit(service, frame.to_csv(index=False), **spec)
    assert response.status_code == 202, response.text
    job = service.wait(response.json())
    assert job["status"] == "succeeded", job
    return f"/v1/models/{job['model']}"


def forecast(service, model, **body):
    response = service.http.post(f"{model}/forecast", json=body)
    assert response.status_code == 200, response.text
    answer = response.json()
    warnings = {warning["code"]: warning["message"] for warning in answer["warnings"]}
    return pd.DataFrame(answer["forecast"]["data"], columns=answer["forecast"]["columns"]), warnings


def named(frame):
    return json.loads(frame.astype({"t": str}).to_json(orient="split", index=False))


def mondays(count, start="2022-01-03"):
    return pd.date_range(start, periods=count, freq="W-MON").date


def test_a_repeated_week_is_refused_and_a_missing_one_is_a_gap(service):
    days = [datetime.date(2025, 1, day) for day in (6, 13, 13, 27)]

    refused = submit(service, along(days).to_csv(index=False))
    model = train(service, along(days).drop(index=2))

    assert refused.status_code == 422
    assert "2025-01-13" in refused.json()["detail"]
    rows, warnings = forecast(service, model)
    assert rows.t.tolist() == ["2025-02-03", "2025-02-10"]
    assert "2025-01-20" in warnings["gaps"]
    assert "gaps" in [
        warning["code"] for warning in service.http.get(f"{model}/versions/1").json()["warnings"]
    ]


def test_month_starts_and_month_ends(service):
    starts = along(pd.date_range(end="2025-03-01", periods=30, freq="MS").date, id="a")
    ends = along(pd.date_range(end="2025-03-31", periods=30, freq="ME").date, id="b")

    rows, _ = forecast(service, train(service, pd.concat([starts, ends]), series="id"), horizon=1)

    assert rows.t.tolist() == ["2025-04-01", "2025-04-30"]


@pytest.mark.parametrize(
    ("zone", "following"),
    [("+05:30", "2024-10-29T04:00:00+05:30"), ("Europe/Berlin", "2024-10-29T03:00:00+01:00")],
)
def test_offsets_come_back_and_a_clock_change_leaves_no_gap(service, zone, following):
    times = pd.date_range("2024-10-25", periods=100, freq="h", tz=zone)

    rows, warnings = forecast(service, train(service, along([time.isoformat() for time in times])))

    assert rows.t[0] == following
    assert warnings == {}


def test_weekdays_only(service):
    rows, _ = forecast(service, train(service, along(pd.bdate_range("2024-01-01", "2024-01-25").date)))

    assert rows.t.tolist() == ["2024-01-26", "2024-01-29"]


def test_long_short_and_unseen_series(service):
    times = mondays(156)
    frame = pd.concat([along(times, id="long"), along(times[-3:], id="short")])
    model = train(service, frame, series="id", estimator={"kind": "ensemble"})

    history = pd.concat([frame, along(times[-20:], id="unseen")])
    rows, warnings = forecast(service, model, history=named(history))

    assert rows.id.unique().tolist() == ["long", "short", "unseen"]
    assert rows.y.between(40, 60).all()
    assert "'short'" in warnings["short_history"]
    assert "'unseen'" in warnings["unseen_series"]
    assert not any("'long'" in message for message in warnings.values())

    rows, _ = forecast(service, model, quantiles=[0.51, 0.49, 0.5])
    assert list(rows)[-3:] == ["y_q0.49", "y_q0.5", "y_q0.51"]
    assert (np.diff(rows.iloc[:, -3:]) >= 0).all()


def test_sales_stay_above_zero_and_returns_do_not(service):
    frame = pd.DataFrame({"t": mondays(6), "y": [9, 7, 5, 3, 1, 0], "returns": [3, 1, -1, -3, -5, -6]})

    rows, _ = forecast(service, train(service, frame, target=["y", "returns"], horizon=4))

    assert (rows.filter(regex="^y") >= 0).all(axis=None)
    assert (rows["returns_q0.1"] < 0).all()


def test_ids_keep_their_spelling(service):
    frame = pd.concat(along(mondays(20), id=id_) for id_ in ("007", "7", "NA"))
    model = train(service, frame, series="id")

    assert forecast(service, model, horizon=1)[0].id.tolist() == ["007", "7", "NA"]
    assert forecast(service, model, horizon=1, series=[7, "NA"])[0].id.tolist() == ["7", "NA"]
    rows, warnings = forecast(service, model, horizon=1, history=named(along(mondays(21), id=7)))
    assert (rows.id.tolist(), warnings) == ([7], {})


def test_a_flat_series_has_no_mase(service):
    model = train(service, along(mondays(40)).assign(y=5))

    description = json.loads(service.http.get(f"{model}/versions/1").text, parse_constant=pytest.fail)

    assert description["metrics"]["validation"]["mase"] is None
    assert forecast(service, model)[0].y.tolist() == pytest.approx([5, 5], rel=0.01)


def test_a_future_date_a_day_late_is_listed(service):
    frame = pd.concat(along(mondays(32), id=id_, promo=np.arange(32) % 2) for id_ in ("a", "b"))
    model = train(service, frame[frame.index < 30], series="id", known_future=["promo"])
    future = frame[frame.index >= 30].reset_index(drop=True).drop(columns="y")
    future.loc[3, "t"] += datetime.timedelta(days=1)

    response = service.http.post(f"{model}/forecast", json={"future": named(future)})

    assert response.status_code == 422
    assert "no row for series 'b' at 2022-08-08." in response.json()["detail"]
