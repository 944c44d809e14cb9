"""CSV and TSV. Arrow splits the cells, and parses at once the columns whose first rows leave no doubt."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from leadtime.budget import reserve
from leadtime.limits import Limits
from leadtime.tables.cells.distinct import some
from leadtime.tables.cells.numbers import proves_decimal_point
from leadtime.tables.formats import dialect
from leadtime.tables.formats.csv_writing import write_csv
from leadtime.tables.formats.format import TableFormat
from leadtime.tables.formats.text import as_utf8, wrong_encoding
from leadtime.tables.header import HEAD_ROWS, Header, Row, find_header, head_of
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import CELL_BYTES, RawTable
from leadtime.tables.scanning import occurrences
from leadtime.tables.trimming import trim
from leadtime_models.errors import InputError

_HEAD_BYTES = 4 * 2**20
_BLOCK_BYTES = 4 * 2**20
_THREADED_BYTES = 256 * 2**20  # threads split every block before they convert any, which doubles the memory
_ENCODED = pa.dictionary(pa.int32(), pa.string())
_SHORT_BYTES = 2**20
_RETRIES = 3  # after this many columns that were not what they seemed, all are read as text
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?", re.ASCII)
_EMPTY = ["", "NA", "N/A", "NaN", "nan", "NULL", "null"]  # the rest are found when the column is read as text


def _read(data: bytes, options: ReadOptions, limits: Limits) -> RawTable:
    try:
        return _read_text(*as_utf8(data, options), options, limits)
    except UnicodeError as error:
        raise wrong_encoding(error) from None


def _read_text(data: bytes, encoding: str, options: ReadOptions, limits: Limits) -> RawTable:
    start = data[:_HEAD_BYTES]
    rows = HEAD_ROWS + (options.query.header_row or 0)
    delimiter = dialect.find_delimiter(start[: _end_of_lines(start, rows)], rows)
    head = head_of(_rows(data, delimiter, limits), options)
    header = find_header(head, options)
    quoted = b'"' in data
    _check_size(data, len(header.names), quoted, limits)
    raw, uneven = _split(data, delimiter, quoted, head[header.data_start :], header, options, limits)
    raw.shows_decimal_point = any(pa.types.is_floating(column.type) for column in raw.columns)
    raw.encoding = encoding
    table = trim(raw, header, options)
    uneven.refuse_before(table.next_table_row or raw.row_number(raw.rows))
    if table.next_table_row is None:
        _refuse_open_quote(data, raw)
    return table


def _end_of_lines(start: bytes, lines: int) -> int:
    ends = list(islice(re.finditer(rb"\n", start), lines))
    return ends[-1].end() if len(ends) == lines else len(start)


def _rows(data: bytes, delimiter: str, limits: Limits) -> Iterator[Row]:
    first_line = re.match(rb"[^\r\n]*", data)
    widest = data.count(delimiter.encode(), 0, first_line.end() if first_line else 0)
    limits.check_size("max_columns", widest // 10, "The number of columns")  # before a row is split in memory
    number = 0
    try:
        for number, row in enumerate(dialect.records(data, delimiter), 1):  # noqa: B007
            limits.check_shape(0, len(row))
            yield row
    except csv.Error:
        raise dialect.overlong_cell(number + 1, limits) from None


def _check_size(data: bytes, width: int, quoted: bool, limits: Limits) -> None:
    """Counts lines before any are parsed: one byte makes a row of empty cells."""
    if len(data) * width > min(_SHORT_BYTES, limits.max_cells, limits.max_rows):
        lines = max(occurrences(data, b"\n"), occurrences(data, b"\r"))
        limits.check_shape(max(lines - HEAD_ROWS, 0) if not quoted else lines // 2, width)
        reserve(max(2 * len(data), CELL_BYTES * lines * width), "The table")


def _split(
    data: bytes,
    delimiter: str,
    quoted: bool,
    sample: list[Row],
    header: Header,
    options: ReadOptions,
    limits: Limits,
) -> tuple[RawTable, dialect.UnevenRows]:
    # A delimiter at the end of each row, but not of the header, adds a column with no name and no cells.
    names = header.names
    common = Counter(map(len, filter(None, sample))).most_common(1)
    if common and common[0][0] > len(names) and not any("".join(row[len(names) :]).strip() for row in sample):
        names = names + [""] * (common[0][0] - len(names))
    rows = [row for row in sample if len(row) == len(names)]
    cells = list(zip(*rows, strict=True)) or [()] * len(names)
    # With no quotes, no cell of a file split by commas holds a comma.
    only_points = delimiter == "," and not quoted and options.expected.conventions.get("decimal") != "comma"
    types = [
        _likely_type(name, column, only_points, options) for name, column in zip(names, cells, strict=True)
    ]
    columns, uneven = None, dialect.UnevenRows(len(names), delimiter)
    # Arrow takes a quote after a space for text.
    if not (quoted and occurrences(data, f'{delimiter} "'.encode())):
        columns = _parse(data, delimiter, quoted, header.data_start, types)
    if columns is None:
        while (
            names and not names[-1] and not any(row[len(names) - 1 :][:1] not in ([], [""]) for row in sample)
        ):
            names, types = names[:-1], types[:-1]
        uneven.width = len(names)
        reserve(len(data), "The table")
        even = dialect.evened(data, header.data_start, uneven, limits)
        columns = (
            _parse(even, delimiter, quoted, 0, types)
            if even
            else [pa.chunked_array([], kind) for kind in types]
        )
    if columns is None:
        raise InputError("The file's rows cannot be told apart. Look for a quote that is never closed.")
    return RawTable(names, columns, header.data_start + 1, delimiter, warnings=header.warnings), uneven


def _likely_type(name: str, cells: tuple[str, ...], only_points: bool, options: ReadOptions) -> pa.DataType:
    role = options.role(name)
    if role == "number" and only_points and not options.query.decimal and options.expected.positional:
        return pa.float64()
    filled = [cell for cell in cells if cell not in _EMPTY]
    if role in ("id", "category", "boolean", "share") or not filled:
        return _ENCODED
    if role in (None, "number") and options.query.decimal != "comma" and proves_decimal_point(filled):
        return pa.float64()
    if role != "number" and not options.missing:
        if all(map(_ISO_DATE.fullmatch, filled)):
            return pa.date32()
        if all(map(_ISO_TIME.fullmatch, filled)):
            return pa.timestamp("us")
    return (
        pa.string() if filled[0].lstrip("-").isdecimal() and 2 * len(set(filled)) > len(filled) else _ENCODED
    )


def _parse(
    data: bytes, delimiter: str, quoted: bool, skip: int, types: list[pa.DataType]
) -> list[pa.ChunkedArray] | None:
    """The columns, or None where the rows are of uneven width or not all text."""
    names = [str(place) for place in range(len(types))]
    kinds = dict(zip(names, types, strict=True))
    reading = arrow_csv.ReadOptions(
        column_names=names,
        skip_rows_after_names=skip,
        block_size=_BLOCK_BYTES,
        use_threads=_BLOCK_BYTES < len(data) <= _THREADED_BYTES,
    )
    parsing = arrow_csv.ParseOptions(delimiter=delimiter, newlines_in_values=quoted, ignore_empty_lines=False)
    for attempt in range(_RETRIES + 1):
        converting = arrow_csv.ConvertOptions(column_types=kinds, null_values=_EMPTY)
        try:
            columns: list[pa.ChunkedArray] = arrow_csv.read_csv(
                pa.BufferReader(data), reading, parsing, converting
            ).columns
            return columns
        except pa.ArrowInvalid as error:
            unread = re.match(r"In CSV column #(\d+)", str(error))
            if not unread or "invalid UTF8" in str(error):
                return None
            parsed = [name for name, kind in kinds.items() if pa.types.is_primitive(kind)]
            kinds |= dict.fromkeys([unread[1]] if attempt < _RETRIES - 1 else parsed, pa.string())
    return None


def _refuse_open_quote(data: bytes, raw: RawTable) -> None:
    """A quote that is never closed makes the rest of the file one cell, which is the last."""
    last = raw.columns[-1].slice(max(raw.rows - 1, 0))
    if pa.types.is_primitive(last.type) or data[-1000:].rstrip().endswith(b'"'):
        return
    if some(pc.match_substring_regex(last.cast(pa.string()), r"[\r\n].")):
        raise InputError(
            f"A quote in row {raw.row_number(raw.rows - 1)} is never closed. Close it, or take it out."
        )


CSV = TableFormat(
    "CSV", ("text/csv", "application/csv"), (), _read, write_csv, options=("header_row", "encoding")
)
TSV = TableFormat(
    "TSV",
    ("text/tab-separated-values",),
    (),
    _read,
    lambda table: write_csv(table, "\t"),
    options=("header_row", "encoding"),
)
