"""Parquet, Arrow and JSON as other tools write them."""

import gzip
import io
import json
import uuid
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from types import SimpleNamespace

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leadtime.budget import CLAIM
from leadtime.errors import TooLarge
from leadtime.tables import json_text
from leadtime.tables.expected import Expected
from leadtime.tables.replies import named_table
from leadtime_models.errors import InputError
from tests.service.tables.support import LIMITS, codes, columns, cut_json, read, refusal, workbook

CONTENT = {
    "day": [date(2024, 1, 31), date(2024, 2, 1)],
    "at": [datetime(2024, 1, 31, 18, tzinfo=UTC), None],
    "store": ["007", "NA"],
    "price": [9.99, None],
    "units": [3, 4],
    "promo": [True, None],
}


def parquet(table, **options):
    pq.write_table(table, sink := io.BytesIO(), **options)
    return sink.getvalue()


def arrow(table):
    with pa.ipc.new_stream(sink := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def test_pandas():
    frame = pd.DataFrame(CONTENT).astype({"day": "datetime64[ns]", "store": "category", "units": "uint8"})
    assert columns(frame.set_index("day").to_parquet()) == CONTENT
    assert columns(frame.iloc[[1, 0]].iloc[[1, 0]].to_parquet(index=True)) == CONTENT
    assert columns(frame.set_index("day").rename_axis(None).to_parquet())["index"] == CONTENT["day"]
    frame.to_feather(sink := io.BytesIO())
    assert columns(sink.getvalue()) == CONTENT


def test_pandas_periods():
    frame = pd.DataFrame({"y": [1, 2]}, index=pd.period_range("2024-01", periods=2, freq="M"))
    assert columns(frame.to_parquet())["index"] == [date(2024, 1, 1), date(2024, 2, 1)]


@pytest.mark.parametrize("store", [pl.String, pl.Categorical, pl.Enum(["unused", "NA", "007"])])
@pytest.mark.parametrize("write", ["write_parquet", "write_ipc_stream", "write_ipc"])
def test_polars(store, write):
    frame = pl.DataFrame(CONTENT).cast({"store": store, "price": pl.Decimal(10, 2), "units": pl.Int16})
    getattr(frame, write)(sink := io.BytesIO(), compression="zstd")
    assert columns(sink.getvalue()) == CONTENT


def test_duckdb(tmp_path):
    key = uuid.UUID(int=7)
    relation = duckdb.from_arrow(pa.table(CONTENT)).select(
        f"* REPLACE (price::DECIMAL(9, 2) AS price, units::UTINYINT AS units), "
        f"'{key}'::UUID AS key, TIME '06:30' AS t"
    )
    relation.write_parquet(str(tmp_path / "t.parquet"))
    extra = {"key": [str(key)] * 2, "t": [time(6, 30)] * 2}
    assert columns((tmp_path / "t.parquet").read_bytes()) == CONTENT | extra


def test_sparks_int96_times_and_decimals():
    table = pa.table(
        {"at": [datetime(2024, 1, 31, 18), datetime(2500, 1, 1)], "x": [Decimal("0.1"), Decimal(2)]}
    )
    assert columns(parquet(table, flavor="spark", store_schema=False)) == {
        "at": table["at"].to_pylist(),
        "x": [0.1, 2],
    }


@pytest.mark.parametrize("write", [parquet, arrow])
def test_other_types(write):
    table = pa.table(
        {
            "nan": [float("nan"), 1.0],
            "nothing": pa.nulls(2),
            "wait": [timedelta(minutes=1), None],
            "huge": pa.array([2**64 - 1, 1], pa.uint64()),
            "bytes": [b"a", b""],
            "day": ["2024-01-31", None],
        }
    )
    assert columns(write(table)) == {
        "nan": [None, 1],
        "nothing": [None, None],
        "wait": [60, None],
        "huge": [str(2**64 - 1), "1"],
        "bytes": ["a", None],
        "day": [date(2024, 1, 31), None],
    }


@pytest.mark.parametrize(
    "cells",
    [
        pa.array([[1], [2]]),
        pa.array([b"\xff", b"a"]),
        pa.array([1.0, float("inf")]),
        pa.array([0, 2**62], pa.timestamp("us")),
        pa.array([0, 1], pa.timestamp("us", "Mars/Olympus")),
    ],
)
def test_a_column_that_cannot_be_used_is_named(cells):
    data = arrow(pa.table({"odd": cells, "y": [1, 2]}))
    assert "'odd'" in refusal(data)
    assert read(data, Expected({"y": "number"}, ignore_others=True)).table["y"].to_pylist() == [1, 2]


@pytest.mark.parametrize("write", [parquet, arrow])
def test_a_file_cut_short(write):
    assert "cannot be read" in refusal(write(pa.table(CONTENT))[:-30])


def test_the_three_json_forms():
    wanted = {"price": [9.5, 8], "promo": [1, None]}
    assert columns({"columns": ["price", "promo"], "data": [[9.5, 1], [8, None]], "index": [0, 1]}) == wanted
    assert columns({"data": [{"price": 9.5, "promo": 1}, {"price": 8}]}) == wanted
    positional = {"data": [[9.5, 1], [8, None]]}
    assert columns(positional, expected=Expected(positional=["price", "promo"])) == wanted
    assert "does not name" in refusal(positional)
    assert "has 2 cells, but this version takes 1" in refusal(
        positional, expected=Expected(positional=["price"])
    )


@pytest.mark.parametrize("date_format", ["iso", "epoch"])
@pytest.mark.filterwarnings("ignore")
def test_a_pandas_index_of_dates(date_format):
    frame = pd.DataFrame({"y": [1, 2]}, index=pd.to_datetime(CONTENT["day"]))
    body = json.loads(frame.to_json(orient="split", date_format=date_format))
    assert columns(body) == {"index": CONTENT["day"], "y": [1, 2]}


def test_json_strings():
    result = read(
        {"columns": ["id", "price", "mixed", "name"], "data": [["7", "1.5", 1, " a "], ["8", "2", "2", "b"]]}
    )
    assert result.table.to_pydict() == {
        "id": ["7", "8"],
        "price": [1.5, 2],
        "mixed": [1, 2],
        "name": [" a ", "b"],
    }
    assert codes(result) == ["numbers_as_text"]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"columns": ["a"], "data": [[1], [1, 2]]}, "Row 2 has 2 cells"),
        ({"columns": ["a"], "data": [[1], [[2]]]}, "row 2"),
        ({"columns": ["a"], "data": [[1], [2], ["many"]]}, "'many'"),
        ({"columns": ["a"], "data": []}, "no rows"),
        ({"columns": ["a", "a"], "data": [[1, 2]]}, "named 'a'"),
        ({"columns": "a", "data": [[1]]}, "list of names"),
        ({"data": [{"a": 1}, [1]]}, "Row 2"),
        ({"data": [{"a": 1}], "rows": 1}, "'rows'"),
        ({"a": [1]}, "A table in JSON is"),
        (b'{"data": [{"a": NaN}]}', "null"),
        (b'// exported\n{"data": [{"a": 1}]}', "JSON is not valid"),
    ],
)
def test_bad_json_tables(body, said):
    assert said in refusal(body)


def test_periods_in_a_process_that_has_never_written_one(sqlite_service):
    frame = pd.DataFrame({"month": pd.period_range("2024-01", periods=2, freq="M"), "y": [1, 2]})
    dataset = sqlite_service.http.post("/v1/datasets", content=frame.to_parquet()).json()
    assert dataset["columns"][0]["type"] == "time"


def test_a_named_index_that_is_stored_as_its_bounds():
    frame = pd.DataFrame({"y": [1, 2]}, index=pd.RangeIndex(2020, 2010, -5, name="year"))
    assert columns(frame.to_parquet()) == {"year": [2020, 2015], "y": [1, 2]}
    assert columns(frame.rename_axis(None).to_parquet()) == {"y": [1, 2]}


def test_a_boolean_column_refuses_other_numbers():
    assert "row 2, holds '2'" in refusal(
        arrow(pa.table({"on": [1, 2]})), expected=Expected({"on": "boolean"})
    )


def test_a_json_number_keeps_its_point_among_text_with_decimal_commas():
    body = {"columns": ["a", "b"], "data": [[1.234, "2,5"], ["n/a", "3,5"]]}
    assert columns(body) == {"a": [1.234, None], "b": [2.5, 3.5]}


LONG = {
    "late decimals": [1] * 20 + [2.5],
    "late values": [None] * 20 + [True],
    "late words": [7] * 10 + [7.5] * 10 + ["n/a"],
    "late long ids": [1] * 20 + [2**63 + 1],
    "ends of rows in text": ["a"] * 10 + ["],[", "},{", '"data":[['] + ["b"] * 8,
    "nothing": [None] * 21,
}


@pytest.mark.parametrize("piece_bytes", [1, 150, 600])
@pytest.mark.parametrize("form", ["named", "records"])
def test_json_read_in_pieces_is_the_same_table(monkeypatch, form, piece_bytes):
    rows = list(zip(*LONG.values(), strict=True))
    records = [{name: cell for name, cell in zip(LONG, row, strict=True) if cell is not None} for row in rows]
    body = {"data": rows, "columns": list(LONG)} if form == "named" else {"data": records}
    whole = read(body).table
    cut_json(monkeypatch, piece_bytes)
    assert read(body).table.schema == whole.schema
    assert columns(body) == whole.to_pydict()


def test_each_long_table_of_a_body_is_set_aside(monkeypatch):
    cut_json(monkeypatch, 20)
    tables = {"history": [[n, 1] for n in range(30)], "future": [{"t": n} for n in range(30)]}
    parsed = json_text.parse_json(json.dumps({k: {"data": v} for k, v in tables.items()}).encode(), LIMITS)
    assert {name: list(chain(*table["data"].batches())) for name, table in parsed.items()} == tables
    not_a_table = {"index": {"of": {"data": tables["history"]}}}
    assert json_text.parse_json(json.dumps(not_a_table).encode(), LIMITS) == not_a_table


@pytest.mark.parametrize(
    ("row", "said"), [("[1, 2]", "Row 31 has 2"), ("[[1]]", "row 31"), ("5", "Row 31"), ("[x]", "char 179")]
)
def test_a_fault_in_a_later_piece_is_placed_in_the_whole(monkeypatch, row, said):
    cut_json(monkeypatch, 20)
    rows = ", ".join(["[1]"] * 30 + [row] + ["[1]"] * 30)
    assert said in refusal(f'{{"columns": ["a"], "data": [{rows}]}}')


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_duckdbs_encodings_intervals_and_long_ids(tmp_path, version):
    relation = duckdb.sql(
        "SELECT 'item' || n AS item, n / 4 AS y, n::DECIMAL(38, 0) AS units, "
        "(100000000000000000001::HUGEINT + n)::DECIMAL(38, 0) AS id, "
        "(9007199254740992 + n)::DECIMAL(38, 0) AS shorter_id, "
        "CASE WHEN n > 0 THEN INTERVAL '1 day 1.5 seconds' END AS wait FROM range(5000) AS t(n)"
    )
    duckdb.sql(f"COPY relation TO '{tmp_path}/t.parquet' (PARQUET_VERSION {version})")
    for file in ((tmp_path / "t.parquet").read_bytes(), arrow(pa.table(relation))):
        first, second = read(file).table.slice(0, 2).to_pylist()
        assert first["wait"] is None
        assert second == {
            "item": "item1",
            "y": 0.25,
            "units": 1,
            "id": "100000000000000000002",
            "shorter_id": "9007199254740993",
            "wait": 86_401.5,
        }


def test_text_that_is_stored_as_its_differences():
    table = pa.table({"item": [f"item{n}" for n in range(3000)]})
    file = parquet(table, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
    assert columns(file) == table.to_pydict()


@pytest.mark.slow
def test_a_damaged_footer_beside_delta_text_is_a_table_or_a_refusal():
    table = pa.table({"item": ["a", "b", "c"], "other": ["d", None, "f"], "lists": [["x"], [], None]})
    file = parquet(
        table,
        use_dictionary=False,
        column_encoding={"item": "DELTA_BYTE_ARRAY"},
        store_schema=False,
        row_group_size=2,
    )
    assert "'lists'" in refusal(file)
    expected, read_whole = Expected({"item": "id"}, ignore_others=True), 0
    for place in range(len(file) - 8 - int.from_bytes(file[-8:-4], "little"), len(file) - 8):
        with suppress(InputError, TooLarge):
            damaged = file[:place] + bytes([file[place] ^ 6]) + file[place + 1 :]
            read_whole += read(damaged, expected).table.num_rows == 3
    assert read_whole > 10


def test_pandas_categories_are_categories():
    frame = pd.DataFrame({"bin": pd.cut([1, 5, 99], [0, 2, 9]), "size": pd.Categorical([0, 10, None])})
    sizes = ["0", "10", None]
    assert columns(arrow(pa.table(frame))) == {"bin": ["(0, 2]", "(2, 9]", None], "size": sizes}
    assert columns(frame[["size"]].to_parquet()) == {"size": sizes}
    assert columns(arrow(pa.table(frame)), expected=Expected({"size": "number"}))["size"] == [0, 10, None]


@pytest.mark.parametrize(
    ("zone", "spelt"),
    [
        ("Z", "1970-01-01T00:00:00+00:00"),
        ("+0100", "1970-01-01T01:00:00+01:00"),
        ("-03", "1969-12-31T21:00:00-03:00"),
        ("US/Eastern", "1969-12-31T19:00:00-05:00"),
    ],
)
def test_zones_as_other_writers_spell_them(zone, spelt):
    table = read(arrow(pa.table({"at": pa.array([0], pa.timestamp("s", zone))}))).table
    assert named_table(table)["data"] == [(spelt,)]


@pytest.mark.parametrize("form", ["csv", "gzip", "json", "parquet", "arrow", "xlsx"])
def test_reading_draws_on_the_budget_by_what_it_will_make(form):
    table = pa.table({"y": [0] * (3000 if form == "xlsx" else 600_000)})
    text = b"y\n" + b"0\n" * len(table)
    file = {
        "csv": lambda: text,
        "gzip": lambda: gzip.compress(text),
        "json": lambda: {"columns": ["y"], "data": [[0]] * len(table)},
        "parquet": lambda: parquet(table),
        "arrow": lambda: arrow(table.cast(pa.schema({"y": pa.int8()}))),
        "xlsx": lambda: workbook(S=[["y"], *[[0]] * len(table)]),
    }[form]()
    reserved = []
    token = CLAIM.set(SimpleNamespace(reserve=lambda nbytes, _: reserved.append(nbytes)))
    try:
        assert read(file).table.nbytes < sum(reserved)
    finally:
        CLAIM.reset(token)
