"""What every route that submits a job shares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, cast

from fastapi import Depends, Header, Query, Request, Response

from leadtime.budget import in_thread, release
from leadtime.http.dependencies import KeyName
from leadtime.jobs.records import Job, Json, new_id
from leadtime.jobs.schemas import JobReply
from leadtime.jobs.submitting import Submitter, Tables
from leadtime.jobs.waiting import JobWaiter
from leadtime.logs import REQUEST_ID


async def _waiter(request: Request) -> JobWaiter:
    return cast(JobWaiter, request.app.state.job_waiter)


Waiter = Annotated[JobWaiter, Depends(_waiter)]
Wait = Annotated[
    float, Query(ge=0, le=60, description="Answer when the job ends, or after this many seconds.")
]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="A repeat with the same key and body has the same outcome, and does nothing twice.",
    ),
]


@dataclass(frozen=True)
class Submission:
    request: Request
    response: Response
    waiter: JobWaiter
    key_name: str | None
    idempotency_key: str | None
    wait: float

    def new_job(self, kind: str) -> Job:
        job = Job(id=new_id(), kind=kind, model=self.request.path_params["name"], submitted_by=self.key_name)
        job.idempotency_key, job.request_id = self.idempotency_key, REQUEST_ID.get()
        return job

    async def submit(
        self,
        kind: str,
        arguments: Json,
        tables: Tables,
        admit: Callable[[], None],
        identity: Json | None = None,
    ) -> JobReply:
        """As `Submitter.submit`. It empties `tables`, so that their memory is free during the wait."""
        submitter: Submitter = self.request.app.state.submitter
        job = self.new_job(kind)
        job.arguments = arguments
        job = await in_thread(submitter.submit, job, tables, admit, identity)
        tables.clear()
        return await self.reply(job)

    async def reply(self, job: Job) -> JobReply:
        release()
        self.response.headers["Location"] = f"/v1/jobs/{job.id}"
        return await self.waiter.follow(JobReply.model_validate(job), self.wait)


async def _submission(
    request: Request,
    response: Response,
    waiter: Waiter,
    key_name: KeyName,
    idempotency_key: IdempotencyKey = None,
    wait: Wait = 0,
) -> Submission:
    return Submission(request, response, waiter, key_name, idempotency_key, wait)


SubmissionDep = Annotated[Submission, Depends(_submission)]
