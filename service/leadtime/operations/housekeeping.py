"""Delete a whole model, inside the caller's transaction."""

from sqlalchemy import delete
from sqlalchemy.orm import Session

from leadtime.errors import Conflict
from leadtime.jobs.store import forget_model, live_jobs
from leadtime.names import LATEST
from leadtime.registry.aliases import aliases_of
from leadtime.registry.lookup import find_number, lock_model
from leadtime.registry.records import AliasMoveRecord, AliasRecord, VersionRecord
from leadtime_models.errors import listing


def delete_model(session: Session, name: str, *, force: bool) -> None:
    """With `force`, its aliases go too and its live jobs are cancelled."""
    jobs = live_jobs(session, name)
    if jobs and not force:
        raise Conflict(
            f"Model {name!r} has queued or running jobs: {listing(jobs)}. Cancel them, or add ?force=true."
        )
    forget_model(session, name, jobs)  # before the model's lock: a finishing job takes them in this order
    if jobs and find_number(session, name, LATEST) is None:
        return
    model = lock_model(session, name)
    aliases = aliases_of(session, [name])[name]
    if aliases and not force:
        raise Conflict(
            f"Model {name!r} is in use as {listing(aliases)}. Delete its aliases, or add ?force=true."
        )
    for table in (AliasRecord, AliasMoveRecord, VersionRecord):
        session.execute(delete(table).filter_by(model=name))
    model.latest = None
