"""Excel workbooks. Cells become text, so that a sheet is read just as a CSV file is."""

import datetime
import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from leadtime.limits import Limits
from leadtime.tables.formats.format import TableFormat
from leadtime.tables.layout import HEAD_ROWS, find_layout
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import RawTable, shown
from leadtime.tables.tidy import tidy
from leadtime_models.errors import InputError, listing

_FILLED_CELL = re.compile(rb""" r=["']([A-Z]{1,7})(\d{1,12})["'][^<>/]{0,100}>""")
_SHARED_TEXT = re.compile(rb""" t=["']s["'][^<>]{0,100}>\s*<(?:\w+:)?v>(\d{1,12})""")
_BLOCK = 2**20
_ROWS_AT_ONCE = 10_000
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def _read(data: bytes, options: ReadOptions, limits: Limits) -> RawTable:
    try:
        _check_size(data, limits)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            sheet = _choose_sheet(workbook, options.query.sheet)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"The file cannot be read as xlsx ({str(error)[:200]}). Save it again.") from None
    limits.check_shape(sheet.height - 1, sheet.width)
    rows = _rows(sheet)
    head = list(islice(rows, HEAD_ROWS + (options.query.header_row or 0) + (sheet.start or (0, 0))[0]))
    layout = find_layout([list(map(_text, row)) for row in head], options)
    chunks: list[list[pa.Array]] = [[] for _ in layout.names]
    pointed = set()
    batch = head[layout.data_start :] + list(islice(rows, _ROWS_AT_ONCE))
    while batch:
        for name, column, cells in zip(layout.names, chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(map(_text, cells), pa.string(), size=len(cells)))
            if name not in pointed and any(type(cell) is float and cell % 1 for cell in cells):
                pointed.add(name)
        batch = list(islice(rows, _ROWS_AT_ONCE))
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    raw = RawTable(layout.names, columns, layout.data_start + 1, ",", pointed=pointed)
    raw.warnings += layout.warnings
    return tidy(raw)


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """From the sheet's first row and its first filled column. A merged cell stands in each of its rows."""
    if sheet.start is None:
        return
    merges: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top < bottom and 0 <= left - sheet.start[1] < sheet.width:
            merges[top].append((left - sheet.start[1], bottom))
    carried: dict[int, tuple[int, Any]] = {}
    number = -1
    try:
        for number, row in enumerate(sheet.iter_rows()):
            for column, (bottom, cell) in carried.items():
                if number <= bottom:
                    row[column] = cell
            for column, bottom in merges.get(number, ()):
                carried[column] = (bottom, row[column])
            yield row
    except (OverflowError, ValueError):
        message = f"Row {number + 2} holds a number that is too large for its format as a time. Correct it."
        raise InputError(message) from None


def _check_size(data: bytes, limits: Limits) -> None:
    """A sheet is read as a full rectangle, so one far cell in a tiny file could take all memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        limits.check_size(
            "max_body_bytes", sum(m.file_size for m in members), "The decompressed size in bytes"
        )
        if not any(member.filename.endswith("workbook.xml") for member in members):
            raise InputError(
                "The file is a zip archive but not an xlsx workbook. Unpack it and send the table."
            )
        shared = [archive.read(member) for member in members if "sharedstrings" in member.filename.lower()]
        lengths = [len(text) for xml in shared for text in re.split(rb"</(?:\w+:)?si>", xml)[:-1]]
        for member in members:
            if "sheet" in member.filename.lower():
                rows, columns = _extent(archive, member)
                limits.check_size(
                    "max_sheet_cells", rows * columns, f"A sheet of {rows:,} × {columns:,} cells"
                )
                # A text is stored once, but each cell that has it gets a copy.
                if rows * columns * max(lengths, default=0) > limits.max_body_bytes:
                    used = (int(n) for block in _blocks(archive, member) for n in _SHARED_TEXT.findall(block))
                    size = sum(lengths[number] for number in used if number < len(lengths))
                    limits.check_size("max_body_bytes", size, "The decompressed size in bytes")


def _blocks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """They overlap, so that each tag is whole in one."""
    carried = b""
    with archive.open(member) as xml:
        while block := xml.read(_BLOCK):
            yield carried + block
            carried = block[-200:]


def _extent(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> tuple[int, int]:
    """The last row and column that hold a value. Cells that are only formatted close their own tag."""
    rows, letters = 0, {b""}
    for block in _blocks(archive, member):
        if addresses := _FILLED_CELL.findall(block):
            rows = max(rows, *(int(row) for row in {row for _, row in addresses}))
            letters.update(column for column, _ in addresses)
    last = max(letters, key=lambda column: (len(column), column))
    return rows, sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(last)))


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    load = partial(workbook.get_sheet_by_name, load_merged_cells=True)
    if wanted is not None:
        if wanted not in names:
            message = f"The workbook has no sheet {shown(wanted)}. Its sheets are {listing(names, 30)}."
            raise InputError(message, ("query", "sheet"))
        return load(wanted)
    visible = (load(sheet.name) for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible)
    filled = list(islice((sheet for sheet in visible if sheet.height), 2))
    if len(filled) > 1:
        message = f"The workbook has several sheets: {listing(names, 30)}. Choose one with sheet=NAME."
        raise InputError(message, ("query", "sheet"))
    if not filled:
        raise InputError("The workbook is empty. Send a header and at least one row of data.")
    return filled[0]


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
