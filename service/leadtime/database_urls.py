"""Database URLs as hosting providers print them, and how to show one without its password."""

from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

_EXPECTED = "use sqlite:///FILE or postgresql://USER:PASSWORD@HOST:PORT/DATABASE"


def parse_database_url(text: str) -> URL:
    """Raise a ValueError that quotes no part of the text, since any part may be a password."""
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        raise ValueError(f"this is not a database URL; {_EXPECTED}") from None
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
        # The rest of a password with a bare @ would be read, and later printed, as the host or database.
        if text.split(":", 2)[-1].count("@") > 1:
            raise ValueError("write an @ in the password as %40")
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise ValueError(f"only SQLite and Postgres are supported; {_EXPECTED}")
    if not url.database or url.database == ":memory:":
        raise ValueError("SQLite needs a file, since the API and its workers are separate processes")
    return url.set(drivername="sqlite", database=str(Path(url.database).expanduser().absolute()))


def describe_database(url: URL) -> str:
    """Which database this is, for a log or an error. The query is left out too: it can hold a password."""
    return url.set(drivername=url.get_backend_name(), query={}).render_as_string(hide_password=True)
