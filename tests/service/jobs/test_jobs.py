"""Submitting, following and cancelling jobs through a running service."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.jobs import (
    accepted,
    events,
    lasting,
    line,
    look,
    spec,
    trainer_of,
    version_numbers,
    wait_for_an_epoch,
)
from tests.support.processes import new_name
from tests.support.waiting import wait_until


def upload(service, frame):
    headers = {"Content-Type": "text/csv"}
    return service.http.post("/v1/datasets", content=frame.to_csv(index=False), headers=headers).json()["id"]


def dataset_ids(service):
    return {item["id"] for item in service.http.get("/v1/datasets").json()["items"]}


def test_a_job_is_accepted_and_makes_a_version_that_serves_at_once(service):
    name = new_name()
    response = service.submit(name, line(), spec())
    job = accepted(response)
    assert response.headers["Location"] == f"/v1/jobs/{job['id']}"
    assert (job["kind"], job["model"], job["status"], job["attempts"]) == ("train", name, "queued", 0)
    job = service.wait(job)
    assert (job["status"], job["attempts"], job["version"], job["error"]) == ("succeeded", 1, 1, None)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    assert service.http.post(f"/v1/models/{name}/predict", json={"data": [[1.0]]}).json()["version"] == 1


def test_events_give_every_epoch_and_then_the_job(service):
    job = accepted(service.submit(new_name(), line(), spec(epochs=30, patience=100)))
    live = list(events(service, job))
    stored = service.http.get(f"/v1/models/{job['model']}/versions/1/epochs").json()["items"]
    assert len(stored) == 30
    assert live == [*(("epoch", epoch) for epoch in stored), ("end", look(service, job))]
    assert list(events(service, job)) == live


def test_eight_jobs_at_once_give_versions_one_to_eight(service):
    name = new_name()
    with ThreadPoolExecutor(8) as pool:
        jobs = list(
            pool.map(lambda _: service.wait(accepted(service.submit(name, line(), spec()))), range(8))
        )
    assert sorted(job["version"] for job in jobs) == list(range(1, 9))
    first = service.http.get("/v1/jobs", params={"model": name, "status": "succeeded", "limit": 5}).json()
    second = service.http.get("/v1/jobs", params={"model": name, "cursor": first["next"]}).json()
    assert first["items"] + second["items"] == sorted(jobs, key=lambda job: job["created_at"], reverse=True)
    assert service.http.get("/v1/jobs", params={"model": name, "status": "failed"}).json()["items"] == []


def test_a_key_gives_one_job_and_refuses_another_spec_or_table(service):
    name, key, before = new_name(), {"Idempotency-Key": "monday"}, dataset_ids(service)
    frame = line().assign(shop=["a", None, "b", "c"] * 50)
    with ThreadPoolExecutor(6) as pool:
        jobs = list(pool.map(lambda _: accepted(service.submit(name, frame, spec(), headers=key)), range(6)))
    assert len({job["id"] for job in jobs}) == 1
    assert len(dataset_ids(service) - before) == 1
    service.wait(jobs[0])
    assert accepted(service.submit(name, frame, spec(), headers=key))["status"] == "succeeded"
    others = [
        (frame, spec(epochs=4)),
        (frame.assign(y=frame.y + 1), spec()),
        (frame.assign(shop="a"), spec()),
    ]
    for table, body in others:
        refusal = service.submit(name, table, body, headers=key)
        assert refusal.status_code == 422
        assert jobs[0]["id"] in refusal.json()["detail"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"target": "sales"}, "sales"),
        ({"epochs": 3}, "epochs"),
        ({"promote": "sometimes"}, "promote"),
        ({"horizon": 10**6}, "LEADTIME_MAX_HORIZON"),
        ({"estimator": {"kind": "mlp", "n_latent": [10**5, 10**5]}}, "LEADTIME_MAX_PARAMETERS"),
        ({"training": {"penalties": [{"kind": "prior", "version": 7, "strength": 1}]}}, "version 7"),
    ],
)
def test_what_is_bound_to_fail_is_refused_and_leaves_nothing(sqlite_service, change, named):
    name, before = new_name(), dataset_ids(sqlite_service)
    refusal = sqlite_service.submit(name, line(), spec() | change)
    assert refusal.status_code == 422
    assert named in refusal.json()["detail"]
    assert sqlite_service.http.get("/v1/jobs", params={"model": name}).json()["items"] == []
    assert dataset_ids(sqlite_service) <= before


def test_unknown_jobs_tables_and_datasets(service):
    for path in ("nothing", "a%00b", "nothing/events"):
        assert service.http.get(f"/v1/jobs/{path}").status_code == 404
    assert service.http.post("/v1/jobs/nothing/cancel").status_code == 404
    assert service.http.get("/v1/jobs/nothing?wait=61").status_code == 422
    assert "table" in service.http.post("/v1/models/m/train", json=spec()).json()["detail"]
    assert (
        service.http.post("/v1/models/m/train", json=spec() | {"table": {"dataset": "x"}}).status_code == 404
    )


def test_a_job_with_no_finite_loss_fails_and_says_why(service):
    job = accepted(service.submit(new_name(), line(), spec(learning_rate=1e30, optimizer="sgd")))
    job = service.wait(job)
    assert (job["status"], job["attempts"], job["version"]) == ("failed", 1, None)
    assert "learning_rate" in job["error"]["message"]
    assert [name for name, _ in events(service, job)][-2:] == ["epoch", "end"]
    assert service.http.post(f"/v1/jobs/{job['id']}/cancel").status_code == 409
    assert version_numbers(service, job["model"]) == []


def test_cancel_ends_the_training_process_and_frees_the_dataset(service):
    name, dataset = new_name(), upload(service, line())
    body = lasting() | {"table": {"dataset": dataset}}
    running, queued = (accepted(service.http.post(f"/v1/models/{name}/train", json=body)) for _ in range(2))
    wait_for_an_epoch(service, running)
    trainer = trainer_of(service)
    assert trainer.nice() > psutil.Process(service.pid).nice()
    assert service.http.get(f"/v1/jobs/{running['id']}?wait=0.05").json()["progress"]["stage"] == "training"
    assert service.http.delete(f"/v1/datasets/{dataset}").status_code == 409
    for job in (queued, running, running):
        assert service.http.post(f"/v1/jobs/{job['id']}/cancel").json()["status"] == "cancelled"
    wait_until(lambda: not trainer.is_running())
    service.train(line(), spec())
    assert look(service, queued)["attempts"] == 0
    assert version_numbers(service, name) == []
    assert service.http.delete(f"/v1/datasets/{dataset}").status_code == 204


def test_deleting_a_model_by_force_cancels_its_jobs(service):
    name = service.train(line(), spec(promote="never")).rpartition("/")[2]
    job = accepted(service.submit(name, line(), lasting()))
    assert service.http.delete(f"/v1/models/{name}").status_code == 409
    assert service.http.delete(f"/v1/models/{name}?force=true").status_code == 204
    assert look(service, job)["status"] == "cancelled"


def test_each_way_to_promote(service):
    name = new_name()

    def train(promote, epochs=1):
        job = service.wait(accepted(service.submit(name, line(), spec(promote, epochs=epochs))))
        return job["result"], service.http.get(f"/v1/models/{name}").json()["aliases"].get("champion")

    assert train("never")[1] is None
    assert train("first")[1] == 2
    assert train("first")[1] == 2
    result, champion = train("if_better", epochs=40)
    assert (champion, result["promoted"], result["champion_version"]) == (4, True, 2)
    assert result["challenger"] < result["champion"]
    result, champion = train("if_better")
    assert (champion, result["promoted"]) == (4, False)
    assert result["challenger"] > result["champion"]
    assert train("always")[1] == 6


def test_a_prior_version_draws_the_new_one_towards_it(sqlite_service):
    name = new_name()
    path = sqlite_service.train(line(slope=-2), spec(epochs=30), name)
    penalties = [{"kind": "prior", "version": 1, "strength": 100}]
    sqlite_service.train(line(slope=2), spec("always", epochs=30, penalties=penalties), name)
    assert sqlite_service.http.post(f"{path}/predict", json={"data": [[1.0]]}).json()["predictions"][0][0] < 0


def test_one_worker_runs_a_whole_backtest(service):
    body = spec("always", epochs=20) | {"folds": 3}  # any training body will do, `promote` and all
    job = service.wait(accepted(service.submit(new_name(), line(), body, "backtest")))
    assert (job["status"], job["kind"], job["version"]) == ("succeeded", "backtest", None)
    assert [fold["fold"] for fold in job["result"]["folds"]] == [1, 2, 3]
    assert job["result"]["metrics"]["rmse"] < job["result"]["baselines"]["mean"]["rmse"] / 2
    assert version_numbers(service, job["model"]) == []


def test_a_fold_that_fails_fails_its_backtest_by_name(sqlite_service):
    body = spec(learning_rate=1e30, optimizer="sgd")
    job = sqlite_service.wait(accepted(sqlite_service.submit(new_name(), line(), body, "backtest")))
    assert job["status"] == "failed"
    assert job["error"]["message"].startswith("Fold 1: ")
    refusal = sqlite_service.submit(new_name(), line(), spec() | {"folds": 1001}, "backtest")
    assert "LEADTIME_MAX_FOLDS" in refusal.json()["detail"]


def test_an_empty_filter_lists_every_job(service):
    name = new_name()
    job = service.wait(accepted(service.submit(name, line(), spec())))
    for query in ("model=&status=", f"model={name}&status=", "model=&status=succeeded"):
        assert service.http.get(f"/v1/jobs?{query}").json()["items"][0]["id"] == job["id"]
    for query in ("model=a/b", "status=done"):
        assert service.http.get(f"/v1/jobs?{query}").status_code == 422
