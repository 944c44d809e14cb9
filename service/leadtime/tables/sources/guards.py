"""Connections to a source on which a query can only read, and can be stopped.

The database itself enforces this where it can. Nothing here parses SQL.
"""

import re
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, inspect

from leadtime_models.errors import InputError

_OWN_TABLE = "leadtime_schema"
_CONNECT_SECONDS = 10
_STARTS_AS_A_QUERY = re.compile(r"(?is)(\s|\(|--[^\n]*+|/\*.*?\*/)*+(select|with|values|table)\b")
_SQLITE_READS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
# A read-only transaction still lets these read files, signal sessions, or write through another connection.
_POSTGRES_VOLATILE = """
    SELECT DISTINCT proname FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
    WHERE provolatile = 'v' AND (lanname IN ('c', 'internal') OR pronamespace = 'pg_catalog'::regnamespace)
    AND NOT 'internal'::regtype = ANY (proargtypes)
"""
_POSTGRES_HARMLESS = {
    "random",
    "random_normal",
    "clock_timestamp",
    "timeofday",
    "gen_random_uuid",
    "pg_sleep",
}

Stop = Callable[[], None]


def check_query(query: str) -> None:
    """What can be told without asking the source."""
    if not _STARTS_AS_A_QUERY.match(query) or "\0" in query:
        raise not_a_read("It must start with SELECT or WITH.")


def not_a_read(cause: str) -> InputError:
    return InputError(f"A query is one statement that only reads its source. {cause}", ("query",))


def source_engine(url: URL) -> Engine:
    if url.get_backend_name() == "sqlite":
        file = f"{Path(url.database or '').expanduser().absolute().as_uri()}?mode=ro"
        return create_engine("sqlite://", creator=lambda: sqlite3.connect(file, uri=True), poolclass=NullPool)
    if url.get_backend_name() in ("postgres", "postgresql"):
        query = {"connect_timeout": str(_CONNECT_SECONDS), "application_name": "leadtime", **url.query}
        url = url.set(drivername="postgresql+psycopg", query=query)
    return create_engine(url, poolclass=NullPool, hide_parameters=True)


def restrict(connection: Connection, query: str, seconds: int, cell_bytes: int) -> tuple[str, Stop]:
    """The statement to run, and a function that stops it from another thread."""
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "postgresql":
        _restrict_postgres(connection, query, seconds)
        return query, driver.cancel_safe
    _refuse_own(inspect(connection).has_table(_OWN_TABLE))
    if connection.dialect.name == "sqlite":
        driver.set_authorizer(lambda action, *_: 0 if action in _SQLITE_READS else sqlite3.SQLITE_DENY)
        driver.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, cell_bytes)
        return query, driver.interrupt
    if ";" in (query := query.strip().removesuffix(";")):
        raise not_a_read("It holds a semicolon.")
    if connection.dialect.name in ("mysql", "mariadb"):
        connection.exec_driver_sql("START TRANSACTION READ ONLY")
    return f"SELECT * FROM ({query}\n) AS source_rows", getattr(driver, "interrupt", connection.invalidate)


def _restrict_postgres(connection: Connection, query: str, seconds: int) -> None:
    """The query then runs as a cursor's declaration, which can hold nothing but one SELECT."""
    ask = connection.exec_driver_sql
    ask("SET TRANSACTION READ ONLY")
    ask(f"SET LOCAL statement_timeout = {1000 * seconds}")  # holds even if this process dies
    _refuse_own(ask(f"SELECT 1 FROM pg_catalog.pg_class WHERE relname = '{_OWN_TABLE}'").first() is not None)
    words = set(re.findall(r"\w+", query.lower())) - _POSTGRES_HARMLESS
    if called := sorted(words.intersection(ask(_POSTGRES_VOLATILE).scalars())):
        raise not_a_read(f"{called[0]} can do more than that.")
    if 'u&"' in query.lower():
        raise not_a_read("Write its names without Unicode escapes.")


def _refuse_own(is_own: bool) -> None:
    """Known by its tables, since one database can have many URLs."""
    if is_own:
        raise InputError("This source is a Leadtime database, which cannot be a source.", ("source",))
