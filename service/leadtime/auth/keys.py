"""Make, list and revoke keys. Only a key's SHA-256 is stored: keys are random, so no slow hash is needed."""

import re
import secrets
from contextlib import suppress
from hashlib import sha256
from typing import Literal

import structlog
from sqlalchemy import select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from leadtime.auth.records import KeyRecord
from leadtime.db.base import utc_now
from leadtime.db.engine import Database
from leadtime.errors import Conflict, Invalid, NotFound
from leadtime.names import NAME_PATTERN, NAME_RULE

Role = Literal["admin", "predict"]

FIRST_KEY_NAME = "admin"
ENVIRONMENT_KEY_NAME = "environment"


def digest_of(key: bytes) -> str:
    return sha256(key).hexdigest()


def create_key(database: Database, name: str, role: Role) -> str:
    """The new key, which cannot be had again."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise Invalid(f"A key's name is {NAME_RULE}.")
    key = f"lt_{secrets.token_urlsafe(32)}"
    try:
        with database.write() as session:
            session.add(KeyRecord(digest=digest_of(key.encode()), name=name, role=role))
    except IntegrityError:
        raise Conflict(f"There is already a key named {name!r}. Revoke it, or choose another name.") from None
    return key


def list_keys(database: Database) -> list[KeyRecord]:
    with database.read() as session:
        return list(session.scalars(select(KeyRecord).order_by(KeyRecord.created_at.desc())))


def revoke_key(database: Database, name: str) -> None:
    if database.disk:
        database.disk.make_room()
    with database.write() as session:
        if not _revoke(session, name):
            raise NotFound(f"No key in force is named {name!r}. `leadtime keys list` shows them.")


def create_first_key(database: Database) -> str | None:
    """An admin key if none has ever been made. Of several processes that start at once, one gets it."""
    if not list_keys(database):
        with suppress(Conflict):
            return create_key(database, FIRST_KEY_NAME, "admin")
    return None


def adopt_environment_key(database: Database, key: str) -> None:
    """Make LEADTIME_ADMIN_KEY an admin key, in place of its last value. Once revoked, a value stays so."""
    digest = digest_of(key.encode())
    # The conflict is with another process that starts at once and stores the same key.
    with suppress(IntegrityError), database.write() as session:
        known = session.get(KeyRecord, digest)
        if known is None:
            _revoke(session, ENVIRONMENT_KEY_NAME)
            session.add(KeyRecord(digest=digest, name=ENVIRONMENT_KEY_NAME, role="admin"))
        elif known.revoked_at is not None:
            structlog.get_logger().warning("LEADTIME_ADMIN_KEY holds a revoked key; set it to a new one")


def _revoke(session: Session, name: str) -> bool:
    statement = update(KeyRecord).filter_by(name=name, revoked_at=None).values(revoked_at=utc_now())
    return session.scalar(statement.returning(KeyRecord.digest)) is not None
