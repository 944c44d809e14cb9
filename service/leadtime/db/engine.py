"""Connections and transactions, the same on SQLite and Postgres."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from sqlalchemy import URL, ColumnElement, Connection, Double, Engine, create_engine, event, literal_column
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from leadtime.db.disk import SMALL_BYTES, SqliteDisk, used_bytes
from leadtime.db.failures import database_away, explain_failure
from leadtime.errors import DiskFull
from leadtime.settings import Settings

SQLITE_BUSY_SECONDS = 30
_READ_ONLY = "leadtime_read_only"
_USED_AT_BEGIN, _DELETES = "leadtime_used_bytes", "leadtime_deletes"  # of a SQLite transaction
# libpq's names. Any of them in the URL's query wins.
_POSTGRES_DEFAULTS = {
    "application_name": "leadtime",
    "client_encoding": "utf8",
    "connect_timeout": "2",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}


class Database:
    """`read()` and `write()` raise Unavailable while the database is away, and DiskFull."""

    def __init__(self, settings: Settings) -> None:
        self.settings, url = settings, settings.url
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.disk = SqliteDisk(Path(str(url.database))) if self.is_sqlite else None
        self.engine = _sqlite_engine(url, self.disk) if self.disk else _postgres_engine(settings)
        self._reader = self.engine.execution_options(**{_READ_ONLY: True})
        # A frozen server keeps its connections open, so only someone who watches it can tell.
        self.is_frozen: Callable[[], bool] = lambda: False

    def read(self) -> AbstractContextManager[Session]:
        """A session that never waits for a writer. Its records stay usable after the block."""
        return self._transaction(self._reader, commit=False)

    def write(self) -> AbstractContextManager[Session]:
        """A session that commits if the block ends well. On SQLite it holds the one write lock: be brief."""
        return self._sqlite_write(self.disk) if self.disk else self._transaction(self.engine, commit=True)

    def clock(self) -> ColumnElement[float]:
        """SQL for the database's own time in epoch seconds, which every machine agrees on."""
        if self.is_sqlite:
            return literal_column("((julianday('now') - 2440587.5) * 86400.0)", Double)
        return literal_column("CAST(extract(epoch FROM clock_timestamp()) AS double precision)", Double)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def sqlite_connection(self) -> Iterator[sqlite3.Connection]:
        """For what SQLite does only outside a transaction."""
        with self.engine.connect() as connection:
            yield _driver(connection)

    @contextmanager
    def _sqlite_write(self, disk: SqliteDisk) -> Iterator[Session]:
        try:
            with self._transaction(self.engine, commit=True) as session:
                yield session
                session.flush()
                connection = session.connection()
                grown = used_bytes(_driver(connection)) - connection.info[_USED_AT_BEGIN]
                if grown > SMALL_BYTES or not connection.info[_DELETES]:
                    disk.check_growth(_driver(connection), grown)
        except DiskFull:
            with suppress(SQLAlchemyError), self.sqlite_connection() as sqlite:
                disk.empty_log(sqlite)
            raise
        if grown:
            with self.sqlite_connection() as sqlite:
                disk.settle(sqlite, grown)

    @contextmanager
    def _transaction(self, engine: Engine, *, commit: bool) -> Iterator[Session]:
        if self.is_frozen():
            raise database_away()
        try:
            with Session(engine, expire_on_commit=False, info={"settings": self.settings}) as session:
                yield session
                if commit:
                    session.commit()
        except SQLAlchemyError as error:
            if problem := explain_failure(error):
                raise problem from error
            raise


def _postgres_engine(settings: Settings) -> Engine:
    url = settings.url
    engine = create_engine(
        url.set(query={**_POSTGRES_DEFAULTS, **url.query}),
        isolation_level="READ COMMITTED",  # each statement must see what was committed before it
        pool_pre_ping=True,
        pool_size=8,
        max_overflow=8,
        pool_timeout=10,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        # A process that freezes inside a transaction loses its locks about when it is taken for dead.
        milliseconds = round(1000 * max(settings.worker_timeout_seconds, 5))
        connection.execute(f"SET idle_in_transaction_session_timeout = {milliseconds}")
        connection.execute("SET default_transaction_isolation = 'read committed'")  # for lone statements
        connection.commit()

    return engine


def _sqlite_engine(url: URL, disk: SqliteDisk) -> Engine:
    engine = create_engine(
        url, connect_args={"timeout": SQLITE_BUSY_SECONDS}, max_overflow=-1, hide_parameters=True
    )
    event.listen(engine, "connect", _configure_sqlite)
    event.listen(engine, "begin", _begin_sqlite)

    @event.listens_for(engine, "before_cursor_execute")
    def let_deletions_through(connection: Connection, _cursor: Any, statement: str, *_rest: Any) -> None:
        if statement.startswith("DELETE"):
            connection.info[_DELETES] = True
            disk.make_room()

    return engine


def _driver(connection: Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.driver_connection)


def _configure_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    connection.isolation_level = None  # the driver begins nothing by itself; _begin_sqlite does
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")
    # Some builds zero each freed page by way of the log, so that deleting takes as much room as it frees.
    connection.execute("PRAGMA secure_delete = FAST")
    connection.execute(f"PRAGMA journal_size_limit = {64 * 2**20}")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads and then writes fails at once if another wrote in between, whatever the
    # busy timeout. So one that may write takes the lock first.
    read_only = connection.get_execution_options().get(_READ_ONLY)
    connection.exec_driver_sql("BEGIN" if read_only else "BEGIN IMMEDIATE")
    if not read_only:
        connection.info.update({_USED_AT_BEGIN: used_bytes(_driver(connection)), _DELETES: False})
