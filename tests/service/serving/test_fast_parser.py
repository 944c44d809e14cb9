"""Whatever the quick ways of reading JSON accept, the version's schema accepts too, with the same values."""

import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from leadtime.errors import TooLarge
from leadtime.limits import Limits
from leadtime.serving.inference_protocol.long_arrays import parse_with_arrays
from leadtime.serving.rows.matrix import read_matrix
from leadtime.serving.rows.piecewise import read_in_pieces
from leadtime.serving.rows.reader import RowReader
from leadtime.serving.rows.records import as_lists
from leadtime.tables.json_text import parse_json
from leadtime_models.errors import InputError
from tests.service.serving.shop import FEATURES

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


def parse(body):
    return parse_json(body, LIMITS)


def by_schema(reader, body):
    return reader.schema.split(reader.schema.validate(parse(body)))


def outcome(reader, read):
    try:
        cells = read()
    except (InputError, TooLarge):
        return "refused"
    if cells is None:
        return None
    rows = reader.to_rows(cells)
    return np.where(np.isnan(rows.numbers), None, rows.numbers).tolist(), rows.categories


@settings(seeded, max_examples=600)
@given(bodies(), st.sampled_from([1, 30, 1000]))
def test_reading_in_pieces_agrees_with_the_schema(reader, body, piece_bytes):
    quick = outcome(reader, lambda: read_in_pieces(body, reader.schema, parse, piece_bytes))
    assert quick in (None, outcome(reader, lambda: by_schema(reader, body)))


def test_ordinary_rows_take_the_quick_way(reader):
    rows = [[9.5, None, True, "Köln"], [-1e-7, 0, 0, 7], [3, 1, False, None]]
    body = json.dumps({"data": rows}).encode()
    expected = outcome(reader, lambda: by_schema(reader, body))
    matrix = read_matrix(json.dumps(rows).encode(), 4, range(4), reader.schema)
    assert outcome(reader, lambda: matrix) == expected
    assert outcome(reader, lambda: read_in_pieces(body, reader.schema, parse, 1)) == expected
    records, names = as_lists(json.dumps([dict(zip(FEATURES, row, strict=True)) for row in rows]).encode())
    assert (json.loads(records), names) == (rows, FEATURES)


@pytest.mark.parametrize(
    "rows",
    [
        "[[1,1,1],[1,1,1,1,1]]",
        "[[1,1,1,[1]]]",
        "[[1,[],1,[1,1]]]",
        "[1,1,1,1]",
        '[["2",1,1,1]]',
        "[[true,1,1,1]]",
        "[[-null,1,1,1]]",
        '[[1,1,1,1"a"]]',
        "[[2e301,1,1,1]]",
        '[[1,1,1,"\\x"]]',
    ],
)
def test_the_matrix_reader_declines_what_simdjson_would_let_through(reader, rows):
    assert read_matrix(rows.encode(), 4, range(4), reader.schema) is None


@pytest.mark.parametrize(
    "second",
    [
        '{"a":1,2"b":}',
        '{"a":"b":1,2}',
        '{1"a":,"b":2}',
        '["a":1,"b":2}',
        '{"a":1,"b":2]',
        '{"a":1,2},"b":{"a":1,"b":2}',
        '{"a":1,"a":2}',
        '{"b":1,"a":2}',
    ],
)
def test_records_are_rewritten_only_if_each_cell_has_its_key(second):
    assert as_lists(b'[{"a":1,"b":2},%b]' % second.encode()) is None


@pytest.mark.parametrize("style", [{"separators": (",", ":")}, {}, {"indent": 2}])
def test_records_are_rewritten_however_they_are_spaced(style):
    records, names = as_lists(
        json.dumps([{"a": 1, "größe": "{x"}, {"a": None, "größe": 2.5}], **style).encode()
    )
    assert (json.loads(records), names) == ([[1, "{x"], [None, 2.5]], ["a", "größe"])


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

    assert parsed(lambda: parse_with_arrays(body, json.loads)) == parsed(lambda: json.loads(body))
