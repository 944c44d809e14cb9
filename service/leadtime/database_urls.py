"""Database URLs as hosting providers print them, and how to show one without its password."""

import re
from pathlib import Path
from urllib.parse import quote, unquote, unquote_plus

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

_EXPECTED = "use sqlite:///FILE or postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
# The user and the password are cut off here, because providers print them with a bare @, / or ? in them.
_POSTGRES = re.compile(
    r"postgres(?:ql)?(?:\+\w+)?://"
    r"(?:(?P<user>[^:/?]*)(?::(?P<password>(?:(?!\?\w+=)[^@])*))?@)?"
    r"(?P<place>[^?]*)(?:\?(?P<query>.*))?"
)


def parse_database_url(text: str) -> URL:
    """Raise a ValueError that quotes no part of the text, since any part may be a password."""
    if postgres := _POSTGRES.fullmatch(text.strip()):
        return _postgres_url(**postgres.groupdict(""))
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        raise ValueError(f"this is not a database URL; {_EXPECTED}") from None
    if url.get_backend_name() != "sqlite":
        raise ValueError(f"only SQLite and Postgres are supported; {_EXPECTED}")
    if not url.database or url.database == ":memory:":
        raise ValueError("SQLite needs a file, since the API and its workers are separate processes")
    return url.set(drivername="sqlite", database=str(Path(url.database).expanduser().absolute()))


def describe_database(url: URL) -> str:
    """Which database this is, for a log or an error. The query is left out too: it can hold a password."""
    shown = url.set(drivername=url.get_backend_name(), query={}).render_as_string(hide_password=True)
    return f"{shown} at {url.query['host']}" if "host" in url.query else shown


def _postgres_url(user: str, password: str, place: str, query: str) -> URL:
    """libpq reads the hosts, the database and the options."""
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    # The rest of a password with a bare @ would be read, and later printed, as the host or database.
    if "@" in place or any("@" in option.partition("=")[0] for option in query.split("&")):
        raise ValueError("write an @ in the password as %40")
    options = "&".join(map(_encoded, filter(None, query.split("&"))))
    try:
        read = conninfo_to_dict(f"postgresql://{place}{'?' if options else ''}{options}")
    except (ProgrammingError, UnicodeError):
        raise ValueError(f"libpq does not know a part or an option of this URL; {_EXPECTED}") from None
    given = {name: str(value) for name, value in read.items()}
    hosts, ports = given.pop("host", "").split(","), given.pop("port", "").split(",")
    ports *= len(hosts) if len(ports) == 1 else 1
    if len(ports) != len(hosts) or not all(port.isdecimal() for port in ports if port):
        raise ValueError(f"this is not a database URL; {_EXPECTED}")
    url = URL.create(
        "postgresql+psycopg",
        given.pop("user", unquote(user)) or None,
        given.pop("password", unquote(password)) or None,
        database=given.pop("dbname", None),
        query=given,
    )
    if len(hosts) == 1 and not hosts[0].startswith(("/", "@")):
        return url.set(host=hosts[0] or None, port=int(ports[0]) if ports[0] else None)
    return url.update_query_dict(
        {"host": ",".join(hosts)} | ({"port": ",".join(ports)} if any(ports) else {})
    )


def _encoded(option: str) -> str:
    """libpq refuses a bare = or space in a value, and in `options` other tools write a space as +."""
    name, _, value = option.partition("=")
    return f"{name}={quote(unquote_plus(value) if name == 'options' else unquote(value), safe='')}"
