"""A request's tensors as arrays, from JSON or from the binary tensor extension."""

import math
import struct
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leadtime.budget import reserve
from leadtime.serving.inference_protocol.schemas import Datatype, RequestInput
from leadtime_models.errors import InputError, listing

_DTYPES: dict[Datatype, str] = {
    "BOOL": "?",
    "UINT8": "u1",
    "UINT16": "<u2",
    "UINT32": "<u4",
    "UINT64": "<u8",
    "INT8": "i1",
    "INT16": "<i2",
    "INT32": "<i4",
    "INT64": "<i8",
    "FP16": "<f2",
    "FP32": "<f4",
    "FP64": "<f8",
    "BYTES": "O",
}
# By NumPy's kind. NumPy would itself turn "2" and true into numbers.
_JSON_TYPES: dict[str, set[type]] = {
    "b": {bool},
    "u": {int},
    "i": {int},
    "f": {int, float, type(None)},
    "O": {str, type(None)},
}
_LENGTH = struct.Struct("<I")
_BYTES_A_NUMBER, _BYTES_A_TEXT = 20, 100


def read_tensors(inputs: list[RequestInput], binary: memoryview) -> list[NDArray[Any]]:
    """`binary` is what follows the JSON: the binary tensors, in the order of the inputs."""
    arrays = []
    for tensor in inputs:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        reserve(_peak_bytes(tensor, min(size or 0, len(binary))), "The tensor")
        if size is None:
            elements = _from_json(tensor)
        else:
            elements, binary = _from_binary(tensor, binary, size), binary[size:]
        if elements.size != math.prod(tensor.shape):
            raise _fault(tensor, f"has shape {tensor.shape}, but {elements.size:,} elements")
        if elements.size == 0:
            raise _fault(tensor, "is empty")
        arrays.append(elements.reshape(tensor.shape))
    if binary:
        raise InputError(f"{len(binary):,} bytes follow the last tensor. Check each `binary_data_size`.")
    return arrays


def _peak_bytes(tensor: RequestInput, binary_bytes: int) -> int:
    """From what was sent, not from the shape that is claimed."""
    if isinstance(tensor.data, np.ndarray):
        count = tensor.data.size
    elif isinstance(tensor.data, list):
        count = sum(len(row) if type(row) is list else 1 for row in tensor.data[:1]) * len(tensor.data)
    else:
        width = _LENGTH.size if tensor.datatype == "BYTES" else np.dtype(_DTYPES[tensor.datatype]).itemsize
        count = min(binary_bytes // width, math.prod(tensor.shape))
    if tensor.datatype == "BYTES":
        return count * _BYTES_A_TEXT + binary_bytes
    # A column may be a category's, and a long array of whole numbers is checked, as Python objects.
    is_matrix = len(tensor.shape) > 1 and tensor.shape[1] > 1
    return count * (
        _BYTES_A_NUMBER if is_matrix and (binary_bytes or "FP" in tensor.datatype) else _BYTES_A_TEXT
    )


def _from_json(tensor: RequestInput) -> NDArray[Any]:
    data, dtype = tensor.data, np.dtype(_DTYPES[tensor.datatype])
    if isinstance(data, np.ndarray):  # a long array of numbers, already read
        if dtype.kind == "f" and (data.ndim == 1 or list(data.shape) == tensor.shape):
            return data
        whole = data == np.floor(data)
        data = (data.astype(np.int64) if whole.all() else data).tolist()
    if type(data) is not list:
        raise _fault(tensor, "needs `data`, as a list")
    if data and type(data[0]) is list:
        if set(map(type, data)) != {list} or {(len(data), len(row)) for row in data} != {tuple(tensor.shape)}:
            raise _fault(tensor, f"has shape {tensor.shape}, which its rows do not match")
        data = list(chain.from_iterable(data))
    if not set(map(type, data)) <= _JSON_TYPES[dtype.kind]:
        place = next(place for place, item in enumerate(data) if type(item) not in _JSON_TYPES[dtype.kind])
        raise _fault(tensor, f"is {tensor.datatype}, but element {place + 1} is not of that type")
    try:
        # Decimals are kept as written, so that the answer is the one that `predict` gives.
        return np.array(data, np.float64 if dtype.kind == "f" else dtype)
    except OverflowError:
        raise _fault(tensor, f"holds a number outside the range of {tensor.datatype}") from None


def _from_binary(tensor: RequestInput, binary: memoryview, size: int) -> NDArray[Any]:
    if tensor.data is not None:
        raise _fault(tensor, "has both `data` and `binary_data_size`")
    if size > len(binary):
        raise _fault(tensor, f"has a `binary_data_size` of {size:,}, but only {len(binary):,} bytes are left")
    try:
        if tensor.datatype == "BYTES":
            return np.array(_texts(binary[:size], math.prod(tensor.shape)), object)
        return np.frombuffer(binary[:size], _DTYPES[tensor.datatype])
    except (ValueError, struct.error):
        form = "UTF-8 texts, each after its 4-byte length" if tensor.datatype == "BYTES" else tensor.datatype
        raise _fault(tensor, f"has {size:,} bytes that are not {form} in the shape {tensor.shape}") from None


def _texts(binary: memoryview, count: int) -> list[str]:
    texts, end = [], 0
    for _ in range(count):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(binary, end)[0]
        texts.append(str(binary[start:end], "utf-8"))
    if end != len(binary):
        raise ValueError("the lengths do not add up")
    return texts


def _fault(tensor: RequestInput, complaint: str) -> InputError:
    return InputError(f"Input {listing([tensor.name])} {complaint}.", ("inputs", tensor.name))
