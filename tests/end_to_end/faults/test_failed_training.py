"""Training processes crash, run out of memory or disk, or are cancelled, and the queue goes on."""

import signal
import sqlite3
from contextlib import closing, contextmanager, suppress

import psutil
import pytest
from sqlalchemy import make_url

from leadtime.jobs.kinds import KINDS as JOB_KINDS
from leadtime_models.kinds import KINDS as ESTIMATOR_KINDS
from tests.support.jobs import (
    Deployment,
    accepted,
    assert_one_clean_outcome,
    lasting,
    line,
    look,
    predict,
    spec,
    trainer_of,
    version_numbers,
    wait_for_an_epoch,
)
from tests.support.processes import new_name
from tests.support.waiting import wait_until


@pytest.fixture
def deployment(service):
    for status in ("queued", "running"):  # another test's job would hold the one worker
        for job in service.http.get("/v1/jobs", params={"status": status}).json()["items"]:
            service.http.post(f"/v1/jobs/{job['id']}/cancel")
    service.train(line(), spec())  # by its end, no cancelled job's process is left
    return Deployment.of(service)


@pytest.mark.parametrize("kind", ESTIMATOR_KINDS)
def test_each_estimator_is_trained_again_after_its_process_is_killed(deployment, kind):
    body = {"target": "y", "time": "t", "estimator": {"kind": kind}}
    if not ESTIMATOR_KINDS[kind].for_tables:
        body |= {"horizon": 2, "training": {"epochs": 2}}
    with deployment.held_at_the_start():
        job = deployment.submit(body, line(60))
        trainer_of(deployment.worker_on(job)).kill()
    assert assert_one_clean_outcome(deployment.api, job)["attempts"] == 2


def test_a_job_that_kills_its_process_every_time_fails_after_three_attempts(deployment):
    job = deployment.submit(lasting())
    for attempt in (1, 2, 3):
        worker = deployment.worker_on(job, attempt)
        wait_for_an_epoch(deployment.api, job)
        trainer_of(worker).send_signal(signal.SIGSEGV)
    job = deployment.api.wait(job)
    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 3, "crashed")
    assert "SIGSEGV" in job["error"]["message"]
    assert_one_clean_outcome(deployment.api, deployment.submit(spec()))


@contextmanager
def limited(processes, resource, limit):
    before = [process.rlimit(resource) for process in processes]
    for process, (_, hard) in zip(processes, before, strict=True):
        process.rlimit(resource, (limit, hard))
    try:
        yield
    finally:
        for process, limits in zip(processes, before, strict=True):
            with suppress(psutil.NoSuchProcess):
                process.rlimit(resource, limits)


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can limit a running process")
def test_a_job_that_runs_out_of_memory_fails_after_three_attempts(deployment):
    trainers = [process for worker in deployment.workers for process in worker.family()[2:]]
    room = max(process.memory_info().vms for process in trainers) + 2**30
    # Its first batch's activations alone take 16 GB.
    body = spec(batch_size=10**5) | {"estimator": {"kind": "mlp", "n_latent": 10**6, "dropout_p": 0}}
    with limited(trainers, psutil.RLIMIT_AS, room):
        job = deployment.api.wait(deployment.submit(body, line(5000)))
    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 3, "out_of_memory")
    assert_one_clean_outcome(deployment.api, deployment.submit(spec()))


@pytest.mark.parametrize("kind", JOB_KINDS)
def test_a_cancelled_job_loses_its_process_and_makes_no_version(deployment, kind):
    api = deployment.api
    with deployment.held_at_the_start():
        job = deployment.submit_example(kind)
        trainer = trainer_of(deployment.worker_on(job))
        cancelled = api.http.post(f"/v1/jobs/{job['id']}/cancel").json()
        wait_until(lambda: not trainer.is_running())
    assert_one_clean_outcome(api, deployment.submit(spec()))
    assert look(api, job) == cancelled
    assert version_numbers(api, job["model"]) == []


@contextmanager
def no_room_for_a_large_checkpoint(deployment):
    if deployment.is_sqlite:
        with closing(sqlite3.connect(make_url(deployment.database_url).database, timeout=60)) as connection:
            wait_until(lambda: connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0)
        with limited([worker.family()[1] for worker in deployment.workers], psutil.RLIMIT_FSIZE, 8 * 2**20):
            yield
        return
    # Filling a real disk takes a mount, and so root. This raises the error that Postgres then gives.
    refuse = "BEGIN RAISE 'No space left on device' USING ERRCODE = 'disk_full'; END"
    deployment.sql(f"CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $${refuse}$$")
    deployment.sql("CREATE TRIGGER full_disk AFTER INSERT ON version_parts EXECUTE FUNCTION full_disk()")
    try:
        yield
    finally:
        deployment.sql("DROP FUNCTION full_disk CASCADE")


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can limit a running process")
def test_a_version_that_does_not_fit_on_the_disk_fails_its_job_and_harms_nothing(deployment):
    api, name = deployment.api, new_name()
    path = api.train(line(), spec(), name)
    before = predict(api, path)
    large = spec("always", epochs=1, learning_rate=1e-4) | {
        "estimator": {"kind": "mlp", "n_latent": [1800, 1800]}
    }
    with no_room_for_a_large_checkpoint(deployment):
        job = api.wait(accepted(api.submit(name, line(30), large)))
    assert (job["status"], job["error"]["code"], job["version"]) == ("failed", "disk_full", None)
    assert predict(api, path) == before
    api.train(line(), spec(), name)
    assert version_numbers(api, name) == [2, 1]
