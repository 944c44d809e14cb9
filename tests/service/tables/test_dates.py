from datetime import date, datetime, time, timedelta

import pytest

from leadtime.tables.expected import Expected
from leadtime.tables.replies import named_table
from tests.service.tables.support import as_trained_on, column_file, columns, read, refusal, values

DAYS = [date(2024, 1, 31), date(2024, 2, 1)]
MONTHS = [date(2024, 1, 1), date(2024, 10, 1)]
EVENING = [datetime(2024, 1, 31, 18, 5), datetime(2024, 2, 1, 0, 30)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-01-31", "2024-02-01"], DAYS),
        (["2024/1/31", "2024/2/1"], DAYS),
        (["31/01/2024", "01/02/2024"], DAYS),
        (["1/31/24", "2/1/24"], DAYS),
        (["31.01.2024", "1.2.2024"], DAYS),
        (["31.01.24", "01.02.24"], DAYS),
        (["31-Jan-24", "01-FEB-24"], DAYS),
        (["31JAN2024", "01FEB2024"], DAYS),
        (["January 31, 2024", "Feb 1st 2024"], DAYS),
        (["Wed, 31 Jan 2024", "Thursday, 1 February 2024"], DAYS),
        (["31. Januar 2024", "1 février 2024"], DAYS),
        (["2024年1月31日", "2024年2月1日"], DAYS),
        (["2024-01-31 00:00:00", "2024-02-01T00:00:00.000"], DAYS),
        (["2024-W05-3", "2024W054"], DAYS),
        (["2020-W53", "2021-W01"], [date(2020, 12, 28), date(2021, 1, 4)]),
        (["2024-01", "2024-10"], MONTHS),
        (["2024M01", "2024M10"], MONTHS),
        (["01/2024", "10/2024"], MONTHS),
        (["Jan-24", "Oct-24"], MONTHS),
        (["January 2024", "Oct 2024"], MONTHS),
        (["2024 JAN", "2024 OCT"], MONTHS),
        (["2024-Q1", "2024Q4"], MONTHS),
        (["Q1 2024", "Q4-24"], MONTHS),
        (["Jan-65", "Jan-49"], [date(1965, 1, 1), date(2049, 1, 1)]),
        (["2024-01-31T18:05", "2024-02-01 00:30:00"], EVENING),
        (["31/01/2024 18:05", "01/02/2024 0:30"], EVENING),
        (["1/31/2024 6:05:00 PM", "2/1/2024 12:30:00 AM"], EVENING),
        (["20240131T180500", "20240201T003000"], EVENING),
        (["31.01.2024 24:00", "01.02.2024 01:00"], [datetime(2024, 2, 1), datetime(2024, 2, 1, 1)]),
        (["2024-01-31 18:05:00.123456789"], [datetime(2024, 1, 31, 18, 5, 0, 123456)]),
        (["18:05", "0:30:10"], [time(18, 5), time(0, 30, 10)]),
        (["18.00.00", "01.15.00"], [time(18), time(1, 15)]),
        (["6:05 pm", "12:30 am"], [time(18, 5), time(0, 30)]),
    ],
)
def test_times_as_people_write_them(cells, expected):
    assert values([*cells, "NA"]) == [*expected, None]


def test_the_order_is_decided_from_the_whole_column():
    assert values(["01/02/2024"] * 5000 + ["13/02/2024"])[0] == date(2024, 2, 1)
    assert values(["01/02/2024"] * 5000 + ["02/13/2024"])[0] == date(2024, 1, 2)


def test_an_open_order_is_refused_and_the_option_settles_it():
    cells = ["01/02/2024", "01/03/2024"]
    message = refusal(column_file(cells))
    assert "'x'" in message
    assert "date_order=dmy" in message
    assert values(cells, date_order="dmy")[0] == date(2024, 2, 1)
    assert values(cells, date_order="mdy")[0] == date(2024, 1, 2)
    assert values(["01/01/2023", "01/01/2024"]) == [date(2023, 1, 1), date(2024, 1, 1)]


def test_another_column_settles_the_order():
    assert columns("ordered,sent\n01/02/2024,13/02/2024\n")["ordered"] == [date(2024, 2, 1)]


@pytest.mark.parametrize(
    "cells",
    [
        ["13/01/2024", "01/14/2024"],
        ["2024-02-28", "2024-02-30"],
        ["2024-01-31", "2024-02-01", "soon"],
        ["2024-01-31", "2024-02-01", "02/02/2024"],
        ["2024-01-31 10:00", "2024-01-31 25:00"],
        ["2024-01-31T10:00Z", "2024-01-31T11:00"],
        ["2024-W01", "2024-W53"],
    ],
)
def test_a_cell_that_does_not_fit_is_refused(cells):
    message = refusal(column_file(cells))
    assert repr(cells[-1]) in message
    assert f"row {len(cells) + 1}," in message


def test_an_option_that_the_column_contradicts_is_refused():
    assert "'13/01/2024'" in refusal(column_file(["13/01/2024"]), date_order="mdy")


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31T10:00:00+05:30", "2024-07-31T11:00:00+05:30"],
        ["2024-01-31T10:00:00-03:00", "2024-01-31T11:00:00-03:00"],
        ["2023-10-29T02:00:00+02:00", "2023-10-29T02:00:00+01:00", "2024-07-01T00:00:00+02:00"],
        ["2023-11-05T01:00:00-04:00", "2023-11-05T01:00:00-05:00"],
        ["2024-01-01T00:00:00+00:00", "2024-07-01T00:00:00+01:00"],
    ],
)
def test_offsets_come_back(cells):
    table = read(column_file(cells)).table
    assert [row[1] for row in named_table(table)["data"]] == cells


def test_offsets_of_no_one_zone_keep_their_instants():
    cells = ["2024-01-01T00:00:00+09:00", "2024-01-01T00:00:00-05:00", "2024-01-01T01:00:00+09:00"]
    assert values(cells) == [datetime.fromisoformat(cell) for cell in cells]


def test_numbers_are_times_only_where_that_is_known_or_plain():
    assert values(["2017", "2018"]) == [2017, 2018]
    assert values(["2017", "2018"], type=["x:time"]) == [date(2017, 1, 1), date(2018, 1, 1)]
    assert values(["2017", "2018"], expected=Expected({"x": "order"})) == [2017, 2018]
    assert values(["20240131", "20240201"]) == [20240131, 20240201]
    assert values(["20240131", "20240201"], expected=Expected({"x": "order"})) == DAYS
    assert columns("date,month,y\n20240131,202401,1\n20240201,202410,2\n") == {
        "date": DAYS,
        "month": MONTHS,
        "y": [1, 2],
    }
    assert columns("week,y\n45322,45322\n45323,45323\n") == {"week": DAYS, "y": [45322, 45323]}
    assert values(["45322", "45323"], type=["x:time"]) == DAYS
    assert values(["1706659200000", "1706745600000"], type=["x:time"]) == DAYS
    assert values(["01.2024", "10.2024"], type=["x:time"]) == MONTHS
    assert "'12'" in refusal(column_file(["12"]), type=["x:time"])


@pytest.mark.parametrize(
    "cells", [["SET-01", "OUT-10"], ["1001-05", "1002-11"], ["10-20", "20-30"], ["May", "June"]]
)
def test_codes_are_not_dates(cells):
    assert values(cells) == cells


def test_one_row_keeps_the_training_files_kind_of_time():
    expected = as_trained_on("at,clock\n2024-01-31 18:00,18.00.00\n")
    assert columns("at,clock\n2024-02-01 00:00,10.10.00\n", expected=expected) == {
        "at": [datetime(2024, 2, 1)],
        "clock": [time(10, 10)],
    }


def test_short_dates_in_the_order_of_year_first_ones_are_refused():
    days = [date(2024, 1, 20) + timedelta(days=count) for count in range(20)]
    cells = [f"{day:%y-%m-%d}" for day in days]
    assert "year first" in refusal(column_file(cells))
    assert values(cells, date_order="dmy")[0] == date(2020, 1, 24)
    assert values([f"{day:%d-%m-%y}" for day in days]) == days


def test_the_files_own_order_counts_for_more_than_the_training_files():
    expected = as_trained_on("ordered,sent\n13/01/2024,14/01/2024\n")
    assert columns("ordered,sent\n02/01/2024,02/13/2024\n", expected=expected)["ordered"] == [DAYS[1]]
