"""Who may work on a job: taking a lease, proving it at each write, and giving the job back."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from leadtime.db.base import utc_now
from leadtime.jobs.records import Job, JobEpoch
from leadtime.jobs.store import end_job, revoke_lease

if TYPE_CHECKING:  # the training process imports this module, and has no use for DBOS
    from leadtime.db.queue import Queue


class LeaseLost(Exception):
    """The job was cancelled, or given to another worker."""


def claim(session: Session, job_id: str, worker_id: str, lease: str) -> Job | None:
    """Start an attempt, unless the job is no longer waiting. Safe to repeat with the same lease."""
    job = session.get(Job, job_id, with_for_update=True)
    if job is not None and job.status == "queued":
        job.status, job.lease, job.worker_id = "running", lease, worker_id
        job.attempts += 1
        job.started_at = utc_now()
    return job if job is not None and job.lease == lease else None


def hold(session: Session, job: Job) -> Job:
    """Lock the row until this transaction ends, provided that the attempt which `job` shows is current."""
    row = session.scalar(select(Job).where(Job.id == job.id, Job.lease == job.lease).with_for_update())
    if row is None:
        raise LeaseLost
    return row


def verify(session: Session, job: Job) -> None:
    if session.scalar(select(Job.lease).where(Job.id == job.id)) != job.lease:
        raise LeaseLost


def fail(session: Session, job: Job, code: str, message: str) -> None:
    job.error = {"code": code, "message": message}
    end_job(session, job, "failed")


def retry_or_fail(session: Session, queue: Queue, job: Job, limit: int, code: str, cause: str) -> None:
    """After an attempt that died."""
    if job.attempts < limit:
        _requeue(session, queue, job)
        return
    mend = "Give the workers more memory, or train on fewer rows or with a smaller model."
    fail(session, job, code, f"{cause}. The job was given up after attempt {job.attempts}. {mend}")


def hand_back(session: Session, queue: Queue, job: Job) -> None:
    """After an attempt that was stopped on purpose, and so does not count."""
    job.attempts -= 1
    _requeue(session, queue, job)


def _requeue(session: Session, queue: Queue, job: Job) -> None:
    revoke_lease(session, job)
    session.execute(delete(JobEpoch).where(JobEpoch.job_id == job.id))
    job.status, job.progress, job.started_at = "queued", None, None
    job.ticket = queue.issue(session, job.id, urgent=True)
