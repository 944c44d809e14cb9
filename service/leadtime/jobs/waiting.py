"""Waiting for jobs in the API. However many clients wait, there is one query at a time."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import orjson
from sqlalchemy import select
from starlette.concurrency import run_in_threadpool

from leadtime.db.base import utc_now
from leadtime.db.engine import Database
from leadtime.errors import Unavailable
from leadtime.jobs.records import LIVE, Job, Json
from leadtime.jobs.schemas import JobReply
from leadtime.jobs.store import epochs_from, get_job
from leadtime.registry.catalog import Catalog

# The older the job, the less often it is checked, since each check takes CPU from training.
POLL_SHARE, SHORTEST_POLL, LONGEST_POLL = 0.03, 0.015, 0.1
EVENT_SECONDS = 0.25
KEEP_ALIVE_SECONDS = 15


class JobWaiter:
    def __init__(self, database: Database, catalog: Catalog, is_draining: Callable[[], bool]) -> None:
        self._database, self._catalog, self._is_draining = database, catalog, is_draining
        self._waiters: dict[asyncio.Event, JobReply] = {}
        self._poller: asyncio.Task[None] | None = None

    async def get(self, job_id: str) -> JobReply:
        return await run_in_threadpool(self._read, job_id)

    async def follow(self, job: JobReply, seconds: float) -> JobReply:
        """The job, once it has ended or the time is up."""
        if job.status in LIVE and seconds:
            await self._until_ended(job, seconds)
            with suppress(Unavailable):  # an error here would tell a submitter that its job does not exist
                job = await self.get(job.id)
        await self._put_in_force(job)
        return job

    async def _until_ended(self, job: JobReply, seconds: float) -> None:
        ended = asyncio.Event()
        self._waiters[ended] = job
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), seconds)
        finally:
            del self._waiters[ended]

    async def events(self, job: JobReply) -> AsyncIterator[bytes]:
        """Each epoch from the first, then the job. If the job is restarted, the epochs count from 1 again."""
        run, sent, quiet = None, 0, 0.0
        while not self._is_draining():
            with suppress(Unavailable):
                job, start, epochs = await run_in_threadpool(self._read_epochs, job.id, run, sent)
                run, sent = job.started_at, start + len(epochs)
                if epochs:
                    quiet = 0
                    yield b"".join(_event("epoch", orjson.dumps(epoch)) for epoch in epochs)
                if job.status not in LIVE:
                    await self._put_in_force(job)
                    yield _event("end", job.model_dump_json().encode())
                    return
            if (quiet := quiet + EVENT_SECONDS) > KEEP_ALIVE_SECONDS:
                quiet = 0
                yield b": waiting\n\n"  # a comment, so that proxies keep the connection
            await self._until_ended(job, EVENT_SECONDS)

    async def _put_in_force(self, job: JobReply) -> None:
        """A client that has seen a job succeed expects `latest` and `champion` to know of it."""
        has_loaded = job.kind == "run" and job.status not in LIVE  # actuals and a plan, from sources
        if has_loaded or (job.version is not None and not self._catalog.peek(job.model, str(job.version))):
            await self._catalog.catch_up()

    async def _poll(self) -> None:
        while self._waiters:
            age = utc_now() - max(job.created_at for job in self._waiters.values())
            await asyncio.sleep(min(max(POLL_SHARE * age.total_seconds(), SHORTEST_POLL), LONGEST_POLL))
            waiters = dict(self._waiters)
            live = {job.id for job in waiters.values()}
            with suppress(Unavailable):
                live = set() if self._is_draining() else await run_in_threadpool(self._still_live, live)
            for ended, job in waiters.items():
                if job.id not in live:
                    ended.set()

    def _still_live(self, job_ids: set[str]) -> set[str]:
        with self._database.read() as session:
            return set(session.scalars(select(Job.id).where(Job.id.in_(job_ids), Job.status.in_(LIVE))))

    def _read(self, job_id: str) -> JobReply:
        with self._database.read() as session:
            return JobReply.model_validate(get_job(session, job_id))

    def _read_epochs(self, job_id: str, run: object, sent: int) -> tuple[JobReply, int, list[Json]]:
        with self._database.read() as session:
            job = JobReply.model_validate(get_job(session, job_id))
            start = sent if job.started_at == run else 0
            return job, start, epochs_from(session, job_id, start)


def _event(name: str, data: bytes) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name.encode(), data)
