"""A long JSON body, read in pieces or as a matrix, gives what it would give if it were parsed whole."""

import json

import numpy as np
import orjson
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from leadtime.errors import TooLarge
from leadtime.limits import Limits
from leadtime.tables.json_text import parse_json
from leadtime.tables.rows.reader import RowReader
from leadtime_models import RawRows, loads
from leadtime_models.data.rows import raw_rows
from leadtime_models.errors import InputError
from tests.service.serving.shop import FEATURES
from tests.service.tables.support import cut_json

LIMITS = Limits(max_cell_length=20)
seeded = settings(derandomize=True, max_examples=300, deadline=None, suppress_health_check=list(HealthCheck))

numbers = st.integers(-5, 5) | st.floats(-1e6, 1e6) | st.none()
texts = st.sampled_from(
    ["north", "7", "", "null", "true", "Köln", "a],[b", "},{", 'say "hi"', "\\", '"data":[[']
)
good_cells = {
    "price": numbers,
    "promo": numbers,
    "open": st.sampled_from([True, False, 0, 1, 1.0, None, "no"]),
    "store": texts | st.integers(-9, 9) | st.none(),
    "note": texts | numbers | st.booleans(),
}
odd_cells = st.sampled_from(
    ["2", True, 0.5, [], [1], [[1, 2]], {}, {"a": 1}, 1e301, 2e301, 3e301, -1e308, 2**53 + 1, 2**70, "x" * 21]
)
splices = st.sampled_from(
    [
        b"",
        b",",
        b"[",
        b"]",
        b"],[",
        b'"',
        b"\\",
        b"-",
        b"e",
        b"null",
        b"NaN",
        b"\xff",
        b"\n",
        b"1e999",
        b'"a"',
    ]
)


@st.composite
def bodies(draw):
    """A good table in any form, with up to two things done to it that may spoil it."""
    form = draw(st.sampled_from(["positional", "named", "records"]))
    names = FEATURES if form == "positional" else draw(st.permutations(list(good_cells)))
    rows = draw(st.lists(st.tuples(*map(good_cells.get, names)).map(list), min_size=2, max_size=6))
    harms = draw(st.lists(st.sampled_from(["cell", "ragged", "keys", "row", "member", "bytes"]), max_size=2))
    any_row = st.integers(0, len(rows) - 1)
    if "cell" in harms:
        rows[draw(any_row)][draw(st.integers(0, len(names) - 1))] = draw(odd_cells)
    if "ragged" in harms:  # the count of cells stays right
        rows[draw(any_row)].append(rows[draw(any_row)].pop())
    if form == "records":
        rows = [dict(zip(names, row, strict=False)) for row in rows]
        if "keys" in harms:
            place = draw(any_row)
            cells = draw(st.permutations(list(rows[place].items())))
            rows[place] = {
                draw(st.sampled_from([key, key, key.upper(), key[:-1]])): cell for key, cell in cells
            }
    if "row" in harms:
        rows[draw(any_row)] = draw(odd_cells | st.just([1, 1, 1, "7"]) | st.just(dict.fromkeys(FEATURES)))
    members = [("data", rows), *([("columns", names)] if form == "named" else [])]
    if "member" in harms:
        other = [[2, 1, 1, "7"]] * 3
        members.append(
            draw(
                st.tuples(st.sampled_from(["data", "index", "x"]), st.sampled_from([other, {"data": other}]))
            )
        )
    style = {"indent": draw(st.sampled_from([None, 1])), "ensure_ascii": draw(st.booleans())}
    written = [f'"{name}": {json.dumps(value, **style)}' for name, value in draw(st.permutations(members))]
    body = f"{{{','.join(written)}}}".encode()
    if "bytes" in harms:
        place = draw(st.integers(0, len(body)))
        body = body[:place] + draw(splices) + body[place + draw(st.integers(0, 1)) :]
    return body


@pytest.fixture(scope="module")
def reader(shop_model):
    return RowReader(shop_model, LIMITS)


@pytest.fixture(scope="module")
def number_reader(http, plain):
    return RowReader(loads(http.get(f"{plain}/versions/1/checkpoint").content), LIMITS)


def outcome(reader, body, piece_bytes=None):
    with pytest.MonkeyPatch.context() as monkeypatch:
        if piece_bytes:
            cut_json(monkeypatch, piece_bytes)
        try:
            rows, _ = reader.read_body(body, "application/json")
        except (InputError, TooLarge):
            return "refused"
    return np.where(np.isnan(rows.numbers), None, rows.numbers).tolist(), rows.categories


@seeded
@given(bodies(), st.sampled_from([1, 30]))
def test_rows_in_pieces(reader, body, piece_bytes):
    assert outcome(reader, body, piece_bytes) == outcome(reader, body)


@seeded
@given(st.sampled_from([None, ["c", "a", "b"], ["a", "b"]]), st.integers(0, 90), splices, st.integers(1, 40))
def test_numbers_as_a_matrix(number_reader, columns, place, splice, piece_bytes):
    body = json.dumps({"columns": columns, "data": [[1, 2.5, -3], [4e-3, 5, 6], [7, 8, 9]]}).encode()
    body = body[:place] + splice + body[place:]
    assert outcome(number_reader, body, piece_bytes) == outcome(number_reader, body)


@pytest.mark.parametrize(
    "rows",
    [
        "[[1,1],[1,1,1,1]]",
        "[[1,1,[1]]]",
        "[[1,[],[1,1]]]",
        "[1,1,1]",
        "[[true,1,1]]",
        "[[],[]]",
        "[[1,1,1],]",
    ],
)
def test_what_simdjson_would_flatten_is_refused(number_reader, rows):
    assert outcome(number_reader, b'{"data": %b}' % rows.encode(), 1000) == "refused"


def test_plain_numbers_take_the_fast_path():
    rows = np.arange(3000.0).reshape(-1, 3)
    parsed = parse_json(json.dumps({"data": rows.tolist()}).encode(), LIMITS, numbers=True)
    assert isinstance(parsed["data"], np.ndarray)
    assert (parsed["data"] == rows).all()


def test_a_column_that_only_late_records_have(reader):
    records = [{"price": 1, "open": True, "store": "7"}] * 9 + [{"PROMO": 1}]
    body = json.dumps({"data": records}).encode()
    assert outcome(reader, body, 1) == outcome(reader, body) != "refused"


@settings(seeded, max_examples=100)
@given(st.booleans(), st.integers(0, 6000), splices, st.sampled_from(["inputs", "outputs"]))
def test_long_tensors_are_read_as_the_ordinary_parser_reads_them(nested, place, splice, member):
    data = np.arange(1200).reshape((400, 3) if nested else -1).tolist()
    body = json.dumps({member: [{"data": data, "name": "x"}, {"name": "y", "data": data}]}).encode()
    body = body[:place] + splice + body[place:]

    def parsed(parse):
        try:
            document = parse()
        except ValueError:
            return "refused"
        return json.loads(json.dumps(document, default=np.ndarray.tolist))

    assert parsed(lambda: parse_json(body, LIMITS, rows=False, numbers=True)) == parsed(
        lambda: orjson.loads(body)
    )


@pytest.mark.parametrize("row", ["1,-2.5,3e-2", "1.234,0,7\r\n", "1,2", "1,2,1e999", "01,2,3", "1,,3"])
def test_one_row_of_csv_is_read_as_any_file_is(number_reader, row):
    def numbers(media_type):
        try:
            rows, _ = number_reader.read_body(f"c,a,b\n{row}".encode(), media_type)
            rows = rows if isinstance(rows, RawRows) else raw_rows(rows, number_reader.features)
            return np.nan_to_num(rows.numbers).tolist()
        except InputError:
            return "refused"

    assert numbers("text/csv") == numbers("application/csv")
