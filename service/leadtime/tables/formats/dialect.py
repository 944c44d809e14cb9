"""The shape of a delimited file's rows: what splits them, and how to mend those of uneven width."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from leadtime.errors import TooLarge
from leadtime.limits import Limits
from leadtime.tables.layout import Row
from leadtime.tables.raw import shown
from leadtime_models.errors import InputError

DELIMITERS = "\t;,|"  # of two that split a file equally well, the earlier is less likely to be inside cells


def records(data: bytes, delimiter: str, strict: bool = False) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="ignore", newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def find_delimiter(start: bytes, rows: int) -> str:
    """The one that splits most of the first rows into the same number of cells."""
    if declared := re.match(rb'(?:\xef\xbb\xbf)?"?sep=([\t;,|])', start):
        return declared[1].decode()
    present = [delimiter for delimiter in DELIMITERS if delimiter.encode() in start]
    if len(present) < 2:
        return present[0] if present and _evenness(start, present[0], rows, lone=True) else ","
    best = max(present, key=lambda delimiter: _evenness(start, delimiter, rows))
    return best if _evenness(start, best, rows) else ","


def _evenness(start: bytes, delimiter: str, rows: int, lone: bool = False) -> int:
    if lone and delimiter == ",":
        return 1
    try:
        widths = Counter(len(row) for row in islice(records(start, delimiter), rows) if row)
    except csv.Error:
        return 0
    split = [times for width, times in widths.items() if width > 1]
    return max(split) if split and 5 * sum(split) >= widths.total() else 0


def evened(data: bytes, delimiter: str, data_start: int, width: int, limits: Limits) -> bytes:
    """The rows of data, each `width` cells wide. Only empty cells are dropped, and only notes are padded."""
    sink = io.StringIO()
    writer = csv.writer(sink, delimiter=delimiter)
    note: tuple[int, Row] | None = None
    number = 0
    try:
        for number, row in islice(enumerate(records(data, delimiter), 1), data_start, None):
            limits.check_shape(number - data_start, width)
            if row and row[0].startswith("#") and len(row) != width:
                row = []
            filled = sum(bool(cell.strip()) for cell in row)
            if len(row) < width and filled == 1:
                note = note or (number, row)  # only below the data is a lone cell a note
            elif filled and (note or len(row) < width or any(cell.strip() for cell in row[width:])):
                raise _uneven(*(note or (number, row)), width, delimiter)
            writer.writerow((row + [""] * width)[:width])
    except csv.Error:
        raise overlong_cell(number + 1, limits) from None
    return sink.getvalue().encode()


def overlong_cell(row: int, limits: Limits) -> TooLarge:
    longest = min(limits.max_cell_length, csv.field_size_limit())
    return TooLarge(
        f"A cell in or after row {row} is longer than {longest:,} "
        "characters (LEADTIME_MAX_CELL_LENGTH). Shorten it, or look for a quote that is never closed."
    )


def _uneven(number: int, row: Row, width: int, delimiter: str) -> InputError:
    mend = f"Put quotes around cells that hold {delimiter!r}" if len(row) > width else "Add the missing cells"
    return InputError(
        f"Row {number} of the file ({shown(delimiter.join(row))}) has {len(row)} cells, "
        f"but the header has {width}. {mend}, or give the header's row as header_row."
    )
