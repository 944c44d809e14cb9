"""Bring a database to this program's schema, or say why that cannot be done."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import structlog
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, event, func, select
from sqlalchemy.exc import DBAPIError

from leadtime.database_urls import describe_database
from leadtime.db.engine import Database
from leadtime.db.failures import explain_failure
from leadtime.errors import DiskFull, StartupError
from leadtime.settings import Settings

VERSION_TABLE = "leadtime_schema"
_POSTGRES_LOCK = int.from_bytes(b"leadtime")
_POSTGRES_MAY_NOT_CREATE = ("42501", "3F000")  # no privilege; no schema that the role may use
_SQLITE_LOCK_SECONDS = 3600


def migrate(settings: Settings) -> None:
    """Run our migrations and then the queue's. Safe when several processes start at once."""
    from leadtime.db.queue import migrate_queue

    with _one_at_a_time(settings) as database:
        was_current = _upgrade(database)
        try:
            migrate_queue(settings)
        except DBAPIError as error:
            if not (was_current and isinstance(explain_failure(error), DiskFull)):
                raise
            structlog.get_logger().warning("the database's disk is full; stored versions are still served")
        if database.disk:
            with database.sqlite_connection() as sqlite:
                database.disk.prepare(sqlite)


def migrate_tables(settings: Settings) -> None:
    """Our own tables alone, for a command that does not use the queue."""
    with _one_at_a_time(settings) as database:
        _upgrade(database)


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", "leadtime_migrations:.")
    return config


def _upgrade(database: Database) -> bool:
    """Whether the schema was this program's already."""
    if database.is_sqlite:
        # Alembic alters a table by copying it and dropping the old one, which would cascade to other tables.
        event.listen(
            database.engine, "connect", lambda sqlite, _: sqlite.execute("PRAGMA foreign_keys = OFF")
        )
    with database.engine.begin() as connection:
        config = alembic_config(connection)
        scripts = ScriptDirectory.from_config(config)
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        current, head = context.get_current_revision(), scripts.get_current_head()
        if current == head:
            return True
        if current is not None and current not in {script.revision for script in scripts.walk_revisions()}:
            raise StartupError(
                f"The database is newer than this program: its schema is {current}, and this release knows "
                f"up to {head}. Upgrade Leadtime, or restore a backup from before the database was migrated."
            )
        command.upgrade(config, "head")
    return False


@contextmanager
def _one_at_a_time(settings: Settings) -> Iterator[Database]:
    with closing(Database(settings)) as database:
        lock = _sqlite_lock if database.is_sqlite else _postgres_lock
        if database.disk:
            database.disk.make_room()
        try:
            with lock(database):
                yield database
        except (DBAPIError, sqlite3.Error) as error:
            cause = str(getattr(error, "orig", error)).splitlines()[0]
            raise StartupError(
                f"Cannot use the database {describe_database(settings.url)}: {cause}. {_advice(error)}"
            ) from None


def _advice(error: Exception) -> str:
    if getattr(getattr(error, "orig", None), "sqlstate", None) in _POSTGRES_MAY_NOT_CREATE:
        return (
            "Leadtime makes its own tables, and a schema for its queue. Make its role the database's owner, "
            "or have the owner run: GRANT CREATE ON DATABASE name TO role; "
            "GRANT USAGE, CREATE ON SCHEMA public TO role;"
        )
    if isinstance(explain_failure(error), DiskFull):
        return "Free some space on its disk."
    return "Check LEADTIME_DATABASE_URL."


@contextmanager
def _sqlite_lock(database: Database) -> Iterator[None]:
    # The lock must outlast several connections, so it is an empty database beside the real one.
    path = f"{database.engine.url.database}.lock"
    with closing(sqlite3.connect(path, timeout=_SQLITE_LOCK_SECONDS, isolation_level=None)) as lock:
        lock.execute("PRAGMA journal_mode = MEMORY")
        lock.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def _postgres_lock(database: Database) -> Iterator[None]:
    # Waiting inside a query would deadlock with the holder's CREATE INDEX CONCURRENTLY, so ask again instead.
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        if connection.scalar(select(func.getdatabaseencoding())) == "SQL_ASCII":
            raise StartupError(
                f"The database {describe_database(database.engine.url)} has the encoding SQL_ASCII, which "
                "does not know characters from bytes. Make one with: "
                "CREATE DATABASE name ENCODING 'UTF8' TEMPLATE template0;"
            )
        while not connection.scalar(select(func.pg_try_advisory_lock(_POSTGRES_LOCK))):
            time.sleep(0.1)
        yield  # closing the engine ends the session, and the lock with it
