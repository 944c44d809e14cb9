from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.sales import ROWS
from tests.support.waiting import wait_until


def point(service, model, number, alias="champion"):
    return service.http.put(f"{model}/aliases/{alias}", json={"version": number})


def roll_back(service, model):
    return service.http.post(f"{model}/aliases/champion/rollback")


def served(service, model):
    return service.http.post(f"{model}/predict", json=ROWS).json().get("version")


def test_a_move_is_in_force_at_once(service, checkpoint):
    model = service.add_versions(checkpoint, 2)
    for number in (2, 1, 2, 1):
        assert point(service, model, number).json()["previous"] == 3 - number
        assert served(service, model) == number

    assert service.http.delete(f"{model}/aliases/champion").status_code == 204
    assert "no alias 'champion'" in service.http.post(f"{model}/predict", json=ROWS).json()["detail"]
    assert service.http.delete(f"{model}/aliases/champion").status_code == 404


def test_other_processes_follow(service, checkpoint, start_service):
    model = service.add_versions(checkpoint, 2)
    other = start_service(service.database_url, "--workers", "0")
    assert served(other, model) == 1

    point(service, model, 2)
    wait_until(lambda: served(other, model) == 2)
    assert served(other, service.add_versions(checkpoint)) == 1  # a miss asks the database
    service.http.delete(model, params={"force": True})
    wait_until(lambda: served(other, model) is None)


def test_each_rollback_goes_further_back(service, checkpoint):
    model = service.add_versions(checkpoint, 4)
    for number in (2, 3, 4):
        point(service, model, number)
    service.http.delete(f"{model}/versions/2")

    assert [roll_back(service, model).json()["version"] for _ in range(2)] == [3, 1]
    assert served(service, model) == 1
    assert roll_back(service, model).status_code == 409

    point(service, model, 4)
    service.http.delete(f"{model}/aliases/champion")
    assert [roll_back(service, model).json()["version"] for _ in range(2)] == [4, 1]


def test_moves_are_kept(service, checkpoint):
    model = service.add_versions(checkpoint, 2)
    point(service, model, 2)
    point(service, model, 2)
    roll_back(service, model)

    moves = service.http.get(f"{model}/alias-history").json()["items"]
    assert [(move["previous"], move["version"], move["rollback"]) for move in moves] == [
        (2, 1, True),
        (1, 2, False),
        (None, 1, False),
    ]
    assert moves[0]["moved_at"].endswith("Z")


def test_moves_at_once_leave_one_unbroken_history(service, checkpoint):
    model = service.add_versions(checkpoint, 6)
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda number: point(service, model, number, "next"), range(1, 7)))

    assert {reply.status_code for reply in replies} == {200}
    moves = service.http.get(f"{model}/alias-history").json()["items"][:6]
    assert [move["previous"] for move in moves] == [move["version"] for move in moves[1:]] + [None]


@pytest.mark.parametrize(
    ("alias", "body", "status", "cause"),
    [
        ("7", {"version": 1}, 422, "cannot be an alias"),
        ("latest", {"version": 1}, 422, "cannot be an alias"),
        ("-x", {"version": 1}, 422, "a letter or digit"),
        ("x%0A", {"version": 1}, 422, "a letter or digit"),
        ("next", {"version": 2}, 404, "no version 2"),
        ("next", {"version": True}, 422, "version"),
        ("next", {"version": 10**30}, 422, "version"),
        ("next", {"version": 1, "why": "x"}, 422, "why: Unknown member"),
    ],
)
def test_a_bad_move_names_its_cause(sqlite_service, checkpoint, alias, body, status, cause):
    model = sqlite_service.add_versions(checkpoint)
    response = sqlite_service.http.put(f"{model}/aliases/{alias}", json=body)

    assert response.status_code == status
    assert cause in response.json()["detail"]
    assert sqlite_service.http.get(model).json()["aliases"] == {"champion": 1}
