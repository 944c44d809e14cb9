from tests.models.planted import curved
from tests.support.jobs import accepted
from tests.support.processes import new_name
from tests.support.sales import sales


def test_the_winner_becomes_a_version_scored_on_other_rows(service):
    name, spec = new_name(), {"target": "units", "kinds": ["linear", "boosting", "forest"], "trials": 6}
    job = service.wait(service.submit(name, sales(), spec, "search").json())
    assert job["status"] == "succeeded", job
    board = job["result"]["leaderboard"]
    assert len(board) + job["result"]["pruned"] == 6
    assert [entry["score"] for entry in board] == sorted(entry["score"] for entry in board)
    version = service.http.get(f"/v1/models/{name}/versions/champion").json()
    assert board[0]["spec"]["estimator"].items() <= version["spec"]["estimator"].items()
    assert version["metrics"]["validation"]["rmse"] != board[0]["metrics"]["rmse"]


def test_a_leader_is_confirmed_on_earlier_stretches(service):
    table = curved()
    spec = {"target": "y", "kinds": ["boosting"], "trials": 12}
    job = service.wait(service.submit(new_name(), table, spec | {"training": {"epochs": 3}}, "search").json())
    assert None not in job["result"]["leaderboard"][0]["stretch_scores"]
    assert "each of 4 stretches" in job["result"]["summary"]


def test_max_seconds_ends_the_trials(sqlite_service):
    spec = {"target": "units", "kinds": ["boosting"], "trials": 1000, "max_seconds": 1}
    job = sqlite_service.wait(sqlite_service.submit(new_name(), sales(), spec, "search").json())
    assert job["version"] == 1
    assert 1 <= job["result"]["trials"] < 1000


def test_a_loss_that_the_default_kind_refuses_suits_the_kinds_that_are_named(sqlite_service):
    spec = {"target": "units", "series": "store", "horizon": 2, "training": {"loss": "mae", "epochs": 5}}
    reply = sqlite_service.submit(new_name(), sales(), spec | {"kinds": ["boosting"], "trials": 1}, "search")
    assert sqlite_service.wait(accepted(reply))["version"] == 1


def test_too_few_or_too_many_trials_are_refused(sqlite_service):
    for trials in (1, 10**6):
        spec = {"target": "units", "kinds": ["linear", "mlp"], "trials": trials}
        reply = sqlite_service.submit(new_name(), sales(), spec, "search")
        assert (reply.status_code, reply.json()["errors"][0]["loc"][-1]) == (422, "trials")
