import io
import json
from contextlib import closing

import pandas as pd
import pyarrow as pa
import pytest

from leadtime.auth.keys import create_key
from leadtime.db.engine import Database
from leadtime.forecasting import replies
from leadtime.serving.replies import json_reply
from leadtime.settings import Settings
from tests.models.series.made_up import QUICK, SHOPS, shops, weeks
from tests.support.processes import PARQUET

SALES = shops(50, stores=("north", "South", "=east"))
SPEC = SHOPS | QUICK


def named(frame):
    return json.loads(frame.astype({"week": str}).to_json(orient="split", index=False, double_precision=15))


FUTURE = named(SALES[["store", "week", "promo"]])


def codes(answer):
    return [warning["code"] for warning in answer.raise_for_status().json()["warnings"]]


@pytest.fixture(scope="module")
def series_checkpoint(sqlite_service):
    model = sqlite_service.train(weeks(SALES, 0, 40), SPEC)
    return sqlite_service.http.get(f"{model}/versions/1/checkpoint").raise_for_status().content


@pytest.fixture(scope="module")
def model(service, series_checkpoint):
    return service.add_versions(series_checkpoint)


def test_the_reply_is_the_same_however_the_tables_are_sent(service, model):
    history = weeks(SALES, 40, 44)
    dataset = service.http.post("/v1/datasets", json=named(history)).json()["id"]
    files = {"history": history.to_csv(index=False).encode(), "future": SALES.to_parquet(index=False)}

    answers = [
        service.http.post(
            f"{model}/forecast", json={"history": named(history), "future": FUTURE, "totals": True}
        ),
        service.http.post(
            f"{model}/forecast", json={"history": {"dataset": dataset}, "future": FUTURE, "totals": True}
        ),
        service.http.post(f"{model}/versions/1/forecast", files=files, data={"spec": '{"totals": true}'}),
    ]

    first, *others = (answer.raise_for_status().json() for answer in answers)
    assert others == [first, first]
    assert (first["version"], first["warnings"]) == (1, [])
    assert first["forecast"]["columns"] == [
        "store",
        "week",
        "units",
        "units_q0.1",
        "units_q0.5",
        "units_q0.9",
    ]
    assert first["forecast"]["data"][0][:2] == ["=east", str(SALES.week[44])]
    assert first["totals"]["columns"][:5] == ["store", "units", "units_q0.1", "units_q0.5", "units_q0.9"]


def test_a_forecast_as_a_file(service, model):
    def post(accept, **body):
        return service.http.post(
            f"{model}/forecast", json={"future": FUTURE} | body, headers={"Accept": accept}
        )

    as_json, parquet, csv = (post(accept) for accept in ("application/json", PARQUET, "text/csv"))

    assert pd.read_parquet(io.BytesIO(parquet.content)).units.tolist() == [
        row[2] for row in as_json.json()["forecast"]["data"]
    ]
    assert (csv.headers["Leadtime-Version"], csv.headers["Leadtime-Warnings"]) == ("1", "[]")
    assert pd.read_csv(io.BytesIO(csv.content)).store[0] == "'=east"
    assert post("text/csv", totals=True).status_code == 406


def test_a_long_reply_is_written_in_parts():
    table = pa.table({"step": range(20_000)})

    assert json.loads(json_reply(replies._named(table)).body)["data"] == [[step] for step in range(20_000)]


@pytest.mark.parametrize(
    "body",
    [
        {"horizon": 0},
        {"horizon": 5},
        {"horizon": "2"},
        {"series": []},
        {"series": "north"},
        {"series": ["west"]},
        {"quantiles": [1]},
        {"quantiles": [k / 1000 for k in range(1, 200)]},
        {"steps": 2},
        {"future": None},
        {"history": {"data": [[1, 2]]}},
    ],
)
def test_bad_requests_are_422(service, model, body):
    response = service.http.post(f"{model}/forecast", json={"future": FUTURE} | body)

    assert response.status_code == 422
    assert next(iter(body)) in response.json()["errors"][0]["loc"]


def test_each_family_points_to_its_own_route(service, model, checkpoint):
    table_model = service.add_versions(checkpoint)

    assert "/predict" in service.http.post(f"{table_model}/forecast").json()["detail"]
    assert "/forecast" in service.http.post(f"{model}/predict", json=FUTURE).json()["detail"]


def test_the_champion_warns_of_a_version_with_later_data(service, series_checkpoint):
    copy = service.add_versions(series_checkpoint, 2)

    assert codes(service.http.post(f"{copy}/forecast", json={"future": FUTURE})) == []
    service.train(weeks(SALES, 0, 44), SPEC, copy.rpartition("/")[2])
    assert codes(service.http.post(f"{copy}/forecast", json={"future": FUTURE})) == ["newer_version"]
    assert codes(service.http.post(f"{copy}/versions/1/forecast", json={"future": FUTURE})) == []


def test_series_are_listed_searched_and_read(service, model):
    def get(route, **params):
        return service.http.get(f"{model}/versions/1/{route}", params=params)

    page = get("series", limit=2).json()

    assert [item["id"] for item in page["items"]] == [["=east"], ["South"]]
    assert get("series", cursor=page["next"]).json() == {"items": [{"id": ["north"]}], "next": None}
    assert get("series", search="SOU").json()["items"] == [{"id": ["South"]}]
    table = get("history", series="north").json()["table"]
    assert table["columns"] == ["store", "week", "units"]
    assert table["data"][-1] == ["north", str(SALES.week[39]), pytest.approx(SALES.units[39])]
    assert get("history", series="west").status_code == get("series", cursor="x").status_code == 422


def test_a_backtest_is_a_job_that_makes_no_version(service):
    job = service.wait(service.submit("only-backtested", SALES, SPEC | {"folds": 2}, "backtest").json())

    assert job["status"] == "succeeded", job
    assert [fold["end"] for fold in job["result"]["folds"]] == [str(SALES.week[45]), str(SALES.week[49])]
    assert service.http.get("/v1/models/only-backtested").status_code == 404
    assert service.submit("only-backtested", SALES, SPEC | {"folds": 20}, "backtest").status_code == 422


def test_a_predict_key_forecasts_but_reads_no_stored_rows(series_checkpoint, start_service, sqlite_url):
    admin = "an-admin-key-for-forecasts"
    service = start_service(sqlite_url, "--workers", "0", env={"LEADTIME_ADMIN_KEY": admin}, key=admin)
    model = service.add_versions(series_checkpoint)
    dataset = service.http.post("/v1/datasets", json=named(SALES)).json()["id"]
    with closing(Database(Settings(database_url=sqlite_url))) as database:
        key = create_key(database, "shop", "predict")
    service.http.headers["Authorization"] = f"Bearer {key}"

    def post(**body):
        return service.http.post(f"{model}/forecast", json={"future": FUTURE} | body)

    assert (codes(post()), codes(post(history=named(weeks(SALES, 38, 42))))) == ([], ["stored_rows_kept"])
    assert "stored_history_withheld" in codes(post(history=named(weeks(SALES, 20, 21))))
    assert post(history={"dataset": dataset}).status_code == 403
    for route in ("history", "series", "checkpoint", "validation"):
        assert service.http.get(f"{model}/versions/1/{route}").status_code == 403
    scored = service.http.post(f"{model}/evaluate", json=named(weeks(SALES, 40, 50)))
    assert "stored_history_withheld" in codes(scored)
