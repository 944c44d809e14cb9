from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module
from pathlib import Path

import alembic.command
from alembic.autogenerate import compare_metadata
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect, text

import leadtime
from leadtime.db.base import Base
from leadtime.db.engine import Database
from leadtime.db.migrate import VERSION_TABLE, migrate_tables
from leadtime.settings import Settings
from tests.support.processes import run_leadtime


def test_the_migrations_build_what_the_records_describe(database_url):
    for records in Path(leadtime.__file__).parent.glob("*/records.py"):
        import_module(f"leadtime.{records.parent.name}.records")
    settings = Settings(database_url=database_url)
    migrate_tables(settings)

    with closing(Database(settings)) as database, database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, Base.metadata) == []
        for table in Base.metadata.tables.values():  # Alembic does not compare primary keys
            built = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert built == table.primary_key.columns.keys()


def test_several_may_migrate_at_once(database_url):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: run_leadtime(database_url, "migrate"), range(3)))

    assert [(result.returncode, result.stderr) for result in results] == [(0, "")] * 3
    with closing(Database(Settings(database_url=database_url))) as database, database.read() as session:
        assert session.scalar(text(f"SELECT count(*) FROM {VERSION_TABLE}")) == 1


def test_a_newer_database_is_refused(database_url):
    settings = Settings(database_url=database_url)
    migrate_tables(settings)
    with closing(Database(settings)) as database, database.write() as session:
        session.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))

    command = ["serve", "--port", "0"] if database_url.startswith("sqlite") else ["worker"]
    result = run_leadtime(database_url, *command)
    assert result.returncode == 1
    assert "The database is newer than this program" in result.stderr


def test_a_migration_that_rebuilds_a_table_keeps_the_rows_that_refer_to_it(sqlite_url, monkeypatch):
    upgrade = alembic.command.upgrade

    def upgrade_and_rebuild(config, revision):
        upgrade(config, revision)
        connection = config.attributes["connection"]
        connection.execute(text("INSERT INTO models VALUES ('m', 1, 1, 1, 0, 0)"))
        connection.execute(text("INSERT INTO versions VALUES ('m', 1, 0, NULL, '{}', '{}')"))
        connection.execute(text("INSERT INTO version_parts VALUES ('m', 1, 'checkpoint', 0, 'kept')"))
        with Operations(MigrationContext.configure(connection)).batch_alter_table("versions") as versions:
            versions.alter_column("description", nullable=True)

    monkeypatch.setattr(alembic.command, "upgrade", upgrade_and_rebuild)
    migrate_tables(settings := Settings(database_url=sqlite_url))
    with closing(Database(settings)) as database, database.read() as session:
        assert session.scalar(text("SELECT data FROM version_parts")) == "kept"
