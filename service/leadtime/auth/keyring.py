"""The keys in force, in memory."""

from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from leadtime.auth.keys import digest_of
from leadtime.auth.records import KeyRecord
from leadtime.db.watcher import Watcher


class Caller(NamedTuple):
    name: str
    is_admin: bool


class Keyring:
    def __init__(self, watcher: Watcher) -> None:
        self.keys_required = True  # until the database says that no key has ever been made
        self._callers: dict[str, Caller] = {}
        self._counts: tuple[int, int] | None = None
        self._watcher = watcher
        watcher.add(self._load)

    def peek(self, key: bytes) -> Caller | None:
        return self._callers.get(digest_of(key))

    async def look_again(self, key: bytes) -> Caller | None:
        """For a key that `peek` does not know: it may have been made a moment ago."""
        await self._watcher.catch_up()
        return self.peek(key)

    def _load(self, session: Session) -> None:
        made, revoked = session.execute(select(func.count(), func.count(KeyRecord.revoked_at))).one()
        if (made, revoked) == self._counts:
            return
        in_force = session.scalars(select(KeyRecord).filter_by(revoked_at=None))
        self._callers = {key.digest: Caller(key.name, key.role == "admin") for key in in_force}
        self.keys_required = made > 0
        self._counts = (made, revoked)
