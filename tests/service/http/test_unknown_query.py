import json

import pytest

from tests.support.sales import ROWS


@pytest.fixture(scope="module")
def model(sqlite_service, checkpoint):
    return sqlite_service.add_versions(checkpoint)


def codes(warnings):
    return [warning["code"] for warning in warnings]


@pytest.mark.parametrize("copies", [1, 20_000])
@pytest.mark.parametrize("store", ["north", "unheard of"])
def test_a_misspelt_option_is_named_among_the_warnings(sqlite_service, model, copies, store):
    rows = ROWS | {"data": [[9.5, 1, store]] * copies}
    plain = sqlite_service.http.post(f"{model}/predict", json=rows).json()
    reply = sqlite_service.http.post(f"{model}/predict?quantile=0.9", json=rows).json()
    warning = reply["warnings"].pop(0)
    assert warning["code"] == "unknown_parameter"
    assert "'quantile' is unknown" in warning["message"] and "'quantiles'" in warning["message"]
    assert reply == plain


def test_a_reply_with_no_warnings_of_its_own_has_it_in_the_header(sqlite_service, model):
    http, rows = sqlite_service.http, ROWS | {"data": [[9.5, 1, "unheard of"]]}
    file = http.post(f"{model}/predict?x=1", json=rows, headers={"Accept": "text/csv"})
    assert codes(json.loads(file.headers["Leadtime-Warnings"])) == ["unknown_parameter", "unseen_category"]
    assert "'limit'" in http.get("/v1/models?limt=1").headers["Leadtime-Warnings"]


def test_no_documented_parameter_is_taken_for_unknown(sqlite_service):
    for path, methods in sqlite_service.http.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            names = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
            url = path.replace("{", "absent-").replace("}", "")
            response = sqlite_service.http.request(method, url, params=dict.fromkeys(names, "x"))
            assert "unknown_parameter" not in response.headers.get("Leadtime-Warnings", ""), (method, path)
