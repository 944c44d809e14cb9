"""Files as markets, statistics offices and spreadsheets export them."""

import io
import json
from datetime import date, datetime, time, timedelta

import openpyxl
import pandas as pd
import pytest

from leadtime.tables.expected import Expected, expected_by_spec
from leadtime_models import Spec
from leadtime_models.data.file_facts import header_times, row_number, shown_zone
from tests.service.tables.support import (
    as_trained_on,
    codes,
    column_file,
    columns,
    read,
    refusal,
    rewritten,
    values,
    workbook,
)

SHEET = "xl/worksheets/sheet1.xml"


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["60.58K", "1.2M", "950"], [60_580, 1_200_000, 950]),
        (["60.58K", "61.10K", "-"], [60_580, 61_100, None]),
        (["$1.5B", "($2.25M)", "£3m", "1.1T", "2 bn"], [1.5e9, -2.25e6, 3e6, 1.1e12, 2e9]),
        (["1,5K", "12k", "7,25"], [1500, 12_000, 7.25]),
        (["273.1 K", "280.5 K"], [273.1, 280.5]),
        (["4K", "8K"], ["4K", "8K"]),
        (["32B", "34B", "36C"], ["32B", "34B", "36C"]),
    ],
)
def test_thousands_and_millions(cells, numbers):
    assert values(cells, ";") == numbers


def test_one_row_is_multiplied_as_the_training_file_was():
    assert values(["2 M"], expected=as_trained_on(column_file(["1.5 M", "950 K"]))) == [2e6]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["705748 u", ":", "12", ": u"], [705_748, None, 12, None]),
        (["1.5 bep", "2.5(p)", "3.5*", "4.5"], [1.5, 2.5, 3.5, 4.5]),
        ([": c", ": z"], [None, None]),
    ],
)
def test_flags_beside_figures(cells, numbers):
    result = read(column_file(cells))
    assert (result.table["x"].to_pylist(), codes(result)) == (numbers, ["flags_dropped"])


def test_a_column_of_only_flagged_figures_follows_the_others():
    assert columns("geo,new,old\nDE,5 p,3 e\nFR,6 e,: u\n")["new"] == [5, 6]
    assert columns("geo,class\nDE,5 b\nFR,6 c\n")["class"] == ["5 b", "6 c"]


@pytest.mark.parametrize("first", [["192607", "192608"], ["19260701", "19260801"]])
def test_an_unnamed_column_of_compact_dates_is_the_time(first):
    wanted = {"index": [date(1926, 7, 1), date(1926, 8, 1)], "y": [1, 2]}
    assert columns(f",y\n{first[0]}, 1\n{first[1]}, 2\n") == wanted
    assert (
        columns(pd.DataFrame({"y": [1, 2]}, pd.Index(list(map(int, first)), "int64")).to_parquet(index=True))
        == wanted
    )


def stacked(rows, second_header=("", "Food", "Oil"), gap=([], [])):
    width = len(second_header) - 1
    return [
        ["Made from a database"],
        [],
        ["Monthly"],
        ["", "Food", "Oil"],
        *([192601 + n % 12 + n // 12 * 100, n + 0.5, 1.25] for n in range(rows)),
        *gap,
        ["Annual"],
        list(second_header),
        *([1927 + n, *[7.5] * width] for n in range(30)),
        [],
        ["Copyright 2024"],
    ]


def as_csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("save", [as_csv, lambda rows: workbook(S=rows)])
@pytest.mark.parametrize(
    ("rows", "shape"),
    [
        (4, {}),
        (4, {"second_header": ("year", "a", "b", "c")}),
        (1100, {"gap": ()}),
        (150, {"second_header": ("year", "a", "b", "c")}),
        (150, {"second_header": ("", "Market")}),
    ],
)
def test_tables_one_under_another(save, rows, shape):
    sheet = stacked(rows, **shape)
    second, file = sheet.index(["Annual"]) + 2, save(sheet)
    assert f"header_row=4 ('Monthly'), header_row={second} ('Annual')" in refusal(file)
    first = read(file, header_row=4)
    assert first.table.column_names == ["index", "Food", "Oil"]
    assert first.table["Food"].to_pylist() == [n + 0.5 for n in range(rows)]
    assert f"row {second}" in first.warnings[-1].message
    assert read(file, header_row=second).table.shape == (30, len(sheet[second - 1]))


def test_sections_with_one_header_are_not_joined():
    assert "2 tables" in refusal("North\nitem,y\na,1\nb,2\n\nSouth\nitem,y\na,3\nb,4\n")


def test_rows_keep_the_numbers_that_a_spreadsheet_shows():
    lines = ["Sales", "", "key,y", "row4,1", "", ",", "row7,1", "key,y", '"row9\n",1', "row10,1"]
    lines += [line for n in range(11, 60, 2) for line in (f"row{n},1", "")]
    for file in (
        "\n".join(lines),
        workbook(S=[[c or None for c in line.replace('"', "").split(",")] for line in lines]),
    ):
        table = read(file).table
        assert [f"row{row_number(table, index)}" for index in range(len(table))] == table["key"].to_pylist()
    assert row_number(read("a,b\n1,2\n3,4\n").table, 1) == 3
    assert row_number(read({"data": [{"a": 1}]}).table, 0) == row_number(table.slice(5), 0) == 1


def test_faults_of_one_kind_are_counted_and_the_advice_settles_them():
    text = (
        "Title\nday,a,b\n" + "2024-01-01,1,2\n" * 9 + "2024-01-02,tbc,inf\n2024-01-03,x,x\n2024-01-04,x,3\n"
    )
    text += "".join(f"2024-01-05,{n},{n}\n" for n in range(9))
    message = refusal(text)
    assert "Column 'a', row 12, holds 'tbc'" in message
    assert "5 such cells, in the columns 'a', 'b'. They hold 'tbc', 'x', 'inf'" in message
    assert columns(text, missing=["tbc", "x", "inf"])["b"][9:12] == [None, None, 3]
    assert "type=a:category and type=b:category" in message


def test_faults_of_several_kinds_are_all_named():
    message = refusal("day;y\n01/02/2024;1.234\n01/03/2024;2.345\n")
    assert "date_order=" in message
    assert "decimal=" in message


def test_uneven_rows_are_counted():
    message = refusal("a,b,c\n" + "1,2,3\n" * 9 + "1,2\n" + "1,2,3\n1,2,3,4\n" * 2)
    assert "Row 11" in message
    assert "2 more rows are uneven, from row 13, 15" in message


def test_a_fault_in_a_column_that_the_spec_does_not_use():
    text = "day,x,note,note,odd,y\n2024-01-01,1,a,b,1,2\n2024-01-02,2,a,b,2,3\n2024-01-03,3,a,b,oops,4\n"

    def expected(**spec):
        return expected_by_spec(Spec(target="y", **spec))

    result = read(text, expected(features=["x"]))
    assert ("odd" in result.table.column_names, codes(result)) == (False, ["column_dropped"])
    assert "'oops'" in refusal(text, expected=expected(features=["x"], weight="Odd"))
    assert "'soon'" in refusal(text.replace("2024-01-03", "soon"), expected=expected(features=["x"]))


@pytest.mark.parametrize(
    ("cell", "start"),
    [
        ("01.02.2019 00:15 - 01.02.2019 00:30", datetime(2019, 2, 1, 0, 15)),
        ("27/10/2024 02:00:00 (CEST) - 27/10/2024 02:00:00 (CET)", datetime(2024, 10, 27, 2)),
        ("2019-02-01T01:00/2019-02-01T02:00", datetime(2019, 2, 1, 1)),
        ("2019-02-01 01:00 – 02:00", datetime(2019, 2, 1, 1)),
        ("2024-01-01/2024-01-07", date(2024, 1, 1)),
        ("1 Jan 2024 to 7 Jan 2024", date(2024, 1, 1)),
        ("09:00 - 17:00", "09:00 - 17:00"),
        ("A1 - 2024", "A1 - 2024"),
    ],
)
def test_an_interval_is_its_start(cell, start):
    assert values([cell]) == [start]


def test_intervals_whose_end_looks_like_an_offset():
    assert values([f"{n:02}:00-{n + 1:02}:00" for n in range(24)]) == [time(n) for n in range(24)]
    cells = [f"01.02.2019 {n:02}:00-{n + 1:02}:00" for n in range(24)]
    assert values(cells) == [datetime(2019, 2, 1, n) for n in range(24)]
    assert values(cells[3:4], expected=as_trained_on(column_file(cells))) == [datetime(2019, 2, 1, 3)]


def market_export(zone, name="Time", start="2019-03-25", end="2019-11-03", step="h"):
    """On the wall clock: an empty row for each time that spring skips, and autumn's hour twice."""
    wall = pd.date_range(start, end, freq=step, tz=zone).tz_localize(None)
    skipped = pd.date_range(start, end, freq=step).difference(wall)
    rows = sorted(
        [*((moment, n) for n, moment in enumerate(wall)), *((moment, "") for moment in skipped)],
        key=lambda row: row[0],
    )
    lines = [
        f'"{at:%d.%m.%Y %H:%M} - {at + pd.Timedelta(hours=1):%d.%m.%Y %H:%M}","{n}","EUR"' for at, n in rows
    ]
    return "\n".join([f'"{name}","price","currency"', *lines]), wall


@pytest.mark.parametrize(
    ("zone", "shown", "options"),
    [
        ("Europe/Berlin", "Europe/Berlin", {}),
        ("Europe/Berlin", "Europe/Berlin", {"name": "MTU (CET/CEST)", "end": "2019-03-27"}),
        ("Europe/Helsinki", "Europe/Helsinki", {"start": "2019-10-20", "step": "15min"}),
        ("Europe/Lisbon", "Europe/London", {"end": "2019-04-05"}),
        ("America/Chicago", None, {"start": "2019-03-01", "end": "2019-04-05"}),
        ("UTC", None, {}),
    ],
)
def test_clock_changes_among_intervals(zone, shown, options):
    text, wall = market_export(zone, **options)
    table = read(text).table
    assert table.column(0).to_pylist() == sorted(wall.to_pydatetime())
    assert (table["price"].null_count, shown_zone(table)) == (0, shown)
    assert row_number(table, len(table) - 1) == len(text.splitlines())


MONTHS = pd.to_datetime(["2024-01-31", "2024-02-29", "2024-03-31"])
WIDE = pd.DataFrame([[1, 2, 3], [4, 5, 6]], pd.Index(["a", "b"], name="id"), MONTHS).reset_index()


def as_xlsx(frame):
    frame.to_excel(sink := io.BytesIO(), index=False, startrow=2)
    return sink.getvalue()


def headed(pattern):
    return lambda frame: frame.set_axis(["id", *MONTHS.strftime(pattern)], axis=1).to_csv(index=False)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("expected", [None, Expected({"id": "id"}, ignore_others=True, takes_wide=True)])
@pytest.mark.parametrize(
    "save",
    [
        *map(headed, ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%Y%m%d", "%d %b %Y"]),
        as_xlsx,
        pd.DataFrame.to_parquet,
        lambda frame: json.loads(frame.to_json(orient="split", date_format="iso")),
        lambda frame: {"data": json.loads(frame.to_json(orient="records", date_format="epoch"))},
    ],
)
def test_names_that_are_dates(save, expected):
    table = read(save(WIDE), expected).table
    cells = {moment: table[name].to_pylist() for name, moment in header_times(table).items()}
    assert cells == {"2024-01-31": [1, 4], "2024-02-29": [2, 5], "2024-03-31": [3, 6]}


def test_names_that_are_periods_or_unclear():
    assert header_times(read("geo,2019,2020\nDE,1,2\n").table) == {"2019": 2019, "2020": 2020}
    assert header_times(read("geo,2019M01,Total\nDE,1,2\n").table) == {"2019M01": "2019-01-01"}
    unclear = "id,01/02/2024,01/03/2024\na,1,2\n"
    assert codes(read(unclear)) == ["header_not_times"]
    assert "date_order=" in refusal(unclear, expected=Expected(takes_wide=True))
    assert list(header_times(read(unclear, date_order="dmy").table).values()) == ["2024-02-01", "2024-03-01"]


def test_times_that_were_filled_down_are_whole():
    hours = [datetime(2024, 1, 1) + timedelta(hours=n) for n in range(300)]
    drifted = [hour - timedelta(milliseconds=n // 100) for n, hour in enumerate(hours)]
    book = workbook(S=[["at", "clock"], *([at, at.time()] for at in drifted)])
    assert columns(book) == {"at": hours, "clock": [hour.time() for hour in hours]}
    assert values(drifted) == hours
    readings = [datetime(2024, 1, 1) + timedelta(milliseconds=10 * n) for n in range(5)]
    assert columns(workbook(S=[["at"], *([at] for at in readings)]))["at"] == readings


@pytest.mark.parametrize("saved", ["<v />", "<v>0</v>"])
def test_formulas_with_no_saved_value(saved):
    def save(parts):
        parts[SHEET] = parts[SHEET].replace("<v />", saved).replace("<v></v>", saved)

    rows = [["x", "y"], [1, 2], [2, "=A3*2"], ["=A3+1", "=A4*2"]]
    message = refusal(rewritten(workbook(S=rows), save))
    assert "is a formula with no saved value" in message
    assert "3 such cells" in message
    totals = rewritten(workbook(S=[["k", "y"], ["a", 1], ["b", 2], ["Total", "=SUM(B2:B3)"]]), save)
    assert columns(totals)["y"] == [1, 2]
    assert columns(
        rewritten(workbook(S=rows[:3]), save), expected=Expected({"x": "number"}, ignore_others=True)
    )["x"] == [1, 2]


def test_formulas_with_a_saved_value():
    def save(parts):
        for value in (0, 4):
            parts[SHEET] = parts[SHEET].replace("<v></v>", "<v />").replace("<v />", f"<v>{value}</v>", 1)

    assert columns(rewritten(workbook(S=[["y"], ["=0*1"], ["=2*2"]]), save)) == {"y": [0, 4]}


def test_serials_in_a_workbook_that_counts_from_1904():
    book = openpyxl.Workbook()
    book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    for row in (["date", "shown"], [43_830, date(2024, 1, 1)]):
        book.active.append(row)
    book.save(sink := io.BytesIO())
    assert columns(sink.getvalue()) == {"date": [date(2024, 1, 1)], "shown": [date(2024, 1, 1)]}
