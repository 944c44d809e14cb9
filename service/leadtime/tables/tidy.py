"""Takes out of a sheet what is not data: empty rows and columns, repeated headers, totals and footnotes."""

import re
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from leadtime.tables.cells.distinct import PADDING, count, every, some
from leadtime.tables.layout import Row, is_time, is_value, skipped_rows
from leadtime.tables.raw import RawTable
from leadtime_models.notices import Notice

_MOST_NOTES = 50
_TOTAL = re.compile(
    r"(?i)((grand|overall) )?(totals?|sum|summe|gesamt|gesamtergebnis|totale|totaal)( \w+)?:?"
)
_NOTE = re.compile(r"[#*©`(\[]|\w[\w ]*: ")


def tidy(raw: RawTable) -> RawTable:
    used = [place for place, name in enumerate(raw.names) if name or not every(_blank(raw.columns[place]))]
    raw = replace(raw, names=[raw.names[p] for p in used], columns=[raw.columns[p] for p in used])
    if raw.rows == 0:
        return raw
    empty = _rows_where_all(raw, [""] * len(used))
    end = raw.rows if empty is None else raw.rows - max(pc.index(empty[::-1], False).as_py(), 0)
    end, footer = _find_footer(raw, end if empty is None or not every(empty) else 0)
    warnings = [*raw.warnings, *skipped_rows(footer)]
    raw = replace(raw, columns=[column.slice(0, end) for column in raw.columns], warnings=warnings)
    # In a lone column, an empty row is a missing value.
    masks = [empty if len(used) > 1 else None, _rows_where_all(raw, raw.names) if len(used) > 1 else None]
    for mask, what in zip(masks, ("Empty rows", "Rows that repeat the header"), strict=True):
        if mask is not None and some(mask := mask.slice(0, end)):
            raw = _without(raw, mask, what)
    return raw


def _without(raw: RawTable, mask: pa.Array, what: str) -> RawTable:
    kept = pa.arange(0, raw.rows) if raw.kept is None else raw.kept
    keep = pc.invert(mask.take(kept))
    first = (raw.first_row or 1) + pc.index(mask, True).as_py()
    message = f"{what} were left out: {count(mask):,}, the first at row {first}."
    notice = Notice(code="rows_skipped", message=message)
    columns = [column.filter(keep) for column in raw.columns]
    return replace(raw, columns=columns, kept=kept.filter(keep), warnings=[*raw.warnings, notice])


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


def _rows_where_all(raw: RawTable, texts: Row) -> pa.Array | None:
    """The rows that are `texts`, or None if there are none. Parsed columns rule them out quickest."""
    mask = None
    for column, text in sorted(
        zip(raw.columns, texts, strict=True), key=lambda pair: not pa.types.is_primitive(pair[0].type)
    ):
        equal = _equals(column, text)
        mask = equal if mask is None else pc.and_(mask, equal)
        if not some(mask):
            return None
    return None if mask is None else mask.combine_chunks()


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
        footer = [((raw.first_row or 1) + end - 1, row), *footer] if any(row) else footer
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
