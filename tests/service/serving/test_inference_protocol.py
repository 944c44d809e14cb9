import json

import numpy as np
import pytest
import tritonclient.http as triton
from numpy.testing import assert_allclose, assert_array_equal
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.service.serving.shop import FEATURES, named, predictions, shop_rows


@pytest.fixture
def client(sqlite_service):
    with triton.InferenceServerClient(sqlite_service.url.removeprefix("http://")) as client:
        yield client


def name_of(path):
    return path.rpartition("/")[2]


def tensor(name, array, **options):
    made = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return made.set_data_from_numpy(array, **options)


def test_health_and_metadata(client, shop):
    name = name_of(shop)
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready(name) and client.is_model_ready(name, "1")
    assert not client.is_model_ready(name, "2") and not client.is_model_ready("absent")
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    metadata = client.get_model_metadata(name)
    assert (metadata["name"], metadata["versions"]) == (name, ["1"])
    assert [(each["name"], each["datatype"]) for each in metadata["inputs"]] == list(
        zip(FEATURES, ["FP64", "FP64", "BOOL", "BYTES"], strict=True)
    )
    assert metadata["outputs"] == [{"name": "predictions", "datatype": "FP64", "shape": [-1, 1]}]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(
    ("dtype", "count"), [("f2", 2), ("f4", 1), ("i4", 2), ("u1", 2), ("i8", 900), ("f8", 40_000)]
)
def test_one_matrix(client, http, plain, dtype, count, binary):
    matrix = (np.random.default_rng(0).random((count, 3)) * 3).astype(dtype)
    result = client.infer(name_of(plain), [tensor("input", matrix, binary_data=binary)], request_id="42")
    expected = predictions(http.post(f"{plain}/predict", json={"data": matrix.tolist()}))
    assert_allclose(result.as_numpy("predictions"), expected, atol=1e-6)
    reply = result.get_response()
    assert (reply["id"], reply["model_name"], reply["model_version"]) == ("42", name_of(plain), "1")


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(("count", "shape"), [(1, [-1]), (2000, [-1, 1])])
def test_one_tensor_a_column(client, http, shop, count, shape, binary):
    rows = shop_rows(count, seed=1).drop(columns="day")
    inputs = [
        tensor(name, rows[name].to_numpy().reshape(shape), binary_data=binary)
        for name in reversed(rows.columns)
    ]
    result = client.infer(name_of(shop), inputs, model_version="1")
    assert_allclose(
        result.as_numpy("predictions"), predictions(http.post(f"{shop}/predict", json=named(rows))), 1e-6
    )


def test_a_matrix_with_a_category_is_text_or_numbers(client, http, shop):
    expected = predictions(http.post(f"{shop}/predict", json={"data": [[9.5, 1, True, "7"]]}))
    for matrix in (np.array([["9.5", "1", "true", "7"]], object), np.array([[9.5, 1, 1, 7]], np.float32)):
        assert_array_equal(
            client.infer(name_of(shop), [tensor("x", matrix)]).as_numpy("predictions"), expected
        )


@pytest.mark.parametrize("compression", ["gzip", "deflate"])
def test_outputs_by_target_and_quantile_with_warnings(client, http, plain, compression):
    outputs = [triton.InferRequestedOutput("z_q0.9"), triton.InferRequestedOutput("y", binary_data=False)]
    inputs = [tensor("x", np.array([[1, np.nan, 0]]))]
    result = client.infer(name_of(plain), inputs, outputs=outputs, request_compression_algorithm=compression)
    expected = http.post(f"{plain}/predict?quantiles=0.9", json={"data": [[1, None, 0]]}).json()
    assert result.as_numpy("z_q0.9").tolist() == [expected["quantiles"]["0.9"][0][1:]]
    assert result.get_output("y")["data"] == expected["predictions"][0][:1]
    assert json.loads(result.get_response()["parameters"]["warnings"]) == expected["warnings"] != []


def test_nan_in_json_is_an_empty_cell(client, plain):
    matrix = np.array([[1, np.nan, 0]])
    in_json, in_binary = (
        client.infer(name_of(plain), [tensor("x", matrix, binary_data=b)]) for b in (False, True)
    )
    assert_array_equal(in_json.as_numpy("predictions"), in_binary.as_numpy("predictions"))


def test_the_client_shows_our_errors(client, plain):
    with pytest.raises(InferenceServerException, match=r"\[400\].*width of 2.*takes 3"):
        client.infer(name_of(plain), [tensor("x", np.ones((4, 2)))])
    with pytest.raises(InferenceServerException, match=r"\[404\].*'absent'"):
        client.infer("absent", [tensor("x", np.ones((4, 2)))])


def test_json_data_may_be_flat_or_nested(http, plain):
    matrix = np.arange(3000.0).reshape(-1, 3) / 3000
    replies = [
        http.post(
            f"/v2/models/{name_of(plain)}/infer",
            json={"inputs": [{"name": "x", "shape": [1000, 3], "datatype": "FP32", "data": data.tolist()}]},
        ).json()
        for data in (matrix, matrix.ravel())
    ]
    expected = predictions(http.post(f"{plain}/predict", json={"data": matrix.tolist()})).ravel().tolist()
    output = {"name": "predictions", "datatype": "FP64", "shape": [1000, 2], "data": expected}
    assert replies[0]["outputs"] == replies[1]["outputs"] == [output]


def x(**changes):
    return {"name": "x", "shape": [1, 3], "datatype": "FP64", "data": [1, 2, 3]} | changes


def binary(size, **changes):
    return x(data=None, parameters={"binary_data_size": size}, **changes)


@pytest.mark.parametrize(
    ("body", "after", "words"),
    [
        ({}, b"", "inputs"),
        ({"inputs": [x(datatype="FP128")]}, b"", "datatype"),
        ({"inputs": [x(shape=[2, 3])]}, b"", "3 elements"),
        ({"inputs": [x(shape=[0, 3], data=[])]}, b"", "empty"),
        ({"inputs": [x(shape=[2, 3], data=[[1, 2], [3, 4, 5, 6]])]}, b"", "rows do not match"),
        ({"inputs": [x(data=[1, "2", 3])]}, b"", "element 2"),
        ({"inputs": [x(data=[1, 2, True])]}, b"", "element 3"),
        ({"inputs": [x(datatype="INT8", data=[1, 2, 300])]}, b"", "range of INT8"),
        ({"inputs": [x(datatype="INT8", shape=[1000, 3], data=[1] * 2999 + [1.5])]}, b"", "not of that type"),
        ({"inputs": [x(name="a", shape=[3])]}, b"", "'b', 'c' are missing"),
        (
            {"inputs": [x(name="a", shape=[1], data=[1]), x(name="b", shape=[3]), x(name="c", shape=[3])]},
            b"",
            "length",
        ),
        ({"inputs": [x()], "outputs": [{"name": "w"}]}, b"", "no output 'w'"),
        ({"inputs": [x()], "outputs": [{"name": "y_q2"}]}, b"", "between 0 and 1"),
        ({"inputs": [x()], "outputs": [{"name": "y", "parameters": {"classification": 2}}]}, b"", "classif"),
        ({"inputs": [binary(24)]}, bytes(8), "only 8 bytes"),
        ({"inputs": [binary(24)]}, bytes(25), "follow the last"),
        ({"inputs": [binary(23)]}, bytes(23), "not FP64"),
        ({"inputs": [binary(24)]}, np.array([1, np.inf, 1]).tobytes(), "'b' is infinite"),
        ({"inputs": [binary(6, datatype="BYTES", shape=[2**40, 3])]}, b"\xff" * 6, "4-byte length"),
    ],
)
def test_bad_tensors_get_the_protocols_own_error(http, plain, body, after, words):
    head = json.dumps(body).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))}
    response = http.post(f"/v2/models/{name_of(plain)}/infer", content=head + after, headers=headers)
    assert response.status_code == 400 and list(response.json()) == ["error"]
    assert words in response.json()["error"]
