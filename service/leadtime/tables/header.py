"""Which row of a sheet names the columns, below any title, and where the data starts, below any notes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from leadtime.tables.cells import date_forms
from leadtime.tables.cells.distinct import PADDING
from leadtime.tables.cells.words import MISSING_VALUE
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import shown
from leadtime_models.errors import InputError
from leadtime_models.notices import Notice

Row = list[str]
HEAD_ROWS = 100
_MOST_NOTES = 20
_MISSING = frozenset(MISSING_VALUE)
_NUMBER = re.compile(r"[-+−(]?[^\w\s]?\s?[-+]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s?[^\w\s]{0,2}")


@dataclass(frozen=True)
class Header:
    names: Row
    row: int  # counted from 1
    title: str
    data_start: int  # the first row of data, counted from 0
    warnings: list[Notice]


def head_of(rows: Iterator[Row], options: ReadOptions) -> list[Row]:
    """A sheet's first rows. Those above a `header_row` are given as empty, since they may be many."""
    above: list[Row] = [[]] * sum(1 for _ in islice(rows, (options.query.header_row or 1) - 1))
    return above + list(islice(rows, HEAD_ROWS))


def find_header(head: list[Row], options: ReadOptions) -> Header:
    """`head` is the sheet's first rows, empty ones included."""
    given = options.query.header_row
    if not given and not any(map(_filled, head)):
        raise InputError("The file is empty. Send a header and at least one row of data.")
    if given and (given > len(head) or not _filled(head[given - 1])):
        raise InputError(
            f"Row {given} is empty, so it is not the header. Rows count from 1.", ("query", "header_row")
        )
    header = given - 1 if given else 0 if _names_known_columns(head[0], options) else _likely_header(head)
    data_start = _skip_notes(head, header + 1, options)
    skipped = [*([] if given else range(header)), *range(header + 1, data_start)]
    warnings = skipped_rows([(place + 1, head[place]) for place in skipped if _filled(head[place])])
    titles = [filled[0] for row in head[max(header - 2, 0) : header] if len(filled := _filled(row)) == 1]
    names = [name.strip(PADDING) for name in head[header]]
    return Header(names, header + 1, titles[-1].strip(PADDING) if titles else "", data_start, warnings)


def skipped_rows(rows: list[tuple[int, Row]]) -> list[Notice]:
    if not rows:
        return []
    listed = ", ".join(f"{number} ({shown(_filled(row)[0])})" for number, row in rows[:12])
    more = f" and {len(rows) - 12} more" if len(rows) > 12 else ""
    message = f"Left out as titles, notes or totals: row{'s' * (len(rows) > 1)} {listed}{more}."
    return [Notice(code="rows_skipped", message=message)]


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a time, and so not like a name or a note."""
    cell = cell.strip(PADDING)
    return bool(len(cell) < 64 and _NUMBER.fullmatch(cell)) or is_time(cell)


def is_time(cell: str) -> bool:
    return date_forms.form_of(cell.strip(PADDING)) is not None


def headed_columns(row: Row, below: Row, missing: Iterable[str] = ()) -> int:
    """How many of the values in `below` the row names. 0 if it holds a value like one of them."""
    gaps = _MISSING.union(missing)
    pairs = [(cell, under) for cell, under in zip(row, below, strict=False) if cell.strip() not in gaps]
    named = 0
    for cell, under in pairs:
        if is_value(under):
            if _kind(cell) in ("number", _kind(under)):
                return 0
            named += 1
    return named


def _filled(row: Row) -> Row:
    return [cell for cell in row if cell.strip(PADDING)]


def _reach(row: Row) -> int:
    reach = len(row)
    while reach and not row[reach - 1].strip(PADDING):
        reach -= 1
    return reach


def _is_words(row: Row) -> bool:
    return not any(map(is_value, reversed(row)))  # ids come first, and take longer to rule out


def _names_known_columns(row: Row, options: ReadOptions) -> bool:
    return sum(options.expected.role(name) is not None for name in row) > max(1, len(row) // 2)


def _likely_header(head: list[Row]) -> int:
    rows = [place for place, row in enumerate(head) if _reach(row)]
    reaches = Counter(_reach(head[place]) for place in rows[len(rows) // 2 :])
    width = max(reaches, key=lambda reach: (reaches[reach], reach))
    used = sum(any(_filled(head[place][column : column + 1]) for place in rows) for column in range(width))

    def is_full(row: Row) -> bool:
        unnamed_index = len(row) == width == 2 and not row[0]
        return _reach(row) >= width and (2 * len(_filled(row)) > used or unnamed_index)

    header = next((place for place in rows if is_full(head[place])), rows[0])
    for place in rows[rows.index(header) + 1 :][:_MOST_NOTES]:
        row, above = head[place], head[place - 1]
        # Details of the export end at an empty row. Names of groups leave gaps, which the next row fills.
        after_details = not _reach(above) and len(rows) - rows.index(place) > rows.index(place) > 0
        after_groups = place == header + 1 and len(_filled(above)) < len(_filled(row)) - (not above[0])
        after_comments = head[header][0].startswith("#") and not row[0].startswith("#")
        repeated = _filled(row) == _filled(head[header])
        after_notes = after_details or after_groups or after_comments
        if after_notes and not repeated and is_full(row) and _heads_values(head, place):
            header = place
    header = next((place for place in rows if place < header and _heads_table(head, place, header)), header)
    if _is_data(head, header):
        earlier = [place for place in rows if place < header and len(_filled(head[place])) > 1]
        if earlier and _is_words(head[earlier[-1]]):
            return earlier[-1]  # the header, and it is the data that is too wide
        raise InputError(
            f"Row {header + 1} holds data ({shown(', '.join(head[header]))}) where the columns' names "
            f"should be. Add a row of names above it, or header_row={header + 1} if these are the names.",
            ("query", "header_row"),
        )
    return header


def _heads_table(head: list[Row], place: int, later_header: int) -> bool:
    """Whether a whole table lies above the later header, rather than a few details of the export."""
    row, below = head[place], head[place + 1 : min(place + 4, later_header)]
    least = 1 if _reach(row) == _reach(head[later_header]) else 2
    return (
        len(below) == 3
        and len(_filled(row)) >= _reach(row) - 1 > 0
        and all(_reach(under) == _reach(row) and headed_columns(row, under) >= least for under in below)
    )


def _heads_values(head: list[Row], place: int) -> bool:
    """Whether the row is all words, and has values below it wherever the next row has any."""
    below = head[place + 1] if place + 1 < len(head) else []
    named = [
        cell.strip() not in _MISSING
        for cell, under in zip(head[place], below, strict=False)
        if is_value(under)
    ]
    return _is_words(head[place]) and bool(named) and all(named)


def _is_data(head: list[Row], place: int) -> bool:
    """Years and pandas' 0, 1, 2 may be names, and so may times above numbers."""
    row = [cell.strip() for cell in head[place]]
    values = [cell for cell in row if is_value(cell)]
    if not values or all(re.fullmatch(r"(19|20)\d\d", cell) for cell in values):
        return False
    if len(values) > 2 and values == sorted(set(values)) and all(map(date_forms.names_a_time, values)):
        return False
    if all(cell.isdecimal() and len(cell) < 6 for cell in values):
        steps = [int(cell) - int(values[0]) for cell in values]
        if steps == list(range(len(values))) and int(values[0]) <= 1 and (len(values) > 1 or values == ["0"]):
            return False
    below = next((other for other in head[place + 1 :] if _reach(other)), row)
    pairs = [pair for pair in zip(row, below, strict=False) if _MISSING.isdisjoint(pair)]
    return any(all(map(is_time, pair)) for pair in pairs) or all(_kind(a) == _kind(b) for a, b in pairs)


def _kind(cell: str) -> str:
    return "time" if is_time(cell) else "number" if is_value(cell) else "word"


def _skip_notes(head: list[Row], start: int, options: ReadOptions) -> int:
    """Passes over rows of units or notes, which hold words in the columns where later rows hold values."""
    body = [row for row in head[start:] if _reach(row)]
    if len(body) < 2 or not any(_is_words(row) for row in body[:_MOST_NOTES]):
        return start
    later = body[len(body) // 2 :][-5:]
    columns = [
        c for c in range(min(map(len, later))) if 2 * sum(is_value(row[c]) for row in later) > len(later)
    ]
    missing = _MISSING.union(options.missing)
    data_start = start
    for place, row in enumerate(head[start : start + _MOST_NOTES], start):
        cells = [row[column].strip(PADDING) for column in columns if column < len(row)]
        notes = sum(cell not in missing and not is_value(cell) for cell in cells)
        if _reach(row) and notes == 0:
            break
        # One word beside an id is a stray word. Alone in its row, it is a unit.
        alone = len(columns) > 1 and notes == sum(cell.strip(PADDING) not in missing for cell in row)
        if (notes >= 2 or (notes and alone)) and _is_words(row):
            data_start = place + 1
    return data_start
