"""Reading jobs, and the changes that a client can ask for."""

from datetime import timedelta
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from leadtime.datasets.store import INLINE_LIFETIME, release_dataset
from leadtime.db.base import utc_now
from leadtime.db.paging import Paging, fetch_page
from leadtime.errors import Conflict, NotFound
from leadtime.jobs.records import LIVE, BacktestChunk, Job, JobEpoch, Status
from leadtime.webhooks.outbox import announce


def get_job(session: Session, job_id: str, *, lock: bool = False) -> Job:
    job = session.get(Job, job_id, with_for_update=lock or None) if job_id.isalnum() else None
    if job is None or job.parent_id is not None:
        raise NotFound(f"There is no job {job_id[:80]!r}. GET /v1/jobs lists them.")
    return job


def list_jobs(
    session: Session, model: str | None, status: Status | None, paging: Paging
) -> tuple[list[Job], str | None]:
    statement = select(Job).where(Job.parent_id.is_(None))
    if model is not None:
        statement = statement.where(Job.model == model)
    if status is not None:
        statement = statement.where(Job.status == status)
    return fetch_page(session, statement, [Job.created_at, Job.id], paging)


def live_jobs(session: Session, name: str) -> list[str]:
    """The ids of the model's queued and running jobs."""
    statement = select(Job.id).where(Job.model == name, Job.status.in_(LIVE), Job.parent_id.is_(None))
    return list(session.scalars(statement.order_by(Job.created_at)))


def epochs_from(session: Session, job_id: str, position: int) -> list[dict[str, Any]]:
    statement = select(JobEpoch.losses).where(JobEpoch.job_id == job_id, JobEpoch.position >= position)
    return list(session.scalars(statement.order_by(JobEpoch.position)))


def cancel_job(session: Session, job_id: str) -> Job:
    job = get_job(session, job_id, lock=True)
    if job.status in LIVE:
        end_job(session, job, "cancelled")
    elif job.status != "cancelled":
        raise Conflict(f"Job {job_id} has already {job.status}, so it cannot be cancelled.")
    return job


def delete_job(session: Session, job_id: str) -> None:
    job = get_job(session, job_id, lock=True)
    if job.status in LIVE:
        raise Conflict(f"Job {job_id} is {job.status}. Cancel it first, or wait for it to end.")
    session.delete(job)


def forget_model(session: Session, name: str, to_cancel: list[str]) -> None:
    """For a model that is being deleted: no job may bring it back, or be mistaken for a new one's."""
    for job_id in to_cancel:
        job = get_job(session, job_id, lock=True)
        if job.status in LIVE:
            end_job(session, job, "cancelled")
    session.execute(
        update(Job).where(Job.model == name, Job.idempotency_key.is_not(None)).values(idempotency_key=None)
    )


def end_job(session: Session, job: Job, status: Status) -> None:
    """The caller has locked the row. Whoever is working on it, or on a part of it, stops within a moment."""
    revoke_lease(session, job)
    if job.parent_id is None and job.dataset_id is not None:
        release_dataset(session, job.dataset_id, timedelta() if job.version else INLINE_LIFETIME)
    if job.kind == "backtest" and status != "succeeded":
        session.execute(delete(BacktestChunk).filter_by(job_id=job.id))
    job.status, job.finished_at, job.dataset_id = status, utc_now(), None
    if job.parent_id is None and status != "cancelled":
        told = {
            "job": job.id,
            "kind": job.kind,
            "model": job.model,
            "version": job.version,
            "error": job.error,
        }
        announce(session, "job.succeeded" if status == "succeeded" else "job.failed", told)
    session.flush()


def revoke_lease(session: Session, job: Job) -> None:
    delete_parts(session, job.id)
    job.lease = job.worker_id = None


def delete_parts(session: Session, job_id: str) -> None:
    session.execute(delete(Job).where(Job.parent_id == job_id))
