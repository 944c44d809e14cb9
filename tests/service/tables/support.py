"""Short ways to read a table in a test."""

import io
import zipfile

import openpyxl
import orjson
import pytest

from leadtime.limits import Limits
from leadtime.tables import json_arrays, json_text
from leadtime.tables.expected import Expected
from leadtime.tables.options import ReadOptions, ReadQuery
from leadtime.tables.reading import read_table
from leadtime_models.data.names import name_key
from leadtime_models.data.types import column_type
from leadtime_models.errors import InputError

LIMITS = Limits()


def read(data, expected=None, limits=LIMITS, media_type="", **query):
    if isinstance(data, dict):
        data, media_type = orjson.dumps(data), "application/json"
    data = data.encode() if isinstance(data, str) else data
    return read_table(data, media_type, ReadOptions(ReadQuery(**query), expected or Expected()), limits)


def columns(data, **options):
    return read(data, **options).table.to_pydict()


def column_file(cells, delimiter=","):
    """A file whose column `x` holds the cells, beside one that says nothing of their format."""
    rows = [f'k{place}{delimiter}"{cell}"' for place, cell in enumerate(cells)]
    return "\n".join([f"key{delimiter}x", *rows]) + "\n"


def values(cells, delimiter=",", **options):
    return columns(column_file(cells, delimiter), **options)["x"]


def refusal(data, **options):
    with pytest.raises(InputError) as refused:
        read(data, **options)
    return str(refused.value)


def codes(result):
    return [warning.code for warning in result.warnings]


def as_trained_on(data, **options):
    """What a version trained on the file expects of later ones."""
    trained = read(data, **options)
    types = {name_key(field.name): column_type(field.type) for field in trained.table.schema}
    roles = {name: "id" if kind == "category" else kind for name, kind in types.items()}
    return Expected(roles, orjson.loads(orjson.dumps(trained.conventions)), ignore_others=True)


def rewritten(book, change):
    """The workbook after `change` has edited its parts, a dict of XML by path."""
    with zipfile.ZipFile(io.BytesIO(book)) as source:
        parts = {name: source.read(name).decode() for name in source.namelist()}
    change(parts)
    with zipfile.ZipFile(sink := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as copy:
        for name, content in parts.items():
            copy.writestr(name, content)
    return sink.getvalue()


def cut_json(monkeypatch, piece_bytes):
    """Makes short bodies go the way of long ones."""
    monkeypatch.setattr(json_text, "_SHORT_BYTES", 0)
    monkeypatch.setattr(json_arrays, "SHORTEST_NUMBERS_BYTES", 1)
    monkeypatch.setattr(json_arrays, "PIECE_BYTES", piece_bytes)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(sink := io.BytesIO())
    return sink.getvalue()
