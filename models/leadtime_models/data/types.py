"""The four column types, and the one spelling of a category."""

import datetime
import math
from typing import Literal, NamedTuple

import pyarrow as pa

from leadtime_models.errors import InputError

ColumnType = Literal["number", "boolean", "category", "time"]


class Feature(NamedTuple):
    name: str
    type: ColumnType


def column_type(arrow_type: pa.DataType) -> ColumnType:
    types = pa.types
    if types.is_dictionary(arrow_type):
        return "category"
    if types.is_boolean(arrow_type):
        return "boolean"
    if types.is_temporal(arrow_type):
        return "time"
    if types.is_string(arrow_type) or types.is_large_string(arrow_type) or types.is_string_view(arrow_type):
        return "category"
    if any(
        test(arrow_type) for test in (types.is_integer, types.is_floating, types.is_decimal, types.is_null)
    ):
        return "number"
    raise InputError(f"A column of type {arrow_type} cannot be used. Send numbers, booleans, text or times.")


def label(value: object) -> str:
    """How an id is spelt for matching: 7, 7.0 and "7" are one id, and "007" is another."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return str(value)


def one_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def labels(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """`label` of every cell, as a string array. Empty cells stay null."""
    array = one_array(column)
    if pa.types.is_dictionary(array.type):
        return labels(array.dictionary).take(array.indices)
    if (
        column_type(array.type) == "category"
        or pa.types.is_integer(array.type)
        or pa.types.is_null(array.type)
    ):
        return array.cast(pa.string())
    if pa.types.is_float32(array.type):
        array = array.cast(pa.string()).cast(pa.float64())  # so that 0.1 stays 0.1
    coded = array.dictionary_encode()
    spelt = [None if _is_nan(value) else label(value) for value in coded.dictionary.to_pylist()]
    return pa.array(spelt, pa.string()).take(coded.indices)


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)
