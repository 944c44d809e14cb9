"""Routes for a model's schedule."""

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from leadtime.db.queue import Queue
from leadtime.http.dependencies import DatabaseDep, KeyName, ModelName, SettingsDep
from leadtime.http.problems import problems
from leadtime.jobs.dependencies import SubmissionDep
from leadtime.jobs.records import Job
from leadtime.jobs.schemas import JobReply
from leadtime.operations import schedules
from leadtime.operations.routes.common import MODEL
from leadtime.operations.schemas import Schedule, ScheduleState

router = APIRouter(prefix=f"{MODEL}/schedule", tags=["operating"], responses=problems(404, 422))


@router.put("", summary="Set the schedule", responses=problems(415))
def put_schedule(
    request: Request,
    name: ModelName,
    schedule: Schedule,
    database: DatabaseDep,
    settings: SettingsDep,
    key_name: KeyName,
) -> ScheduleState:
    """Each run loads `actuals` and `plan` from their sources, retrains if asked to, and issues `forecast`."""
    schedules.check_schedule(schedule, settings)
    with database.write() as session:
        schedules.put_schedule(session, name, schedule, key_name)
        state = schedules.show_schedule(session, name)
    schedules.tell_the_clock(database, _queue(request))
    return state


@router.get("", summary="Show the schedule, its next run and its last")
def get_schedule(name: ModelName, database: DatabaseDep) -> ScheduleState:
    with database.read() as session:
        return schedules.show_schedule(session, name)


@router.delete("", summary="Delete the schedule", status_code=204, response_class=Response)
def delete_schedule(request: Request, name: ModelName, database: DatabaseDep) -> None:
    """A run that has started goes on."""
    with database.write() as session:
        session.delete(schedules.get_schedule(session, name, lock=True))
    schedules.tell_the_clock(database, _queue(request))


@router.post("/run", summary="Start a run of the schedule now", status_code=202, responses=problems(409))
async def run_schedule(
    request: Request, name: ModelName, database: DatabaseDep, submission: SubmissionDep
) -> JobReply:
    """It is a 409 while the last run goes on. The next run by the clock stays as it is."""

    def start() -> Job:
        with database.write() as session:
            return schedules.run_now(session, _queue(request), submission.new_job(schedules.RUN))

    return await submission.reply(await run_in_threadpool(start))


def _queue(request: Request) -> Queue:
    queue: Queue = request.app.state.submitter.queue
    return queue
