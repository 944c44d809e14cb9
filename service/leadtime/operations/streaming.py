"""A stored forecast as a reply, a chunk at a time, so that its size takes no memory."""

import io
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from leadtime.db.engine import Database
from leadtime.operations.forecasts import chunk_index, read_chunk
from leadtime.operations.records import ForecastRecord
from leadtime.tables.formats.arrow import ARROW
from leadtime.tables.formats.format import TableFormat
from leadtime.tables.formats.parquet import PARQUET
from leadtime.tables.replies import named_table
from leadtime_models.operating.issued import ID, SERIES, IssuedRows

_ROWS_A_CALL = 8192  # as Python objects a row takes ten times its size, and orjson holds the GIL


class Selection:
    """The rows of a forecast that a request asks for."""

    def __init__(
        self,
        database: Database,
        forecast: ForecastRecord,
        ids: Sequence[str] | None,
        offset: int,
        limit: int | None,
    ) -> None:
        self._database, self._forecast, self._ids = database, forecast, ids
        self._start, self._stop = offset, forecast.rows if limit is None else offset + limit
        self._columns: list[str] = forecast.summary["columns"]
        self._index = chunk_index(database, forecast.id, ids)

    def found(self) -> set[str]:
        """Those of the ids that the forecast has."""
        held = (
            read_chunk(self._database, self._forecast.id, *place[:2], []).series[ID] for place in self._index
        )
        return {id_ for ids in held for id_ in ids.filter(pc.is_in(ids, pa.array(self._ids))).to_pylist()}

    def tables(self) -> Iterator[pa.Table]:
        """At least one, which may be empty."""
        return (chunk.rows.select(self._columns) for chunk in self._chunks(self._columns))

    def totals(self) -> Iterator[pa.Table]:
        """Of the series that start among these rows."""
        for chunk in self._chunks([]):
            assert chunk.totals is not None
            ids = chunk.series[ID].take(pc.unique(chunk.rows[SERIES])).combine_chunks()
            yield chunk.totals.filter(pc.is_in(chunk.totals[ID], ids)).drop([ID])

    def _chunks(self, columns: Sequence[str]) -> Iterator[IssuedRows]:
        passed = 0
        for number, (share, position, rows) in enumerate(self._index, 1):
            if self._ids is None and passed + rows <= self._start and number < len(self._index):
                passed += rows
                continue
            chunk = read_chunk(self._database, self._forecast.id, share, position, columns)
            chunk = chunk if self._ids is None else chunk.of_series(self._ids)
            count = chunk.rows.num_rows
            start = min(max(self._start - passed, 0), count)
            yield IssuedRows(
                chunk.rows.slice(start, max(self._stop - passed - start, 0)), chunk.series, chunk.totals
            )
            if (passed := passed + count) >= self._stop:
                return


def json_pieces(head: dict[str, Any], tables: dict[str, Iterator[pa.Table]]) -> Iterator[bytes]:
    """One object, with each of the tables as a member."""
    yield orjson.dumps(head)[:-1]
    for name, parts in tables.items():
        first, comma = next(parts), b""
        yield b',"%b":{"columns":%b,"data":[' % (name.encode(), orjson.dumps(first.column_names))
        for table in chain([first], parts):
            for start in range(0, table.num_rows, _ROWS_A_CALL):
                yield comma + orjson.dumps(named_table(table.slice(start, _ROWS_A_CALL))["data"])[1:-1]
                comma = b","
        yield b"]}"
    yield b"}"


def file_pieces(parts: Iterator[pa.Table], file_format: TableFormat) -> Iterator[bytes]:
    first, write = next(parts), file_format.write
    assert write is not None
    if file_format not in (ARROW, PARQUET):
        header = len(write(first.slice(0, 0)))
        yield write(first)
        yield from (write(table)[header:] for table in parts)
        return
    sink = _Drain()
    with (pa.ipc.new_stream if file_format == ARROW else pq.ParquetWriter)(sink, first.schema) as writer:
        for table in chain([first], parts):
            writer.write_table(table.cast(first.schema))
            yield sink.take()
    yield sink.take()


class _Drain(io.RawIOBase):
    """A file whose bytes are taken away as they are written."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(self._pieces[-1])

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)
