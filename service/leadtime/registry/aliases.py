"""Aliases, their history, and rolling one back. Everything here runs inside the caller's transaction."""

from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from leadtime.errors import Conflict, Invalid, NotFound
from leadtime.names import LATEST
from leadtime.registry.lookup import find_number, get_version, lock_model
from leadtime.registry.records import AliasMoveRecord, AliasRecord
from leadtime.webhooks.outbox import announce


def aliases_of(session: Session, names: Iterable[str]) -> dict[str, dict[str, int]]:
    """Each model's aliases, and the numbers they point at."""
    aliases: dict[str, dict[str, int]] = {name: {} for name in names}
    rows = select(AliasRecord).where(AliasRecord.model.in_(aliases)).order_by(AliasRecord.alias)
    for record in session.scalars(rows):
        aliases[record.model][record.alias] = record.number
    return aliases


def set_alias(session: Session, name: str, alias: str, number: int, moved_by: str | None) -> int | None:
    """Point the alias at a version. Returns the number it pointed at before."""
    _check_alias(alias)
    lock_model(session, name)
    get_version(session, name, number)
    return _move(session, name, alias, number, moved_by)


def delete_alias(session: Session, name: str, alias: str, moved_by: str | None) -> None:
    _check_alias(alias)
    lock_model(session, name)
    if _move(session, name, alias, None, moved_by) is None:
        raise no_such_alias(name, alias)


def roll_back(
    session: Session, name: str, alias: str, moved_by: str | None, start: int | None = None
) -> tuple[int, int | None]:
    """Undo the alias's last move, and return where it points now and where it did."""
    _check_alias(alias)
    lock_model(session, name)
    if not _trail(session, name, alias):
        raise no_such_alias(name, alias)
    if start is not None and (current := find_number(session, name, alias)) != start:
        raise Conflict(
            f"Alias {alias!r} of model {name!r} points at {f'version {current}' if current else 'nothing'}, "
            f"not at version {start}: it has been moved meanwhile. Nothing was rolled back."
        )
    if number := rollback_target(session, name, alias):
        return number, _move(session, name, alias, number, moved_by, rollback=True)
    raise Conflict(
        f"Alias {alias!r} of model {name!r} has no earlier version to go back to. "
        f"Choose one with PUT /v1/models/{name}/aliases/{alias}."
    )


def rollback_target(session: Session, name: str, alias: str) -> int | None:
    """A second rollback goes further back rather than forth again. Deleted versions are passed over."""
    trail = _trail(session, name, alias)
    earlier = (number for number in reversed(trail) if number is not None and number != trail[-1])
    return next((number for number in earlier if find_number(session, name, str(number))), None)


def _trail(session: Session, name: str, alias: str) -> list[int | None]:
    """Where the alias has pointed, oldest first, less the moves that were rolled back."""
    trail: list[int | None] = []
    moves = select(AliasMoveRecord).filter_by(model=name, alias=alias).order_by(AliasMoveRecord.id)
    for move in session.scalars(moves):
        if not move.rollback:
            trail.append(move.version)
        while trail[-1] != move.version:
            trail.pop()
    return trail


def _move(
    session: Session, name: str, alias: str, number: int | None, moved_by: str | None, rollback: bool = False
) -> int | None:
    record = session.get(AliasRecord, (name, alias), populate_existing=True)
    previous = record.number if record else None
    if number == previous:
        return previous
    if number is None:
        session.delete(record)
    else:
        session.merge(AliasRecord(model=name, alias=alias, number=number))
    session.add(
        AliasMoveRecord(
            model=name, alias=alias, version=number, previous=previous, rollback=rollback, moved_by=moved_by
        )
    )
    moved = {"model": name, "alias": alias, "version": number, "previous": previous, "rollback": rollback}
    announce(session, "alias.moved", moved)
    session.flush()
    return previous


def _check_alias(alias: str) -> None:
    if alias.isdigit() or alias == LATEST:
        raise Invalid(
            f"{alias!r} cannot be an alias: numbers and 'latest' already name versions. "
            "Use a word, such as 'champion'.",
            ("path", "alias"),
        )


def no_such_alias(name: str, alias: str) -> NotFound:
    return NotFound(f"Model {name!r} has no alias {alias!r}.")
