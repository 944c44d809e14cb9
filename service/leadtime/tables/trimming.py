"""Takes out of a sheet what is not data: empty rows and columns, repeated headers, totals and footnotes."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leadtime.tables.cells.distinct import PADDING, count, every
from leadtime.tables.header import Header, Row, is_time, is_value, skipped_rows
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import RawTable
from leadtime.tables.stacked import first_table

_MOST_NOTES = 50
_TOTAL = re.compile(
    r"(?i)((grand|overall) )?(totals?|sum|summe|gesamt|gesamtergebnis|totale|totaal)( \w+)?:?"
)
_NOTE = re.compile(r"[#*©`(\[]|\w[\w ]*: ")


def trim(raw: RawTable, header: Header, options: ReadOptions) -> RawTable:
    is_full = [pa.types.is_primitive(column.type) and not column.null_count for column in raw.columns]
    if sum(is_full) > 1 and all(raw.names) and (is_full[0] or raw.rows < 2):
        return raw  # no row is empty, a title, a header or a total
    first = next((place for place, column in enumerate(raw.columns) if not every(_blank(column))), 0)
    is_bare = _rows_where_all(raw, raw.columns[first + 1 :], None)
    if is_bare.any() and not is_bare.all():
        raw = first_table(raw, header, is_bare, options)
    used = [place for place, name in enumerate(raw.names) if name or not every(_blank(raw.columns[place]))]
    raw = replace(raw, names=[raw.names[p] for p in used], columns=[raw.columns[p] for p in used])
    if raw.rows == 0:
        return raw
    empty = _rows_where_all(raw, raw.columns, None) if is_bare.any() else is_bare
    end, footer = _find_footer(raw, 0 if empty.all() else raw.rows - int(empty[::-1].argmin()))
    warnings = [*raw.warnings, *skipped_rows(footer)]
    raw = replace(raw, columns=[column.slice(0, end) for column in raw.columns], warnings=warnings)
    if len(used) == 1:  # an empty row is then a missing value
        return raw
    raw = raw.without(empty[:end], "Empty rows")
    return raw.without(_rows_where_all(raw, raw.columns, raw.names), "Rows that repeat the header")


def _equals(column: pa.ChunkedArray, text: str) -> pa.ChunkedArray:
    """Which cells are `text` but for padding. A null is the empty text."""
    if pa.types.is_dictionary(column.type):
        masks = [_equals(chunk.dictionary, text).take(chunk.indices) for chunk in column.chunks]
        return pa.chunked_array(masks, pa.bool_()).fill_null(not text)
    if pa.types.is_string(column.type):
        return pc.equal(pc.utf8_trim(column, PADDING), text).fill_null(not text)
    return pc.and_(column.is_null(), not text)


def _blank(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return _equals(column, "")


def _rows_where_all(raw: RawTable, columns: list[pa.ChunkedArray], texts: Row | None) -> NDArray[np.bool_]:
    """The rows whose cells in `columns` are `texts`, or else blank. Parsed columns rule them out quickest."""
    mask = np.ones(raw.rows, bool)
    pairs = zip(columns, texts or [""] * len(columns), strict=True)
    for column, text in sorted(pairs, key=lambda pair: not pa.types.is_primitive(pair[0].type)):
        if pa.types.is_primitive(column.type) and (text or not column.null_count):
            return np.zeros(raw.rows, bool)
        mask &= _equals(column, text).to_numpy()
        if not mask.any():
            break
    return mask


def _find_footer(raw: RawTable, end: int) -> tuple[int, list[tuple[int, Row]]]:
    """Where the data ends, and the rows of totals and notes after it."""
    if (
        end < 2
        or len(raw.columns) < 2
        or (pa.types.is_primitive(raw.columns[0].type) and raw.columns[0][end - 1].is_valid)
    ):
        return end, []
    footer: list[tuple[int, Row]] = []
    while end > 1 and len(footer) < _MOST_NOTES:
        row = _row(raw, end - 1)
        if any(row) and not _is_footer(raw, end - 1, row):
            break
        if not any(row) and not any(_row(raw, end - 2)) and end > 3 and not any(_row(raw, end - 3)):
            break  # a long run of empty rows is left to be dropped all at once
        footer = [(raw.row_number(end - 1), row), *footer] if any(row) else footer
        end -= 1
    return end, footer


def _row(raw: RawTable, index: int) -> Row:
    cells = (column.slice(index, 1).cast(pa.string())[0].as_py() for column in raw.columns)
    return [(cell or "").strip(PADDING) for cell in cells]


def _is_footer(raw: RawTable, index: int, row: Row) -> bool:
    place = next(place for place, cell in enumerate(row) if cell)
    label, others = row[place], [cell for cell in row[place + 1 :] if cell]
    is_total = bool(_TOTAL.fullmatch(label))
    if is_value(label) or (others and not is_total):
        return False
    first_row = _row(raw, 0)
    if is_total:  # a series may be named Total too, but then it has times, or more than one row
        return not any(map(is_time, others)) and count(_equals(raw.columns[place], label)) == 1
    among_values = place == 0 and is_value(first_row[0])
    return among_values or (place == 0 and (bool(_NOTE.match(label)) or not any(_row(raw, index - 1))))
