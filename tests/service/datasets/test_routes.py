import gzip
import io

import orjson
import pandas as pd
import pyarrow.parquet as pq
import pytest

from leadtime import Client
from tests.support.processes import new_name

CSV = "day,store,promo,units\n2024-01-31,007,true,1.5\n2024-02-01,NA,false,\n"
TABLE = {
    "columns": ["day", "store", "promo", "units"],
    "data": [["2024-01-31", "007", True, 1.5], ["2024-02-01", "NA", False, None]],
}
AS_CSV = {"Content-Type": "text/csv; charset=utf-8"}


def upload(service, **request):
    response = service.http.post("/v1/datasets", **request)
    assert response.status_code == 201, response.text
    return response.headers["Location"]


def test_a_datasets_life(service):
    path = upload(service, content=CSV, headers=AS_CSV)
    dataset = service.http.get(path).json()
    assert (dataset["rows"], dataset["warnings"]) == (2, [])
    assert [(column["type"], column["missing"]) for column in dataset["columns"]] == [
        ("time", 0),
        ("category", 0),
        ("boolean", 0),
        ("number", 1),
    ]
    newer = upload(service, json=TABLE)
    first = service.http.get("/v1/datasets", params={"limit": 1}).json()
    second = service.http.get("/v1/datasets", params={"limit": 1, "cursor": first["next"]}).json()
    assert (newer.endswith(first["items"][0]["id"]), second["items"]) == (True, [dataset])
    assert service.http.get(f"{path}/rows", params={"offset": 1}).json()["table"]["data"] == TABLE["data"][1:]
    assert service.http.get(f"{path}/rows", headers={"Accept": "text/csv"}).text == CSV
    parquet = service.http.get(f"{path}/rows", headers={"Accept": "application/vnd.apache.parquet"}).content
    assert pq.read_table(io.BytesIO(parquet))["store"].to_pylist() == ["007", "NA"]
    assert service.http.delete(path).status_code == 204
    assert [service.http.request(method, path).status_code for method in ("GET", "DELETE")] == [404, 404]


@pytest.mark.parametrize(
    "request_parts",
    [
        {"json": TABLE},
        {"files": {"file": ("sales.csv", CSV, "application/vnd.ms-excel")}},
        {"files": {"file": ("sales.json", orjson.dumps(TABLE))}},
        {"files": {"file": ("sales.csv.gz", gzip.compress(CSV.encode()))}},
        {"content": gzip.compress(CSV.encode()), "headers": AS_CSV | {"Content-Encoding": "gzip"}},
        {"content": CSV.replace(",", "\t"), "headers": {"Content-Type": "text/tab-separated-values"}},
        {
            "content": CSV.replace("false,", "false,-200"),
            "headers": AS_CSV,
            "params": {"missing": ["x", -200]},
        },
    ],
)
def test_every_way_to_send_a_table(sqlite_service, request_parts):
    assert sqlite_service.http.get(f"{upload(sqlite_service, **request_parts)}/rows").json() == {
        "table": TABLE
    }


@pytest.mark.parametrize(
    ("request_parts", "status", "said"),
    [
        ({"content": CSV, "headers": {"Content-Type": "application/xml"}}, 415, "text/csv"),
        ({"content": CSV, "headers": AS_CSV | {"Content-Encoding": "br"}}, 415, "gzip"),
        ({"files": {"rows": ("sales.csv", CSV)}}, 422, "'file'"),
        (
            {"content": b"--x\r\nnonsense", "headers": {"Content-Type": "multipart/form-data; boundary=x"}},
            422,
            "multipart",
        ),
        ({"content": CSV, "headers": AS_CSV, "params": {"decimal": "dot"}}, 422, "decimal"),
        ({"content": CSV, "headers": AS_CSV, "params": {"type": "store"}}, 422, "COLUMN:category"),
        ({"content": b"{", "headers": {"Content-Type": "application/json"}}, 422, "JSON"),
    ],
)
def test_refusals(sqlite_service, request_parts, status, said):
    response = sqlite_service.http.post("/v1/datasets", **request_parts)
    assert (response.status_code, response.headers["Content-Type"]) == (status, "application/problem+json")
    assert said in response.json()["detail"]


def test_text_stays_text(service):
    texts = [
        "'; DROP TABLE datasets; --",
        '<script>"x"</script>',
        "a\r\nSet-Cookie: b",
        "=cmd()",
        "%s {0} :x \\",
        "a.b",
    ]
    table = {"columns": texts, "data": [texts, [f"{text}\0!" for text in texts]]}
    path = upload(service, json=table)
    assert [column["name"] for column in service.http.get(path).json()["columns"]] == texts
    assert service.http.get(f"{path}/rows").json() == {"table": table}
    assert service.http.get("/v1/datasets/%00'").status_code == 404


def test_a_dataset_says_how_it_was_read(sqlite_service):
    for options, encoding in (({}, "cp1250"), ({"encoding": "cp1252", "header_row": 1}, "cp1252")):
        path = upload(sqlite_service, content="sklep,ilość\nŁódź,1\n".encode("cp1250"), params=options)
        dataset = sqlite_service.http.get(path).json()
        assert (dataset["encoding"], dataset["options"]) == (encoding, options)


@pytest.mark.filterwarnings("ignore::leadtime.LeadtimeWarning")
def test_a_frame_with_bins_and_with_mixed_types_in_an_unused_column(sqlite_service):
    frame = pd.DataFrame({"y": range(60), "note": [1, 2.5, 3, "n.b."] * 15})
    frame["bin"] = pd.cut(frame["y"], 3)
    with Client(sqlite_service.url) as client:
        version = client.train(new_name(), frame, target="y", features=["bin"], estimator={"kind": "linear"})
        assert version["features"] == [{"name": "bin", "type": "category"}]
        assert "column_dropped" in [warning["code"] for warning in version["warnings"]]
        assert client.predict(version["model"], frame)["y"].nunique() == 3
