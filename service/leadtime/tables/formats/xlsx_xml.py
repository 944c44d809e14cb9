"""What a workbook's XML shows and calamine does not: what reading will cost, and formulas with no value."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree
from zipfile import ZipFile, ZipInfo

from leadtime.budget import reserve
from leadtime.limits import Limits
from leadtime_models.errors import InputError

_ADDRESS = rb"""\sr\s*=\s*["']([A-Za-z]{1,7})0*(\d{1,12})["']"""
_FILLED_CELL = re.compile(_ADDRESS + rb"[^<>]*+(?<!/)>")  # cells that are only formatted close their own tag
_UNPLACED_CELL = re.compile(rb"<(?:\w++:)?+c(?! r=)(?:>|\s(?![^<>]*?\br\s*=))")
_CELL = re.compile(rb"<(?:\w+:)?c[\s/>]")
_ROW = re.compile(rb"""<(?:\w+:)?row\b(?:[^<>]*?\sr\s*=\s*["']0*(\d{1,12}))?""")
_SHARED_TEXT = re.compile(
    rb"""\st\s*=\s*["']s["'][^<>]*+>(?:<(?:\w+:)?f\b[^<]*+(?:</[^<]*+)?|\s)*+<(?:\w+:)?v>(\d{1,12})"""
)
_FORMULA = re.compile(
    _ADDRESS + rb"([^<>]*+)>\s*<(?:\w+:)?f\b[^<]*+(?:</(?:\w+:)?f>)?\s*(?:<(?:\w+:)?v>([^<]*+))?"
)
_BLOCK = 2**20
_CELL_BYTES = 80  # calamine's list of cells and its rectangle, and then the cell's text
_DECOMPRESSED = "The decompressed size in bytes"


def check_size(archive: ZipFile, limits: Limits) -> None:
    """A sheet is read as a full rectangle, so one far cell in a tiny file could take all memory."""
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    limits.check_size("max_body_bytes", unpacked, _DECOMPRESSED)
    if "xl/workbook.xml" not in map(str.lower, archive.namelist()):
        raise InputError("The file is a zip archive but not an xlsx workbook. Unpack it and send the table.")
    shared = [member for member in members if "sharedstrings" in member.filename.lower()]
    reserve(unpacked + 4 * sum(member.file_size for member in shared), "The workbook")
    lengths = [
        len(text) for member in shared for text in re.split(rb"</(?:\w+:)?si>", archive.read(member))[:-1]
    ]
    longest, costs = max(lengths, default=0), []
    for member in members:
        rows, columns = _extent(archive, member)
        limits.check_size("max_sheet_cells", rows * columns, f"A sheet of {rows:,} × {columns:,} cells")
        # A text is stored once, but each cell that has it gets a copy.
        text = rows * columns * longest
        if text > 64 * _BLOCK:
            used = (int(n) for block in _blocks(archive, member) for n in _SHARED_TEXT.findall(block))
            text = sum(lengths[number] for number in used if number < len(lengths))
            limits.check_size("max_body_bytes", text, _DECOMPRESSED)
        costs.append(_CELL_BYTES * rows * columns + 2 * text)
    reserve(sum(sorted(costs)[-2:]), "The workbook")  # no more sheets are held at once


def counts_from_1904(archive: ZipFile) -> bool:
    return bool(re.search(rb"""\sdate1904=["'](1|true)""", _read(archive, "xl/workbook.xml")))


def unsaved_formulas(archive: ZipFile, sheet: str) -> dict[int, list[int]]:
    """The columns in each row, both from 0, whose formula no spreadsheet has ever worked out.

    Programs that write formulas save no value, or else 0 for each and a request to recalculate.
    """
    workbook = _read(archive, "xl/workbook.xml")
    tag = next(
        tag for tag in ElementTree.fromstring(workbook).iterfind(".//{*}sheet") if tag.get("name") == sheet
    )
    links = ElementTree.fromstring(_read(archive, "xl/_rels/workbook.xml.rels"))
    path = next(link.attrib["Target"] for link in links if link.get("Id") in tag.attrib.values())
    empty, zero = defaultdict(list), defaultdict(list)
    is_stale = bool(re.search(rb"""fullCalcOnLoad=["'](1|true)""", workbook))
    for block in _blocks(archive, _member(archive, "xl/" + path.removeprefix("/").removeprefix("xl/"))):
        for letters, row, tag_end, value in _FORMULA.findall(block) if b"f>" in block else ():
            if not value and b'"str"' not in tag_end:
                empty[int(row) - 1].append(_column(letters) - 1)
            elif is_stale := is_stale and value == b"0":
                zero[int(row) - 1].append(_column(letters) - 1)
    return empty or (zero if is_stale else {})


def _member(archive: ZipFile, path: str) -> ZipInfo:
    return next(member for member in archive.infolist() if member.filename.lower() == path.lower())


def _read(archive: ZipFile, path: str) -> bytes:
    member = _member(archive, path)
    reserve(30 * member.file_size, "The workbook")  # as a tree of elements
    return archive.read(member)


def _blocks(archive: ZipFile, member: ZipInfo) -> Iterator[bytes]:
    """Runs of whole rows."""
    parts: list[bytes] = []
    with archive.open(member) as xml:
        while block := xml.read(_BLOCK):
            rows, end, rest = block.rpartition(b"row>")
            if end:
                yield b"".join([*parts, rows, end])
                parts = []
            parts.append(rest)
    yield b"".join(parts)


def _extent(archive: ZipFile, member: ZipInfo) -> tuple[int, int]:
    """The last row and column that hold a value, or a bound on them where cells have no address."""
    rows = columns = unnumbered_rows = unplaced_cells = 0
    for block in _blocks(archive, member):
        if addresses := _FILLED_CELL.findall(block):
            rows = max(rows, *map(int, {row for _, row in addresses}))
            columns = max(columns, *map(_column, {letters for letters, _ in addresses}))
        is_usual = b":c" not in block and block.count(b"<c") == block.count(b"<c r=")
        if not is_usual and _UNPLACED_CELL.search(block):  # it follows the cell before it
            pieces = _ROW.split(block)
            numbers = pieces[1::2]
            rows = max([rows, *map(int, filter(None, numbers))])
            unnumbered_rows += numbers.count(None)
            unplaced_cells = max(unplaced_cells, *(len(_CELL.findall(row)) for row in pieces[::2]))
    return rows + unnumbered_rows, columns + unplaced_cells


def _column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters.upper()[::-1]))
