"""Which version a name and a ref stand for, from memory."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from leadtime.db.failures import database_away
from leadtime.db.watcher import Watcher
from leadtime.names import LATEST
from leadtime.registry.lookup import no_such_model, no_such_version
from leadtime.registry.records import AliasRecord, ModelRecord, VersionRecord

_NAMES_PER_QUERY = 500


@dataclass(frozen=True, slots=True)
class _Entry:
    revision: int
    data_changes: int
    numbers: dict[str, int]  # by every ref: "3", "champion", "latest"


class Catalog:
    """It follows the database within a second, and keeps the last known state while that is away."""

    def __init__(self, watcher: Watcher) -> None:
        self._entries: dict[str, _Entry] = {}
        self._revisions: int | None = None
        self._watcher = watcher
        watcher.add(self._load)

    def peek(self, name: str, ref: str) -> int | None:
        """The version's number, or None. Never asks the database."""
        entry = self._entries.get(name)
        return entry.numbers.get(ref) if entry else None

    def data_changes(self, name: str) -> int:
        """Of a model that `peek` or `resolve` has found."""
        return self._entries[name].data_changes

    async def resolve(self, name: str, ref: str) -> int:
        """The version's number. A miss asks the database, so a version can be used the moment it exists."""
        if number := self.peek(name, ref):
            return number
        if not await self.catch_up():
            raise database_away()
        if number := self.peek(name, ref):
            return number
        latest = self.peek(name, LATEST)
        raise no_such_version(name, ref, latest) if latest else no_such_model(name)

    def refresh(self) -> bool:
        """Put everything committed so far in force in this process. Blocks; False if the database is away."""
        return self._watcher.refresh()

    async def catch_up(self) -> bool:
        """`refresh`, for the event loop."""
        return await self._watcher.catch_up()

    def _load(self, session: Session) -> None:
        # Revisions only grow, so their sum changes whenever any model does.
        total = session.scalar(select(func.sum(ModelRecord.revision)))
        if total == self._revisions:
            return
        changed = {
            name: (revision, data_changes)
            for name, revision, data_changes in session.execute(
                select(ModelRecord.name, ModelRecord.revision, ModelRecord.data_changes)
            )
            if name not in self._entries or self._entries[name].revision != revision
        }
        names = list(changed)
        for start in range(0, len(names), _NAMES_PER_QUERY):
            for name, numbers in _read_refs(session, names[start : start + _NAMES_PER_QUERY]).items():
                self._entries[name] = _Entry(*changed[name], numbers)
        self._revisions = total


def _read_refs(session: Session, names: list[str]) -> dict[str, dict[str, int]]:
    refs: dict[str, dict[str, int]] = {name: {} for name in names}
    # One statement, so that versions and aliases come from the same moment.
    rows = session.execute(
        select(VersionRecord.model, VersionRecord.number, AliasRecord.alias)
        .outerjoin(AliasRecord)
        .where(VersionRecord.model.in_(names))
        .order_by(VersionRecord.model, VersionRecord.number)
    )
    for name, number, alias in rows:
        refs[name][str(number)] = refs[name][LATEST] = number
        if alias is not None:
            refs[name][alias] = number
    return refs
