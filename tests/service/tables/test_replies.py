import csv
import io
import json
from datetime import datetime, time

import pyarrow as pa
import pytest
from starlette.requests import Request

from leadtime.errors import NotAcceptable
from leadtime.tables.formats import ARROW, CSV, PARQUET
from leadtime.tables.replies import file_reply, named_table, reply_format
from leadtime_models.notices import Notice


def rows_of(table):
    return list(csv.reader(io.StringIO(CSV.write(table).decode(), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", '=A1,"x"\n'])
def test_csv_escapes_formulas_in_cells_and_names(text):
    assert rows_of(pa.table({text: [text], "n": [-1.5]})) == [[f"'{text}", "n"], [f"'{text}", "-1.5"]]


@pytest.mark.parametrize("text", ["007", "-7", 'a "b", c', "two\nlines", "a\rb", "<b>é</b>", "a;=1"])
def test_csv_leaves_other_text_alone(text):
    assert rows_of(pa.table({text: pa.array([text]).dictionary_encode()})) == [[text], [text]]


def test_times_and_floats_are_spelt_alike_in_json_and_csv():
    at = pa.array([datetime(2024, 7, 1, 10), None], pa.timestamp("us", "Europe/Berlin"))
    table = pa.table({"at": at, "clock": [time(6, 30), None], "x": pa.array([0.1, None], pa.float32())})
    assert named_table(table)["data"] == [("2024-07-01T12:00:00+02:00", "06:30:00", 0.1), (None, None, None)]
    assert rows_of(table)[1:] == [["2024-07-01T12:00:00+02:00", "06:30:00", "0.1"], ["", "", ""]]


def test_warnings_fit_a_header():
    warnings = [Notice(code="odd", message=f"Zürich\r\nSet-Cookie: {n}\x7f" + "€" * 5000) for n in range(50)]
    headers = file_reply(pa.table({"y": [1]}), CSV, 3, warnings).headers
    header = headers["Leadtime-Warnings"]
    assert header.isascii() and header.isprintable() and len(header) <= 4096
    assert json.loads(header)[0]["message"].startswith("Zürich\r\nSet-Cookie: 0")
    assert headers["Leadtime-Version"] == "3"


def accepting(accept):
    return Request({"type": "http", "headers": [(b"accept", accept.encode())]})


@pytest.mark.parametrize(
    ("accept", "expected"),
    [
        ("", None),
        ("text/html,*/*;q=0.8", None),
        ("*/*, text/csv", CSV),
        ("application/json;q=0.5, application/vnd.apache.parquet", PARQUET),
        ("text/csv;q=0, Application/vnd.apache.arrow.stream", ARROW),
    ],
)
def test_accept(accept, expected):
    assert reply_format(accepting(accept)) is expected


def test_nothing_acceptable():
    with pytest.raises(NotAcceptable, match="text/csv"):
        reply_format(accepting("application/xml"))
