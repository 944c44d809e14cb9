"""One run of a schedule: load the actuals and the plan, retrain, and issue a forecast.

A stage's outcome commits with what it made, into the job's `result`. A run that is restarted passes over the
stages that are there, so it doubles nothing.
"""

from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from leadtime.actuals.data import ModelData
from leadtime.actuals.plans import put_plan
from leadtime.actuals.posting import Post, Posted, expected_actuals, post_actuals
from leadtime.actuals.state import read_state
from leadtime.datasets.store import save_dataset
from leadtime.forecasting.schemas import TABLES
from leadtime.jobs.records import Job, Json
from leadtime.names import CHAMPION
from leadtime.operations.retraining import has_new_actuals, retrain_request
from leadtime.operations.schemas import Schedule
from leadtime.registry.records import VersionRecord
from leadtime.tables.expected import expected_by_model
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import DatasetRef
from leadtime.tables.requests import table_member
from leadtime.tables.sources.query import NoRows, SourceQuery, read_source
from leadtime.worker.attempt import Attempt, StoreResult
from leadtime.worker.publishing import fit, judge
from leadtime.worker.task import Task
from leadtime.worker.tasks.forecast import issue, issue_share, store_chunk
from leadtime.worker.tasks.retrain import retrain


def run(attempt: Attempt) -> None:
    schedule, done = Schedule(**attempt.job.arguments["spec"]), attempt.job.result or {}
    loads = {"actuals": (schedule.actuals, _load_actuals), "plan": (schedule.plan, _load_plan)}
    for stage, (query, load) in loads.items():
        if query is not None and stage not in done:
            attempt.report(f"loading {stage}")
            attempt.check()
            outcome = attempt.resources.retry(partial(load, attempt, query))
            _record(attempt, stage, partial(_just, outcome))
    is_news = "retrain" in done or attempt.resources.read(partial(_has_news, attempt.job, schedule))
    if schedule.retrain and is_news and "retrain" not in done:
        state = attempt.resources.read(partial(read_state, name=attempt.job.model, ref=CHAMPION))
        retrain(
            attempt,
            state,
            retrain_request(state, {}).arguments(),
            partial(_record, attempt, "retrain"),
        )
        attempt.release_memory()

    def finish(store_forecast: StoreResult) -> None:
        def result(session: Session, job: Job) -> Json:
            stages = dict.fromkeys(("actuals", "plan", "retrain", "forecast")) | (job.result or {})
            warnings = [] if is_news else [_no_new_actuals(schedule)]
            return (
                stages | (store_forecast(session, job) or {}) | {"new_actuals": is_news, "warnings": warnings}
            )

        attempt.succeed(result)

    if schedule.forecast is None:
        finish(partial(_just, {}))
        return
    members = {
        name: value for name, value in schedule.forecast.items() if name not in TABLES and value is not None
    }
    issue(
        attempt, members, attempt.resources.retry(partial(_load_tables, attempt, schedule.forecast)), finish
    )


def _just(outcome: Json, _session: Session, _job: Job) -> Json:
    return outcome


def _record(attempt: Attempt, stage: str, store_outcome: StoreResult) -> None:
    def record(session: Session, job: Job) -> None:
        if stage not in (job.result or {}):  # else this repeats a commit whose answer was lost
            job.result = (job.result or {}) | {stage: store_outcome(session, job)}

    attempt.write(record)


def _load_data(attempt: Attempt, ref: str | int | None = None) -> ModelData:
    state = attempt.resources.read(partial(read_state, name=attempt.job.model, ref=ref))
    return ModelData.load(attempt.resources.database, state)


def _load_actuals(attempt: Attempt, query: SourceQuery) -> Json:
    data = _load_data(attempt)
    try:
        read = read_source(
            query, ReadOptions(expected=expected_actuals(data.version)), data.database.settings
        )
    except NoRows:
        posted = Posted(
            revision=data.state.revision, added=0, changed=0, data_end=data.state.data_end, warnings=[]
        )
    else:
        attempt.check()
        posted = post_actuals(data, Post(read, "replace", attempt.job.submitted_by, keeps_only_changes=True))
    return posted.model_dump(mode="json")


def _load_plan(attempt: Attempt, query: SourceQuery) -> Json:
    data = _load_data(attempt)
    read = read_source(query, ReadOptions(expected=expected_by_model(data.version)), data.database.settings)
    attempt.check()
    return put_plan(data.database, attempt.job.model, data.version, read).model_dump(mode="json")


def _load_tables(attempt: Attempt, members: Json) -> dict[str, str]:
    """The dataset of each of the forecast's tables."""
    if not (given := {name: members[name] for name in TABLES if members.get(name) is not None}):
        return {}
    data = _load_data(attempt, members.get("version"))
    options = ReadOptions(expected=expected_by_model(data.version))
    reads = {
        name: table_member(name, value, options, data.database.settings) for name, value in given.items()
    }
    return {
        name: read.dataset
        if isinstance(read, DatasetRef)
        else save_dataset(data.database, read, inline=True).id
        for name, read in reads.items()
    }


def _has_news(job: Job, schedule: Schedule, session: Session) -> bool:
    """Since the last training on this table if the run retrains, and otherwise since the last run."""
    state = read_state(session, job.model)
    if schedule.retrain:
        same_table = select(VersionRecord).filter_by(model=job.model, dataset_id=state.version.dataset_id)
        return has_new_actuals(
            state, session.scalars(same_table.order_by(VersionRecord.number.desc()).limit(1)).one()
        )
    earlier = select(Job.finished_at).filter_by(
        model=job.model, kind=job.kind, status="succeeded", parent_id=None
    )
    since = session.scalar(earlier.order_by(Job.created_at.desc()).limit(1)) or state.uploaded_at
    return any(each.created_at > since and (each.added or each.changed) for each in state.revisions)


def _no_new_actuals(schedule: Schedule) -> Json:
    outcome = ", so the model was not retrained" if schedule.retrain else ""
    return {"code": "no_new_actuals", "message": f"There are no new actuals{outcome}."}


TASK = Task(run, (fit, judge), issue_share, store_chunk)
