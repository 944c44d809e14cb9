import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.service.serving.shop import FEATURES, named, predictions, refusal, shop_rows

BODIES = {
    "split": lambda rows: {"dataframe_split": rows.to_dict("split")},
    "split, unnamed": lambda rows: {"dataframe_split": {"data": named(rows)["data"]}, "params": {}},
    "records": lambda rows: {"dataframe_records": rows.to_dict("records")},
    "instances as rows": lambda rows: {"instances": named(rows)["data"]},
    "instances as records": lambda rows: {"instances": rows.to_dict("records")},
    "inputs as rows": lambda rows: {"inputs": named(rows)["data"]},
    "inputs as columns": lambda rows: {"inputs": rows.iloc[:, ::-1].to_dict("list")},
}


@pytest.mark.parametrize("count", [2, 1000])
@pytest.mark.parametrize("form", [*BODIES, "csv"])
def test_each_body_gives_one_number_a_row(http, shop, shop_model, form, count):
    rows = shop_rows(count, seed=1)[FEATURES]
    rows.loc[0, "price"], rows.loc[1, "store"] = np.nan, 'a "NaN" store'  # Python writes the first as NaN
    content = rows.to_csv(index=False) if form == "csv" else json.dumps(BODIES[form](rows))
    headers = {"Content-Type": "text/csv" if form == "csv" else "application/json; charset=UTF-8"}
    response = http.post(f"{shop}/versions/1/invocations", content=content, headers=headers)
    assert_allclose(predictions(response), shop_model.predict(rows).values[:, 0], rtol=1e-6)
    assert list(response.json()) == ["predictions"]
    assert "NaN" in json.loads(response.headers["Leadtime-Warnings"])[1]["message"]


def test_several_targets_give_a_list_a_row(http, plain):
    reply = predictions(http.post(f"{plain}/invocations", json={"inputs": {"a": 1, "b": [2, 3], "c": 0}}))
    expected = predictions(http.post(f"{plain}/predict", json={"data": [[1, 2, 0], [1, 3, 0]]}))
    assert reply.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"data": [[1, 2, 3]]}, "exactly one of"),
        ({"inputs": [[1, 2, 3]], "instances": [[1, 2, 3]]}, "exactly one of"),
        ({"inputs": [[1, 2, 3]], "params": {"temperature": 1}}, "params"),
        ({"inputs": [[1, 2, 3]], "signature_name": "x"}, "signature_name"),
        ({"inputs": {"a": [1], "b": [1, 2], "c": [1]}}, "differ in length"),
        ({"instances": [[1, 2]]}, "width of 2"),
    ],
)
def test_bad_bodies_are_refused(http, plain, body, words):
    response = http.post(f"{plain}/invocations", json=body)
    assert words in refusal(response) == response.json()["message"]


def test_ping_says_whether_the_model_can_score(http, plain):
    paths = (plain, f"{plain}/versions/1", f"{plain}/versions/9")
    assert [http.get(f"{path}/ping").status_code for path in paths] == [200, 200, 404]
