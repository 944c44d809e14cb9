"""One attempt at a job, as the job's task sees it: compute, report progress, and write."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import orjson
from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from leadtime.db.engine import Database
from leadtime.errors import DiskFull, Unavailable
from leadtime.jobs.records import Job, JobEpoch
from leadtime.jobs.store import end_job
from leadtime.worker import leases
from leadtime.worker.channel import Json, Message
from leadtime.worker.context import Step, step_name
from leadtime.worker.trainer import Trainer

if TYPE_CHECKING:  # the training process imports this module, and has no use for DBOS
    from leadtime.db.queue import Queue

Result = TypeVar("Result")
StoreResult = Callable[[Session, Job], Json | None]
Finish = Callable[[StoreResult], None]  # commits what a piece of work made, as `Attempt.succeed` does
StoreOutput = Callable[["Attempt", Message], None]

SYNC_SECONDS = 0.25
RETRY_SECONDS = 0.5


class Stopping(Exception):
    """The worker has been told to stop."""


@dataclass(frozen=True)
class Resources:
    """What a worker lends to each attempt."""

    database: Database
    queue: Queue
    trainer: Trainer
    stopping: threading.Event
    run_job: Callable[[str], None]

    def write(self, change: Callable[[Session], Result], *, wait_for_space: bool = False) -> Result:
        """Make a change in one transaction."""

        def once() -> Result:
            with self.database.write() as session:
                return change(session)

        return self.retry(once, wait_for_space=wait_for_space)

    def read(self, query: Callable[[Session], Result]) -> Result:
        def once() -> Result:
            with self.database.read() as session:
                return query(session)

        return self.retry(once)

    def retry(self, work: Callable[[], Result], *, wait_for_space: bool = False) -> Result:
        """Try again for as long as the database is away."""
        while True:
            try:
                return work()
            except (Unavailable, DiskFull) as error:
                if isinstance(error, DiskFull) and not wait_for_space:
                    raise
                if self.stopping.wait(RETRY_SECONDS):
                    raise Stopping from None


class Attempt:
    """Every method raises LeaseLost once the job is no longer this attempt's."""

    def __init__(self, job: Job, resources: Resources) -> None:
        self.job = job
        self.resources = resources
        self.data: Json | None = None  # which of the model's data are the table, in place of the dataset
        self._progress: Json | None = None
        self._epochs: list[Json] = []
        self._has_news = False
        self._next_sync = time.monotonic() + SYNC_SECONDS

    def compute(self, step: Step, arguments: Json, store: StoreOutput | None = None) -> Message:
        """Run one of the task's steps in the training process. `store` gets each of its outputs."""
        request = {
            "step": step_name(step),
            "arguments": arguments,
            "dataset": self.job.dataset_id,
            "data": self.data,
            "model": self.job.model,
            "log": log_context(self.job),
        }

        def take(topic: str, message: Message) -> None:
            if topic == "output" and store is not None:
                store(self, message)
            else:
                self._take_note(topic, message.data)

        return self.resources.trainer.call(request, take, self.check)

    def release_memory(self) -> None:
        """Have the training process forget what the steps so far have loaded."""
        self.data = None
        self.resources.trainer.release_memory()

    def report(self, stage: str, done: int | None = None, total: int | None = None) -> None:
        self._progress, self._has_news = {"stage": stage, "done": done, "total": total}, True

    def check(self) -> None:
        """Store the latest progress, and learn whether to go on. Cheap enough to call in any loop."""
        if self.resources.stopping.is_set():
            raise Stopping
        if time.monotonic() < self._next_sync:
            return
        database = self.resources.database
        with suppress(Unavailable, DiskFull):  # the work goes on, and its progress is stored later
            if self._has_news and self.job.parent_id is None:
                with database.write() as session:
                    self._store_progress(session, leases.hold(session, self.job))
                self._has_news = False
            else:
                with database.read() as session:
                    leases.verify(session, self.job)
        self._next_sync = time.monotonic() + SYNC_SECONDS

    def write(self, change: Callable[[Session, Job], Result], *, wait_for_space: bool = False) -> Result:
        """Make a change in one transaction that holds the job's row."""
        return self.resources.write(
            lambda session: change(session, leases.hold(session, self.job)), wait_for_space=wait_for_space
        )

    def succeed(self, store_result: StoreResult) -> None:
        """Whatever `store_result` writes commits with the job's success, or not at all."""

        def finish(session: Session, job: Job) -> None:
            job.result = orjson.loads(orjson.dumps(store_result(session, job)))  # NaN becomes null
            self._store_progress(session, job)
            job.progress = None
            end_job(session, job, "succeeded")

        self.write(finish)

    def fail(self, code: str, message: str) -> None:
        def finish(session: Session, job: Job) -> None:
            self._store_progress(session, job)
            leases.fail(session, job, code, message)

        self.write(finish, wait_for_space=True)

    def _take_note(self, topic: str, note: Json) -> None:
        if topic == "stage":
            self.report(**note)
            return
        self._epochs.append(note)
        self._has_news = True

    def _store_progress(self, session: Session, job: Job) -> None:
        if job.parent_id is not None:  # clients never see a part
            return
        job.progress = self._progress
        # Asked each time, because a commit whose answer was lost may or may not have happened.
        last = session.scalar(select(func.max(JobEpoch.position)).where(JobEpoch.job_id == job.id))
        start = 0 if last is None else last + 1
        rows = [
            {"job_id": job.id, "position": position, "losses": losses}
            for position, losses in enumerate(self._epochs[start:], start)
        ]
        if rows:
            session.execute(insert(JobEpoch), rows)


def log_context(job: Job) -> Json:
    context = {"job": job.parent_id or job.id, "kind": job.kind, "model": job.model, "attempt": job.attempts}
    return context | {"request_id": job.request_id} | ({"part": job.id} if job.parent_id else {})
