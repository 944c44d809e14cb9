"""How training scales with workers, and how many jobs a second the queue itself can move.

The API and each worker are separate processes in separate folders. Postgres is a throwaway cluster with
fsync on. The ceiling is measured with jobs of a kind that no worker knows: each is queued, drawn, claimed
and ended like any other, and computes nothing.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sqlalchemy import func, select

from benchmarks.markdown import print_table
from leadtime.db.engine import Database
from leadtime.db.queue import Queue
from leadtime.jobs.records import LIVE, Job, new_id
from leadtime.settings import Settings
from tests.support.jobs import Deployment, accepted, line, new_name, spec
from tests.support.postgres import Cluster
from tests.support.waiting import wait_until


@contextmanager
def deployed(database: str) -> Iterator[Deployment]:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        cluster = stack.enter_context(Cluster(fsync=True)) if database == "Postgres" else None
        url = cluster.create_database() if cluster else f"sqlite:///{folder}/leadtime.db"
        yield stack.enter_context(
            Deployment(lambda: Path(tempfile.mkdtemp(dir=folder)), url, cluster, env={})
        )


def finish_all(deployment: Deployment, body: dict[str, object], count: int) -> float:
    """Seconds from the first submit to the last success."""
    api, name, start = deployment.api, new_name(), time.perf_counter()
    jobs = [accepted(api.http.post(f"/v1/models/{name}/train", json=body)) for _ in range(count)]
    assert {api.wait(job)["status"] for job in jobs} == {"succeeded"}
    return time.perf_counter() - start


def stored(deployment: Deployment, frame: pd.DataFrame) -> dict[str, object]:
    dataset = deployment.api.http.post("/v1/datasets", files={"file": frame.to_parquet(index=False)})
    return {"table": {"dataset": dataset.raise_for_status().json()["id"]}}


def cpu_bound(deployment: Deployment, epochs: int) -> dict[str, object]:
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(5000, 46))).add_prefix("x")
    frame = frame.assign(y=frame.sum(axis=1), t=np.arange(len(frame)))
    training = {"epochs": epochs, "patience": epochs}
    return {"target": "y", "time": "t", "estimator": {"kind": "mlp"}, "training": training} | stored(
        deployment, frame
    )


def empty_jobs(deployment: Deployment, count: int) -> tuple[float, float]:
    """Jobs queued a second by one process, then jobs ended a second by the workers."""
    with closing(Database(Settings(database_url=deployment.database_url))) as database:
        queue = Queue(database)
        with deployment.frozen([worker.family()[1] for worker in deployment.workers]):
            start = time.perf_counter()
            for job_id in (new_id() for _ in range(count)):
                with database.write() as session:
                    ticket = queue.issue(session, job_id)
                    session.add(Job(id=job_id, kind="empty", model="empty", arguments={}, ticket=ticket))
            queued = time.perf_counter()

        def all_ended() -> bool:
            with database.read() as session:
                return not session.scalar(select(func.count()).where(Job.status.in_(LIVE)))

        wait_until(all_ended, seconds=600)
        return count / (queued - start), count / (time.perf_counter() - queued)


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def postgres_cpu_seconds(deployment: Deployment) -> float:
    if deployment.cluster is None:
        return 0
    server = psutil.Process(deployment.cluster.process.pid)
    return cpu_seconds([server, *server.children()])


def idle_percent(deployment: Deployment, seconds: float = 4) -> tuple[float, float]:
    """Of one core: a worker's processes, and Postgres."""
    family = deployment.workers[0].family()
    worker, postgres = cpu_seconds(family), postgres_cpu_seconds(deployment)
    time.sleep(seconds)
    return 100 * (cpu_seconds(family) - worker) / seconds, 100 * (
        postgres_cpu_seconds(deployment) - postgres
    ) / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=8, help="CPU-bound jobs a run")
    parser.add_argument("--epochs", type=int, default=120)
    parser.add_argument("--empty-jobs", type=int, default=300)
    options = parser.parse_args()
    scaling, ceiling, idle = [], [], []
    for database in ("SQLite", "Postgres"):
        with deployed(database) as deployment:
            seconds = []
            for workers in (1, 2):
                deployment.mend(workers)
                small = spec() | stored(deployment, line())
                finish_all(deployment, small, 4)
                if workers == 1:
                    latency = statistics.median(finish_all(deployment, small, 1) for _ in range(9))
                    idle.append([database, latency, *idle_percent(deployment)])
                seconds.append(finish_all(deployment, cpu_bound(deployment, options.epochs), options.jobs))
                smallest = 40 / finish_all(deployment, small, 40)
                before = postgres_cpu_seconds(deployment)
                rates = empty_jobs(deployment, options.empty_jobs)
                cost = 1000 * (postgres_cpu_seconds(deployment) - before) / options.empty_jobs
                ceiling.append([database, workers, *map(round, rates), cost, smallest])
            scaling.append([database, *seconds, seconds[0] / seconds[1]])
    print_table([f"{options.jobs} CPU-bound jobs", "One worker, s", "Two workers, s", "Speed-up"], scaling)
    header = ["Empty jobs queued a second", "Ended a second", "Postgres CPU a job, ms", "Small jobs a second"]
    print_table(["Database", "Workers", *header], ceiling)
    print_table(["Idle, one worker", "A small job, s", "Worker, % of a core", "Postgres, % of a core"], idle)


if __name__ == "__main__":
    main()
