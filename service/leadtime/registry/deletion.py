"""Delete a version, inside the caller's transaction."""

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from leadtime.errors import Conflict
from leadtime.registry.aliases import aliases_of
from leadtime.registry.lookup import get_version, lock_model
from leadtime.registry.records import AliasMoveRecord, VersionRecord
from leadtime_models.errors import listing


def delete_version(session: Session, name: str, ref: str) -> None:
    model = lock_model(session, name)
    number = get_version(session, name, ref).number
    if held_by := [alias for alias, target in aliases_of(session, [name])[name].items() if target == number]:
        raise Conflict(
            f"Version {number} of model {name!r} is in use as {listing(held_by)}. "
            "Move or delete the alias first."
        )
    session.execute(delete(VersionRecord).filter_by(model=name, number=number))
    model.latest = session.scalar(select(func.max(VersionRecord.number)).filter_by(model=name))
    if model.latest is None:
        session.execute(delete(AliasMoveRecord).filter_by(model=name))
