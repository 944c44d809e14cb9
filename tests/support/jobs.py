"""Jobs of known lengths, and a deployment of separate processes to break."""

import json
import sqlite3
from contextlib import ExitStack, closing, contextmanager, suppress

import numpy as np
import pandas as pd
import psutil
from sqlalchemy import make_url, text

from leadtime.db.engine import Database
from leadtime.jobs.kinds import KINDS
from leadtime.settings import Settings
from tests.support.processes import LEADTIME, Process, Service, new_name
from tests.support.waiting import wait_until

WORKER_TIMEOUT = 4
QUICK_REAPING = {"LEADTIME_WORKER_TIMEOUT_SECONDS": str(WORKER_TIMEOUT)}


def line(rows=200, slope=2.0):
    x = np.random.default_rng(0).normal(size=rows)
    return pd.DataFrame({"t": np.arange(rows), "x": x, "y": slope * x})


def spec(promote=None, **training):
    estimator = {"kind": "mlp", "n_latent": 8, "dropout_p": 0}
    training = {"epochs": 3, "learning_rate": 0.03} | training
    body = {"target": "y", "time": "t", "estimator": estimator, "training": training}
    return body | {"promote": promote} if promote else body


def lasting(seconds=600):
    """A spec that trains for this long, however fast the machine."""
    return spec(epochs=10**6, patience=10**6, batch_size=2, max_seconds=seconds)


def accepted(response):
    assert response.status_code == 202, response.text
    return response.json()


def look(service, job):
    return service.http.get(f"/v1/jobs/{job['id']}").raise_for_status().json()


def wait_for(service, job, **expected):
    def matches():
        seen = look(service, job)
        if all(seen[member] == value for member, value in expected.items()):
            return seen
        assert seen["finished_at"] is None, seen
        return None

    return wait_until(matches)


def events(service, job):
    """Each (name, data) of the job's stream, as it arrives."""
    with service.http.stream("GET", f"/v1/jobs/{job['id']}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        for row in stream.iter_lines():
            field, _, value = row.partition(": ")
            if field == "event":
                name = value
            elif field == "data":
                yield name, json.loads(value)


def wait_for_an_epoch(service, job):
    with closing(events(service, job)) as stream:
        assert next(stream)[0] == "epoch"


def version_numbers(service, name):
    response = service.http.get(f"/v1/models/{name}/versions")
    return [] if response.status_code == 404 else [item["version"] for item in response.json()["items"]]


def assert_one_clean_outcome(service, job):
    """At most one version, and the job's epochs are that version's: none is left from another attempt."""
    job = service.wait(job)
    assert job["status"] == "succeeded", job
    assert version_numbers(service, job["model"]) == ([1] if job["version"] else []), job
    if job["version"]:
        stored = service.http.get(f"/v1/models/{job['model']}/versions/1/epochs").json()["items"]
        assert [data for name, data in events(service, job) if name == "epoch"] == stored, job
        assert [epoch["epoch"] for epoch in stored] == list(range(1, len(stored) + 1)), stored
    return job


def predict(service, path):
    """Two rows, for a model of `line`."""
    return service.http.post(f"{path}/predict", json={"data": [[1.0], [-0.5]]}).raise_for_status().json()


def logged(process, event):
    entries = (json.loads(row) for row in process.log().splitlines() if row.endswith("}"))
    return [entry for entry in entries if entry["event"] == event]


def trainer_of(process):
    """The training process of a command with one worker: its supervisor's great-grandchild."""

    def find():
        with suppress(psutil.NoSuchProcess):
            family = process.family()
            return len(family) == 4 and family[3].status() != psutil.STATUS_ZOMBIE and family[3]

    return wait_until(find)


class Deployment(ExitStack):
    """An API and its workers, that share a database and nothing else."""

    def __init__(self, new_folder, database_url, cluster=None, env=QUICK_REAPING):
        super().__init__()
        self.new_folder, self.database_url, self.cluster = new_folder, database_url, cluster
        self.env, self.api, self.workers = env, None, []
        self.is_sqlite = database_url.startswith("sqlite")

    @classmethod
    def of(cls, service):
        """A running `leadtime serve`, as both the API and the one worker."""
        deployment = cls(None, service.database_url)
        deployment.api, deployment.workers = service, [service]
        return deployment

    def mend(self, workers=2):
        """Start whatever is not running."""
        if self.api is None or self.api.process.poll() is not None:
            self.api = Service(self.new_folder(), self.database_url, "--workers", "0", env=self.env)
            self.callback(self.api.kill)
        self.workers = [worker for worker in self.workers if worker.process.poll() is None]
        while len(self.workers) < workers:
            self.workers.append(
                Process(self.new_folder(), self.database_url, [*LEADTIME, "worker"], self.env)
            )
            self.callback(self.workers[-1].kill)
        self.api.wait_until_ready()
        wait_until(
            lambda: all(logged(worker, "worker ready") and trainer_of(worker) for worker in self.workers)
        )

    def submit(self, body, frame=None, **options):
        return accepted(self.api.submit(new_name(), line() if frame is None else frame, body, **options))

    def submit_example(self, kind):
        body = KINDS[kind].example | {"estimator": {"kind": "linear"}}
        return accepted(self.api.http.post(f"/v1/models/{new_name()}/{kind}", json=body))

    def sql(self, statement):
        with (
            closing(Database(Settings(database_url=self.database_url))) as database,
            database.write() as session,
        ):
            result = session.execute(text(statement))
            return [tuple(row) for row in result] if result.returns_rows else None

    def print_logs(self):
        """pytest shows them if the test failed."""
        for process in (self.api, *self.workers):
            print(process.log()[-3000:])

    def worker_on(self, job, attempt=1):
        def has_started(worker):
            starts = logged(worker, "job started")
            return any((entry["job"], entry["attempt"]) == (job["id"], attempt) for entry in starts)

        return wait_until(lambda: next(filter(has_started, self.workers), None))

    @contextmanager
    def frozen(self, processes):
        with self._no_writer():
            for process in processes:
                process.suspend()
            wait_until(lambda: all(process.status() == psutil.STATUS_STOPPED for process in processes))
        try:
            yield
        finally:
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.resume()

    def held_at_the_start(self):
        """Jobs are claimed, but get no further."""
        return self.frozen([trainer_of(worker) for worker in self.workers])

    @contextmanager
    def _no_writer(self):
        """A process frozen while it holds SQLite's one write lock would stop every other."""
        if not self.is_sqlite:
            yield
            return
        with closing(sqlite3.connect(make_url(self.database_url).database, timeout=60)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield
