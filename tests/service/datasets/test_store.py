from contextlib import closing
from datetime import timedelta

import pyarrow as pa
import pytest
from sqlalchemy import func, select, update

from leadtime.datasets import chunks, store
from leadtime.datasets.fingerprint import fingerprint
from leadtime.datasets.records import Chunk, Dataset
from leadtime.db.base import utc_now
from leadtime.db.engine import Database
from leadtime.db.migrate import migrate_tables
from leadtime.errors import Conflict, NotFound
from leadtime.registry.records import ModelRecord, VersionRecord
from leadtime.settings import Settings
from leadtime.tables.formats import PARQUET
from leadtime.tables.raw import ReadTable
from leadtime_models.data.file_facts import header_times, row_number
from tests.service.tables.support import read

CSV = "id,store,y\n" + "".join(f"row {n},s{n % 3},{n}.5\n" for n in range(1000))


@pytest.fixture
def database(database_url, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 4000)
    migrate_tables(settings := Settings(database_url=database_url))
    with closing(Database(settings)) as database:
        yield database


def stored(database):
    """How many datasets and chunks there are."""
    with database.read() as session:
        return tuple(session.scalar(select(func.count()).select_from(kind)) for kind in (Dataset, Chunk))


def test_rows_come_back_across_chunks(database):
    table = read(CSV).table
    dataset = store.save_dataset(database, ReadTable(table))
    assert stored(database)[1] > 3
    assert store.load_table(database, dataset.id).to_pydict() == table.to_pydict()
    for offset, limit in [(0, 1), (100, 500), (999, 5), (1000, 5), (10**30, 5)]:
        page = store.load_rows(database, dataset.id, offset, limit)
        assert page.to_pydict() == table.slice(min(offset, 1000), limit).to_pydict()
    store.delete_dataset(database, dataset.id)
    assert stored(database) == (0, 0)
    with pytest.raises(NotFound):
        store.load_table(database, dataset.id)


def test_an_upload_shows_nothing_until_it_is_whole_and_leaves_nothing_if_it_fails(database, monkeypatch):
    encode, seen = chunks.encode, []

    def failing(rows):
        seen.append(stored(database))
        if len(seen) == 3:
            raise MemoryError
        return encode(rows)

    monkeypatch.setattr(chunks, "encode", failing)
    with pytest.raises(MemoryError):
        store.save_dataset(database, read(CSV))
    assert seen == [(0, 0), (0, 1), (0, 2)]
    assert stored(database) == (0, 0)


def test_chunks_of_a_killed_upload_are_swept_once_old(database):
    kept = store.save_dataset(database, read("y\n1\n"))
    with database.write() as session:
        session.add(Chunk(dataset_id="killed", first_row=0, rows=1, parquet=b"x"))
    store.sweep_datasets(database)
    assert stored(database) == (1, 2)
    with database.write() as session:
        session.execute(update(Chunk).values(created_at=utc_now() - timedelta(days=1)))
    store.sweep_datasets(database)
    assert stored(database) == (1, 1)
    assert store.load_table(database, kept.id).num_rows == 1


def test_an_inline_dataset_goes_with_its_last_version(database):
    uploaded, waiting, used = (
        store.save_dataset(database, read("y\n1\n"), inline) for inline in (False, True, True)
    )
    with database.write() as session:
        session.add(ModelRecord(name="m", last_number=1, revision=1, created_at=utc_now()))
        session.flush()
        session.add(VersionRecord(model="m", number=1, dataset_id=used.id, description={}))
        for dataset in (uploaded, used):
            store.release_dataset(session, dataset.id, timedelta(0))
    store.sweep_datasets(database)
    with pytest.raises(Conflict, match="version"):
        store.delete_dataset(database, used.id)
    with database.write() as session:
        session.delete(session.get(VersionRecord, ("m", 1)))
    store.sweep_datasets(database)
    with database.read() as session:
        assert set(session.scalars(select(Dataset.id))) == {uploaded.id, waiting.id}


def test_the_fingerprint_follows_content_alone():
    table = read(CSV).table
    in_pieces = pa.concat_tables([table.slice(0, 7), table.slice(7)])
    assert fingerprint(table) == fingerprint(in_pieces) == fingerprint(read(PARQUET.write(table)).table)
    others = [
        CSV.replace("999.5", "999.6"),
        CSV.replace("999.5", ""),
        CSV.replace("store", "shop"),
        CSV.replace("s2", "s3"),
    ]
    assert len({fingerprint(read(text).table) for text in [CSV, *others]}) == 5


def test_a_stored_table_remembers_its_file(database):
    text = "Title\n\nid,2024-01,2024-02\n" + "".join(f"row {n},1,2\n\n" for n in range(4, 2000, 2))
    table = store.load_table(database, store.save_dataset(database, read(text)).id)
    assert stored(database)[1] > 3
    assert [f"row {row_number(table, index)}" for index in range(len(table))] == table["id"].to_pylist()
    assert header_times(table) == {"2024-01": "2024-01-01", "2024-02": "2024-02-01"}
