"""Tables as CSV, with text that a spreadsheet would run as a formula made harmless."""

import csv
import io
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from leadtime.tables.cells.distinct import matches, some
from leadtime.tables.iso import iso_text
from leadtime_models.data.types import column_type

_FORMULA = r"(?s)\s*[-=+@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}].*|[\t\r\n].*"
_SIGNED_NUMBER = r"[-+]\d+(\.\d+)?"


def write_csv(table: pa.Table, delimiter: str = ",") -> bytes:
    columns = [_cells(column) for column in table.columns]
    text = [column for column in columns if pa.types.is_string(column.type)]
    # Arrow quotes all text or none. A spreadsheet may split at a semicolon or tab too.
    quoting = (
        "needed" if any(some(pc.match_substring_regex(cells, r'[",;\t\r\n]')) for cells in text) else "none"
    )
    sink = pa.BufferOutputStream()
    sink.write(_header(tuple(table.column_names), delimiter))
    options = arrow_csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=quoting)
    arrow_csv.write_csv(pa.table(columns, table.column_names), sink, options)
    return bytes(sink.getvalue())


@lru_cache(maxsize=16)
def _header(names: tuple[str, ...], delimiter: str) -> bytes:
    line = io.StringIO()
    # Python quotes the characters of the line's end, so both are named here and one is cut again.
    writer = csv.writer(line, delimiter=delimiter, lineterminator="\r\n")
    writer.writerow(_defused(pa.array(names, pa.string())).to_pylist())
    return line.getvalue()[:-2].encode() + b"\n"


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column_type(column.type)
    if kind == "time":
        return iso_text(column)
    if kind == "category":
        return _defused(column.cast(pa.string()))
    return pc.if_else(pc.is_finite(column), column, None) if pa.types.is_floating(column.type) else column


def _defused(text: pa.Array) -> pa.Array:
    runs = pc.and_not(matches(text, _FORMULA), matches(text, _SIGNED_NUMBER))
    return pc.if_else(runs, pc.binary_join_element_wise("'", text, ""), text) if some(runs) else text
