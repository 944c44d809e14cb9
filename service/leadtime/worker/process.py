"""A worker process. It does all the waiting and writing; its training process does the computing."""

import os
import threading
from collections.abc import Callable

import structlog
from sqlalchemy import select

from leadtime.datasets.store import sweep_datasets
from leadtime.db import queue
from leadtime.db.engine import Database
from leadtime.errors import DiskFull, Unavailable
from leadtime.jobs.records import Worker
from leadtime.operations.forecasts import sweep_chunks
from leadtime.operations.monitoring import AccuracyMonitor
from leadtime.operations.schedules import start_due_runs, tell_the_clock
from leadtime.settings import Settings
from leadtime.worker import upkeep
from leadtime.worker.runner import Runner
from leadtime.worker.trainer import Trainer

CHECK_SECONDS = 1
CATCH_UP_SECONDS = 15
SWEEP_SECONDS = 60
HAND_BACK_SECONDS = 6

log = structlog.get_logger()


class WorkerProcess:
    def __init__(
        self, settings: Settings, worker_id: str, trainer: Trainer, stopping: threading.Event
    ) -> None:
        self._settings, self._id, self._stopping = settings, worker_id, stopping
        self._database = Database(settings)
        self._runner = Runner(settings, self._database, trainer, worker_id, stopping)
        self._heartbeat = upkeep.Heartbeat(self._database, worker_id, settings.worker_timeout_seconds)
        self._busy = threading.Lock()

    def run(self, replaces: list[str]) -> None:
        # The supervisor saw these workers die, so their jobs need not wait for the timeout.
        self._runner.resources.write(lambda session: upkeep.remove_workers(session, replaces))
        self._heartbeat.beat()
        self._repeat(self._heartbeat.beat, self._settings.heartbeat_seconds)
        queue.listen(self._settings, self._id, self._take, self._start_due_runs)
        self._repeat(self._recover, self._settings.heartbeat_seconds)
        self._repeat(self._sweep, SWEEP_SECONDS)
        self._repeat(self._catch_up, CATCH_UP_SECONDS)
        monitor = AccuracyMonitor(self._database)
        self._repeat(monitor.check_changed_models, CHECK_SECONDS)
        self._repeat(monitor.score_by_series, SWEEP_SECONDS)
        log.info("worker ready", worker=self._id, pid=os.getpid(), threads=self._settings.train_threads)
        self._stopping.wait()
        self._busy.acquire(timeout=HAND_BACK_SECONDS)
        with self._database.write() as session:
            upkeep.remove_workers(session, [self._id])

    def _take(self, job_id: str) -> None:
        with self._busy:
            try:
                if not self._stopping.is_set():
                    self._runner.run_job(job_id)
            except Exception:
                # The job may still be marked as running here. Once this worker has left, another restarts it.
                log.exception("worker could not record a job's end", job=job_id)
                self._stopping.set()
        if self._stopping.is_set():
            threading.Event().wait()  # returning would have DBOS draw another ticket

    def _recover(self) -> None:
        job_queue = self._runner.resources.queue
        upkeep.restart_orphans(self._database, job_queue, self._settings.max_attempts)
        upkeep.replace_lost_tickets(self._database, job_queue)

    def _sweep(self) -> None:
        with self._database.read() as session:
            live_workers = session.scalars(select(Worker.id)).all()
        queue.sweep_tickets(live_workers)
        sweep_chunks(self._database)
        sweep_datasets(self._database)

    def _start_due_runs(self) -> None:
        start_due_runs(self._database, self._runner.resources.queue)

    def _catch_up(self) -> None:
        """For the runs whose time passed while no worker was up, or while the run before them went on."""
        self._start_due_runs()
        tell_the_clock(self._database, self._runner.resources.queue)

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        """Each chore has a thread, so that a slow one cannot hold up the heartbeat."""

        def loop() -> None:
            has_warned = False
            while not self._stopping.is_set():
                try:
                    chore()
                    has_warned = False
                except (Unavailable, DiskFull) as problem:
                    if not has_warned:
                        log.warning("worker cannot use the database", cause=problem.detail)
                    has_warned = True
                except Exception:
                    log.exception("worker's upkeep failed")
                self._stopping.wait(seconds)

        threading.Thread(target=loop, daemon=True).start()
