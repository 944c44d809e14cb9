"""A table from a query on one of the operator's databases. No message shows anything of a source's URL."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, CursorResult, make_url
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from leadtime.budget import reserve
from leadtime.errors import SourceAway
from leadtime.limits import Limits
from leadtime.settings import Settings
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import RawTable, ReadTable, shown
from leadtime.tables.sources.guards import check_query, restrict, source_engine
from leadtime.tables.typed import type_table
from leadtime_models.data.types import label, labels
from leadtime_models.errors import InputError, listing

_BATCH_BYTES = 2**20  # as Arrow; Python's objects take about ten times that
_PEAK_COPIES = 3
_LONGEST_CELL_BYTES = 16 * 2**20


class SourceQuery(BaseModel):
    """The rows of a query, in place of a table."""

    model_config = ConfigDict(extra="forbid")

    source: str = Field(description="A name in `LEADTIME_SOURCES`.")
    query: str = Field(max_length=100_000, description="One statement that only reads.")

    def check(self, settings: Settings) -> None:
        if self.source not in settings.sources:
            known = f"There are {listing(settings.sources)}." if settings.sources else "There are none."
            message = f"There is no source {shown(self.source)}. {known} The operator sets LEADTIME_SOURCES."
            raise InputError(message, ("source",))
        check_query(self.query)


class NoRows(InputError):
    pass


def read_source(asked: SourceQuery, options: ReadOptions, settings: Settings) -> ReadTable:
    asked.check(settings)
    options.refuse_file_options("a query")
    try:
        connection = source_engine(make_url(settings.sources[asked.source])).connect()
    except (SQLAlchemyError, ImportError) as error:
        cause = "its driver is not installed" if isinstance(error, ImportError) else "it refused or is away"
        raise _away(asked, cause) from None
    with connection:  # never committed
        raw = _run(connection, asked, settings.limits)
    if not raw.rows:
        raise NoRows("The query gave no rows.", ("query",))
    return type_table(raw, options, settings.limits)


def _run(connection: Connection, asked: SourceQuery, limits: Limits) -> RawTable:
    try:
        statement, stop = restrict(connection, asked.query, limits.max_query_seconds, _LONGEST_CELL_BYTES)
    except SQLAlchemyError:
        raise _away(asked, "it is not a database that can be read") from None
    late = threading.Event()

    def stop_late() -> None:
        late.set()
        with suppress(Exception):
            stop()

    timer = threading.Timer(limits.max_query_seconds, stop_late)
    timer.start()
    try:
        options = {"stream_results": True, "no_parameters": True}  # a % in the query is then just a %
        with connection.exec_driver_sql(statement, execution_options=options) as result:
            names, batches = list(result.keys()), list(_batches(result, limits, late))
    except SQLAlchemyError as error:
        if not late.is_set():
            raise _refusal(asked, error) from None
    finally:
        timer.cancel()
    if late.is_set():
        raise InputError(
            f"The query took more than {limits.max_query_seconds:,} seconds. "
            "Make it quicker, or raise LEADTIME_MAX_QUERY_SECONDS.",
            ("query",),
        )
    return RawTable(names, [_joined(chunks) for chunks in zip(*batches, strict=True)])


def _batches(result: CursorResult[Any], limits: Limits, late: threading.Event) -> Iterator[list[pa.Array]]:
    size, count, nbytes = 8, 0, 0
    while not late.is_set() and (rows := result.fetchmany(size)):
        columns = [_array(cells) for cells in zip(*rows, strict=True)]
        added = sum(column.nbytes for column in columns)
        count, nbytes = count + len(rows), nbytes + added
        limits.check_shape(count, len(columns))
        limits.check_size("max_body_bytes", nbytes, "The size of the query's rows in bytes")
        reserve(_PEAK_COPIES * added, "The query's table")
        size = max(1, min(4 * size, _BATCH_BYTES * len(rows) // max(added, len(rows))))
        yield columns


def _array(cells: Sequence[Any]) -> pa.Array:
    if isinstance(next((cell for cell in cells if cell is not None), None), Decimal):
        cells = [
            cell if cell is None else int(cell) if cell.as_tuple()[2] == 0 else float(cell) for cell in cells
        ]
    with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
        array = pa.array(cells)
        if not (pa.types.is_nested(array.type) or isinstance(array.type, pa.BaseExtensionType)):
            return array
    return pa.array([None if cell is None else label(cell) for cell in cells], pa.string())


def _joined(chunks: Sequence[pa.Array]) -> pa.ChunkedArray:
    """SQLite's cells have their own types, so batches may differ."""
    with suppress(pa.ArrowException):
        tables = [pa.table({"": chunk}) for chunk in chunks]
        return pa.concat_tables(tables, promote_options="permissive").column(0)
    return pa.chunked_array([labels(chunk) for chunk in chunks])


def _refusal(asked: SourceQuery, error: SQLAlchemyError) -> Exception:
    if not isinstance(error, DBAPIError) or error.connection_invalidated:
        return _away(asked, "the connection broke")
    cause = str(error.orig).partition("\n")[0][:300]
    message = (
        f"Source {shown(asked.source)} refused the query, which is one statement that only reads: {cause}"
    )
    return InputError(message, ("query",))


def _away(asked: SourceQuery, cause: str) -> SourceAway:
    return SourceAway(f"Source {shown(asked.source)} cannot be read: {cause}. Check it in LEADTIME_SOURCES.")
