"""Issued forecasts, their accuracy, and housekeeping."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from tests.service.operations.support import (
    HORIZON,
    SPEC,
    TABLE_SPEC,
    Operated,
    as_json,
    frame,
    plan,
    weeks,
)
from tests.support.processes import ARROW

CYCLES = range(40, 45)


def with_rival(rows):
    return rows.assign(theirs=np.where(rows.store < "s06", rows.units + 20, np.nan))


@pytest.fixture(scope="module")
def operated(service):
    """Five weeks of issuing a forecast and then posting the week."""
    model = Operated.train(service, SPEC | {"benchmark": "theirs"}, with_rival(weeks(0, 40)))
    for week in CYCLES:
        model.issue(quantiles=[0.1, 0.9] if week % 2 else [0.1, 0.5, 0.9])
        model.post(with_rival(weeks(week)))
    return model


def scored_in_pandas(model, actuals):
    items = model("GET", "/forecasts")["items"]
    rows = pd.concat(model.download(item["id"]).assign(origin=item["origin"]) for item in items)
    rows["step"] = (pd.to_datetime(rows.week) - pd.to_datetime(rows.origin)).dt.days // 7
    rows = rows.merge(actuals.rename(columns={"units": "actual"}), on=["store", "week"])
    error = rows.units - rows.actual
    inside = rows.actual.between(rows["units_q0.1"], rows["units_q0.9"])
    return rows.assign(error=error, absolute=error.abs(), inside=inside)


def expected_table(rows, by):
    groups = rows.groupby(by)
    figures = {
        "rows": groups.size(),
        "mae": groups.absolute.mean(),
        "wape": groups.absolute.sum() / groups.actual.sum(),
    }
    return pd.DataFrame(
        figures | {"bias": groups.error.mean(), "coverage_80": groups.inside.mean()}
    ).reset_index()


@pytest.mark.parametrize("by", ["step", "store", "region,step", "origin", "region"])
def test_accuracy_agrees_with_pandas(operated, by):
    rows = scored_in_pandas(operated, weeks(40, 45))
    for since in ("", "2025-10-27"):
        table = frame(operated("GET", "/accuracy", by=by, since=since)["table"])
        assert_frame_equal(
            table.drop(columns="ratio"), expected_table(rows[rows.week >= since], by.split(","))
        )


def test_baselines_knew_only_what_was_known_then(operated):
    rows, report = scored_in_pandas(operated, weeks(40, 45)), operated("GET", "/accuracy")
    last = weeks(0, 45).rename(columns={"week": "origin", "units": "last"})[["store", "origin", "last"]]
    rows = rows.merge(last, on=["store", "origin"])

    assert report["baselines"]["naive"]["mae"] == pytest.approx(
        (rows["last"] - rows.actual).abs().mean(), 1e-5
    )
    assert (report["baselines"]["benchmark"]["mae"], report["baselines"]["benchmark"]["rows"]) == (
        pytest.approx(20),
        len(rows) // 2,
    )
    assert report["metrics"]["mae"] == pytest.approx(rows.absolute.mean())
    assert frame(report["table"]).ratio[0] == pytest.approx(report["verdict"]["ratio"])
    assert report["verdict"]["ratio"] < 0.7
    assert (report["degraded"], report["warnings"]) == (False, [])


def test_the_worst_series_come_first(operated):
    expected = expected_table(scored_in_pandas(operated, weeks(40, 45)), ["store"]).nlargest(3, "wape")
    report = operated("GET", "/accuracy", by="store", sort="-wape", limit=3)
    assert (frame(report["table"]).store.tolist(), report["count"]) == (expected.store.tolist(), 12)
    one = operated("GET", "/accuracy", series=expected.store.iloc[0])
    assert one["metrics"]["wape"] == pytest.approx(expected.wape.iloc[0])
    for query in ({"by": "colour"}, {"since": "soon"}, {"sort": "colour"}):
        operated("GET", "/accuracy", status=422, **query)


def test_a_correction_changes_the_scores_and_not_the_forecasts(operated):
    before, issued = operated("GET", "/accuracy", by="store"), operated("GET", "/forecasts/latest")
    revision = operated.post(with_rival(weeks(42).assign(units=0.0)))["revision"]
    assert operated("GET", "/accuracy")["metrics"]["mae"] > 3 * before["metrics"]["mae"]
    assert operated("GET", "/forecasts/latest") == issued
    operated("DELETE", f"/actuals/revisions/{revision}")
    assert operated("GET", "/accuracy", by="store") == before


def test_a_forecast_is_stored_as_it_was_made_and_outlives_its_version(sqlite_service):
    model = Operated.train(sqlite_service)
    model.post(weeks(40))
    members = {"quantiles": [0.25], "totals": True, "horizon": 3}
    live, forecast_id = model("POST", "/forecast", members), model.issue(**members)
    plan_id = model("GET", "/plan")["dataset"]
    model("PUT", "/plan", plan().assign(promo=1))
    model.job("/retrain", {"promote": "always"})
    model("DELETE", "/versions/1")

    stored = model("GET", f"/forecasts/{forecast_id}")
    assert (stored["version"], stored["revision"]) == (live["version"], live["revision"]) == (1, 1)
    for table in ("forecast", "totals"):
        assert_frame_equal(frame(stored[table]), frame(live[table]), rtol=1e-9)
    assert (stored["origin"], stored["plan"], stored["rows"]) == ("2025-10-13", plan_id, 36)
    assert sqlite_service.http.delete(f"/v1/datasets/{plan_id}").status_code == 409
    page = model("GET", "/forecasts/latest", series=["s02", "s07"], offset=2, limit=2)
    assert page["forecast"]["data"] == [stored["forecast"]["data"][row] for row in (8, 21)]
    assert frame(page["totals"]).store.tolist() == ["s02", "s07"]
    assert model("GET", "/forecasts/latest", offset=99)["forecast"]["data"] == []
    model("GET", "/forecasts/latest", status=422, series="s99")

    model.post(weeks(41))
    assert (
        model("GET", "/accuracy")["metrics"]["coverage_80"] > 0.3
    )  # though it was not issued with that band
    model("DELETE", f"/forecasts/{forecast_id}")
    model("GET", "/forecasts/latest", status=404)
    assert model("GET", "/accuracy")["metrics"]["rows"] == 0


def test_what_is_bound_to_fail_makes_no_job(sqlite_service):
    model = Operated.train(sqlite_service, with_plan=False)
    future = as_json(plan())
    for members in (
        {},
        {"future": as_json(plan(42))},
        {"future": future, "horizon": HORIZON + 1},
        {"future": future, "series": ["s99"]},
    ):
        model("POST", "/forecasts", members, 422)
    model("POST", "/forecasts", {"version": 9}, 404)
    assert len(sqlite_service.http.get("/v1/jobs", params={"model": model.name}).json()["items"]) == 1


def test_a_table_model_issues_its_predictions_and_a_large_one_streams(sqlite_service):
    model = Operated.train(sqlite_service, TABLE_SPEC)
    future = weeks(39, 44).drop(columns="units")
    model.issue(future=as_json(future))
    model.post(weeks(40, 43))
    rows = scored_in_pandas(model, weeks(40, 43))
    report = model("GET", "/accuracy", by="step")
    assert report["metrics"]["mae"] == pytest.approx(rows.absolute.mean())
    assert report["metrics"]["rows"] == 36  # not the week that it trained on
    assert {"mean", "last_value", "linear"} <= report["baselines"].keys()

    many = pd.concat([future] * 500).assign(
        store=lambda rows: [f"t{n // 7}" for n in rows.reset_index().index]
    )
    model("PUT", "/plan", many)
    forecast_id = model.issue()
    whole, path = model.download(forecast_id), f"{model.path}/forecasts/{forecast_id}"
    assert whole.units.tolist() == [row[0] for row in model("POST", "/predict", many)["predictions"]]
    csv, arrow = (sqlite_service.http.get(path, headers={"Accept": accept}) for accept in ("text/csv", ARROW))
    assert "content-length" not in csv.headers
    assert_frame_equal(pd.read_csv(io.BytesIO(csv.content)), whole)
    assert pa.ipc.open_stream(arrow.content).read_all()["units"].to_pylist() == whole.units.tolist()
    assert_frame_equal(
        frame(model("GET", f"/forecasts/{forecast_id}", offset=9)["forecast"]),
        whole[9:].reset_index(drop=True),
    )
    assert len(model("GET", f"/forecasts/{forecast_id}", series="t4000")["forecast"]["data"]) == 7


def test_pruning_spares_aliases_and_their_rollbacks(sqlite_service, checkpoint):
    model = Operated(sqlite_service, sqlite_service.add_versions(checkpoint, 7))
    for alias, version in (("champion", 2), ("champion", 3), ("old", 4)):
        model("PUT", f"/aliases/{alias}", {"version": version})
    assert model("POST", "/prune", {"keep": 2, "dry_run": True})["deleted"] == [5, 1]
    assert model("POST", "/prune", {"keep": 2})["deleted"] == [5, 1]
    assert [item["version"] for item in model("GET", "/versions")["items"]] == [7, 6, 4, 3, 2]

    assert model("GET", "/aliases/champion")["rollback_to"] == 2
    model("POST", "/aliases/champion/rollback", {"from": 2}, 409)
    assert model("POST", "/aliases/champion/rollback", {"from": 3})["version"] == 2


def test_a_deleted_model_leaves_nothing_to_its_name(service):
    model = Operated.train(service)
    model.issue()
    model.post(weeks(40))
    model("PUT", "/schedule", {"cron": "0 6 1 1 *"})
    model("DELETE", "/aliases/champion")
    assert "issued forecasts" in model("DELETE", status=409)["detail"]
    model("DELETE", force=True)

    service.train(weeks(0, 40), SPEC, model.name)
    assert model("GET", "/forecasts")["items"] == model("GET", "/actuals/revisions")["items"] == []
    model("GET", "/schedule", status=404)
    assert model.forecast(future=as_json(plan())).week.min() == "2025-10-13"


def test_series_of_several_id_columns_are_named_in_any_form(sqlite_service):
    model = Operated.train(
        sqlite_service, SPEC | {"series": ["region", "store"], "static": []}, with_plan=False
    )
    model.issue(future=as_json(weeks(40, 44)[["week", "region", "store", "promo"]]))
    for series in (["south", "s07"], "south,s07", '[["south", "s07"]]'):
        rows = frame(model("GET", "/forecasts/latest", series=series)["forecast"])
        assert rows.store.tolist() == ["s07"] * HORIZON
    model("GET", "/forecasts/latest", status=422, series="s07")
