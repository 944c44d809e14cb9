"""The shape of a delimited file's rows: what splits them, and how to mend those of uneven width."""

import csv
import io
import re
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from leadtime.errors import TooLarge
from leadtime.limits import Limits
from leadtime.tables.header import Row
from leadtime.tables.raw import shown
from leadtime_models.errors import InputError, listing

DELIMITERS = "\t;,|"  # of two that split a file equally well, the earlier is less likely to be inside cells
_LONE_COLUMN_OF_DECIMAL_COMMAS = re.compile(rb"[^,;\t|\r\n]+[\r\n]++(?:-?[\d.]++(?:,\d++)?[\r\n]*+)++")
_MOST_UNEVEN = 100_000


def records(data: bytes, delimiter: str, errors: str = "strict") -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors=errors, newline="")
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
        widths = Counter(len(row) for row in islice(records(start, delimiter, "ignore"), rows) if row)
    except csv.Error:
        return 0
    split = [times for width, times in widths.items() if width > 1]
    return max(split) if split and 5 * sum(split) >= widths.total() else 0


@dataclass
class UnevenRows:
    """Rows with too few or too many cells. They are faults only if they lie within the table."""

    width: int
    delimiter: str
    first: list[tuple[int, Row]] = field(default_factory=list)
    found_at: "array[int]" = field(default_factory=lambda: array("q"))  # the row that showed each to be one

    def add(self, number: int, row: Row, found_at: int) -> None:
        self.first += [(number, row)] if len(self.first) < 6 else []
        self.found_at.append(found_at)

    def refuse_before(self, end: int) -> None:
        if not (count := bisect_left(self.found_at, end)):
            return
        (number, row), *others = self.first[:count]
        mend = f"Put quotes around cells that hold {self.delimiter!r}"
        if any("\n" in cell for cell in row):
            mend = "Look for a quote that is never closed"
        elif len(row) < self.width:
            mend = "Add the missing cells"
        more = (
            f" {count - 1:,} more rows are uneven, from row {listing(n for n, _ in others)}."
            if others
            else ""
        )
        raise InputError(
            f"Row {number} of the file ({shown(self.delimiter.join(row))}) has {len(row)} cells, "
            f"but the header has {self.width}. {mend}, or give the header's row as header_row.{more}"
        )


def evened(data: bytes, data_start: int, uneven: UnevenRows, limits: Limits) -> bytes:
    """The rows of data, each cut or padded to the header's width. Those that lose by it go into `uneven`."""
    width, sink = uneven.width, io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="")
    writer = csv.writer(sink, delimiter=uneven.delimiter)
    notes: list[tuple[int, Row]] = []
    number = 0
    try:
        for number, row in islice(enumerate(records(data, uneven.delimiter), 1), data_start, None):
            limits.check_shape(number - data_start, width)
            if row and row[0].startswith("#") and len(row) != width:
                row = []
            filled = sum(bool(cell.strip()) for cell in row)
            if len(row) < width and filled == 1:  # only below the data is a lone cell a note
                notes += [(number, row)] if len(notes) < _MOST_UNEVEN else []
            elif filled:
                is_uneven = len(row) < width or any(cell.strip() for cell in row[width:])
                for fault in [*notes, (number, row)] if is_uneven else notes:
                    uneven.add(*fault, found_at=number)
                notes = []
            writer.writerow((row + [""] * width)[:width])
            if len(uneven.found_at) > _MOST_UNEVEN:
                break
    except csv.Error:
        raise overlong_cell(number + 1, limits) from None
    return sink.detach().getvalue()


def overlong_cell(row: int, limits: Limits) -> TooLarge:
    longest = min(limits.max_cell_length, csv.field_size_limit())
    return TooLarge(
        f"A cell in or after row {row} is longer than {longest:,} "
        "characters (LEADTIME_MAX_CELL_LENGTH). Shorten it, or look for a quote that is never closed."
    )
