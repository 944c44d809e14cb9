"""Submit jobs, follow them and cancel them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Literal

from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.responses import StreamingResponse

from leadtime.datasets.store import load_source
from leadtime.db.paging import Page
from leadtime.db.queue import Queue
from leadtime.errors import Invalid
from leadtime.http.dependencies import DatabaseDep, ModelName, PagingDep
from leadtime.http.problems import problems
from leadtime.jobs import store
from leadtime.jobs.admission import admit
from leadtime.jobs.dependencies import SubmissionDep, Wait, Waiter
from leadtime.jobs.kind import JobKind
from leadtime.jobs.kinds import KINDS
from leadtime.jobs.records import Status
from leadtime.jobs.schemas import JobId, JobReply
from leadtime.jobs.submitting import Submitter
from leadtime.jobs.waiting import JobWaiter
from leadtime.names import NAME_PATTERN
from leadtime.tables.expected import expected_by_spec
from leadtime.tables.openapi import body_with_tables_schema
from leadtime.tables.requests import body_with_tables, limits_of

_EVENT = {"type": "object", "properties": {"event": {"enum": ["epoch", "end"]}, "data": {"type": "string"}}}
_NO_TABLE = (
    'There is no table. Give "table" as a JSON table or as {"dataset": ID}, or send -F table=@sales.csv.'
)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    state = app.state
    state.submitter = Submitter(state.database, Queue(state.database), state.settings.limits)
    state.job_waiter = JobWaiter(state.database, state.catalog, lambda: state.draining)
    yield


router = APIRouter(tags=["jobs"], lifespan=_lifespan)


def _add_submit_route(kind: JobKind) -> None:
    @router.post(
        f"/v1/models/{{name}}/{kind.name}",
        name=kind.name,
        summary=kind.summary,
        description=kind.request.__doc__,
        status_code=202,
        responses=problems(404, 415, 422, 429, 507),
        openapi_extra=body_with_tables_schema(kind.request, ["table"], kind.example),
    )
    async def submit(
        name: ModelName, request: Request, database: DatabaseDep, submission: SubmissionDep
    ) -> JobReply:
        body, tables = await body_with_tables(request, kind.request, expect=expected_by_spec)
        if "table" not in tables:
            raise Invalid(_NO_TABLE, ("body", "table"))

        def check() -> None:
            admit(database, limits_of(request), name, body, load_source(database, tables["table"]).table)

        return await submission.submit(kind.name, body.arguments(), tables, check)


for _kind in KINDS.values():
    _add_submit_route(_kind)


@router.get("/v1/jobs", summary="List jobs", responses=problems(422))
def list_jobs(
    database: DatabaseDep,
    paging: PagingDep,
    model: Annotated[
        str, Query(pattern=f"^$|{NAME_PATTERN}", description="Only this model's. Empty is any.")
    ] = "",
    status: Annotated[
        Literal[Status, ""], Query(description="Only those with this status. Empty is any.")
    ] = "",
) -> Page[JobReply]:
    with database.read() as session:
        jobs, cursor = store.list_jobs(session, model or None, status or None, paging)
    return Page[JobReply](items=[JobReply.model_validate(job) for job in jobs], next=cursor)


@router.get("/v1/jobs/{id}", summary="Get a job, or wait for it", responses=problems(404, 422))
async def get_job(id: JobId, waiter: Waiter, wait: Wait = 0) -> JobReply:
    return await waiter.follow(await waiter.get(id), wait)


@router.get(
    "/v1/jobs/{id}/events",
    summary="Follow a job's epochs",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {"schema": _EVENT}}}, **problems(404)},
)
async def follow_job(id: JobId, waiter: Waiter) -> StreamingResponse:
    """Server-sent events: an `epoch` for each from the first, as it finishes, then `end` with the job."""
    job = await waiter.get(id)
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(waiter.events(job), media_type="text/event-stream", headers=headers)


@router.post("/v1/jobs/{id}/cancel", summary="Cancel a job", responses=problems(404, 409))
def cancel_job(id: JobId, database: DatabaseDep) -> JobReply:
    """Its training stops at once, and it makes no version."""
    with database.write() as session:
        return JobReply.model_validate(store.cancel_job(session, id))


@router.delete(
    "/v1/jobs/{id}",
    summary="Delete a job that has ended",
    status_code=204,
    response_class=Response,
    responses=problems(404, 409),
)
def delete_job(id: JobId, database: DatabaseDep) -> None:
    """The version or forecast that it made stays. Its `Idempotency-Key` is free again."""
    with database.write() as session:
        store.delete_job(session, id)
