from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module
from pathlib import Path

from alembic.autogenerate import compare_metadata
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

    for command in (["serve", "--port", "0"], ["worker"]):
        result = run_leadtime(database_url, *command)
        assert result.returncode == 1
        assert "The database is newer than this program" in result.stderr
