"""A sheet as people save it gives the clean file's table."""

import gzip
import io
import unicodedata
from datetime import date, datetime, time, timedelta

import openpyxl
import pandas as pd
import pytest

from leadtime.errors import Unsupported
from tests.service.tables.support import codes, columns, read, refusal, workbook

HEADER = "week,store,price,units"
ROWS = [
    f"2024-01-{day:02},{store},{day}.5,{day * 3}" for day in range(1, 15) for store in ("007", "Zürich €")
]
BODY = "\n".join(ROWS) + "\n"
CLEAN = f"{HEADER}\n{BODY}"


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


SAME = {
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "accents apart": unicodedata.normalize("NFD", CLEAN),
    "gzip": gzip.compress(CLEAN.encode()),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "full-width digits": CLEAN.replace("14.5", "\uff11\uff14\uff0e\uff15"),
    "bars": CLEAN.replace(",", "|"),
    "declared delimiter": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "quotes after spaces": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "title": "Sales, weekly\n\n" + CLEAN,
    "padded title": "Sales,,,\n,,,\n" + CLEAN,
    "title of two lines": '"Sales\nby week"\n' + CLEAN,
    "export details": "Exported,2024-02-01\nBy,finance\n\n" + CLEAN,
    "comments": "# a, b, c, d, e\n# more\n" + CLEAN,
    "group names": "When,,Figures,\n" + CLEAN,
    "units": f"{HEADER}\ndate,,EUR,pieces\n{BODY}",
    "one unit": f"{HEADER}\n,,$,-\n{BODY}",
    "empty rows": f"\n\n{HEADER}\n\n{ROWS[0]}\n,,,\n   \n" + "\n".join(ROWS[1:]) + "\n,,,\n\n\n",
    "empty columns": each_line(lambda line: f",{line},,"),
    "rows end in a delimiter": f"{HEADER}\n" + each_line(lambda line: line + ",", BODY),
    "header ends in a delimiter": f"{HEADER},\n{BODY}",
    "two files joined": "\n".join([HEADER, *ROWS[:5], HEADER, *ROWS[5:]]),
    "totals": CLEAN + "Total,,217,630\n",
    "footnotes": CLEAN + "\nSource: the tills\n* provisional\n",
    "padded footnotes": CLEAN + ",,,\nTotal,,,630\nSource: the tills,,,\n",
    "pandas index": "".join(f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("convention", SAME)
def test_the_same_table(convention):
    assert columns(SAME[convention]) == columns(CLEAN)


def test_the_clean_table():
    result = read(CLEAN)
    assert result.table.to_pylist()[1] == {
        "week": date(2024, 1, 1),
        "store": "Zürich €",
        "price": 1.5,
        "units": 3,
    }
    assert (result.table.num_rows, result.warnings) == (28, [])


@pytest.mark.parametrize(
    "convention", ["title", "units", "totals", "footnotes", "two files joined", "empty rows"]
)
def test_rows_that_are_left_out_are_reported(convention):
    assert "rows_skipped" in codes(read(SAME[convention]))


def test_an_accent_at_the_end_of_a_long_file():
    text = "name,n\n" + "plain,1\n" * 700_000 + "café,2\n"
    assert read(text.encode("cp1252")).table["name"][-1].as_py() == "café"


def test_quoted_cells_hold_anything():
    cells = ['say "hi"', "a,b;c", "two\nlines", "=1+1", "<b>", 'a, "b"']
    text = '"na""me\nx",n\n' + "".join('"' + cell.replace('"', '""') + '",1\n' for cell in cells)
    assert columns(text) == {'na"me\nx': cells, "n": [1] * 6}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y\n1\n\n3\n\n", {"y": [1, None, 3]}),
        ("y\n1,5\n2,25\n3\n", {"y": [1.5, 2.25, 3]}),
        ("y\n1.234\n2\n", {"y": [1.234, 2]}),
        ("0,1\n1.5,2.5\n", {"0": [1.5], "1": [2.5]}),
        ("land,2019,2020\nDE,1,2\n", {"land": ["DE"], "2019": [1], "2020": [2]}),
        (",y\n2024-01-01,1\n", {"index": [date(2024, 1, 1)], "y": [1]}),
        (",y\n2017,1\n2018,2\n", {"column_1": [2017, 2018], "y": [1, 2]}),
        ("a,b,c\n1,,\n2,,\n", {"a": [1, 2], "b": [None, None], "c": [None, None]}),
        ("a,b\nx,y\n\nz,w\n", {"a": ["x", "z"], "b": ["y", "w"]}),
        ("store,y\nTotal,1\nA,2\nTotal,3\n", {"store": ["Total", "A", "Total"], "y": [1, 2, 3]}),
        ("store,y\nA,1\nB,\n", {"store": ["A", "B"], "y": [1, None]}),
        ("a,b\nx;y;z,1\nv;w;u,2\n", {"a": ["x;y;z", "v;w;u"], "b": [1, 2]}),
        ("a;b\n1,5;2,5\n", {"a": [1.5], "b": [2.5]}),
    ],
)
def test_small_tables_are_not_taken_for_notes(text, expected):
    assert columns(text) == expected


def test_a_series_named_total_with_a_date_is_data():
    assert columns("store,week,y\nA,31/01/2024,1\nTotal,31/01/2024,3\n")["store"] == ["A", "Total"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "empty"),
        ("\n,,\n", "empty"),
        (HEADER, "no rows"),
        (BODY, "header_row=1"),
        ("a,a\n1,2\n", "named 'a'"),
        (CLEAN + "2024-02-01,007,1,234.5,3\n", "Row 30"),
        (CLEAN + "2024-02-01,007\n", "Row 30"),
        ("day,y\n2024-01-01,1,5\n2024-01-02,2,5\n", "Row 2"),
        ('n,note\n1,"open\n2,b\n3,c\n', "never closed"),
        (CLEAN.replace("007", '"007', 1), "quote"),
        (gzip.compress(CLEAN.encode())[:-20], "gzip"),
        (b"PK\x03\x04 and no more", "xlsx"),
        pytest.param(workbook(S=[["y"], [1]])[:-6] + b"\0\0\1\0\0\0", "xlsx", id="wrong offsets"),
    ],
)
def test_what_cannot_be_read_says_why(text, said):
    assert said in refusal(text)


@pytest.mark.parametrize("data", [b"\xd0\xcf\x11\xe0\xa1\xb1", b"\x89PNG\r\n\x1a\n" + bytes(100)])
def test_other_files_are_unsupported(data):
    with pytest.raises(Unsupported, match="xlsx"):
        read(data)


def test_header_row():
    assert columns("x,y\na,b\nc,d\n", header_row=2) == {"a": ["c"], "b": ["d"]}
    assert "Row 9 is empty" in refusal("a,b\n1,2\n", header_row=9)
    assert "sheet" in refusal("a,b\n1,2\n", sheet="Data")


def test_a_workbook_gives_the_same_table():
    rows = [list(row.values()) for row in read(CLEAN).table.to_pylist()]
    sheet = [
        [],
        [None, "Sales"],
        [],
        *([None, *row] for row in [HEADER.split(","), *rows]),
        [],
        [None, "Source: tills"],
    ]
    assert columns(workbook(Sales=sheet, Empty=[])) == columns(CLEAN)
    assert columns(workbook(Sales=sheet), header_row=4) == columns(CLEAN)


def test_a_sheet_of_notes_is_left_out():
    result = read(workbook(About=[["Read me"], ["From the tills"]], Sales=[["y"], [1]]))
    assert (result.table.to_pydict(), codes(result)) == ({"y": [1]}, ["sheets_skipped"])
    assert "sheet=" in refusal(workbook(Other=[["y"], [2]], Sales=[["y"], [1]]))


def test_a_workbooks_own_types():
    rows = [
        ["at", "clock", "on", "x"],
        [datetime(2024, 1, 31, 18), time(6, 30), True, 1.234],
        [None, None, False, "n/a"],
    ]
    assert columns(workbook(S=rows)) == {
        "at": [datetime(2024, 1, 31, 18), None],
        "clock": [time(6, 30), None],
        "on": [True, False],
        "x": [1.234, None],
    }


def test_several_sheets_with_notes_under_the_header():
    notes = [
        ["Unit", "Index", "Percent"],
        ["Start", datetime(1990, 3, 1), datetime(1990, 3, 1)],
        ["Count", 20, 20],
        ["Series", "A1X", "A2Y"],
    ]
    quarters = [[datetime(1990 + n, 3, 1), 100.5 + n, 0.5] for n in range(20)]
    book = workbook(Index=[["Contents", "Sheet"]], Data=[[None, "level", "change"], *notes, *quarters])
    assert "'Index', 'Data'" in refusal(book)
    assert "'Index', 'Data'" in refusal(book, sheet="Other")
    result = read(book, sheet="Data")
    assert result.table.to_pylist()[0] == {"index": date(1990, 3, 1), "level": 100.5, "change": 0.5}
    assert (result.table.num_rows, codes(result)) == (20, ["rows_skipped"])


def test_a_workbooks_own_numbers_keep_their_point_beside_decimal_commas():
    book = workbook(S=[["a", "b"], [1.234, "2,5"], [2, "1.000"]])
    assert columns(book) == columns(book, decimal="comma") == {"a": [1.234, 2], "b": [2.5, 1000]}


def test_a_merged_cell_stands_in_each_of_its_rows():
    frame = pd.DataFrame({"store": list("aaab"), "week": [1, 2, 3, 1], "y": [5, 6, 7, 8]})
    frame.set_index(["store", "week"]).to_excel(sink := io.BytesIO(), startrow=2, startcol=1)
    assert columns(sink.getvalue()) == frame.to_dict("list")


def test_a_workbooks_durations_are_seconds():
    book = openpyxl.load_workbook(io.BytesIO(workbook(S=[["wait"], [timedelta(hours=30)]])))
    book.save(sink := io.BytesIO())
    assert columns(sink.getvalue()) == {"wait": [108_000]}
    book.active["A2"] = 1e10
    book.save(sink := io.BytesIO())
    assert "Row 2" in refusal(sink.getvalue())
