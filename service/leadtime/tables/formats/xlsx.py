"""Excel workbooks. Cells become text, so that a sheet is read just as a CSV file is."""

import datetime
import io
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from leadtime.budget import reserve
from leadtime.limits import Limits
from leadtime.tables.formats import xlsx_xml
from leadtime.tables.formats.format import TableFormat
from leadtime.tables.header import find_header, head_of, is_value
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import SERIAL_EPOCH, SERIAL_EPOCH_FROM_1904, UNSAVED_FORMULA, RawTable, shown
from leadtime.tables.trimming import trim
from leadtime_models.errors import InputError, listing
from leadtime_models.notices import Notice

_CELLS_AT_ONCE = 100_000
_MOST_NOTES = 50
_DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
    ParseError,
    LookupError,
    StopIteration,
)


def _read(data: bytes, options: ReadOptions, limits: Limits) -> RawTable:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            xlsx_xml.check_size(archive, limits)
            with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
                sheet, warnings = _choose_sheet(workbook, options.query.sheet)
            unsaved = xlsx_xml.unsaved_formulas(archive, sheet.name)
            epoch = SERIAL_EPOCH_FROM_1904 if xlsx_xml.counts_from_1904(archive) else SERIAL_EPOCH
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"The file cannot be read as xlsx ({str(error)[:200]}). Save it again.") from None
    limits.check_shape(sheet.height - 1, sheet.width)
    rows = _rows(sheet, unsaved, limits)
    head = head_of(rows, options)
    header = find_header([list(map(_text, row)) for row in head], options)
    at_once = _CELLS_AT_ONCE // len(header.names) + 1
    chunks: list[list[pa.Array]] = [[] for _ in header.names]
    pointed = set()
    batch = head[header.data_start :] + list(islice(rows, at_once))
    while batch:
        for name, column, cells in zip(header.names, chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(map(_text, cells), pa.string(), size=len(cells)))
            if name not in pointed and any(type(cell) is float and cell % 1 for cell in cells):
                pointed.add(name)
        batch = list(islice(rows, at_once))
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    raw = RawTable(header.names, columns, header.data_start + 1, ",", pointed=pointed, serial_epoch=epoch)
    raw.warnings += warnings + header.warnings
    return trim(raw, header, options)


def _rows(sheet: CalamineSheet, unsaved: dict[int, list[int]], limits: Limits) -> Iterator[list[Any]]:
    """From the sheet's first row and its first filled column. A merged cell stands in each of its rows."""
    if sheet.start is None or sheet.end is None:
        return
    first_column, last_row = sheet.start[1], sheet.end[0]
    merges: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top < bottom and 0 <= left - first_column < sheet.width:
            merges[top][left - first_column] = min(bottom, last_row)
    formulas_alone: Iterator[list[Any]] = (
        [""] * sheet.width for _ in range(max(unsaved, default=0) - last_row)
    )
    carried: dict[int, tuple[int, Any]] = {}
    number, copied = -1, 0
    rows: Iterator[list[Any]] = sheet.iter_rows()
    try:
        for number, row in enumerate(chain(rows, formulas_alone)):
            for column in unsaved.get(number, ()):
                if 0 <= column - first_column < len(row):
                    row[column - first_column] = UNSAVED_FORMULA
            for column, (bottom, cell) in carried.items():
                if number <= bottom:
                    row[column] = cell
            for column, bottom in merges.get(number, {}).items():
                carried[column] = (bottom, row[column])
                copied += (size := (bottom - number) * len(_text(row[column]).encode()))
                limits.check_size(
                    "max_body_bytes", copied, "The size in bytes of the merged cells, written out,"
                )
                reserve(2 * size, "The merged cells")
            yield row
    except (OverflowError, ValueError):
        message = f"Row {number + 2} holds a number that is too large for its format as a time. Correct it."
        raise InputError(message) from None


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | None) -> tuple[CalamineSheet, list[Notice]]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    load = partial(workbook.get_sheet_by_name, load_merged_cells=True)
    if wanted is not None:
        if wanted not in names:
            message = f"The workbook has no sheet {shown(wanted)}. Its sheets are {listing(names, 30)}."
            raise InputError(message, ("query", "sheet"))
        return load(wanted), []
    visible = (load(sheet.name) for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible)
    tables: list[CalamineSheet] = []
    notes: list[CalamineSheet] = []
    for sheet in (sheet for sheet in visible if sheet.height):
        (notes if _holds_notes(sheet) else tables).append(sheet)
        if len(tables) > 1 or len(notes) > _MOST_NOTES:
            break
    filled = tables if len(tables) == 1 and len(notes) <= _MOST_NOTES else tables + notes
    if len(filled) > 1:
        message = f"The workbook has several sheets: {listing(names, 30)}. Choose one with sheet=NAME."
        raise InputError(message, ("query", "sheet"))
    if not filled:
        raise InputError("The workbook is empty. Send a header and at least one row of data.")
    skipped = listing(sheet.name for sheet in notes if tables)
    message = f"Sheet {shown(filled[0].name)} was read. Left out as notes: {skipped}."
    return filled[0], [Notice(code="sheets_skipped", message=message)] if skipped else []


def _holds_notes(sheet: CalamineSheet) -> bool:
    """A few lines of words in one column."""
    if sheet.width == 1 and sheet.height <= _MOST_NOTES:
        with suppress(OverflowError, ValueError):  # a time out of range, which reading the rows will name
            return all(type(cell) is str and not is_value(cell) for (cell,) in sheet.to_python())
    return False


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e16 else repr(cell)
    if isinstance(cell, datetime.timedelta):
        return _text(cell.total_seconds())
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(cell)


XLSX = TableFormat(
    "xlsx",
    ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",),
    (b"PK\x03\x04",),
    _read,
    options=("sheet", "header_row"),
)
