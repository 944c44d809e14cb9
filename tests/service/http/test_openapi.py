"""The OpenAPI document is the API's reference, so every route in it is held to the same standard."""

import re

import jsonschema
import pytest

from leadtime.http.examples import SALES, TRAIN_SERIES, TRAIN_TABLE
from tests.support.sales import QUICK_SPEC, sales


@pytest.fixture(scope="module")
def document(sqlite_service):
    return sqlite_service.http.get("/openapi.json").raise_for_status().json()


def operations(document):
    return [
        (method, path, each)
        for path, methods in document["paths"].items()
        for method, each in methods.items()
    ]


def examples(holder):
    named = [example["value"] for example in holder.get("examples", {}).values()]
    return named or ([holder["example"]] if "example" in holder else [])


def body_examples(document, operation):
    content = operation["requestBody"]["content"]["application/json"]
    schema = document["components"]["schemas"].get(content["schema"].get("$ref", "").rpartition("/")[2], {})
    return examples(content) or schema.get("examples", [])


def parameters(operation, place):
    return {
        each["name"]: examples(each)[0]
        for each in operation.get("parameters", [])
        if each["in"] == place and examples(each)
    }


def test_every_route_has_a_summary_its_errors_and_its_key(document):
    for method, path, operation in operations(document):
        # With no summary of its own, FastAPI makes one from the function's name, in Title Case.
        assert not operation["summary"].istitle(), (method, path)
        statuses = set(operation["responses"])
        assert ("security" in operation) == ({"401", "403", "503"} <= statuses) == ("health" not in path), (
            path
        )
        assert "422" in statuses or "requestBody" not in operation or path.startswith("/v2"), (method, path)
        assert "404" in statuses or not re.search(r"\{(ref|alias|\w*id)\}", path), (method, path)
    assert document["components"]["securitySchemes"]["key"]["scheme"] == "bearer"


def test_every_operation_has_a_short_name_of_its_own(document):
    names = [operation["operationId"] for _, _, operation in operations(document)]
    assert {name for name in names if names.count(name) > 1 or "v1" in name} == set()


def test_every_reference_resolves(document, sqlite_service):
    references = set(re.findall(r'"\$ref":"(.*?)"', sqlite_service.http.get("/openapi.json").text))
    assert references
    assert references <= {f"#/components/schemas/{name}" for name in document["components"]["schemas"]}


def test_every_example_runs_as_it_stands(document, sqlite_service):
    service, http = sqlite_service, sqlite_service.http
    for name, body in (("sales", TRAIN_TABLE), ("demand", TRAIN_SERIES)):
        quick = body | {"estimator": {"kind": "linear"}}
        job = service.wait(http.post(f"/v1/models/{name}/train", json=quick).json())
        assert job["status"] == "succeeded", job
    checkpoint = http.get("/v1/models/sales/versions/1/checkpoint").content
    http.post("/v1/models/sales/versions?promote=always", content=checkpoint)  # something to roll back to
    dataset = http.post("/v1/datasets", json=SALES).json()

    def identifier(path):
        if path.endswith("/cancel"):
            endless = QUICK_SPEC | {"training": {"epochs": 10_000, "patience": 10_000, "batch_size": 1}}
            return service.submit("endless", sales(), endless).json()["id"]
        if path.endswith("/predictions"):
            return service.wait(service.submit("tried", sales(), QUICK_SPEC, "backtest").json())["id"]
        if "/forecasts/" in path:
            return "latest"
        return (job if path.startswith("/v1/jobs") else dataset)["id"]

    def requests(operation):
        if "requestBody" not in operation:
            return [{}]
        if "application/json" not in operation["requestBody"]["content"]:
            return [{"content": checkpoint}]
        return [{"json": body} for body in body_examples(document, operation)]

    # Deletions go last, and the alias before the version that it holds, before the model.
    everything = operations(document)
    deletions = sorted((each for each in everything if each[0] == "delete"), key=lambda each: -len(each[1]))
    for method, path, operation in [each for each in everything if each[0] != "delete"] + deletions:
        ids = {name: identifier(path) for name in re.findall(r"\{(\w*id)\}", path)}
        url = path.format(**parameters(operation, "path") | ids)
        query = parameters(operation, "query")
        if (method, path) == ("delete", "/v1/models/{name}"):
            query["force"] = True  # it has issued forecasts by now
        assert requests(operation), f"{method} {path} has no example"
        for request in requests(operation):
            response = http.request(method, url, params=query, **request)
            assert response.is_success, (method, path, response.text)
            documented = operation["responses"][str(response.status_code)]
            if response.content and response.headers["Content-Type"] == "application/json":
                schema = documented["content"]["application/json"]["schema"]
                jsonschema.validate(response.json(), schema | {"components": document["components"]})
            if response.status_code == 202:
                assert service.wait(response.json())["error"] is None, (method, path)
