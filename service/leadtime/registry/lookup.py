"""Find models and versions inside a transaction, and say what is missing."""

import re

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from leadtime.errors import NotFound
from leadtime.names import LATEST
from leadtime.registry.records import AliasRecord, ModelRecord, VersionRecord

_VERSION_NUMBER = re.compile(r"[1-9][0-9]{0,8}")


def get_model(session: Session, name: str) -> ModelRecord:
    model = session.get(ModelRecord, name, populate_existing=True)
    if model is None or model.latest is None:
        raise no_such_model(name)
    return model


def lock_model(session: Session, name: str) -> ModelRecord:
    """Call before any change to a model: others' changes then wait, and every process's catalog notices."""
    touch_model(session, name)
    return get_model(session, name)


def touch_model(session: Session, name: str) -> ModelRecord | None:
    """As `lock_model`, for what a model keeps even when its last version has been deleted."""
    session.execute(
        update(ModelRecord).where(ModelRecord.name == name).values(revision=ModelRecord.revision + 1)
    )
    return session.get(ModelRecord, name, populate_existing=True)


def find_number(session: Session, name: str, ref: str) -> int | None:
    """The number of the version that `ref` names, if there is one."""
    if ref == LATEST:
        return session.scalar(select(ModelRecord.latest).where(ModelRecord.name == name))
    if _VERSION_NUMBER.fullmatch(ref):
        return session.scalar(select(VersionRecord.number).filter_by(model=name, number=int(ref)))
    return session.scalar(select(AliasRecord.number).filter_by(model=name, alias=ref))


def get_version(session: Session, name: str, ref: str | int) -> VersionRecord:
    number = find_number(session, name, str(ref))
    version = session.get(VersionRecord, (name, number)) if number else None
    if version is None:
        raise no_such_version(name, str(ref), get_model(session, name).latest)
    return version


def no_such_model(name: str) -> NotFound:
    return NotFound(
        f"There is no model {name!r}. A model exists once its first training job has succeeded; "
        "GET /v1/models lists them."
    )


def no_such_version(name: str, ref: str, latest: int | None) -> NotFound:
    if ref.isdigit():
        return NotFound(f"Model {name!r} has no version {ref}. Its latest is {latest}.")
    return NotFound(
        f"Model {name!r} has no alias {ref!r}. Name a version (its latest is {latest}), "
        f"or set the alias with PUT /v1/models/{name}/aliases/{ref}."
    )
