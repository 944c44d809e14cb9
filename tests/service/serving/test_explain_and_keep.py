import io

import numpy as np
import pandas as pd
import pytest

from tests.service.serving.shop import FEATURES, named, refusal

CSV = {"Content-Type": "text/csv", "Accept": "text/csv"}


def as_text(response):
    assert response.status_code == 200, response.text
    return pd.read_csv(io.BytesIO(response.content), dtype=str, keep_default_na=False)


def test_contributions_add_up_in_json_and_in_a_file(http, shop, shop_model, rows):
    reply = http.post(f"{shop}/predict?explain=true", json=named(rows)).json()
    assert list(reply["contributions"]) == FEATURES
    np.testing.assert_allclose(
        np.sum([reply["base"], *reply["contributions"].values()], 0), reply["predictions"]
    )
    np.testing.assert_allclose(reply["base"], shop_model.explain(rows).base)
    url = f"{shop}/predict?explain=1&quantiles=0.9"
    table = as_text(http.post(url, content=rows.to_csv(index=False), headers=CSV)).astype(float)
    assert list(table) == ["units", "units_q0.9", "units:base", *(f"units:{name}" for name in FEATURES)]
    np.testing.assert_allclose(table[["units:price"]], reply["contributions"]["price"], atol=1e-4)
    assert "base" not in http.post(f"{shop}/predict?explain=false", json=named(rows)).json()


def test_each_target_has_its_own_contributions(http, plain):
    reply = http.post(f"{plain}/predict?explain=true", json={"data": [[1, 2, 3]]}).json()
    assert np.shape(reply["base"]) == np.shape(reply["contributions"]["b"]) == (1, 2)


def test_too_many_rows_to_explain_are_refused_at_once(http, plain):
    body = "a,b,c\n" + "1,2,3\n" * 100_001
    assert "100,000 rows" in refusal(
        http.post(f"{plain}/predict?explain=true", content=body, headers=CSV), 413
    )


@pytest.mark.parametrize(
    ("keep", "first"),
    [
        ("Code,store", ["code", "store"]),
        (["note, long", "code", "code"], ["note, long", "code"]),
        ("*", [*FEATURES, "code", "note, long", "units_actual"]),
    ],
)
def test_kept_columns_come_first_as_they_were_sent(http, shop, rows, keep, first):
    sent = rows.assign(**{"code": ["007", "7", "08", "", "1.50"], "note, long": "as sent", "units": 3})
    body = sent.to_csv(index=False)
    table = as_text(http.post(f"{shop}/predict", params={"keep": keep}, content=body, headers=CSV))
    assert list(table) == [*first, "units"] and list(table.code) == list(sent.code)
    assert table.units.equals(as_text(http.post(f"{shop}/predict", content=body, headers=CSV)).units)


def test_json_keeps_columns_too(http, shop, rows):
    reply = http.post(f"{shop}/predict?keep=id", json=named(rows.assign(id=list("abcde")))).json()
    assert reply["kept"] == {"columns": ["id"], "data": [[letter] for letter in "abcde"]}
    assert reply["warnings"] == []


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("keep=week", "'week'"),
        ("keep=units_q0.5&quantiles=0.5", "of its own"),
        ("explain=perhaps", "explain"),
    ],
)
def test_a_bad_option_is_named(http, shop, rows, query, cause):
    body = rows.assign(**{"units_q0.5": 1}).to_csv(index=False)
    assert cause in refusal(http.post(f"{shop}/predict?{query}", content=body, headers=CSV))
