import numpy as np
import pytest

from tests.service.serving.shop import FEATURES, named, predictions, refusal, shop_rows


def evaluate(http, model, frame):
    return http.post(f"{model}/evaluate", files={"file": ("rows.csv", frame.to_csv(index=False))})


def test_scores_are_those_of_the_predictions(http, shop):
    later = shop_rows(200, seed=2, start="2026-01-01")
    reply = evaluate(http, shop, later).json()
    errors = predictions(http.post(f"{shop}/predict", json=named(later[FEATURES])))[:, 0] - later.units
    assert reply["metrics"]["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-5)
    assert reply["version"] == 1 and reply["baselines"] and reply["verdict"]["summary"]
    assert reply["warnings"] == [] and not any(item["drifted"] for item in reply["drift"])


def test_drift_and_rows_from_training_are_pointed_out(http, shop):
    dearer = shop_rows(200, seed=2, start="2026-01-01").eval("price = price + 6")
    assert [item["feature"] for item in evaluate(http, shop, dearer).json()["drift"] if item["drifted"]] == [
        "price"
    ]
    assert "in_sample" in [
        warning["code"] for warning in evaluate(http, shop, shop_rows(300)).json()["warnings"]
    ]


def test_it_needs_named_columns_and_actual_values(http, shop, rows):
    assert "'units'" in refusal(evaluate(http, shop, rows))
    assert "columns" in refusal(http.post(f"{shop}/evaluate", json={"data": named(rows)["data"]}))


def test_a_series_version_is_evaluated_and_sends_predict_to_forecast(sqlite_service, http):
    days = shop_rows(140)[["day", "units"]]
    spec = {"target": "units", "horizon": 7, "estimator": {"kind": "linear"}}
    model = sqlite_service.train(days[:120], spec)
    reply = evaluate(http, model, days[120:])
    assert reply.status_code == 200 and reply.json()["metrics"]["rmse"] > 0, reply.text
    assert f"{model}/versions/1/forecast" in refusal(http.post(f"{model}/predict", json={"data": [[1]]}))
    assert "horizon" in http.get(f"{model}/schema").json()["properties"]
