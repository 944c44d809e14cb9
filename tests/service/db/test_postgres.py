"""Postgres as people really have it."""

import secrets
from contextlib import closing
from urllib.parse import quote

import pytest
from sqlalchemy import make_url, text

from leadtime.db.engine import Database
from leadtime.db.migrate import migrate
from leadtime.errors import StartupError
from leadtime.settings import Settings
from tests.support.postgres import PostgresServer
from tests.support.waiting import free_port


def ask(url, query):
    with closing(Database(Settings(database_url=url))) as database, database.read() as session:
        return session.scalar(text(query))


def test_each_statement_sees_what_was_committed_whatever_the_servers_default(postgres, postgres_url):
    name = make_url(postgres_url).database
    postgres.execute(f"ALTER DATABASE {name} SET default_transaction_isolation = 'repeatable read'")
    migrate(Settings(database_url=postgres_url))
    with closing(Database(Settings(database_url=postgres_url))) as database:
        with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT"):
            pass  # which resets the connection's level on its way back to the pool
        for transaction in (database.read, database.write):
            with transaction() as session:
                assert session.scalar(text("SHOW transaction_isolation")) == "read committed"


@pytest.mark.parametrize(
    "form",
    [
        "{user}@127.0.0.1:{closed},{host}:{port}/{name}?target_session_attrs=read-write",
        "{user}@{socket}:{port}/{name}",
        "{user}@{host}:{port}?dbname={name}&options=-c%20search_path=public",
        "?service=mine",
    ],
)
def test_libpqs_forms_of_a_url(form, postgres_url, tmp_path, monkeypatch):
    url = make_url(postgres_url)
    if "socket" in form and url.host != "127.0.0.1":
        pytest.skip("the server's socket is on another machine")
    service = f"[mine]\nhost={url.host}\nport={url.port}\ndbname={url.database}\nuser={url.username}\n"
    (tmp_path / "services").write_text(f"{service}password={url.password}\n")
    monkeypatch.setenv("PGSERVICEFILE", str(tmp_path / "services"))
    given = "postgresql://" + form.format(
        user=f"{url.username}:{url.password}",
        host=url.host,
        port=url.port,
        name=url.database,
        closed=free_port(),
        socket=quote(ask(postgres_url, "SHOW unix_socket_directories"), safe=""),
    )
    migrate(Settings(database_url=given))
    assert ask(postgres_url, "SELECT count(*) FROM dbos.dbos_migrations") == 1
    assert ask(given, "SELECT current_database()") == url.database


def test_an_sql_ascii_database_gets_advice(postgres):
    name = f"leadtime_test_{secrets.token_hex(6)}"
    postgres.execute(f"CREATE DATABASE {name} ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    url = make_url(postgres.url).set(database=name).render_as_string(hide_password=False)
    with pytest.raises(StartupError, match=r"SQL_ASCII.*ENCODING 'UTF8'"):
        migrate(Settings(database_url=url))
    postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_a_role_without_create_gets_advice_that_works(postgres_url):
    owner, url, role = PostgresServer(postgres_url), make_url(postgres_url), f"role_{secrets.token_hex(6)}"
    owner.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'secret'")
    owner.execute("REVOKE ALL ON SCHEMA public FROM PUBLIC")
    settings = Settings(database_url=url.set(username=role, password="secret").render_as_string(False))
    for grant in ("USAGE, CREATE ON SCHEMA public", f"CREATE ON DATABASE {url.database}"):
        with pytest.raises(StartupError, match="GRANT CREATE ON DATABASE"):
            migrate(settings)
        owner.execute(f"GRANT {grant} TO {role}")
    migrate(settings)
    owner.execute(f"DROP OWNED BY {role} CASCADE; DROP ROLE {role}")
