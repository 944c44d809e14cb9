"""Joining and matching tables that were read at different times, and so may differ in their types."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadtime_models.data.names import find_names
from leadtime_models.data.types import column_type, labels, one_array
from leadtime_models.series.arrays import Indexes, distinct

_TEXT = pa.dictionary(pa.int32(), pa.string())


def renamed(table: pa.Table, names: Sequence[str]) -> pa.Table:
    """With these spellings for the columns that differ from them only in case or outer spaces."""
    spelt = dict(zip(find_names(names, table.column_names), names, strict=True))
    return table.rename_columns([spelt.get(place, name) for place, name in enumerate(table.column_names)])


def stack(tables: Sequence[pa.Table], zone: str | None = None) -> pa.Table:
    """One under another, empty where a table lacks a column. Times with no offset are in `zone`."""
    if len(tables) == 1:
        return tables[0]
    names: list[str] = []
    alike = []
    for table in tables:
        alike.append(renamed(table, names) if table.column_names != names else table)
        names += [name for name in alike[-1].column_names if name not in names]
    columns = []
    for name in names:
        parts = [table[name] if name in table.column_names else pa.nulls(len(table)) for table in alike]
        common = _common_type([part.type for part in parts if part.null_count < len(part)] or [parts[0].type])
        converted = [_converted(part, common, zone) for part in parts]
        columns.append(
            pa.chunked_array([c for part in converted for c in getattr(part, "chunks", [part])], common)
        )
    return pa.table(columns, names).unify_dictionaries()


def _common_type(types: list[pa.DataType]) -> pa.DataType:
    if len(set(types)) == 1:
        return types[0]
    if all(column_type(each) in ("number", "boolean") for each in types):
        return pa.float64() if any(map(pa.types.is_floating, types)) else pa.int64()
    if all(pa.types.is_date(each) or pa.types.is_timestamp(each) for each in types):
        return next(filter(pa.types.is_timestamp, types), pa.date32())
    return _TEXT


def _converted(column: pa.ChunkedArray, wanted: pa.DataType, zone: str | None) -> pa.ChunkedArray:
    if column.type == wanted:
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), wanted)
    if wanted == _TEXT:
        return labels(column).dictionary_encode()
    if pa.types.is_timestamp(wanted):
        own_zone = getattr(column.type, "tz", None)
        column = column.cast(pa.timestamp("us", own_zone and (zone or own_zone)))
        if own_zone and not wanted.tz:
            column = pc.local_timestamp(column)
        elif wanted.tz and not own_zone:
            column = pc.assume_timezone(column, zone or wanted.tz, ambiguous="earliest", nonexistent="latest")
    return column.cast(wanted, safe=False)


def row_codes(table: pa.Table, names: Sequence[str], start: Indexes | None = None) -> Indexes:
    """Numbers from 0 up, equal for the rows that agree in these columns and in `start`."""
    codes = np.zeros(table.num_rows, np.int64) if start is None else distinct(start)[1]
    for name in names:
        coded = one_array(table[name]).dictionary_encode()
        size = len(coded.dictionary) + 1
        codes = distinct(codes * size + coded.indices.fill_null(size - 1).to_numpy())[1]
    return codes


def find_series(table: pa.Table, id_columns: Sequence[str]) -> tuple[pa.Table, Indexes]:
    """The first row of each series, in the table's order, and each row's series."""
    coded = pa.array(row_codes(table, id_columns)).dictionary_encode()
    series = coded.indices.to_numpy()
    firsts = np.empty(len(coded.dictionary), np.int64)
    firsts[series[::-1]] = np.arange(len(series))[::-1]
    return table.take(firsts), series


def id_texts(table: pa.Table, id_columns: Sequence[str]) -> pa.Array:
    """Each row's id as one text, which is the same whatever type the columns were read as."""
    if not id_columns:
        return pa.repeat("", table.num_rows)
    return pc.binary_join_element_wise(*(labels(table[name]).fill_null("") for name in id_columns), "\x1f")


def places_in(texts: pa.Array, known: pa.Array) -> Indexes:
    """-1 for a text that is not known."""
    places: Indexes = pc.index_in(texts, known).fill_null(-1).to_numpy().astype(np.int64)
    return places
