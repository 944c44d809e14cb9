"""Any table, written in any format with any conventions, is read back as it was."""

import csv
import gzip
import io
import unicodedata
from datetime import date, datetime

import orjson
import pyarrow as pa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from leadtime.tables.formats import ARROW, CSV, PARQUET
from leadtime.tables.replies import named_table
from leadtime_models.errors import InputError
from tests.service.tables.support import columns, workbook

quick = settings(
    max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)

WORDS = st.text("abzé€ ,;\t\n\"'<=7", max_size=8).map(lambda text: unicodedata.normalize("NFC", f"x{text}z"))
CELLS = {
    "units": st.integers(-(10**7), 10**7),
    "price": st.integers(-(10**9), 10**9).map(lambda thousandths: thousandths / 1000),
    "promo": st.booleans(),
    "day": st.dates(date(1950, 1, 1), date(2049, 12, 31)),
    "at": st.datetimes(datetime(1950, 1, 1), datetime(2049, 1, 1)).map(
        lambda at: at.replace(second=1, microsecond=0)
    ),
    "name": WORDS,
}


@st.composite
def tables(draw):
    """The first column is never empty, so that no row is."""
    rows = draw(st.integers(1, 8))
    names = draw(st.lists(st.sampled_from(list(CELLS)), min_size=2, unique=True))
    return {
        name: draw(st.lists(CELLS[name] | st.none() if place else CELLS[name], min_size=rows, max_size=rows))
        for place, name in enumerate(names)
    }


HABITS = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t"),
        "line_end": st.sampled_from(["\n", "\r\n"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "title": st.sampled_from([[], [["Weekly sales"]], [["Weekly sales"], []]]),
        "gzip": st.booleans(),
        "decimal": st.sampled_from(["point", "comma"]),
        "grouped": st.booleans(),
        "negative": st.sampled_from(["-{}", "({})"]),
        "money": st.sampled_from(["{}", "€{}", "{} €"]),
        "missing": st.sampled_from(["", "N/A", "NULL"]),
        "booleans": st.sampled_from([("false", "true"), ("FALSE", "TRUE")]),
        "date": st.sampled_from(
            ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%G-W%V-%u"]
        ),
        "clock": st.sampled_from(["%H:%M:%S", "%I:%M:%S %p"]),
    }
)


def spell(cell, conventions):
    if cell is None:
        return conventions["missing"]
    if isinstance(cell, bool):
        return conventions["booleans"][cell]
    if isinstance(cell, datetime):
        return cell.strftime(
            f"{'%Y/%m/%d' if 'W' in conventions['date'] else conventions['date']} {conventions['clock']}"
        )
    if isinstance(cell, date):
        return cell.strftime(conventions["date"])
    if isinstance(cell, str):
        return cell
    digits = f"{abs(cell):,}" if conventions["grouped"] else str(abs(cell))
    digits = digits.translate(str.maketrans(",.", ".,")) if conventions["decimal"] == "comma" else digits
    return (conventions["negative"] if cell < 0 else "{}").format(conventions["money"].format(digits))


def write(table, conventions):
    sink = io.StringIO()
    writer = csv.writer(
        sink,
        delimiter=conventions["delimiter"],
        lineterminator=conventions["line_end"],
        quoting=conventions["quoting"],
    )
    rows = ([spell(cell, conventions) for cell in row] for row in zip(*table.values(), strict=True))
    writer.writerows([*conventions["title"], list(table), *rows])
    data = sink.getvalue().encode(conventions["encoding"])
    return gzip.compress(data) if conventions["gzip"] else data


@quick
@given(tables(), HABITS)
def test_with_the_options_every_convention_is_read(table, conventions):
    order = "mdy" if conventions["date"].startswith("%m") else "dmy"
    assert columns(write(table, conventions), decimal=conventions["decimal"], date_order=order) == table


@quick
@given(tables(), HABITS)
def test_without_them_it_is_read_or_the_option_is_named(table, conventions):
    if conventions["decimal"] == "comma":
        conventions["delimiter"] = ";"  # as such countries' spreadsheets save it
    try:
        assert columns(write(table, conventions)) == table
    except InputError as error:
        assert error.loc in [("query", "decimal"), ("query", "date_order")], error


@quick
@given(tables())
def test_every_format(table):
    typed = pa.table(table)
    named = orjson.loads(orjson.dumps(named_table(typed)))
    records = {"data": [dict(zip(named["columns"], row, strict=True)) for row in named["data"]]}
    sheet = workbook(Sheet=[list(table), *zip(*table.values(), strict=True)])
    for data in (named, records, sheet, CSV.write(typed), PARQUET.write(typed), ARROW.write(typed)):
        assert columns(data) == table
