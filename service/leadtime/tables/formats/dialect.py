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
_LONE_COLUMN_OF_DECIMAL_COMMAS = re.compile(rb"[^,;\t|\r\n]+[\r\n]++(?:-?[\d.]++(?:,\d++)?[\r\n]*+)++")


def records(data: bytes, delimiter: str) -> Iterator[Row]:
    """`data` is UTF-8, but may be cut off inside a character."""
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="ignore", newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def find_delimiter(start: bytes, rows: int) -> str:
    """The one that splits most of the first rows into the same number of cells."""
    if declared := re.match(rb'(?:\xef\xbb\xbf)?"?sep=([\t;,|])', start):
        return declared[1].decode()
    if b"," in start and _LONE_COLUMN_OF_DECIMAL_COMMAS.fullmatch(start):
        return ";"
    present = [delimiter for delimiter in DELIMITERS if delimiter.encode() in start]
    if present in ([], [","]):
        return ","
    evenness = {delimiter: _evenness(start, delimiter, rows) for delimiter in present}
    best = max(present, key=evenness.__getitem__)
    return best if evenness[best] else ","


def _evenness(start: bytes, delimiter: str, rows: int) -> int:
    try:
        widths = Counter(len(row) for row in islice(records(start, delimiter), rows) if row)
    except csv.Error:
        return 0
    split = [times for width, times in widths.items() if width > 1]
    return max(split) if split and 5 * sum(split) >= widths.total() else 0


def evened(data: bytes, delimiter: str, data_start: int, width: int, limits: Limits) -> bytes:
    """The rows of data, each `width` cells wide. Only empty cells are dropped, and only notes are padded."""
    sink = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="")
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
    return sink.detach().getvalue()


def overlong_cell(row: int, limits: Limits) -> TooLarge:
    longest = min(limits.max_cell_length, csv.field_size_limit())
    return TooLarge(
        f"A cell in or after row {row} is longer than {longest:,} "
        "characters (LEADTIME_MAX_CELL_LENGTH). Shorten it, or look for a quote that is never closed."
    )


def _uneven(number: int, row: Row, width: int, delimiter: str) -> InputError:
    mend = f"Put quotes around cells that hold {delimiter!r}" if len(row) > width else "Add the missing cells"
    if any("\n" in cell for cell in row):
        mend = "Look for a quote that is never closed"
    return InputError(
        f"Row {number} of the file ({shown(delimiter.join(row))}) has {len(row)} cells, "
        f"but the header has {width}. {mend}, or give the header's row as header_row."
    )
