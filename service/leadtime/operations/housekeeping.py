"""Pruning old versions, and deleting a whole model. Everything here runs inside the caller's transaction."""

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from leadtime.actuals.records import PlanRecord, Revision
from leadtime.errors import Conflict
from leadtime.jobs.records import LIVE, Job
from leadtime.jobs.store import forget_model, live_jobs
from leadtime.operations.records import AccuracyCheck, ForecastRecord, ScheduleRecord
from leadtime.operations.schemas import Prune, Pruned
from leadtime.registry.aliases import aliases_of, rollback_target
from leadtime.registry.lookup import lock_model, no_such_model, touch_model
from leadtime.registry.records import AliasMoveRecord, AliasRecord, VersionRecord
from leadtime_models.errors import listing

_KEPT_FOR_GOOD: dict[type[Revision | ForecastRecord | ScheduleRecord], str] = {
    Revision: "actuals",
    ForecastRecord: "issued forecasts",
    ScheduleRecord: "a schedule",
}


def prune(session: Session, name: str, asked: Prune) -> Pruned:
    """Spares what an alias points at or would roll back to, and what a job or a spec still needs."""
    lock_model(session, name)
    versions = session.scalars(
        select(VersionRecord).filter_by(model=name).order_by(VersionRecord.number.desc())
    ).all()
    aliases = aliases_of(session, [name])[name]
    spared: set[int | None] = {*(version.number for version in versions[: asked.keep]), *aliases.values()}
    ever_set = session.scalars(select(AliasMoveRecord.alias).filter_by(model=name).distinct()).all()
    spared |= {rollback_target(session, name, alias) for alias in ever_set}
    waiting = session.scalars(
        select(Job).where(Job.model == name, Job.status.in_(LIVE), Job.parent_id.is_(None))
    ).all()
    schedule = session.get(ScheduleRecord, name)
    specs = [job.spec or {} for job in waiting] + [(schedule and schedule.definition["forecast"]) or {}]
    specs += [version.description["spec"] for version in versions if version.number in spared]
    spared |= {job.arguments.get("version") for job in waiting} | {spec.get("version") for spec in specs}
    spared |= {
        penalty.get("version")
        for spec in specs
        for penalty in spec.get("training", {}).get("penalties") or ()
    }

    deleted = [version.number for version in versions if version.number not in spared]
    oldest_kept = versions[: asked.keep][-1]
    is_old = (Job.model == name) & Job.parent_id.is_(None) & (Job.finished_at < oldest_kept.created_at)
    old_jobs = session.scalar(select(func.count()).where(is_old)) if asked.jobs else 0
    if not asked.dry_run:
        session.execute(
            delete(VersionRecord).where(VersionRecord.model == name, VersionRecord.number.in_(deleted))
        )
        if asked.jobs:
            session.execute(delete(Job).where(is_old))
    kept = [version.number for version in versions if version.number in spared]
    return Pruned(deleted=deleted, kept=kept, deleted_jobs=old_jobs or 0)


def delete_model(session: Session, name: str, *, force: bool) -> None:
    """Its aliases, actuals, forecasts, schedule and live jobs go only with `force`."""
    jobs = live_jobs(session, name)
    if jobs and not force:
        raise Conflict(
            f"Model {name!r} has queued or running jobs: {listing(jobs)}. Cancel them, or add ?force=true."
        )
    forget_model(session, name, jobs)  # before the model's lock: a finishing job takes them in this order
    model = touch_model(session, name)
    session.execute(delete(Revision).filter_by(model=name, dataset_id=None))
    held = [
        words
        for table, words in _KEPT_FOR_GOOD.items()
        if session.scalar(select(table.model).filter_by(model=name).limit(1))
    ]
    if model is None or (model.latest is None and not held):
        if jobs:
            return
        raise no_such_model(name)
    if (aliases := aliases_of(session, [name])[name]) and not force:
        raise Conflict(
            f"Model {name!r} is in use as {listing(aliases)}. Delete its aliases, or add ?force=true."
        )
    if held and not force:
        raise Conflict(f"Model {name!r} has {' and '.join(held)}. Add ?force=true to delete those too.")
    for table in (AliasRecord, AliasMoveRecord, VersionRecord, PlanRecord, AccuracyCheck, *_KEPT_FOR_GOOD):
        session.execute(delete(table).filter_by(model=name))
    model.latest = None
    model.data_changes += 1
