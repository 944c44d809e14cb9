"""Posted actuals, the plan, and retraining."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.service.operations.support import (
    SPEC,
    TABLE_SPEC,
    TRAINED,
    Operated,
    as_json,
    codes,
    frame,
    plan,
    weeks,
)


@pytest.fixture
def model(sqlite_service):
    return Operated.train(sqlite_service)


def counts(posted):
    return posted["revision"], posted["added"], posted["changed"]


def test_posts_are_laid_over_the_data_and_can_be_taken_back(service):
    model = Operated.train(service)
    own = model.forecast()
    with_history = model.forecast(history=as_json(weeks(40, 42)))

    posted = model.post(weeks(40, 42))
    assert (counts(posted), posted["data_end"], posted["warnings"]) == ((1, 24, 0), "2025-10-20", [])
    assert_frame_equal(model.forecast(), with_history)
    assert counts(model.post(weeks(40, 42).sample(frac=1))) == (1, 0, 0)

    wrong = pd.concat([weeks(39), weeks(41, 43)]).assign(units=999)
    assert counts(model.post(wrong)) == (2, 12, 24)
    assert model.forecast().units.mean() > 1.2 * with_history.units.mean()
    assert len(frame(model("GET", "/actuals")["table"])) == 48
    assert_frame_equal(model.forecast(revision=1), with_history)
    assert_frame_equal(model.forecast(revision=0), own)

    model("DELETE", "/actuals/revisions/2")
    assert_frame_equal(model.forecast(), with_history)
    assert [item["revision"] for item in model("GET", "/actuals/revisions")["items"]] == [1]
    model("DELETE", "/actuals/revisions/2", status=404)
    model("POST", "/forecast", {"revision": 2}, 422)
    assert model.post(weeks(42))["revision"] == model("GET")["revision"] == 3


def test_a_post_with_a_fault_leaves_nothing(model):
    for rows in (
        weeks(40).drop(columns="units"),
        weeks(40).drop(columns="promo"),
        pd.concat([weeks(40), weeks(40).head(1)]),
        pd.concat([weeks(40), weeks(41).head(1).assign(week="2025-10-22")]),
    ):
        model.post(rows, status=422)
    model.post(weeks(39), status=422, mode="append")
    assert model("GET", "/actuals/revisions")["items"] == model("GET", "/actuals")["table"]["data"] == []


def test_late_rows_new_series_and_new_static_values(model):
    late, launch = weeks(40).head(2), weeks(40, 42).query("store == 's00'").assign(store="new")
    assert "gaps" in codes(model.post(weeks(41)))
    assert counts(model.post(late.rename(columns=str.upper).assign(REGION="south"))) == (2, 2, 0)
    assert "unseen_series" in codes(model.post(launch))
    model("PUT", "/plan", pd.concat([plan(), plan().query("store == 's00'").assign(store="new")]))

    forecast = model.forecast()
    assert (forecast.store.nunique(), forecast.week.min()) == (13, "2025-10-27")
    assert_frame_equal(
        model.forecast(series=["s03"]), forecast.query("store == 's03'").reset_index(drop=True), rtol=1e-5
    )
    model.job("/retrain")


def test_posts_at_once_count_each_row_once(service):
    model = Operated.train(service)
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(model.post, [weeks(40), weeks(40), weeks(41), weeks(40)]))
    assert sorted(reply["added"] for reply in replies) == [0, 0, 12, 12]
    assert len(model("GET", "/actuals/revisions")["items"]) == 2


def test_retraining_uses_the_spec_as_asked_and_bakes_nothing_in(model):
    model.post(weeks(40, 44))
    model.post(weeks(44).assign(units=999))
    job = model.job("/retrain", {"promote": "always", "horizon": 3})
    first, second = model("GET", "/versions/1"), model("GET", "/versions/2")

    assert job["spec"] == SPEC | {"horizon": 3}
    assert (second["dataset"], second["revision"], second["data_end"]) == (first["dataset"], 2, "2025-11-10")
    assert (second["job"], job["dataset"]) == (job["id"], first["dataset"])
    assert second["data_hash"] != first["data_hash"]
    assert model.forecast("/versions/1").week.min() == model.forecast().week.min() == "2025-11-17"

    model("DELETE", "/actuals/revisions/2")
    assert model.forecast().week.min() == model.forecast("/versions/1").week.min() == "2025-11-10"
    model.service.http.delete(f"/v1/jobs/{job['id']}").raise_for_status()
    third = model.job("/retrain")
    assert (third["spec"]["horizon"], "challenger" in third["result"]) == (3, True)
    assert model("GET", "/versions/3")["data_end"] == "2025-11-03"
    model("POST", "/retrain", {"target": "absent"}, 422)


def test_a_table_that_was_uploaded_later_wins(model):
    model.post(weeks(40, 42).assign(units=999))
    model.service.train(weeks(0, 41), SPEC | {"promote": "always"}, model.name)
    history = frame(model("GET", "/versions/2/history")["table"])
    assert history.units.tail(2).tolist() == pytest.approx([weeks(40).units[0], 999])
    assert counts(model.post(weeks(40, 42).assign(units=999))) == (2, 0, 12)


def test_an_imported_version_goes_on_from_its_stored_rows(model):
    checkpoint = model.service.http.get(f"{model.path}/versions/1/checkpoint").content
    imported = Operated(model.service, model.service.add_versions(checkpoint))
    imported("PUT", "/plan", plan())
    for each in (model, imported):
        each.post(weeks(40))
    assert_frame_equal(imported.forecast(), model.forecast())

    imported.job("/retrain", {"promote": "always"})
    imported("DELETE", "/actuals/revisions/1")
    assert imported.forecast().week.min() == weeks(TRAINED).week[0]


def test_rows_that_may_share_a_series_and_time_need_a_mode(sqlite_service):
    lines = Operated.train(
        sqlite_service, {name: TABLE_SPEC[name] for name in ("target", "time", "estimator")}
    )
    first, more = weeks(40).head(5), weeks(40).tail(7)
    assert counts(lines.post(first)) == (1, 5, 0)
    assert counts(lines.post(first)) == (1, 0, 0)
    assert "mode=append" in lines.post(more, status=409)["detail"]
    for _ in range(2):
        assert counts(lines.post(more, mode="append", headers={"Idempotency-Key": "k"})) == (2, 7, 0)
    assert len(lines("GET", "/actuals")["table"]["data"]) == 12
    assert counts(lines.post(more, mode="replace")) == (3, 0, 7)
    assert len(lines("GET", "/actuals")["table"]["data"]) == 7
    assert lines.job("/retrain")["version"] == 2


def test_the_plan_is_the_future_unless_one_is_sent(model):
    planned = model.forecast()
    assert_frame_equal(model.forecast(future=as_json(plan())), planned)
    assert model.forecast(future=as_json(plan().assign(promo=1))).units.sum() > planned.units.sum()
    assert_frame_equal(frame(model("GET", "/plan")["table"]), plan())
    model("PUT", "/plan", plan().drop(columns="promo"), 422)
    assert "has 'date', " in model("PUT", "/plan", plan().rename(columns={"week": "date"}), 422)["detail"]

    model("DELETE", "/plan")
    model("GET", "/plan", status=404)
    model("POST", "/forecast", {}, 422)


def test_drift_needs_no_actual_values(model):
    table_model = Operated.train(model.service, TABLE_SPEC)
    for each, rows in ((model, plan()), (table_model, weeks(40, 70).drop(columns="units"))):
        usual, shifted = (
            each("POST", "/versions/1/drift", table)["drift"] for table in (rows, rows.assign(promo=5))
        )
        assert not any(item["drifted"] for item in usual)
        assert [item["feature"] for item in shifted if item["drifted"]] == ["promo"]
