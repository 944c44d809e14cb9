"""From an inference request's tensors to a version's rows: one matrix, or one tensor a column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from leadtime.tables.rows.reader import RowReader
from leadtime.tables.rows.schema import FeatureCells
from leadtime_models import RawRows
from leadtime_models.data.names import find_names
from leadtime_models.data.types import Feature
from leadtime_models.errors import InputError, listing

_LOC = ("inputs",)


def rows_from_tensors(names: list[str], arrays: list[NDArray[Any]], reader: RowReader) -> RawRows:
    features = reader.features
    if len(arrays) == 1 and (matrix := _as_matrix(names[0], arrays[0], reader)) is not None:
        if reader.only_numbers and matrix.dtype.kind != "O":
            return reader.to_rows(FeatureCells(_finite(matrix, features), []))
        columns = list(matrix.T)
    else:
        columns = [_as_column(names[place], arrays[place]) for place in reader.schema.places(names)]
        if len(set(map(len, columns))) > 1:
            lengths = listing(f"{f.name}: {len(cells)}" for f, cells in zip(features, columns, strict=True))
            raise InputError(f"The inputs differ in length: {lengths}.", _LOC)
    plain, numbers, others = [], [], []
    for feature, column in zip(features, columns, strict=True):
        if feature.type in ("category", "time"):
            others.append(_cells(column))
        else:
            plain.append(feature)
            numbers.append(_numbers(column, feature, reader))
    matrix = np.array(numbers, np.float64).reshape(len(plain), len(columns[0])).T
    return reader.to_rows(FeatureCells(_finite(matrix, plain), others))


def _as_matrix(name: str, array: NDArray[Any], reader: RowReader) -> NDArray[Any] | None:
    """None where the only input is a column."""
    wanted = reader.schema.names
    is_narrow = array.ndim == 1 or array.shape[1] == 1
    if is_narrow and len(wanted) == 1:
        return array.reshape(-1, 1)
    if is_narrow and any(place is not None for place in find_names(wanted, [name])):
        return None
    matrix = np.atleast_2d(array)
    if matrix.shape[1] != len(wanted):
        raise InputError(
            f"Input {listing([name])} has a width of {matrix.shape[1]}, but this version takes "
            f"{len(wanted)}: {listing(wanted)}. Send those in that order, or one input for each, by name.",
            _LOC,
        )
    return matrix


def _as_column(name: str, array: NDArray[Any]) -> NDArray[Any]:
    if array.ndim > 1 and array.shape[1] != 1:
        raise InputError(f"Input {listing([name])} is a column, so its shape is [rows] or [rows, 1].", _LOC)
    return array.reshape(-1)


def _cells(column: NDArray[Any]) -> list[Any]:
    """As JSON would hold them."""
    if column.dtype.kind != "f":
        return list(column.tolist())
    # By way of text, so that an FP32 id of 0.1 stays 0.1.
    floats = column if column.dtype == np.float64 else column.astype(str).astype(np.float64)
    return [None if cell != cell else cell for cell in floats.tolist()]


def _numbers(column: NDArray[Any], feature: Feature, reader: RowReader) -> NDArray[Any]:
    if column.dtype.kind == "O":  # a matrix that holds a category can only be BYTES throughout
        return reader.typed_numbers(feature, column.tolist())
    if feature.type == "boolean" and (wrong := (column != 0) & (column != 1) & (column == column)).any():
        message = (
            f"Column {feature.name!r} must hold true, false, 0 or 1, but row {wrong.argmax() + 1} does not."
        )
        raise InputError(message, _LOC)
    return column


def _finite(matrix: NDArray[Any], features: list[Feature]) -> NDArray[np.float64]:
    if (infinite := np.isinf(matrix)).any():
        row, place = np.argwhere(infinite)[0]
        raise InputError(
            f"Column {features[place].name!r} is infinite in row {row + 1}. An empty cell is NaN.", _LOC
        )
    return np.asarray(matrix, np.float64)
