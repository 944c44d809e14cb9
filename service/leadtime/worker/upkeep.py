"""What each worker does beside its jobs: show that it lives, and pick up after those that do not."""

import time
from collections.abc import Collection

import structlog
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from leadtime.db.engine import Database
from leadtime.db.queue import Queue, still_waiting
from leadtime.jobs.records import Job, Worker
from leadtime.worker import leases

TICKETS_CHECKED = 50

log = structlog.get_logger()


class Heartbeat:
    def __init__(self, database: Database, worker_id: str, timeout: float) -> None:
        self._database, self._worker_id, self._timeout = database, worker_id, timeout
        self._last_beat = self._steady_since = float("-inf")

    def beat(self) -> None:
        """Renew this worker's row, and remove the rows of workers that have gone silent."""
        clock = self._database.clock()
        with self._database.write() as session:
            mine = update(Worker).where(Worker.id == self._worker_id).values(beat_at=clock)
            if session.scalar(mine.returning(Worker.id)) is None:
                session.add(Worker(id=self._worker_id, beat_at=clock))
            # Whatever kept this worker from the database may have kept the others too. So after a start
            # or a gap, they get a whole timeout to be heard.
            now = time.monotonic()
            if now - self._last_beat > self._timeout / 2:
                self._steady_since = now
            if now - self._steady_since > self._timeout:
                silent = select(Worker.id).where(Worker.beat_at < clock - self._timeout)
                remove_workers(session, session.scalars(silent.with_for_update(skip_locked=True)).all())
        self._last_beat = now


def remove_workers(session: Session, worker_ids: Collection[str]) -> None:
    if worker_ids:
        session.execute(delete(Worker).where(Worker.id.in_(worker_ids)))


def restart_orphans(database: Database, queue: Queue, max_attempts: int) -> None:
    """Put the jobs of workers that are gone back in the queue."""
    is_orphan = (Job.status == "running") & Job.worker_id.not_in(select(Worker.id))
    with database.read() as session:
        orphans = session.execute(select(Job.id, Job.lease).where(is_orphan)).all()
    for job_id, lease in orphans:
        with database.write() as session:
            same_attempt = select(Job).where(Job.id == job_id, Job.lease == lease, is_orphan)
            if job := session.scalar(same_attempt.with_for_update(skip_locked=True)):
                log.warning("job lost its worker", job=job.parent_id or job.id, request_id=job.request_id)
                cause = "The worker was killed or stopped answering, as happens when memory runs out"
                leases.retry_or_fail(session, queue, job, max_attempts, "worker_lost", cause)


def replace_lost_tickets(database: Database, queue: Queue) -> None:
    """A ticket is lost if its worker died before claiming the job, or if DBOS gave up on it."""
    oldest = select(Job.ticket).where(Job.status == "queued").order_by(Job.created_at).limit(TICKETS_CHECKED)
    with database.read() as session:
        tickets = list(session.scalars(oldest))
    if not tickets or not (lost := set(tickets) - still_waiting(tickets)):
        return
    with database.write() as session:
        stranded = select(Job).where(Job.status == "queued", Job.ticket.in_(lost))
        for job in session.scalars(stranded.with_for_update(skip_locked=True)).all():
            job.ticket = queue.issue(session, job.id, urgent=True)
