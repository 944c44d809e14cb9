import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import select, text

from leadtime.db.engine import Database
from leadtime.settings import Settings


@pytest.fixture
def database(database_url):
    with closing(Database(Settings(database_url=database_url))) as database:
        with database.write() as session:
            session.execute(text("CREATE TABLE counter AS SELECT 0 AS n"))
        yield database


def count(database):
    with database.read() as session:
        return session.scalar(text("SELECT n FROM counter"))


def test_a_reader_does_not_wait_for_a_writer_and_an_error_undoes_the_write(database):
    with pytest.raises(KeyError), database.write() as session:
        session.execute(text("UPDATE counter SET n = 1"))
        assert count(database) == 0
        raise KeyError
    assert count(database) == 0


def test_writers_that_read_first_do_not_fail_each_other(database):
    def add_one(_):
        with database.write() as session:
            session.execute(text("SELECT n FROM counter"))
            session.execute(text("UPDATE counter SET n = n + 1"))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_one, range(40)))
    assert count(database) == 40


def test_the_clock_gives_epoch_seconds(database):
    with database.read() as session:
        assert session.scalar(select(database.clock())) == pytest.approx(time.time(), abs=300)
