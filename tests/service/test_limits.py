"""Input past a limit is refused by a server that has little memory and processor time to spare."""

import gzip
import io
import json
import resource
import socket
import sys

import numpy as np
import openpyxl
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leadtime.errors import TooLarge
from leadtime.jobs.admission import check_categories
from leadtime.limits import Limits
from leadtime.tables.formats import ARROW
from leadtime_models import InputError, Spec, resolve
from tests.service.tables.support import read, rewritten, workbook
from tests.support.processes import Service
from tests.support.sales import QUICK_SPEC, sales

MEBIBYTE = 2**20
BODY_BYTES = 32 * MEBIBYTE
SPARE_BYTES = 500 * MEBIBYTE
SPARE_SECONDS = 30
JSON = "application/json"


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("capping another process takes Linux's prlimit")
    folder = tmp_path_factory.mktemp("capped")
    # These allocators reserve only what they use, so that the cap means what it says.
    env = {
        "ARROW_DEFAULT_MEMORY_POOL": "system",
        "MALLOC_ARENA_MAX": "1",
        "LEADTIME_MAX_BODY_BYTES": str(BODY_BYTES),
        "LEADTIME_MAX_QUEUED_JOBS": "1",
    }
    service = Service(folder, f"sqlite:///{folder}/leadtime.db", "--workers", "0", env=env)
    try:
        for process in service.wait_until_ready().family():
            memory = process.memory_info().vms + SPARE_BYTES
            seconds = int(sum(process.cpu_times()[:2])) + SPARE_SECONDS
            process.rlimit(psutil.RLIMIT_AS, (memory, resource.RLIM_INFINITY))
            process.rlimit(psutil.RLIMIT_CPU, (seconds, seconds))
        yield service
    finally:
        service.kill()


def parquet_of(piece, times):
    with pq.ParquetWriter(sink := io.BytesIO(), piece.schema) as writer:
        for _ in range(times):
            writer.write_table(piece)
    return sink.getvalue()


def arrow_bomb(new=pa.ipc.new_stream):
    zeros = pa.array(np.zeros(MEBIBYTE))
    table = pa.table({f"x{n}": zeros for n in range(80)})
    with new(
        sink := io.BytesIO(), table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")
    ) as writer:
        writer.write_table(table)
    return sink.getvalue()


def long_cell_in_every_row():
    column = pa.DictionaryArray.from_arrays(np.zeros(200_000, np.int32), ["x" * 30_000])
    return parquet_of(pa.table({"note": column}), 1)


def long_text_in_every_view():
    column = pa.array(["x" * 30_000], pa.string_view())
    views = pa.py_buffer(column.buffers()[1].to_pybytes()[:16] * 20_000)
    table = pa.table({"note": pa.Array.from_buffers(column.type, 20_000, [None, views, column.buffers()[2]])})
    return ARROW.write(table)


def long_text_in_every_cell():
    rows = "".join(f'<row r="{n}"><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(1, 30_000))
    return sheet_of(rows, strings=f"<si><t>{'x' * 30_000}</t></si>")


def sheet_of(rows, after="", strings=""):
    parts = {
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData>{after}</worksheet>",
        "xl/sharedStrings.xml": f"<sst>{strings}</sst>",
    }
    return rewritten(workbook(S=[["y"]]), lambda old: old.update(parts))


def long_text_merged_over_every_row():
    cell = '<row r="{0}"><c r="A{0}" t="inlineStr"><is><t>{1}</t></is></c></row>'
    rows = cell.format(1, "note") + cell.format(2, "x" * 32_000) + cell.format(1_000_000, "x")
    return sheet_of(rows, '<mergeCells><mergeCell ref="A2:A999999"/></mergeCells>')


def far_cell_with_no_address():
    return sheet_of(f'<row>{"<c><v>1</v></c>" * 4000}</row><row r="1000000"><c><v>1</v></c></row>')


def long_text_stored_as_differences():
    table = pa.concat_tables([pa.table({"note": ["x" * 30_000] * 100})] * 300)
    how = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY", "write_statistics": False}
    pq.write_table(table, sink := io.BytesIO(), **how)
    return sink.getvalue()


def far_cell():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "y", 1
    book.save(sink := io.BytesIO())
    return sink.getvalue()


def wide_header(columns):
    return ",".join(f"c{n}" for n in range(columns)).encode() + b"\n" + b"1," * (columns - 1) + b"1\n"


BOMBS = {
    "gzip": (lambda: gzip.compress(b"1\n" * MEBIBYTE) * 2000, "BODY_BYTES"),
    "arrow": (arrow_bomb, "BODY_BYTES"),
    "arrow file": (lambda: arrow_bomb(pa.ipc.new_file), "BODY_BYTES"),
    "parquet rows": (lambda: parquet_of(pa.table({"y": pa.nulls(10**6)}), 51), "ROWS"),
    "parquet text": (long_cell_in_every_row, "BODY_BYTES"),
    "arrow text": (long_text_in_every_view, "BODY_BYTES"),
    "xlsx text": (long_text_in_every_cell, "BODY_BYTES"),
    "parquet differences": (long_text_stored_as_differences, "BODY_BYTES"),
    "xlsx merge": (long_text_merged_over_every_row, "BODY_BYTES"),
    "xlsx with no addresses": (far_cell_with_no_address, "SHEET_CELLS"),
    "empty lists": (lambda: b'{"index":[' + b"[]," * 3_000_000 + b"[]]}", "JSON_BYTES"),
    "empty lists in a cell": (lambda: b'{"data":[{"a":[' + b"[]," * 3_000_000 + b"[]]},{}]}", "JSON_BYTES"),
    "xlsx": (far_cell, "SHEET_CELLS"),
    "columns": (lambda: wide_header(6000), "COLUMNS"),
    "only commas": (lambda: b"," * 30_000_000, "COLUMNS"),
    "empty rows": (lambda: wide_header(4000) + b"\n" * 1_000_000, "CELLS"),
    "long cell": (lambda: b"a,b\n1," + b"x" * 40_000 + b"\n", "CELL_LENGTH"),
    "endless cell": (lambda: b'a,b\n1,"' + b"x" * 30_000_000, "CELL_LENGTH"),
    "sparse records": (
        lambda: json.dumps({"data": [{f"c{n % 4000}": 1} for n in range(100_000)]}).encode(),
        "JSON_BYTES",
    ),
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_a_small_file_that_stands_for_too_much(capped, bomb):
    make, setting = BOMBS[bomb]
    response = capped.http.post("/v1/datasets", content=make())
    assert response.status_code == 413, response.text
    assert f"LEADTIME_MAX_{setting}" in response.json()["detail"]


def test_a_declared_length_is_refused_before_the_body_is_sent(capped):
    with socket.create_connection(("127.0.0.1", capped.port), timeout=120) as connection:
        connection.sendall(
            b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    ("method", "path", "media_type"),
    [
        ("POST", "/v1/datasets", "text/csv"),
        ("POST", "/v1/datasets", "multipart/form-data; boundary=x"),
    ],
)
def test_a_chunked_body(capped, method, path, media_type):
    start = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    body = iter([start, *[b"1" * MEBIBYTE] * 40])
    response = capped.http.request(method, path, content=body, headers={"Content-Type": media_type})
    assert response.status_code == 413
    assert "LEADTIME_MAX_BODY_BYTES" in response.json()["detail"]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_long_body_for_a_route_that_takes_options(capped, chunked):
    body = b"[" + b"[]," * 10_000_000 + b"[]]"
    content = iter([body]) if chunked else body
    response = capped.http.put("/v1/models/m/aliases/a", content=content, headers={"Content-Type": JSON})
    assert response.status_code == 413
    assert "takes options" in response.json()["detail"]


@pytest.mark.parametrize("depth", [40, 1_000_000])
@pytest.mark.parametrize("path", ["/v1/datasets", "/v1/models/m/train"])
def test_deep_json(capped, path, depth):
    body = b'{"index":' + b"[" * depth + b"]" * depth + b"}"
    response = capped.http.post(path, content=body, headers={"Content-Type": JSON})
    assert response.status_code == 422
    assert "depth" in response.json()["detail"].lower()


@pytest.mark.parametrize(
    ("route", "members", "setting"),
    [
        ("train", {"horizon": 10**9}, "HORIZON"),
        ("train", {"estimator": {"kind": "mlp", "n_latent": [8000, 8000]}}, "PARAMETERS"),
        ("train", {"horizon": 2, "estimator": {"kind": "lstm", "width": 1024, "layers": 8}}, "PARAMETERS"),
        ("backtest", {"folds": 10**9}, "FOLDS"),
        ("search", {"trials": 10**9}, "TRIALS"),
    ],
)
def test_a_job_that_asks_for_too_much(capped, route, members, setting):
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60), "x": range(60), "y": range(60)})
    response = capped.submit("m", frame, {"target": "y", **members}, route)
    assert response.status_code == 422, response.text
    assert f"LEADTIME_MAX_{setting}" in response.json()["detail"]


def test_a_full_queue_is_a_429(capped):
    job = capped.submit("m", sales(), QUICK_SPEC).json()
    refusal = capped.submit("m", sales(), QUICK_SPEC)
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "10")
    capped.http.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()


def test_the_server_still_works_under_its_cap(capped):
    assert capped.http.post("/v1/datasets", content=wide_header(100)).status_code == 201


def test_a_table_may_reach_a_limit_but_not_pass_it():
    limits = Limits(max_rows=3, max_columns=2, max_cell_length=4)
    assert read("a,b\n1,four\n2,b\n3,c\n", limits=limits).table.shape == (3, 2)
    for text in ("a\n1\n2\n3\n4\n", "a,b,c\n1,2,3\n", "a\nfives\n", "fives\n1\n"):
        with pytest.raises(TooLarge):
            read(text, limits=limits)


def test_categories_are_counted_only_in_the_columns_that_are_used():
    table = pa.table({"key": [f"k{n}" for n in range(60)], "x": range(60), "y": range(60)})
    limits = Limits(max_categories=50)
    check_categories(resolve(Spec(target="y", features=["x"]), table), table, limits)
    with pytest.raises(InputError, match=r"'key'.*LEADTIME_MAX_CATEGORIES"):
        check_categories(resolve(Spec(target="y"), table), table, limits)
