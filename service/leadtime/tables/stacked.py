"""Several tables one under another in a sheet, each with its own header."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from leadtime.tables.cells.distinct import PADDING
from leadtime.tables.header import Header, Row, headed_columns, is_value
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import RawTable, shown
from leadtime_models.errors import InputError
from leadtime_models.notices import Notice

_MOST_GAPS = 1_000
_MOST_LISTED = 20


def first_table(raw: RawTable, header: Header, is_bare: NDArray[np.bool_], options: ReadOptions) -> RawTable:
    """The rows up to the next table's title. `is_bare` marks the rows that hold a first cell at most."""
    after_gaps = (np.flatnonzero(is_bare[:-2] & ~is_bare[1:-1]) + 1)[:_MOST_GAPS]
    around = np.clip(after_gaps[:, None] + np.arange(-3, 3), 0, raw.rows - 1)
    cells = [
        column.take(around.ravel()).cast(pa.string()).fill_null("").to_pylist() for column in raw.columns
    ]
    rows = [[cell.strip(PADDING) for cell in row] for row in zip(*cells, strict=True)]
    tables, end = [(header.row, header.title or ", ".join(filter(None, raw.names)))], 0
    for start, index in zip(range(0, len(rows), 6), after_gaps.tolist(), strict=True):
        gap: list[Row] = []  # upwards from the header
        while len(gap) < min(index, 3) and is_bare[index - len(gap) - 1]:
            gap.append(rows[start + 2 - len(gap)])
        row, *below = rows[start + 3 : start + 6]
        titles = [title for title in map("".join, gap) if title and not is_value(title)]
        headed = max(headed_columns(row, under, options.missing) for under in below)
        if bool(titles) if row == raw.names else headed > all(map(any, gap)):
            tables.append((raw.row_number(index), titles[-1] if titles else ", ".join(filter(None, row))))
            end = end or index - next((up for up, bare in enumerate(gap) if not any(bare)), bool(titles))
    if len(tables) == 1:
        return raw
    if options.query.header_row is None:
        choices = ", ".join(f"header_row={row} ({shown(title)})" for row, title in tables[:_MOST_LISTED])
        message = f"The file holds {len(tables)} tables, one under another. Choose one with {choices}."
        raise InputError(message, ("query", "header_row"))
    number, title = tables[1]
    message = f"Another table starts at row {number} ({shown(title)}). It and what follows were left out."
    warnings = [*raw.warnings, Notice(code="rows_skipped", message=message)]
    return replace(
        raw,
        columns=[column.slice(0, end) for column in raw.columns],
        warnings=warnings,
        next_table_row=raw.row_number(end),
    )
