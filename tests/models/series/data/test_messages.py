"""Following a message's advice must settle its cause."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from leadtime_models import resolve
from leadtime_models.data.file_facts import with_file_facts
from leadtime_models.data.rows import as_table
from leadtime_models.errors import InputError
from tests.models.series.data.exports import as_lines, daily

HOURS = pd.date_range("2024-01-01", periods=24 * 20, freq="h")
SALES = daily([3, 5], days=400)


def refusal(table, spec):
    with pytest.raises(InputError) as caught:
        resolve(spec, table)
    return caught.value.message


@pytest.mark.parametrize(
    ("table", "given", "advised"),
    [
        (pd.DataFrame({"Date": HOURS.date, "Hour": HOURS.hour, "y": 1.5}), {}, {"time": ["Date", "Hour"]}),
        (
            pd.DataFrame({"Date": HOURS.date, "Hour": HOURS.hour + 1, "y": 1.5}),
            {},
            {"time": ["Date", "Hour"]},
        ),
        (pd.DataFrame({"Clock": HOURS.time, "Date": HOURS.date, "y": 1.5}), {}, {"time": ["Date", "Clock"]}),
        (SALES, {}, {"series": ["id"]}),
        (SALES.assign(t=SALES.t.dt.date), {"aggregate": "sum", "frequency": "h"}, {"frequency": "D"}),
        (as_lines(SALES), {"series": "id"}, {"aggregate": "sum"}),
        (SALES, {"series": "id", "frequency": "W"}, {"aggregate": "sum"}),
        (SALES[SALES.t.dt.day_of_week == 0], {"series": "id", "frequency": "W-SUN"}, {"aggregate": "sum"}),
    ],
)
def test_the_first_advice_works(table, given, advised):
    spec = {"target": "y", "horizon": 2} | given
    offer = json.loads("{" + re.search(r'`("\w+": [^`]+)`', refusal(table, spec))[1] + "}")

    assert offer == advised
    resolve(spec | offer, table)


def test_hours_that_a_clock_change_repeats_get_both_mends_at_once():
    hours = pd.date_range("2024-10-10", periods=24 * 30, freq="h", tz="Europe/Berlin")
    table, spec = (
        pd.DataFrame({"Date": hours.date, "Hour": hours.hour, "y": 1.5}),
        {"target": "y", "horizon": 2},
    )

    assert re.search(r'"time": \["Date", "Hour"\].*`timezone`', refusal(table, spec))
    resolve(spec | {"time": ["Date", "Hour"], "timezone": "Europe/Berlin"}, table)


def test_a_coarser_frequency_is_blamed_and_not_the_first_row():
    message = refusal(SALES, {"target": "y", "series": "id", "horizon": 2, "frequency": "W"})
    assert message.startswith("`frequency` is 'W', but most rows")
    moments = SALES.t + pd.to_timedelta(np.random.default_rng(0).integers(86_400, size=len(SALES)), "s")
    message = refusal(SALES.assign(t=moments), {"target": "y", "series": "id", "horizon": 2})
    assert message.startswith("The times follow no frequency")


@pytest.mark.parametrize(
    ("column", "value", "complaint"),
    [
        ("t", None, "empty in row 301. The same goes for 2 more rows"),
        ("id", None, "empty in row 301. The same goes for 2 more rows"),
        ("y", np.inf, "infinite in row 301. The same goes for 2 more rows"),
        ("t", SALES.t[298], "series 'i00', in rows 301 and 302. The same goes for 2 more rows"),
        ("t", SALES.t[297:300] + pd.Timedelta(hours=1), "Row 301 of series 'i00'.* 2 more rows"),
    ],
)
def test_rows_are_numbered_as_the_file_shows_them_and_counted(column, value, complaint):
    table = SALES.astype({"y": float})
    table.loc[297 : 300 if "301 and" in complaint else 299, column] = value
    under_a_title = with_file_facts(as_table(table), 4, {}, None)

    assert re.search(complaint, refusal(under_a_title, {"target": "y", "series": "id", "horizon": 2}))
