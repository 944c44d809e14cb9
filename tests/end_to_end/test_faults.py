"""No job or version is lost or doubled when real processes are killed, frozen or cut off.

The tests share one deployment on each database, and mend it in between. A database that is newer than the
program is tested in tests/migrations, and an upload to a full disk in tests/service/db.
"""

import itertools
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import httpx
import numpy as np
import psutil
import pyarrow as pa
import pytest
from sqlalchemy import make_url, text

from leadtime.db.engine import Database
from leadtime.jobs.kinds import KINDS as JOB_KINDS
from leadtime.settings import Settings
from leadtime_models.estimators import KINDS as ESTIMATOR_KINDS
from tests.conftest import DATABASES
from tests.support.jobs import (
    WORKER_TIMEOUT,
    Deployment,
    accepted,
    events,
    lasting,
    line,
    logged,
    look,
    new_name,
    spec,
    trainer_of,
    version_numbers,
    wait_for,
    wait_for_an_epoch,
)
from tests.support.postgres import Cluster, _is_alive
from tests.support.waiting import wait_until

ARROW = {"Content-Type": "application/vnd.apache.arrow.stream"}


def only_on(database):
    return pytest.mark.parametrize("deployment", [database], indirect=True)


@pytest.fixture(scope="module")
def deployments(request, tmp_path_factory):
    def new_folder():
        return tmp_path_factory.mktemp("process")

    started = {}
    with ExitStack() as stack:

        def get(database):
            if database not in started:
                cluster, url = None, f"sqlite:///{new_folder()}/leadtime.db"
                if database == "postgres":
                    cluster = stack.enter_context(Cluster(request.getfixturevalue("postgres_binaries")))
                    url = cluster.create_database()
                started[database] = stack.enter_context(Deployment(new_folder, url, cluster))
            started[database].mend()
            return started[database]

        yield get


@pytest.fixture(params=DATABASES)
def deployment(request, deployments):
    deployment = deployments(request.param)
    yield deployment
    for process in (deployment.api, *deployment.workers):
        print(process.log()[-3000:])  # pytest shows this if the test failed


def sql(deployment, statement):
    with (
        closing(Database(Settings(database_url=deployment.database_url))) as database,
        database.write() as session,
    ):
        result = session.execute(text(statement))
        return [tuple(row) for row in result] if result.returns_rows else None


def assert_one_clean_outcome(api, job):
    """At most one version, and the job's epochs are that version's: none is left from another attempt."""
    job = api.wait(job)
    assert job["status"] == "succeeded", job
    assert version_numbers(api, job["model"]) == ([1] if job["version"] else [])
    if job["version"]:
        stored = api.http.get(f"/v1/models/{job['model']}/versions/1/epochs").json()["items"]
        assert [data for name, data in events(api, job) if name == "epoch"] == stored
        assert [epoch["epoch"] for epoch in stored] == list(range(1, len(stored) + 1))
    return job


def submit_example(deployment, kind):
    return accepted(deployment.api.http.post(f"/v1/models/{new_name()}/{kind}", json=JOB_KINDS[kind].example))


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
    wait_until(lambda: not any(map(_is_alive, orphans)))
    wait_for(deployment.api, job, attempts=2)
    deployment.api.http.post(f"/v1/jobs/{job['id']}/cancel")
    wait_until(lambda: len(logged(supervisor, "worker ready")) == 2)


@pytest.mark.parametrize("kind", JOB_KINDS)
def test_a_frozen_worker_is_replaced_and_changes_nothing_when_it_wakes(deployment, kind):
    api = deployment.api
    with ExitStack() as hold:
        hold.enter_context(deployment.held_at_the_start())
        job = submit_example(deployment, kind)
        sleeper = deployment.worker_on(job)
        with deployment.frozen(sleeper.family()[1:2]):
            hold.close()  # its training process finishes, so that the worker wakes to a result
            done = assert_one_clean_outcome(api, job)
    wait_until(lambda: any(entry["job"] == job["id"] for entry in logged(sleeper, "job ended")))
    assert done["attempts"] == 2
    assert assert_one_clean_outcome(api, job) == done
    wait_until(lambda: sql(deployment, "SELECT count(*) FROM workers") == [(2,)])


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


def test_sigterm_drains_requests_and_hands_jobs_back(deployment):
    api = deployment.api

    def slow_upload():
        yield b"t,y\n1,2\n"
        api.http.get("/health/live")  # by now the server has begun on this request
        api.process.terminate()
        wait_until(lambda: not is_listening(api))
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
    deployment.mend()
    assert [assert_one_clean_outcome(deployment.api, job)["attempts"] for job in jobs] == [1, 1, 1]


def is_listening(service):
    with suppress(httpx.TransportError):
        return bool(httpx.get(f"{service.url}/health/live", trust_env=False))
    return False


@pytest.mark.parametrize("kind", JOB_KINDS)
def test_a_cancelled_job_loses_its_process_and_makes_no_version(deployment, kind):
    api = deployment.api
    with deployment.held_at_the_start():
        job = submit_example(deployment, kind)
        trainer = trainer_of(deployment.worker_on(job))
        cancelled = api.http.post(f"/v1/jobs/{job['id']}/cancel").json()
        wait_until(lambda: not trainer.is_running())
    assert_one_clean_outcome(api, deployment.submit(spec()))
    assert look(api, job) == cancelled
    assert version_numbers(api, job["model"]) == []


def test_parts_spread_over_the_workers_survive_a_kill_and_stop_on_cancel(deployment):
    api = deployment.api
    job = deployment.submit(lasting() | {"folds": 4}, route="backtest")
    owner = deployment.worker_on(job)
    [helper] = [worker for worker in deployment.workers if worker is not owner]

    def wait_for_parts(attempts):
        running = "SELECT attempts FROM jobs WHERE parent_id IS NOT NULL AND status = 'running' ORDER BY 1"
        wait_until(lambda: sql(deployment, running) == [(count,) for count in attempts])

    wait_for_parts([1, 1])
    trainer_of(helper).kill()
    wait_for_parts([1, 2])
    assert [item["id"] for item in api.http.get(f"/v1/jobs?model={job['model']}").json()["items"]] == [
        job["id"]
    ]
    trainers = [trainer_of(worker) for worker in deployment.workers]
    assert api.http.post(f"/v1/jobs/{job['id']}/cancel").json()["attempts"] == 1
    wait_until(lambda: not any(trainer.is_running() for trainer in trainers))
    assert sql(deployment, "SELECT id FROM jobs WHERE parent_id IS NOT NULL") == []


def test_killing_the_api_among_submits_and_uploads_leaves_each_whole_or_absent(deployment):
    name, keys, sent, answered = new_name(), itertools.count(), [], {}
    table = arrow_stream(np.random.default_rng(0).random((200_000, 10)))

    def submit(key):
        return accepted(
            deployment.api.submit(name, line(), spec(epochs=1), headers={"Idempotency-Key": str(key)})
        )

    def keep_submitting():
        sent.append(key := next(keys))
        answered[key] = submit(key)["id"]

    def until_killed(request):
        with suppress(httpx.TransportError):
            while True:
                request()

    def keep_uploading():
        deployment.api.http.post("/v1/datasets", content=table, headers=ARROW).raise_for_status()

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(until_killed, request) for request in (keep_uploading, *[keep_submitting] * 4)]
        wait_until(lambda: len(answered) >= 5, every=0.005)
        deployment.api.process.kill()
    assert [client.result() for client in clients] == [None] * 5
    deployment.api.process.wait()
    deployment.mend()
    api = deployment.api
    jobs = {key: api.wait(submit(key)) for key in sent}
    assert answered.items() < {key: job["id"] for key, job in jobs.items()}.items()
    assert sorted(job["version"] for job in jobs.values()) == list(range(1, len(sent) + 1))
    assert len(api.http.get(f"/v1/jobs?model={name}").json()["items"]) == len(sent)
    stored = "SELECT coalesce(sum(c.rows), 0) FROM dataset_chunks c WHERE c.dataset_id = d.id"
    assert sql(deployment, f"SELECT id FROM datasets d WHERE d.rows <> ({stored})") == []


def arrow_stream(values):
    table = pa.table({f"x{place}": column for place, column in enumerate(values.T)})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def predict(api, path):
    return api.http.post(f"{path}/predict", json={"data": [[1.0], [-0.5]]}).raise_for_status().json()


@only_on("postgres")
@pytest.mark.parametrize("outage", ["stop", "kill"])
def test_postgres_goes_away_for_longer_than_the_worker_timeout(deployment, outage):
    api, cluster = deployment.api, deployment.cluster
    path = api.train(line(), spec())
    before = predict(api, path)
    with deployment.held_at_the_start():
        finishing, running = deployment.submit(spec()), deployment.submit(spec())
        workers = [deployment.worker_on(job) for job in (finishing, running)]
        getattr(cluster, outage)()
        try:
            trainer_of(workers[0]).resume()
            wait_until(lambda: api.http.get("/health/ready").status_code == 503)
            for refused in (api.http.get("/v1/jobs"), api.submit(new_name(), line(), spec())):
                assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
            time.sleep(WORKER_TIMEOUT + 1)
            assert predict(api, path) == before
        finally:
            cluster.start()
        api.wait_until_ready()
        assert assert_one_clean_outcome(api, finishing)["attempts"] == 1
        assert_one_clean_outcome(api, deployment.submit(spec()))
        time.sleep(WORKER_TIMEOUT + 1)
    assert assert_one_clean_outcome(api, running)["attempts"] == 1
    assert not any(cluster.password in process.log() for process in (api, *workers))


@contextmanager
def no_room_for_a_large_checkpoint(deployment):
    if deployment.cluster is None:
        with closing(sqlite3.connect(make_url(deployment.database_url).database, timeout=60)) as connection:
            wait_until(lambda: connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0)
        with limited([worker.family()[1] for worker in deployment.workers], psutil.RLIMIT_FSIZE, 8 * 2**20):
            yield
        return
    # Filling a real disk takes a mount, and so root. This raises the error that Postgres then gives.
    refuse = "BEGIN RAISE 'No space left on device' USING ERRCODE = 'disk_full'; END"
    sql(deployment, f"CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $${refuse}$$")
    sql(deployment, "CREATE TRIGGER full_disk AFTER INSERT ON version_parts EXECUTE FUNCTION full_disk()")
    try:
        yield
    finally:
        sql(deployment, "DROP FUNCTION full_disk CASCADE")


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


@only_on("sqlite")
def test_a_500_mb_upload_during_training_takes_no_job_for_dead(deployment):
    api = deployment.api
    table = arrow_stream(np.random.default_rng(0).random((50, 1_250_000)).T)
    job = deployment.submit(lasting())
    wait_for_an_epoch(api, job)
    uploaded = api.http.post("/v1/datasets", content=table, headers=ARROW)
    assert uploaded.status_code == 201, uploaded.text
    assert api.http.post(f"/v1/jobs/{job['id']}/cancel").json()["attempts"] == 1
    for process in (api, *deployment.workers):
        assert "locked" not in process.log()
        assert not logged(process, "worker cannot use the database")


def test_every_reply_is_whole_while_an_alias_moves(deployment):
    api, name, stop = deployment.api, new_name(), threading.Event()
    for slope in (2, -2):
        path = api.train(line(slope=slope), spec(), name)
    answers = {number: predict(api, f"{path}/versions/{number}") for number in (1, 2)}
    seen = []

    def keep_predicting():
        while not stop.is_set():
            seen.append(predict(api, path))

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_predicting) for _ in range(4)]
        try:
            for number in (2, 1) * 10:
                api.http.put(f"{path}/aliases/champion", json={"version": number}).raise_for_status()
                wait_until(lambda number=number: seen and seen[-1]["version"] == number, every=0.002)
        finally:
            stop.set()
    assert [client.result() for client in clients] == [None] * 4
    assert answers[1] != answers[2]
    assert all(answer == answers[answer["version"]] for answer in seen)
