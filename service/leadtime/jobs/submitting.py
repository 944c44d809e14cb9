"""Turns a request into a queued job. Its row and its ticket commit together."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import orjson
from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from leadtime.datasets.fingerprint import fingerprint
from leadtime.datasets.store import delete_dataset, find_dataset, save_dataset
from leadtime.db.engine import Database
from leadtime.db.queue import Queue
from leadtime.errors import Invalid, NotFound, Problem, QueueFull
from leadtime.jobs.records import Job, Json
from leadtime.limits import Limits
from leadtime.tables.raw import DatasetRef, ReadTable

Tables = dict[str, ReadTable | DatasetRef]

_POSTGRES_LOCK = int.from_bytes(b"leadjobs")


@dataclass(frozen=True)
class Submitter:
    database: Database
    queue: Queue
    limits: Limits

    def submit(
        self, job: Job, tables: Tables, admit: Callable[[], None], identity: Json | None = None
    ) -> Job:
        """`job`, now queued, or else the job that an earlier request with its idempotency key made.

        `admit` raises for whatever is known to fail. `identity` is what makes two requests the same,
        where the job's arguments hold more than the request said.
        """
        if job.idempotency_key is not None:
            job.fingerprint = _request_fingerprint(
                job.kind, job.arguments if identity is None else identity, tables
            )
        with self.database.read() as session:
            if earlier := self._earlier_or_room(session, job):
                return earlier
            datasets = {
                name: find_dataset(session, table.dataset).id
                for name, table in tables.items()
                if isinstance(table, DatasetRef)
            }
        admit()
        saved, queued = {}, None
        try:
            for name, table in tables.items():
                if isinstance(table, ReadTable):
                    saved[name] = save_dataset(self.database, table, inline=True).id
            return (queued := self._enqueue(job, datasets | saved))
        finally:
            for dataset_id in saved.values() if queued is not job else ():
                with suppress(Problem):  # the sweep takes what cannot be deleted now
                    delete_dataset(self.database, dataset_id)

    def _enqueue(self, job: Job, datasets: dict[str, str]) -> Job:
        job.arguments = job.arguments | {"tables": datasets}
        job.dataset_id = job.dataset = datasets.get("table") or datasets.get("future")
        try:
            with self.database.write() as session:
                if not self.database.is_sqlite:  # one at a time, so that the limit and the key hold exactly
                    session.execute(select(func.pg_advisory_xact_lock(_POSTGRES_LOCK)))
                if earlier := self._earlier_or_room(session, job):
                    return earlier
                job.ticket = self.queue.issue(session, job.id)
                session.add(job)
        except IntegrityError:
            raise NotFound(f"Dataset {job.dataset} has just been deleted. Upload it again.") from None
        return job

    def _earlier_or_room(self, session: Session, job: Job) -> Job | None:
        """A repeat gets its job even when the queue is full."""
        same_key = select(Job).filter_by(model=job.model, idempotency_key=job.idempotency_key)
        if job.idempotency_key is not None and (earlier := session.scalar(same_key)):
            if earlier.fingerprint != job.fingerprint:
                raise Invalid(
                    f"This Idempotency-Key made job {earlier.id}, from a different spec or table. "
                    "Use a new key for a new job.",
                    ("header", "Idempotency-Key"),
                )
            return earlier
        waiting = session.scalar(select(func.count()).where(Job.status == "queued", Job.parent_id.is_(None)))
        if (waiting or 0) >= self.limits.max_queued_jobs:
            raise QueueFull(
                f"The queue is full: {waiting:,} jobs are waiting. Try again later, add workers, "
                "or raise LEADTIME_MAX_QUEUED_JOBS."
            )
        return None


def _request_fingerprint(kind: str, arguments: Json, tables: Tables) -> str:
    """Tells a repeat of a request from another request under the same idempotency key."""
    digests = {
        name: table.dataset if isinstance(table, DatasetRef) else fingerprint(table.table)
        for name, table in tables.items()
    }
    request = orjson.dumps([kind, arguments, digests.get("table", digests)], option=orjson.OPT_SORT_KEYS)
    return hashlib.sha256(request).hexdigest()
