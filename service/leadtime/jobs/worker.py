"""A worker process. It does all the waiting and writing; its training process does the computing."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import orjson
import structlog
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from leadtime.datasets.store import sweep_datasets
from leadtime.db.engine import Database
from leadtime.errors import DiskFull, Unavailable
from leadtime.jobs import queue, upkeep
from leadtime.jobs.attempt import Stopping
from leadtime.jobs.records import Job, Worker
from leadtime.jobs.runner import Runner
from leadtime.jobs.trainer import Trainer
from leadtime.observability.logs import configure_logging
from leadtime.settings import Settings

IDLE_POLL_SECONDS = 0.05
EAGER_POLL_SECONDS = 0.005
SWEEP_SECONDS = 60
HAND_BACK_SECONDS = 6

log = structlog.get_logger()


class WorkerProcess:
    def __init__(self, settings: Settings, worker_id: str, stopping: threading.Event) -> None:
        self._settings, self._id, self._stopping = settings, worker_id, stopping
        self._trainer = Trainer(settings)
        self._database = Database(settings)
        self._runner = Runner(settings, self._database, self._trainer, worker_id, stopping)
        self._heartbeat = upkeep.Heartbeat(self._database, worker_id, settings.worker_timeout_seconds)
        self._busy = threading.Lock()
        self._idle_since = 0.0

    def run(self, replaces: list[str]) -> None:
        # The supervisor saw these workers die, so their jobs need not wait for the timeout.
        self._runner.workplace.write(lambda session: upkeep.remove_workers(session, replaces))
        self._heartbeat.beat()
        self._repeat(self._heartbeat.beat, self._settings.heartbeat_seconds)
        queue.listen(self._settings, self._id, self._take)
        self._repeat(self._recover, self._settings.heartbeat_seconds)
        self._repeat(self._sweep, SWEEP_SECONDS)
        threading.Thread(target=self._watch_for_work, daemon=True).start()
        log.info("worker ready", worker=self._id, pid=os.getpid(), threads=self._settings.train_threads)
        self._stopping.wait()
        self._busy.acquire(timeout=HAND_BACK_SECONDS)
        with self._database.write() as session:
            upkeep.remove_workers(session, [self._id])

    def _take(self, job_id: str) -> None:
        with self._busy:
            if not self._stopping.is_set():
                self._runner.run_job(job_id)
            self._idle_since = time.monotonic()
        if self._stopping.is_set():
            threading.Event().wait()  # returning would have DBOS draw another ticket

    def _watch_for_work(self) -> None:
        """Wake DBOS when there is work. This look costs a tenth of one of its own polls."""
        pause = IDLE_POLL_SECONDS
        while not self._stopping.wait(pause):
            with self._busy:
                # A ticket is done with shortly after its job, and the next may be a spare one.
                has_just_finished = time.monotonic() - self._idle_since < IDLE_POLL_SECONDS
            if has_just_finished or self._has_queued_job():
                queue.wake()
            pause = EAGER_POLL_SECONDS if has_just_finished else IDLE_POLL_SECONDS

    def _has_queued_job(self) -> bool:
        with suppress(Unavailable, DiskFull, SQLAlchemyError), self._database.read() as session:
            return session.scalar(select(Job.id).where(Job.status == "queued").limit(1)) is not None
        return False

    def _recover(self) -> None:
        job_queue = self._runner.workplace.queue
        upkeep.restart_orphans(self._database, job_queue, self._settings.max_attempts)
        upkeep.replace_lost_tickets(self._database, job_queue)

    def _sweep(self) -> None:
        with self._database.read() as session:
            live_workers = session.scalars(select(Worker.id)).all()
        queue.sweep_tickets(live_workers)
        sweep_datasets(self._database)

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        """Each chore has a thread, so that a slow one cannot hold up the heartbeat."""

        def loop() -> None:
            while not self._stopping.is_set():
                try:
                    chore()
                except (Unavailable, DiskFull) as problem:
                    log.warning("worker cannot use the database", cause=problem.detail)
                except Exception:
                    log.exception("worker's upkeep failed")
                self._stopping.wait(seconds)

        threading.Thread(target=loop, daemon=True).start()


def main() -> int:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: threading.Thread(target=stopping.set).start())
    orders = orjson.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_stop_with_supervisor, args=[stopping], daemon=True).start()
    settings = Settings(**orders["settings"])
    configure_logging(settings)
    try:
        WorkerProcess(settings, orders["id"], stopping).run(orders["replaces"])
    except (Unavailable, DiskFull, Stopping) as problem:
        log.warning("worker cannot use the database", cause=str(problem))
        return 1
    except Exception:
        log.exception("worker failed")
        return 1
    return 0


def _stop_with_supervisor(stopping: threading.Event) -> None:
    sys.stdin.buffer.read()
    stopping.set()


if __name__ == "__main__":
    os._exit(main())  # DBOS's threads may be waiting for a database that is away
