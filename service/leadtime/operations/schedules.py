"""Schedules. DBOS keeps the time and wakes a worker; the schedule's row decides whether a run is due.

So a run happens once however many workers are woken, and after any downtime one run catches up.
"""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from croniter import CroniterError, croniter
from sqlalchemy import select
from sqlalchemy.orm import Session

from leadtime.db.base import utc_now
from leadtime.db.engine import Database
from leadtime.db.queue import Queue
from leadtime.errors import Conflict, Invalid, NotFound
from leadtime.forecasting.schemas import TABLES
from leadtime.jobs.records import LIVE, Job, new_id
from leadtime.operations.records import ScheduleRecord
from leadtime.operations.schemas import IssueRequest, Schedule, ScheduleState
from leadtime.registry.lookup import get_model, lock_model
from leadtime.settings import Settings
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import shown
from leadtime.tables.requests import is_source, table_member, validated
from leadtime.tables.sources.query import SourceQuery
from leadtime_models.errors import InputError

RUN = "run"  # the kind of its jobs


def next_run(schedule: Schedule, after: datetime) -> datetime:
    """A time that the clocks repeat has one run. One that they skip has it as they resume."""
    zone = ZoneInfo(schedule.timezone)
    times = croniter(schedule.cron, after.astimezone(zone), second_at_beginning=True)
    is_hourly = times.expanded[1] == ["*"]
    moment: datetime = times.get_next(datetime).astimezone(UTC)
    while moment.astimezone(zone).fold and not is_hourly:
        moment = times.get_next(datetime).astimezone(UTC)
    return moment


def check_schedule(schedule: Schedule, settings: Settings) -> None:
    """No source is asked, so a schedule can be set while one is away."""
    try:
        ZoneInfo(schedule.timezone)
    except (KeyError, ValueError, OSError):
        message = f"{shown(schedule.timezone)} is not an IANA time zone, such as 'Europe/Paris'."
        raise Invalid(message, ("body", "timezone")) from None
    try:
        next_run(schedule, utc_now())
    except (CroniterError, ValueError, IndexError):
        message = (
            f"{shown(schedule.cron)} is not a cron expression that will come true, such as '0 6 * * MON'."
        )
        raise Invalid(message, ("body", "cron")) from None
    members = dict(schedule.forecast or {})
    queries: dict[tuple[str, ...], SourceQuery | None] = {
        ("actuals",): schedule.actuals,
        ("plan",): schedule.plan,
    }
    for name in TABLES:
        if is_source(table := members.pop(name, None)):
            queries["forecast", name] = validated(SourceQuery, table, "body", "forecast", name)
        elif table is not None:
            table_member(name, table, ReadOptions(), settings)
    validated(IssueRequest, members, "body", "forecast")
    for loc, query in queries.items():
        try:
            if query is not None:
                query.check(settings)
        except InputError as error:
            raise Invalid(error.message, ("body", *loc, *error.loc)) from None


def put_schedule(session: Session, name: str, schedule: Schedule, key_name: str | None) -> None:
    lock_model(session, name)
    record = session.get(ScheduleRecord, name, with_for_update=True) or ScheduleRecord(model=name)
    definition, earlier = schedule.model_dump(mode="json"), record.definition or {}
    if any(earlier.get(member) != definition[member] for member in ("cron", "timezone")):
        record.next_run = next_run(schedule, utc_now())
    record.definition, record.set_by = definition, key_name
    session.add(record)


def get_schedule(session: Session, name: str, lock: bool = False) -> ScheduleRecord:
    if record := session.get(ScheduleRecord, name, with_for_update=lock or None):
        return record
    get_model(session, name)
    raise NotFound(f"Model {name!r} has no schedule. PUT one to /v1/models/{name}/schedule.")


def show_schedule(session: Session, name: str) -> ScheduleState:
    record = get_schedule(session, name)
    status = session.scalar(select(Job.status).filter_by(id=record.last_job))
    local = record.next_run.astimezone(ZoneInfo(record.definition["timezone"]))
    return ScheduleState(**record.definition, next_run=local, last_job=record.last_job, last_status=status)


def run_now(session: Session, queue: Queue, job: Job) -> Job:
    """`job`, now queued, or else the one that an earlier request with its idempotency key made."""
    record = get_schedule(session, job.model, lock=True)
    same_key = select(Job).filter_by(model=job.model, idempotency_key=job.idempotency_key)
    if job.idempotency_key and (earlier := session.scalar(same_key)):
        if earlier.kind != RUN:
            raise Invalid(
                f"This Idempotency-Key made job {earlier.id}. Use a new key.", ("header", "Idempotency-Key")
            )
        return earlier
    if _is_running(session, record):
        raise Conflict(f"The last run, job {record.last_job}, has not ended. Wait for it, or cancel it.")
    _start(session, queue, record, job)
    return job


def start_due_runs(database: Database, queue: Queue) -> None:
    """A run that is due while the last one goes on waits for that to end."""
    due = select(ScheduleRecord).where(ScheduleRecord.next_run <= utc_now())
    with database.read() as session:
        names = [record.model for record in session.scalars(due) if not _is_running(session, record)]
    for name in names:
        with database.write() as session:
            record = session.scalar(due.filter_by(model=name).with_for_update())
            if record is not None and not _is_running(session, record):
                record.next_run = next_run(Schedule(**record.definition), utc_now())
                _start(
                    session, queue, record, Job(id=new_id(), kind=RUN, model=name, submitted_by=record.set_by)
                )


def tell_the_clock(database: Database, queue: Queue) -> None:
    """Make DBOS's schedules agree with ours. They cannot share a transaction, so workers do this too."""
    with database.read() as session:
        records = session.scalars(select(ScheduleRecord)).all()
    queue.set_schedules(
        {each.model: (each.definition["cron"], each.definition["timezone"]) for each in records}
    )


def _is_running(session: Session, record: ScheduleRecord) -> bool:
    return session.scalar(select(Job.status).filter_by(id=record.last_job)) in LIVE


def _start(session: Session, queue: Queue, record: ScheduleRecord, job: Job) -> None:
    job.arguments, job.ticket = {"spec": record.definition}, queue.issue(session, job.id)
    record.last_job = job.id
    session.add(job)
