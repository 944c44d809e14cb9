import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import leadtime_models
from leadtime import Client, JobError, LeadtimeError, LeadtimeWarning
from tests.support.processes import new_name
from tests.support.sales import QUICK_SPEC, sales

pytestmark = pytest.mark.filterwarnings("ignore::leadtime.LeadtimeWarning")
SERIES_SPEC = {"target": "units", "series": "store", "horizon": 4, "estimator": {"kind": "linear"}}


@pytest.fixture(scope="module")
def client(sqlite_service):
    with Client(sqlite_service.url) as client:
        yield client


@pytest.fixture(scope="module")
def model(client):
    return client.train(new_name(), sales(), **QUICK_SPEC)["model"]


def test_predictions_keep_the_index_and_equal_the_http_reply(client, model, sqlite_service):
    rows = sales().iloc[[7, 3, 5]]
    frame = client.predict(model, rows, quantiles=[0.1, 0.9])
    body = {"data": rows[QUICK_SPEC["features"]].to_dict("records")}
    reply = sqlite_service.http.post(f"/v1/models/{model}/predict", json=body).json()
    assert list(frame.columns) == ["units", "units_q0.1", "units_q0.9"]
    assert list(frame.index) == [7, 3, 5]
    assert frame.attrs["version"] == 1
    np.testing.assert_allclose(frame[["units"]], reply["predictions"], rtol=1e-6)


def test_a_file_and_a_frame_give_the_same_answer(client, model, tmp_path):
    sales().to_csv(tmp_path / "rows.csv.gz", sep=";", decimal=",", index=False)
    from_file = client.predict(model, tmp_path / "rows.csv.gz")
    pd.testing.assert_frame_equal(from_file, client.predict(model, sales()))


def test_a_downloaded_checkpoint_predicts_offline_and_imports(client, model, tmp_path):
    path, served = client.download(model, tmp_path / "model.safetensors"), client.predict(model, sales())
    np.testing.assert_allclose(leadtime_models.load(path).predict(sales()).values, served, rtol=1e-6)
    copy = client.import_version(new_name(), path)
    pd.testing.assert_frame_equal(client.predict(copy["model"], sales(), version=1), served)


def test_warnings_in_a_reply_become_python_warnings(client, model):
    with pytest.warns(LeadtimeWarning, match="store") as caught:
        client.predict(model, sales().assign(store="never seen"))
    assert caught[0].filename == __file__


def test_an_error_carries_the_servers_detail(client, model):
    with pytest.raises(LeadtimeError, match="price") as refusal:
        client.predict(model, sales().drop(columns="price"))
    assert refusal.value.status == 422
    assert refusal.value.errors


@pytest.mark.parametrize("name", ["..", "a?force=true", "a/versions/1", "a#b"])
def test_a_name_cannot_change_the_route(client, name):
    with pytest.raises(LeadtimeError) as refusal:
        client.aliases(name)
    assert refusal.value.status in (404, 422)


def test_a_cancelled_job_raises(client):
    spec = QUICK_SPEC | {"training": {"epochs": 10**6, "patience": 10**6}}
    job = client.submit("train", new_name(), sales(), spec)
    client.cancel(job["id"])
    with pytest.raises(JobError, match="cancelled"):
        client.wait(job)


def test_training_says_why_a_version_was_not_promoted(client, model):
    result = client.train(model, sales(), promote="if_better", **QUICK_SPEC)["job"]["result"]
    assert (result["promoted"], result["champion_version"]) == (False, 1)
    assert result["reason"]


def test_versions_and_aliases(client):
    name, dataset = new_name(), client.upload(sales())
    for _ in range(3):
        client.train(name, dataset, **QUICK_SPEC)
    assert [version["version"] for version in client.versions(name)] == [3, 2, 1]
    assert [job["version"] for job in client.jobs(name, limit=2)] == [3, 2]
    assert client.promote(name, "latest") == 3
    assert client.aliases(name) == {"champion": 3}
    assert client.rollback(name) == 1
    assert [move["version"] for move in client.alias_history(name)] == [1, 3, 1]
    assert set(client.importance(name)) == set(QUICK_SPEC["features"])
    client.delete_version(name, 2)
    client.remove_alias(name, "champion")
    client.delete_model(name)
    assert name not in [model["name"] for model in client.models()]


@pytest.fixture(scope="module")
def series_model(client):
    return client.train(new_name(), sales(), **SERIES_SPEC)["model"]


def test_an_order_is_the_quantile_of_the_lead_times_total_less_the_stock(client, series_model, tmp_path):
    first, second = sorted(sales()["store"].unique())[:2]
    stock = pd.DataFrame(
        {"Store": [second, first, "gone", second], "Lead time": [2, None, 1, 2], "On hand": [10, 1e6, 0, 5.5]}
    )
    stock.to_csv(tmp_path / "stock.csv", sep=";", decimal=",", index=False)
    needed = client.forecast(series_model, series=[second], horizon=2, totals=True, quantiles=[0.9])

    for table in (stock, tmp_path / "stock.csv"):
        with pytest.warns(LeadtimeWarning, match="leaves out series 'gone'") as caught:
            sheet = client.orders(series_model, table, service_level=0.9, lead_time=3)
        assert {warning.filename for warning in caught} == {__file__}
        assert sheet[["store", "lead_time", "order"]].to_numpy().tolist() == [
            [second, 2, np.ceil(needed["units_q0.9"][0] - 15.5)],
            [first, 3, 0],
        ]
    assert len(client.orders(series_model)) == sales()["store"].nunique()
    for wrong, says in ((stock[["Store"]], "any of lead_time"), (stock.assign(on_order="soon"), "'soon'")):
        with pytest.raises(LeadtimeError, match=says):
            client.orders(series_model, wrong)


def test_forecast_totals_and_the_offline_checkpoint(client, series_model, tmp_path):
    name = series_model
    steps, totals = client.forecast(name), client.forecast(name, totals=True)
    assert list(steps.columns) == ["store", "week", "units", "units_q0.1", "units_q0.5", "units_q0.9"]
    assert steps["week"].min() == sales()["week"].max() + pd.Timedelta(weeks=1)
    np.testing.assert_allclose(
        totals["units"], steps.groupby("store", observed=True)["units"].sum(), rtol=1e-4
    )
    store = sales()["store"].unique()[:1]
    assert len(client.forecast(name, series=store, horizon=2, history=sales())) == 2
    offline = leadtime_models.load(client.download(name, tmp_path / "series.safetensors")).forecast()
    np.testing.assert_allclose(offline.table["units"], steps["units"], rtol=1e-6)


def test_evaluate_backtest_and_search(client, model):
    with pytest.warns(LeadtimeWarning, match="trained on"):
        assert client.evaluate(model, sales())["metrics"]["rmse"] > 0
    result = client.backtest(new_name(), sales(), folds=2, **SERIES_SPEC)
    assert (len(result["folds"]), len(client.backtest_predictions(result["job"]))) == (
        2,
        result["metrics"]["rows"],
    )
    job = client.search(new_name(), sales(), target="units", kinds=["linear", "boosting"], trials=2)
    assert (job["version"], len(job["result"]["leaderboard"])) == (1, 2)


def test_the_client_imports_neither_torch_nor_the_server(model, sqlite_service):
    program = f"""
import sys, pandas
from leadtime import Client
Client({sqlite_service.url!r}).predict({model!r}, pandas.DataFrame(dict(price=[1.], promo=[0], store=["a"])))
print([name for name in ("torch", "fastapi", "sqlalchemy", "leadtime_models") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-W", "ignore", "-c", program], text=True) == "[]\n"
