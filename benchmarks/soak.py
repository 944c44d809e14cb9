"""Jobs, scheduled runs and steady predictions, while workers, API processes and Postgres are killed.

One API process and one worker are never killed, so that their memory can be watched. Jobs train with one of
a few seeds, so the right answer of every version is known from a run made before the kills begin.
"""

import argparse
import random
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.markdown import print_table
from benchmarks.soak_operations import WeeklyCycle, source_setting
from tests.support.jobs import QUICK_REAPING, Deployment, line, spec, trainer_of
from tests.support.postgres import Cluster
from tests.support.processes import LEADTIME, Process, Service
from tests.support.waiting import wait_until

SEEDS = 5
MODELS = 10
JOBS_A_WEEK = 5
ROWS = {"data": [[1.0], [-0.5]]}
VICTIMS = ("worker's machine", "worker process", "training process", "API process", "Postgres")
# With a kill every few seconds, a job could meet three of them by chance.
SETTINGS = QUICK_REAPING | {"LEADTIME_MAX_ATTEMPTS": "100"}


class Soak:
    def __init__(self, steady: Deployment, epochs: int, seed: int) -> None:
        self.steady, self.epochs, self.random = steady, epochs, random.Random(seed)
        self.api, self.worker = self.start_api(), self.start_worker()
        self.urls = [steady.api.url, self.api.url]
        self.http = httpx.Client(timeout=60, trust_env=False)
        self.table = line().to_dict(orient="split", index=False)
        self.answers: dict[int, Any] = {}
        self.versions: list[tuple[str, int]] = []  # each one's path and seed
        self.counts: Counter[str] = Counter()
        self.done = threading.Event()

    def start_api(self, port: int | None = None) -> Service:
        return Service(
            self.steady.new_folder(),
            self.steady.database_url,
            "--workers",
            "0",
            port=port,
            env=self.steady.env,
        )

    def start_worker(self) -> Process:
        return Process(
            self.steady.new_folder(), self.steady.database_url, [*LEADTIME, "worker"], self.steady.env
        )

    def close(self) -> None:
        self.api.kill()
        self.worker.kill()

    def try_once(self, method: str, path: str, **request: Any) -> httpx.Response | None:
        """None if the chosen API process is dead, or says that the database is away."""
        with suppress(httpx.TransportError):
            response = self.http.request(method, random.choice(self.urls) + path, **request)
            return None if response.status_code == 503 else response
        return None

    def insist(self, method: str, path: str, **request: Any) -> Any:
        while (response := self.try_once(method, path, **request)) is None:
            time.sleep(0.2)
        return response.raise_for_status().json()

    def train(self, name: str, key: int) -> dict[str, Any]:
        training = spec(epochs=self.epochs, patience=self.epochs, batch_size=8, seed=key % SEEDS)
        request = {"json": training | {"table": self.table}, "headers": {"Idempotency-Key": str(key)}}
        job: dict[str, Any] = self.insist("POST", f"/v1/models/{name}/train", **request)
        while job["finished_at"] is None:
            job = self.insist("GET", f"/v1/jobs/{job['id']}?wait=30")
        if job["version"]:
            self.versions.append((f"/v1/models/{name}/versions/{job['version']}", key % SEEDS))
        return job

    def learn_answers(self) -> None:
        for seed in range(SEEDS):
            self.train("reference", seed)
        self.answers = {
            seed: self.insist("POST", f"{path}/predict", json=ROWS)["predictions"]
            for path, seed in self.versions
        }

    def is_right(self, reply: dict[str, Any], seed: int) -> bool:
        return bool(reply.get("predictions") == self.answers[seed])

    def keep_predicting(self) -> None:
        while not self.done.wait(0.02):
            path, seed = random.choice(self.versions)
            response = self.try_once("POST", f"{path}/predict", json=ROWS)
            outcome = (
                "refused"
                if response is None
                else "right"
                if self.is_right(response.json(), seed)
                else "wrong"
            )
            self.counts[outcome] += 1

    def kill(self, victim: str) -> None:
        if victim == "Postgres":
            self.steady.cluster.kill()
            self.steady.cluster.start()
        elif victim == "API process":
            self.api.kill()
            self.api = self.start_api(self.api.port)
        else:
            wait_until(lambda: self.kill_in_worker(victim))
        self.counts[victim] += 1

    def kill_in_worker(self, victim: str) -> bool:
        """False if the process ended by itself first, as one does after an earlier kill."""
        family = wait_until(self.warm_worker)
        with suppress(psutil.NoSuchProcess):
            _await_training(family[3])
            if victim == "worker's machine":
                self.worker.kill()
                self.worker = self.start_worker()
            else:
                family[1 if victim == "worker process" else 3].kill()
            return True
        return False

    def warm_worker(self) -> list[psutil.Process]:
        """Its supervisor, itself, its fork server and its training process, once it has them all."""
        self.revive()
        family = self.worker.family()
        return family if len(family) == 4 else []

    def revive(self) -> None:
        """As a restart policy would: a process that starts while Postgres is down exits."""
        if self.api.process.poll() is not None:
            self.api = self.start_api(self.api.port)
        if self.worker.process.poll() is not None:
            self.worker = self.start_worker()

    def megabytes(self) -> list[int]:
        worker = self.steady.workers[0]
        processes = (self.steady.api.family()[0], worker.family()[1], trainer_of(worker))
        return [process.memory_info().rss // 2**20 for process in processes]


def _await_training(trainer: psutil.Process) -> None:
    deadline = time.monotonic() + 2
    while trainer.status() != psutil.STATUS_RUNNING and time.monotonic() < deadline:
        time.sleep(0.01)


def paced(count: int, seconds: float, action: Callable[[int], object]) -> None:
    start = time.monotonic()
    for number in range(count):
        time.sleep(max(0.0, start + seconds * number / count - time.monotonic()))
        action(number)


def run(
    soak: Soak, cycle: WeeklyCycle, jobs: int, kills: int, seconds: float
) -> tuple[list[dict[str, Any]], list[list[int]]]:
    """The ended jobs, and the memory at each kill."""
    memory, training = [], []
    victims = soak.random.sample(VICTIMS, kills, counts=[-(-kills // len(VICTIMS))] * len(VICTIMS))

    def kill(number: int) -> None:
        soak.revive()
        soak.kill(victims[number])
        memory.append(soak.megabytes())

    with ThreadPoolExecutor(64) as pool:
        predicting = pool.submit(soak.keep_predicting)
        killing = pool.submit(paced, kills, seconds, kill)
        cycling = pool.submit(paced, max(jobs // JOBS_A_WEEK, 1), seconds, cycle.run_a_week)
        try:
            paced(
                jobs, seconds, lambda key: training.append(pool.submit(soak.train, f"m{key % MODELS}", key))
            )
            killing.result()
            soak.revive()
            cycling.result()
            ended = [job.result() for job in training]
        finally:
            soak.done.set()
        predicting.result()
    return ended, [*memory, soak.megabytes()]


def report(
    soak: Soak, cycle: WeeklyCycle, jobs: list[dict[str, Any]], memory: list[list[int]], seconds: float
) -> bool:
    def stored(path: str) -> int:
        return sum(
            len(soak.insist("GET", path.format(f"m{model}"))["items"])
            for model in range(min(MODELS, len(jobs)))
        )

    succeeded = sum(job["status"] == "succeeded" for job in jobs)
    made, versions = stored("/v1/jobs?model={}&limit=1000"), stored("/v1/models/{}/versions?limit=1000")
    last_round = [
        soak.is_right(soak.insist("POST", f"{path}/predict", json=ROWS), seed) for path, seed in soak.versions
    ]
    wrong = soak.counts["wrong"] + last_round.count(False)
    weekly = cycle.counts()
    rows = [
        ["Seconds", round(seconds)],
        *([f"Kills: {victim}", soak.counts[victim]] for victim in VICTIMS),
        ["Jobs submitted / stored / succeeded", f"{len(jobs)} / {made} / {succeeded}"],
        ["Jobs that were restarted", sum(job["attempts"] > 1 for job in jobs)],
        ["Most attempts", max(job["attempts"] for job in jobs)],
        ["Versions", versions],
        [
            "Scheduled runs / succeeded / revisions / versions / forecasts / whole",
            " / ".join(map(str, weekly)),
        ],
        ["Runs that were restarted", sum(job["attempts"] > 1 for job in cycle.runs)],
        ["Predictions right / wrong", f"{soak.counts['right'] + last_round.count(True)} / {wrong}"],
        ["Predictions sent to a dead process, or refused with 503", soak.counts["refused"]],
    ]
    for place, name in enumerate(("API", "Worker", "Training process")):
        sizes = (memory[(len(memory) - 1) * quarter // 4][place] for quarter in (1, 2, 3, 4))
        rows.append([f"{name} MB after each quarter", " / ".join(map(str, sizes))])
    print_table(["Soak", "Result"], rows)
    return len(jobs) == made == succeeded == versions and not wrong and len(set(weekly)) == 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--kills", type=int, default=55)
    parser.add_argument("--seconds", type=float, default=240, help="over which jobs and kills are spread")
    parser.add_argument("--epochs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        cluster = stack.enter_context(Cluster(fsync=True))
        steady = Deployment(
            lambda: Path(tempfile.mkdtemp(dir=folder)),
            cluster.create_database(),
            cluster,
            SETTINGS | source_setting(Path(folder)),
        )
        stack.enter_context(steady).mend(workers=1)
        soak = Soak(steady, options.epochs, options.seed)
        stack.callback(soak.close)
        soak.learn_answers()
        cycle, start = WeeklyCycle(Path(folder), soak.insist), time.monotonic()
        jobs, memory = run(soak, cycle, options.jobs, options.kills, options.seconds)
        if not report(soak, cycle, jobs, memory, time.monotonic() - start):
            raise SystemExit("A job or a run was lost or doubled, or a prediction was wrong.")


if __name__ == "__main__":
    main()
