import json
from base64 import urlsafe_b64encode

import pytest

from leadtime.errors import Invalid
from leadtime.http.problems import problem_response


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "/v1/modles", None, 404, "no route GET /v1/modles"),
        ("PATCH", "/v1/models", None, 405, "no route PATCH"),
        ("GET", "/v1/models?limit=0", None, 422, "limit: "),
        ("GET", "/v1/models/a%00b", None, 422, "name: A name is"),
        ("GET", "/docs/..%2Fapp.py", None, 404, "no route"),
        ("PUT", "/v1/models/a/aliases/b", b'{"version": ', 422, "not JSON: Expecting value"),
        ("PUT", "/v1/models/a/aliases/b", b'{"version": NaN}', 422, "version"),
        ("PUT", "/v1/models/a/aliases/b", b'{"version": 1, "\\ud800": 1}', 422, ""),
    ],
)
def test_every_error_is_a_problem(sqlite_service, method, path, body, status, cause):
    response = sqlite_service.http.request(method, path, content=body)
    problem = response.json()

    assert response.headers["Content-Type"] == "application/problem+json"
    assert response.status_code == problem["status"] == status
    assert {"type", "title"} < problem.keys()
    assert cause in problem["detail"]
    assert ("errors" in problem) == (status == 422)


def test_json_sent_as_a_form_is_a_415(sqlite_service):
    as_curl_sends_it = {"Content-Type": "application/x-www-form-urlencoded"}
    response = sqlite_service.http.put(
        "/v1/models/a/aliases/b", content='{"version": 1}', headers=as_curl_sends_it
    )
    assert response.status_code == 415
    assert "application/json" in response.json()["detail"]


@pytest.mark.parametrize(
    "key",
    [7, [], ["soon", "a"], [1, "a"], ["2026-01-01T00:00:00Z", "a\0"], ["0001-01-01T00:00:00+09:00", "a"]],
)
def test_a_made_up_cursor_is_a_422(service, key):
    for cursor in (urlsafe_b64encode(json.dumps(key).encode()).decode(), f"é{key}"):
        response = service.http.get("/v1/models", params={"cursor": cursor})
        assert response.json()["errors"][0]["loc"] == ["query", "cursor"]


def test_an_unexpected_error_tells_nothing():
    response = problem_response(RuntimeError("postgresql://app:hunter2@db"))
    assert response.status_code == 500
    assert b"hunter2" not in response.body


def test_text_that_is_not_unicode_can_be_quoted():
    problem = json.loads(problem_response(Invalid("No column \ud800.", ["\ud800"])).body)
    assert problem["detail"] == "No column \\ud800."
