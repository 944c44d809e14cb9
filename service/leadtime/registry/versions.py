"""Add versions and read their parts. Everything here runs inside the caller's transaction."""

import io
from typing import Any

import orjson
from sqlalchemy import case, func, insert, literal, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from leadtime.db.base import UtcDateTime, utc_now
from leadtime.errors import NotFound
from leadtime.registry.records import ModelRecord, VersionPartRecord, VersionRecord
from leadtime_models import Model

_CHECKPOINT = "checkpoint"
_CHUNK_BYTES = 2**20  # each is copied thrice on its way, and so stays in the processor's cache
# Long, or private, so each has a route of its own and stays out of the version's description.
_LISTS = ("epochs", "importance", "validation_sample")

Description = dict[str, Any]


def describe(model: Model) -> Description:
    """All that the registry shows of a model, as plain JSON values."""
    return {
        "spec": model.spec.model_dump(mode="json", by_alias=True),
        "features": [{"name": feature.name, "type": feature.type} for feature in model.features],
        "targets": list(model.targets),
        **model.report.model_dump(mode="json"),
    }


def add_version(
    session: Session,
    name: str,
    description: Description,
    checkpoint: bytes,
    dataset_id: str | None,
    lineage: dict[str, Any] | None = None,
) -> int:
    """Store the model's next version and return its number. The model stays locked until the commit."""
    number = _take_number(session, name)
    summary = {key: value for key, value in description.items() if key not in _LISTS}
    session.add(
        VersionRecord(
            model=name, number=number, dataset_id=dataset_id, description=summary, lineage=lineage or {}
        )
    )
    session.flush()
    for part in _LISTS:
        _store_part(session, name, number, part, orjson.dumps(description[part]))
    _store_part(session, name, number, _CHECKPOINT, checkpoint)
    return number


def load_checkpoint(session: Session, name: str, number: int) -> bytes:
    return _load_part(session, name, number, _CHECKPOINT)


def load_list(session: Session, name: str, number: int, part: str) -> list[Any]:
    """A version's epochs, importance or validation_sample."""
    items: list[Any] = orjson.loads(_load_part(session, name, number, part))
    return items


def _take_number(session: Session, name: str) -> int:
    dialect = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
    now, following = utc_now(), ModelRecord.last_number + 1
    statement = (
        dialect.insert(ModelRecord)
        .values(name=name, last_number=1, latest=1, revision=1, created_at=now)
        .on_conflict_do_update(
            index_elements=[ModelRecord.name],
            set_={
                "last_number": following,
                "latest": following,
                "revision": ModelRecord.revision + 1,
                # A name that is used again after a deletion is a new model.
                "created_at": case(
                    (ModelRecord.latest.is_(None), literal(now, UtcDateTime)), else_=ModelRecord.created_at
                ),
            },
        )
        .returning(ModelRecord.last_number)
    )
    number: int = session.execute(statement).scalar_one()
    return number


def _store_part(session: Session, name: str, number: int, part: str, data: bytes) -> None:
    for position, start in enumerate(range(0, len(data), _CHUNK_BYTES)):
        chunk = data[start : start + _CHUNK_BYTES]
        row = {"model": name, "number": number, "part": part, "position": position, "data": chunk}
        session.execute(insert(VersionPartRecord), row)


def _load_part(session: Session, name: str, number: int, part: str) -> bytes:
    """A chunk at a time, since joining them would take the memory of a large checkpoint twice."""
    own, data = {"model": name, "number": number, "part": part}, VersionPartRecord.data
    sizes = session.scalars(select(func.length(data)).filter_by(**own)).all()
    whole = io.BytesIO(bytes(sum(sizes)))
    for position in range(max(len(sizes), 1)):
        if (chunk := session.scalar(select(data).filter_by(**own, position=position))) is None:
            raise NotFound(f"Model {name!r} has no version {number}: it has been deleted.")
        whole.write(chunk)
    return whole.getvalue()
