"""Damaged and random input gives a table that can be stored and sent back, or a refusal: never a crash.

For a long run: FUZZ_ROUNDS=20000 FUZZ_SEED=7 pytest tests/service/tables/test_fuzz.py --timeout 0
"""

import csv
import io
import os
import random
import zipfile

import orjson
import pytest

from leadtime.datasets import chunks
from leadtime.datasets.fingerprint import fingerprint
from leadtime.errors import Problem
from leadtime.tables.expected import Expected
from leadtime.tables.formats import ARROW, CSV, PARQUET
from leadtime.tables.replies import named_table
from leadtime_models.errors import InputError
from tests.service.tables.support import read, workbook

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 200))
SEED = int(os.environ.get("FUZZ_SEED", 1))
PIECES = [
    *"01239.,;:-+/%$€()\"' \t\n\r\0eETZ#|٣²İ",
    *(
        "NA",
        "inf",
        "true",
        "no",
        "Total",
        "007",
        "1,234",
        "1.234",
        "1e400",
        "9" * 20,
        "2024",
        "20240230",
        " kg",
    ),
    *(
        "2024-01-31",
        "01/02/24",
        "31.01.2024",
        "Jan",
        "Q1",
        "W53",
        "18:00",
        "24:00",
        " pm",
        "+05:30",
        "0000-01-01",
    ),
    *("9999-12-31", "2024-01-31T10:00:00", "45000", "1706659200", "a", "b", "sep=", "\ufeff", "10.2024"),
]
SEED_FILE = "a;b;c;d\n31/01/2024 10:00;1.234,5;007;yes\n01/02/2024 11:00;-2;x;no\n02/02/2024 12:00;;x;\n"
ROLES = ["number", "boolean", "time", "id", "order"]


def cell(rng):
    return "".join(rng.choices(PIECES, k=rng.choice([0, 1, 1, 1, 2, 2, 3, 5])))


def random_rows(rng, make=cell):
    """Cells repeat down a column, as they must for it to get a type."""
    pools = [[make(rng) for _ in range(rng.randint(1, 3))] for _ in range(rng.randint(1, 3))]
    return [[rng.choice(pool) for pool in pools] for _ in range(rng.randint(1, 6))]


def damaged(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        piece = rng.choice([rng.choice(PIECES).encode(), rng.randbytes(1), b""])
        data[at : at + rng.choice([len(piece), len(piece), 0, 3])] = piece
    return bytes(data)


def quoted_cells(rng):
    rows = random_rows(rng)
    writer = csv.writer(sink := io.StringIO(), delimiter=rng.choice(",;"), quoting=csv.QUOTE_ALL)
    writer.writerows(["abc"[: len(rows[0])], *rows])
    return sink.getvalue()


def loose_text(rng):
    return "".join(rng.choices([*PIECES, *",\n" * 12], k=rng.randint(0, 30)))


def json_table(rng):
    odd = [None, True, 0, -1, 2017, 45000.5, 20240131, 2**63, 2**53 + 1, 1e308, -0.0, 1706659200000, [], {}]
    rows = random_rows(rng, lambda rng: rng.choice([cell(rng), rng.choice(odd), rng.choice(odd)]))
    names = [rng.choice([name, name, name, cell(rng), "", "date"]) for name in "abc"[: len(rows[0])]]
    index = rng.choice([None, [row[0] for row in rows], [1706659200000] * len(rows)])
    if rng.random() < 0.5:
        return {"data": [dict(zip(names, row, strict=True)) for row in rows], "index": index}
    return {"columns": names, "data": rows, "index": index}


def damaged_workbook(rng):
    with zipfile.ZipFile(io.BytesIO(BOOK)) as source, zipfile.ZipFile(sink := io.BytesIO(), "w") as copy:
        victim = rng.choice([*source.namelist(), *["xl/worksheets/sheet1.xml"] * 10])
        for name in source.namelist():
            copy.writestr(name, damaged(rng, source.read(name)) if name == victim else source.read(name))
    return rng.choice([sink.getvalue(), sink.getvalue(), damaged(rng, BOOK)])


TABLE = read(SEED_FILE).table
BOOK = workbook(S=[TABLE.column_names, *(list(row.values()) for row in TABLE.to_pylist())])
MAKERS = {
    "cells": quoted_cells,
    "text": loose_text,
    "json": json_table,
    "damaged csv": lambda rng: damaged(rng, SEED_FILE.encode(rng.choice(["utf-8", "utf-8", "utf-16"]))),
    "damaged parquet": lambda rng: damaged(rng, PARQUET.write(TABLE)),
    "damaged arrow": lambda rng: damaged(rng, ARROW.write(TABLE)),
    "damaged xlsx": damaged_workbook,
}


def random_options(rng):
    choices = {
        "decimal": rng.choice(["comma", "point"]),
        "date_order": rng.choice(["dmy", "mdy"]),
        "header_row": rng.randint(1, 3),
        "missing": [cell(rng)],
        "type": [f"{rng.choice('ab')}:{rng.choice(['category', 'number', 'time'])}"],
        "expected": Expected(
            {name: rng.choice(ROLES) for name in "abc"},
            {"columns": {"a": {"type": rng.choice(["number", "time", "category"])}}},
        ),
    }
    return {name: value for name, value in choices.items() if rng.random() < 0.15}


def survives(data, options):
    """Whether the input was read. It raises on anything but a table or a refusal."""
    try:
        result = read(data, **options)
    except (InputError, Problem):
        return False
    result.table.validate(full=True)
    stored = chunks.decode(chunks.encode(rows) for _, rows in chunks.split(result.table))
    assert named_table(stored) == named_table(result.table)
    assert fingerprint(stored) == fingerprint(result.table)
    orjson.dumps([named_table(stored), result.conventions])
    CSV.write(stored)
    return True


@pytest.mark.parametrize("kind", MAKERS)
def test_a_table_or_a_refusal(kind):
    rng = random.Random(f"{kind} {SEED}")
    outcomes = set()
    for _ in range(ROUNDS):
        data, options = MAKERS[kind](rng), random_options(rng)
        try:
            outcomes.add(survives(data, options))
        except BaseException as error:
            error.add_note(f"input: {data!r}\noptions: {options!r}")
            raise
    assert outcomes == {True, False}
