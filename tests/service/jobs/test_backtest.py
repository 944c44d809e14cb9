"""A backtest's predictions, through the service."""

import io

import pandas as pd
import pytest

from tests.models.series.made_up import SHOPS, shops
from tests.support.jobs import accepted, line, spec
from tests.support.processes import new_name

SALES = shops(40, stores=(1, 2, 3))
LINEAR = {"estimator": {"kind": "linear"}}


def predictions(service, job, query=""):
    table = service.http.get(f"/v1/jobs/{job['id']}/predictions?{query}").raise_for_status().json()["table"]
    return pd.DataFrame(table["data"], columns=table["columns"])


@pytest.mark.parametrize("roles", [SHOPS, {"target": "units", "series": "store", "step": 4}])
def test_predictions_are_the_rows_that_were_scored(service, roles):
    body = roles | LINEAR | {"start": str(SALES.week[30]), "window": 24}
    job = service.wait(accepted(service.submit(new_name(), SALES, body, "backtest")))

    rows = predictions(service, job)

    assert [fold["train_rows"] for fold in job["result"]["folds"]] == [72] * 3
    assert list(rows.fold.value_counts(sort=False)) == [12, 12, 6]
    assert (rows.units - rows.units_actual).abs().mean() == pytest.approx(
        job["result"]["metrics"]["mae"], rel=1e-4
    )
    for query, wanted in (
        ("series=2", rows[rows.store == 2]),
        ("series=2&offset=3&limit=6", rows[rows.store == 2][3:9]),
        ("offset=25&limit=3", rows[25:28]),
    ):
        assert predictions(service, job, query).equals(wanted.reset_index(drop=True))
    assert predictions(service, job, "offset=99").empty
    path = f"/v1/jobs/{job['id']}/predictions"
    as_file = service.http.get(path, headers={"Accept": "application/vnd.apache.parquet"}).content
    assert list(pd.read_parquet(io.BytesIO(as_file)).units) == list(rows.units)
    assert service.http.get(f"{path}?series=1&series=2").status_code == 422
    assert service.http.delete(f"/v1/jobs/{job['id']}").status_code == 204
    assert service.http.get(path).status_code == 404


def test_only_a_backtest_that_succeeded_has_predictions(sqlite_service):
    def status(body, route):
        job = sqlite_service.wait(accepted(sqlite_service.submit(new_name(), line(), body, route)))
        return sqlite_service.http.get(f"/v1/jobs/{job['id']}/predictions").status_code

    assert status(spec(), "train") == 404
    assert status(spec(learning_rate=1e30, optimizer="sgd"), "backtest") == 409


def test_a_start_that_makes_too_many_folds_is_refused(sqlite_service):
    refusal = sqlite_service.submit(new_name(), line(1200), spec() | {"start": 100, "step": 1}, "backtest")
    assert refusal.status_code == 422
    assert "LEADTIME_MAX_FOLDS" in refusal.json()["detail"]
