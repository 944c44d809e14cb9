"""A query only reads its source, within the limits, on real SQLite and Postgres."""

import datetime

import pytest
from sqlalchemy import NullPool, create_engine

from leadtime.database_urls import parse_database_url
from leadtime.db.migrate import migrate_tables
from leadtime.errors import SourceAway, TooLarge
from leadtime.limits import Limits
from leadtime.settings import Settings
from leadtime.tables.options import ReadOptions
from leadtime.tables.sources.query import SourceQuery, read_source
from leadtime_models.errors import InputError

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


@pytest.fixture
def source(database_url):
    with create_engine(parse_database_url(database_url), poolclass=NullPool).begin() as connection:
        connection.exec_driver_sql("CREATE TABLE sales (day date, store text, units numeric(8, 3))")
        connection.exec_driver_sql(
            "INSERT INTO sales VALUES ('2025-01-02', '007', 1.234), ('2025-01-03', 'a', NULL)"
        )
    return database_url


def read(url, query, **limits):
    settings = Settings(sources={"warehouse": url}, limits=Limits(**limits))
    return read_source(SourceQuery(source="warehouse", query=query), ReadOptions(), settings).table


def test_rows_are_typed_as_a_file_of_them_would_be(source):
    rows = read(source, "-- the week\nSELECT * FROM sales WHERE store NOT LIKE '%:x;%' ORDER BY day;")
    assert rows.to_pydict() == {
        "day": [datetime.date(2025, 1, 2), datetime.date(2025, 1, 3)],
        "store": ["007", "a"],
        "units": [1.234, None],
    }


def test_a_query_cannot_write(source, tmp_path):
    other = tmp_path / "other.db"
    for query in (
        "DELETE FROM sales",
        "SELECT 1; DELETE FROM sales",
        "SELECT 1; COMMIT; DELETE FROM sales; COMMIT",
        "WITH gone AS (DELETE FROM sales RETURNING *) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM sales RETURNING *",
        "SELECT * INTO copy FROM sales",
        "SELECT * FROM sales FOR UPDATE",
        "SELECT set_config('statement_timeout', '0', false)",
        "SELECT lo_create(0)",
        f"ATTACH '{other}' AS other",
        f"VACUUM INTO '{other}'",
    ):
        with pytest.raises(InputError, match="only reads"):
            read(source, query)
    assert (read(source, "SELECT * FROM sales").num_rows, other.exists()) == (2, False)


def test_a_query_stops_at_the_limits(source):
    with pytest.raises(TooLarge, match="LEADTIME_MAX_ROWS"):
        read(source, ENDLESS.format("i"), max_rows=1000)
    with pytest.raises(InputError, match="LEADTIME_MAX_QUERY_SECONDS"):
        read(source, ENDLESS.format("max(i)"), max_query_seconds=1)


def test_a_leadtime_database_is_no_source(database_url):
    migrate_tables(Settings(database_url=database_url))
    with pytest.raises(InputError, match="Leadtime database"):
        read(database_url, "SELECT 1")


def test_no_message_shows_the_url(source):
    with pytest.raises(SourceAway) as refusal:
        read(source.replace("?", "-hidden?") if "?" in source else f"{source}-hidden", "SELECT 1")
    assert "hidden" not in str(refusal.value)
    assert refusal.value.__suppress_context__
    with pytest.raises(ValueError, match="as JSON") as invalid:
        Settings(sources='{"warehouse": "hidden"}')
    assert "hidden" not in str(invalid.value)
