"""Turns a request into a queued job. Its row and its ticket commit together."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass

import orjson
from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from leadtime.datasets.fingerprint import fingerprint
from leadtime.datasets.store import delete_dataset, load_source, save_dataset
from leadtime.db.engine import Database
from leadtime.db.queue import Queue
from leadtime.errors import Invalid, NotFound, Problem, QueueFull
from leadtime.jobs.admission import admit
from leadtime.jobs.kind import JobRequest
from leadtime.jobs.records import Job
from leadtime.limits import Limits
from leadtime.tables.raw import DatasetRef, ReadTable

_POSTGRES_LOCK = int.from_bytes(b"leadjobs")


@dataclass(frozen=True)
class Submitter:
    database: Database
    queue: Queue
    limits: Limits

    def submit(self, job: Job, request: JobRequest, source: ReadTable | DatasetRef) -> Job:
        """`job`, now queued, or else the job that an earlier request with its idempotency key made."""
        job.arguments = request.arguments()
        if job.idempotency_key is not None:
            job.fingerprint = _request_fingerprint(job, source)
        with self.database.read() as session:
            if earlier := self._earlier_or_room(session, job):
                return earlier
        admit(self.database, self.limits, job.model, request, load_source(self.database, source).table)
        if isinstance(source, DatasetRef):
            return self._enqueue(job, source.dataset)
        dataset_id, queued = save_dataset(self.database, source, inline=True).id, None
        try:
            return (queued := self._enqueue(job, dataset_id))
        finally:
            if queued is not job:
                with suppress(Problem):  # the sweep takes what cannot be deleted now
                    delete_dataset(self.database, dataset_id)

    def _enqueue(self, job: Job, dataset_id: str) -> Job:
        try:
            with self.database.write() as session:
                if not self.database.is_sqlite:  # one at a time, so that the limit and the key hold exactly
                    session.execute(select(func.pg_advisory_xact_lock(_POSTGRES_LOCK)))
                if earlier := self._earlier_or_room(session, job):
                    return earlier
                job.dataset_id = job.dataset = dataset_id
                job.ticket = self.queue.issue(session, job.id)
                session.add(job)
        except IntegrityError:
            raise NotFound(f"Dataset {dataset_id} has just been deleted. Upload it again.") from None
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


def _request_fingerprint(job: Job, source: ReadTable | DatasetRef) -> str:
    """Tells a repeat of a request from another request under the same idempotency key."""
    table = source.dataset if isinstance(source, DatasetRef) else fingerprint(source.table)
    request = orjson.dumps([job.kind, job.arguments, table], option=orjson.OPT_SORT_KEYS)
    return hashlib.sha256(request).hexdigest()
