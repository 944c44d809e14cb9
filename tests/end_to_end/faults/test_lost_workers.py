"""Workers are killed, frozen and stopped, and no job or version is lost or doubled.

The tests share one deployment on each database, and mend it in between.
"""

from contextlib import ExitStack
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

from leadtime.jobs.kinds import KINDS as JOB_KINDS
from tests.conftest import DATABASES
from tests.support.jobs import (
    Deployment,
    assert_one_clean_outcome,
    lasting,
    logged,
    look,
    spec,
    trainer_of,
    wait_for,
    wait_for_an_epoch,
)
from tests.support.processes import ARROW
from tests.support.waiting import is_alive, is_listening, wait_until


def only_on(database):
    return pytest.mark.parametrize("deployment", [database], indirect=True)


@pytest.fixture(scope="module")
def deployments(request, tmp_path_factory):
    new_folder, started = partial(tmp_path_factory.mktemp, "process"), {}
    with ExitStack() as stack:

        def get(database):
            if database not in started:
                url = f"sqlite:///{new_folder()}/leadtime.db"
                if database == "postgres":
                    url = stack.enter_context(request.getfixturevalue("postgres").database())
                started[database] = stack.enter_context(Deployment(new_folder, url))
            started[database].mend()
            return started[database]

        yield get


@pytest.fixture(params=DATABASES)
def deployment(request, deployments):
    deployment = deployments(request.param)
    yield deployment
    deployment.print_logs()


@only_on("sqlite")
def test_a_500_mb_upload_during_training_takes_no_job_for_dead(deployment):
    api = deployment.api
    rows = pa.record_batch({f"x{n}": np.random.default_rng(n).random(25_000) for n in range(50)})
    # In pieces, because httpx copies all that is left of a body after each send.
    stream = iter([rows.schema.serialize().to_pybytes(), *[rows.serialize().to_pybytes()] * 50])
    job = deployment.submit(lasting())
    wait_for_an_epoch(api, job)
    uploaded = api.http.post("/v1/datasets", content=stream, headers={"Content-Type": ARROW})
    assert (uploaded.status_code, uploaded.json().get("rows")) == (201, 1_250_000), uploaded.text
    assert api.http.post(f"/v1/jobs/{job['id']}/cancel").json()["attempts"] == 1
    for process in (api, *deployment.workers):
        assert "locked" not in process.log()
        assert not logged(process, "worker cannot use the database")


def test_a_killed_workers_job_is_restarted_by_another(deployment):
    job = deployment.submit(lasting(2))
    wait_for_an_epoch(deployment.api, job)
    worker = deployment.worker_on(job)
    worker.kill()
    assert deployment.worker_on(job, attempt=2) is not worker
    assert assert_one_clean_outcome(deployment.api, job)["attempts"] == 2


@only_on("postgres")
def test_a_supervisor_replaces_its_worker_and_the_training_process_dies_with_it(deployment):
    job = deployment.submit(lasting())
    wait_for_an_epoch(deployment.api, job)
    supervisor = deployment.worker_on(job)
    _, worker, *orphans = supervisor.family()
    worker.kill()
    wait_until(lambda: not any(map(is_alive, orphans)))
    wait_for(deployment.api, job, attempts=2)
    deployment.api.http.post(f"/v1/jobs/{job['id']}/cancel")
    wait_until(lambda: len(logged(supervisor, "worker ready")) == 2)


@only_on("sqlite")
def test_a_worker_that_cannot_record_a_jobs_end_leaves_it_to_another(deployment):
    def worker_starts():
        return sum(len(logged(worker, "worker ready")) for worker in deployment.workers)

    before = worker_starts()
    ends = "NEW.attempts = 1 AND NEW.finished_at IS NOT NULL"
    deployment.sql(
        f"CREATE TRIGGER fault BEFORE UPDATE ON jobs WHEN {ends} BEGIN SELECT RAISE(ABORT, 'x'); END"
    )
    try:
        job = wait_for(deployment.api, deployment.submit(spec()), status="succeeded")
    finally:
        deployment.sql("DROP TRIGGER fault")
    assert assert_one_clean_outcome(deployment.api, job)["attempts"] == 2
    wait_until(lambda: worker_starts() > before)


@pytest.mark.parametrize("kind", JOB_KINDS)
def test_a_frozen_worker_is_replaced_and_changes_nothing_when_it_wakes(deployment, kind):
    api = deployment.api
    with ExitStack() as hold:
        hold.enter_context(deployment.held_at_the_start())
        job = deployment.submit_example(kind)
        sleeper = deployment.worker_on(job)
        with deployment.frozen(sleeper.family()[1:2]):
            hold.close()  # its training process finishes, so that the worker wakes to a result
            done = assert_one_clean_outcome(api, job)
    wait_until(lambda: any(entry["job"] == job["id"] for entry in logged(sleeper, "job ended")))
    assert done["attempts"] == 2
    assert assert_one_clean_outcome(api, job) == done
    wait_until(lambda: deployment.sql("SELECT count(*) FROM workers") == [(2,)])


def test_parts_spread_over_the_workers_survive_a_kill_and_stop_on_cancel(deployment):
    api = deployment.api
    job = deployment.submit(lasting() | {"folds": 4}, route="backtest")
    owner = deployment.worker_on(job)
    [helper] = [worker for worker in deployment.workers if worker is not owner]

    def wait_for_parts(attempts):
        running = "SELECT attempts FROM jobs WHERE parent_id IS NOT NULL AND status = 'running' ORDER BY 1"
        wait_until(lambda: deployment.sql(running) == [(count,) for count in attempts])

    wait_for_parts([1, 1])
    trainer_of(helper).kill()
    wait_for_parts([1, 2])
    assert [item["id"] for item in api.http.get(f"/v1/jobs?model={job['model']}").json()["items"]] == [
        job["id"]
    ]
    trainers = [trainer_of(worker) for worker in deployment.workers]
    assert api.http.post(f"/v1/jobs/{job['id']}/cancel").json()["attempts"] == 1
    wait_until(lambda: not any(trainer.is_running() for trainer in trainers))
    assert deployment.sql("SELECT id FROM jobs WHERE parent_id IS NOT NULL") == []


def test_sigterm_drains_requests_and_hands_jobs_back(deployment):
    api = deployment.api

    def slow_upload():
        yield b"t,y\n1,2\n"
        api.http.get("/health/live")  # by now the server has begun on this request
        api.process.terminate()
        wait_until(lambda: not is_listening(api.port))
        yield b"2,4\n"

    with deployment.held_at_the_start():
        jobs = [deployment.submit(spec()) for _ in range(3)]
        leaving, _ = (deployment.worker_on(job) for job in jobs[:2])
        for process in leaving.family():  # as systemd does
            process.terminate()
        assert leaving.process.wait(120) == 0
        states = [(seen["status"], seen["attempts"]) for seen in (look(api, job) for job in jobs)]
        assert states == [("queued", 0), ("running", 1), ("queued", 0)]
        uploaded = api.http.post("/v1/datasets", content=slow_upload(), headers={"Content-Type": "text/csv"})
        assert (uploaded.status_code, uploaded.json()["rows"], api.process.wait(120)) == (201, 2, 0)
    deployment.mend(workers=1)
    assert [assert_one_clean_outcome(deployment.api, job)["attempts"] for job in jobs] == [1, 1, 1]
