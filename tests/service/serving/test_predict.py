import gzip
import io
import json

import jsonschema
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.service.serving.shop import FEATURES, QUICK, SHOP_SPEC, named, predictions, refusal, shop_rows

ARROW = "application/vnd.apache.arrow.stream"
PARQUET = "application/vnd.apache.parquet"
JSON = {"Content-Type": "application/json"}
ROW = [9.5, 1, True, "north"]


def arrow_bytes(frame):
    table, sink = pa.Table.from_pandas(frame), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def as_file(content, media_type):
    return {"content": content, "headers": {"Content-Type": media_type}}


WAYS = {
    "positional": lambda rows: {"json": {"data": named(rows)["data"]}},
    "named": lambda rows: {"json": named(rows)},
    "reordered, with others": lambda rows: {"json": named(rows.iloc[:, ::-1].assign(note="x"))},
    "loosely named": lambda rows: {"json": named(rows.rename(columns={"price": " Price"}))},
    "columns last": lambda rows: {"json": dict(reversed(rows.to_dict("split").items()))},
    "records": lambda rows: {"json": {"data": rows.to_dict("records")}},
    "loose records": lambda rows: {"json": {"data": rows.rename(columns=str.upper).to_dict("records")}},
    "indented": lambda rows: as_file(json.dumps(named(rows), indent=2), "application/json"),
    "no content type": lambda rows: {"content": json.dumps(named(rows))},
    "gzip": lambda rows: as_file(gzip.compress(json.dumps(named(rows)).encode()), "application/json"),
    "with an option": lambda rows: {"json": named(rows), "params": {"missing": "-1"}},
    "csv": lambda rows: as_file(rows.to_csv(index=False), "text/csv"),
    "multipart": lambda rows: {"files": {"file": ("rows.csv", rows.to_csv(index=False))}},
    "parquet": lambda rows: as_file(rows.to_parquet(), PARQUET),
    "arrow": lambda rows: as_file(arrow_bytes(rows), ARROW),
}


@pytest.mark.parametrize("count", [1, 12_000])
@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_sending_rows_gives_the_models_own_answer(http, shop, shop_model, way, count):
    rows = shop_rows(count, seed=1)[FEATURES]
    rows.loc[3::7, "price"] = np.nan
    sent = rows.astype(object).where(rows.notna(), None) if way not in ("parquet", "arrow") else rows
    answer = predictions(http.post(f"{shop}/predict", **WAYS[way](sent)))
    assert_allclose(answer, shop_model.predict(rows).values, rtol=1e-6)


def test_csv_of_numbers_alone_gives_the_same_answer(http, plain):
    sent = http.post(f"{plain}/predict", **as_file("c,a,b\r\n0.5,1,-2\r\n0,1.234,0\r\n", "text/csv"))
    assert sent.json() == http.post(f"{plain}/predict", json={"data": [[1, -2, 0.5], [1.234, 0, 0]]}).json()


def test_the_reply_names_the_version_and_its_targets(http, shop):
    reply = http.post(f"{shop}/predict", json={"data": [ROW]}).json()
    assert len(reply.pop("predictions")) == 1
    name = shop.rpartition("/")[2]
    assert reply == {"model": name, "version": 1, "targets": ["units"], "quantiles": {}, "warnings": []}


def test_a_row_gets_the_same_answer_alone_and_in_a_batch(http, shop, rows):
    together = predictions(http.post(f"{shop}/predict", json=named(rows)))
    alone = [predictions(http.post(f"{shop}/predict", json=named(rows[k : k + 1]))) for k in range(5)]
    assert_allclose(np.concatenate(alone), together, rtol=1e-6)


def test_whole_numbers_and_ids_match_however_they_are_spelt(http, shop):
    spellings = [[10, 1, 1, 7], [10.0, 1.0, True, 7.0], [10, 1, 1.0, "7"], [10, 1, "Yes", 7]]
    answers = [http.post(f"{shop}/predict", json={"data": [row]}) for row in spellings]
    for line in ("10,1,true,7", "10.0,1.0,1,7"):
        answers.append(http.post(f"{shop}/predict", **as_file(f"price,promo,open,store\n{line}", "text/csv")))
    assert len({answer.text for answer in answers}) == 1
    assert answers[0].json()["warnings"] == []
    other = predictions(http.post(f"{shop}/predict", json={"data": [[10, 1, 1, "007"]]}))
    assert other != predictions(answers[0])


def test_a_number_an_alias_and_latest_each_choose_their_version(service):
    model = service.train(shop_rows(60), SHOP_SPEC)
    service.train(shop_rows(60, seed=5), SHOP_SPEC, name=model.rpartition("/")[2])

    def ask(path):
        reply = service.http.post(f"{model}{path}/predict", json={"data": [ROW]}).json()
        return reply["version"], reply["predictions"]

    first, second = ask("/versions/1"), ask("/versions/2")
    assert (first[0], second[0]) == (1, 2) and first[1] != second[1]
    assert ask("") == ask("/versions/champion") == first and ask("/versions/latest") == second
    service.http.put(f"{model}/aliases/champion", json={"version": 2}).raise_for_status()
    assert ask("") == second
    service.http.delete(f"{model}/versions/1").raise_for_status()
    assert "1" in refusal(service.http.post(f"{model}/versions/1/predict", json={"data": [ROW]}), 404)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"data": [ROW[:3]]}, ["Row 1", "width of 3", "takes 4", "'price'"]),
        ({"data": [ROW, [*ROW, 1]]}, ["Row 2", "width of 5", "takes 4"]),
        ({"data": [ROW] * 30_000 + [ROW[:2], ROW]}, ["Row 30001", "width of 2", "takes 4"]),
        ({"columns": [*FEATURES, "note"], "data": [ROW]}, ["width of 4", "names 5"]),
        ({"columns": ["prize", *FEATURES[1:]], "data": [ROW]}, ["'price' is missing", "'prize'"]),
        ({"columns": [*FEATURES, "price"], "data": [[*ROW, 1]]}, ["'price'", "more than once"]),
        ({"data": [{"price": 1, "promo": 1, "open": True}]}, ["'store' is missing"]),
        ({"data": [["9.5", *ROW[1:]]]}, ["'price'", "a number", "row 1", "'9.5'"]),
        ({"data": [ROW] * 30_000 + [[1, True, 1, "7"], ROW]}, ["'promo'", "row 30001", "true"]),
        ({"data": [[[9.5], *ROW[1:]]]}, ["'price'", "a list"]),
        ({"data": [[1, 1, 2, "7"]]}, ["'open'", "true, false"]),
        ({"data": ROW}, ["Row 1", "list of cells"]),
        ({"data": []}, ["at least one row"]),
        ({"data": [ROW], "quantiles": [0.1]}, ["Unknown member 'quantiles'"]),
        ({"columns": "price", "data": [ROW]}, ["list of names"]),
        ([ROW], ["Send a table"]),
    ],
)
def test_bad_rows_are_refused_with_the_cause(http, shop, body, words):
    response = http.post(f"{shop}/predict", json=body)
    detail = refusal(response)
    assert all(word in detail for word in words), detail
    assert response.json()["errors"]


def test_bad_requests_are_refused(http, shop):
    predict, body = f"{shop}/predict", {"data": [ROW]}
    assert "null" in refusal(http.post(predict, content='{"data": [[NaN, 1, 1, "7"]]}', headers=JSON))
    assert "not valid" in refusal(http.post(predict, content='{"data": [[1', headers=JSON))
    assert "text/csv" in refusal(http.post(predict, **as_file("x", "text/html")), 415)
    assert "Accept" in refusal(http.post(predict, json=body, headers={"Accept": "text/html"}), 406)
    assert "'store'" in refusal(http.post(predict, json={"data": [[1, 1, 1, "x" * 40_000]]}), 413)
    assert "sheet" in refusal(http.post(predict, json=body, params={"sheet": "one"}))
    assert "'absent'" in refusal(http.post("/v1/models/absent/predict", json=body), 404)
    assert "letter or digit" in refusal(http.post("/v1/models/a%00b/predict", json=body))
    for levels in ("0", "1", "90", "nan", "0.1,,0.9", "low"):
        assert "between 0 and 1" in refusal(http.post(predict, json=body, params={"quantiles": levels}))
    many = ",".join(str(level / 200) for level in range(1, 200))
    assert "LEADTIME_MAX_QUANTILES" in refusal(http.post(predict, json=body, params={"quantiles": many}))


def test_empty_cells_and_unseen_categories_get_an_answer_and_a_warning(http, shop):
    def ask(data):
        reply = http.post(f"{shop}/predict", json={"data": data}).json()
        return reply["predictions"][0], [warning["code"] for warning in reply["warnings"]]

    full = dict(zip(FEATURES, ROW, strict=True))
    no_price = ask([[None, *ROW[1:]], ROW])
    assert no_price[1] == ["missing_value"]
    assert ask([{name: full[name] for name in FEATURES[1:]}, full]) == no_price
    assert ask([[*ROW[:3], "Oslo"]])[1] == ["unseen_category"]
    assert ask([[*ROW[:3], ""]]) == ask([[*ROW[:3], None]])


def test_quantiles_are_ordered_and_spelt_as_their_shortest_decimal(http, plain):
    query = "quantiles=0.90,1e-5&quantiles=.1,0.1"
    reply = http.post(f"{plain}/predict?{query}", json={"data": [[0, 1, 2]] * 3}).json()
    assert list(reply["quantiles"]) == ["0.00001", "0.1", "0.9"]
    levels = np.array(list(reply["quantiles"].values()))
    assert levels.shape == (3, 3, 2) and (np.diff(levels, axis=0) > 0).all()


@pytest.mark.parametrize(
    ("accept", "read"),
    [
        ("text/csv", pd.read_csv),
        (PARQUET, pd.read_parquet),
        (ARROW, lambda file: pa.ipc.open_stream(file).read_pandas()),
    ],
)
def test_a_reply_as_a_file_has_the_same_numbers(http, plain, accept, read):
    path, body = f"{plain}/predict?quantiles=0.9,0.1", {"data": [[0, 1, None], [1, 0, 1]]}
    reply, response = (
        http.post(path, json=body).json(),
        http.post(path, json=body, headers={"Accept": accept}),
    )
    table = read(io.BytesIO(response.content))
    assert list(table) == ["y", "y_q0.1", "y_q0.9", "z", "z_q0.1", "z_q0.9"]
    assert_allclose(table[["y", "z"]], reply["predictions"])
    assert_allclose(table[["y_q0.9", "z_q0.9"]], reply["quantiles"]["0.9"])
    assert response.headers["Leadtime-Version"] == "1"
    assert json.loads(response.headers["Leadtime-Warnings"]) == reply["warnings"] != []


def test_json_is_read_as_the_training_file_was(sqlite_service, http):
    frame = shop_rows(90)
    frame.loc[::9, "price"] = -99.9
    frame["launch"] = (frame.day - pd.Timedelta(days=40)).dt.strftime("%d/%m/%Y")
    spec = {"target": "units", "time": "day", "features": ["price", "launch", "promo"], **QUICK}
    files = {"table": ("shop.csv", frame.to_csv(index=False))}
    job = http.post("/v1/models/habits/train?missing=-99.9", data={"spec": json.dumps(spec)}, files=files)
    assert sqlite_service.wait(job.json())["status"] == "succeeded"
    path = "/v1/models/habits/predict"
    expected = predictions(http.post(path, **as_file("price,launch,promo\n,2024-02-01,1", "text/csv")))
    for row in ([-99.9, "01/02/2024", 1], [None, "2024-02-01", 1], [None, 1706745600000, 1]):
        assert_array_equal(predictions(http.post(path, json={"data": [row]})), expected)
    assert predictions(http.post(path, json={"data": [[None, "2024-01-02", 1]]})) != expected
    cells = np.array([-99.9, 1706745600, 1], np.float32).tolist()
    fp32 = {"name": "x", "shape": [1, 3], "datatype": "FP32", "data": cells}
    assert http.post("/v2/models/habits/infer", json={"inputs": [fp32]}).json()["outputs"][0]["data"] == [
        *expected[0]
    ]
    assert "'launch'" in refusal(http.post(path, json={"data": [[1, "soon", 1]]}))


def test_a_pandas_index_of_dates_can_be_a_feature(sqlite_service, http):
    frame = shop_rows(60).rename(columns={"day": "index"})
    model = sqlite_service.train(frame, {"target": "units", "features": ["index", "price"], **QUICK})
    indexed = frame.set_index("index")[["price"]].to_json(orient="split", date_format="iso")
    expected = http.post(f"{model}/predict", **as_file(frame.to_csv(index=False), "text/csv"))
    assert_allclose(predictions(http.post(f"{model}/predict", content=indexed)), predictions(expected), 1e-6)


@pytest.mark.parametrize(
    "body",
    [
        {"data": [ROW]},
        {"data": [[None, 0, 0, 7]]},
        {"columns": FEATURES, "data": [ROW], "index": [0]},
        {"columns": ["note", *reversed(FEATURES)], "data": [["x", *reversed(ROW)]]},
        {"data": [dict(zip(FEATURES, ROW, strict=True)), {"note": 1}]},
        {"data": []},
        {"data": [ROW[:3]]},
        {"data": [[*ROW, 1]]},
        {"data": [["1", *ROW[1:]]]},
        {"data": [[1, 1, 0.5, "7"]]},
        {"data": [[1, 1, "no", "7"]]},
        {"data": [[1, 1, "maybe", "7"]]},
        {"columns": FEATURES[1:], "data": [ROW[1:]]},
        {"columns": FEATURES, "data": [[True, *ROW[1:]]]},
        {"data": [{"price": 1}]},
        {"data": [ROW], "other": 1},
    ],
)
def test_the_published_schema_agrees_with_the_route(http, shop, body):
    schema = http.get(f"{shop}/versions/1/schema").json()
    jsonschema.Draft202012Validator.check_schema(schema)
    is_valid = jsonschema.Draft202012Validator(schema).is_valid(body)
    assert http.post(f"{shop}/predict", json=body).status_code == (200 if is_valid else 422)
