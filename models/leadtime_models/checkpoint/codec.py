"""The one codec: fitted objects to a document of plain values and arrays, and back by their type hints.

A dataclass or named tuple is stored by its fields' names, and one of several that may stand in a place by
its `tag`. No class name is stored. Every field must be there: a default never stands in for a stored value.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel, TypeAdapter

Document = Any  # JSON's values, with NumPy arrays among them


def encode(value: Any) -> Document:
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    if isinstance(value, pa.Array):
        return value.to_pylist()
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    kind: Any = type(value)
    if names := _fields(kind):
        tag = {"tag": value.tag} if hasattr(value, "tag") else {}
        return tag | {name: encode(getattr(value, name)) for name in names}
    if isinstance(value, dict):
        return {name: encode(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


@dataclass(frozen=True)
class Decoder:
    """Raises for a document that does not fit the types, or that an object's own `verify` refuses."""

    narrowed: Mapping[Any, Any]  # what to build where a hint names a base class
    verify: bool = True

    def decode(self, hint: Any, document: Document) -> Any:
        hint = self.narrowed.get(hint, hint)
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if hint is Any:
            return document
        if origin in (Union, UnionType):
            return self.decode(_choice(arguments, document), document)
        if origin is np.ndarray or origin is NDArray:
            return _array(document, get_args(arguments[1])[0] if len(arguments) > 1 else arguments[0])
        if hint is bytes:
            return _array(document, np.uint8).tobytes()
        if hint is pa.Array:
            is_hash = isinstance(document[0], int) and max(document) >= 2**63  # Arrow would take it for int64
            return pa.array(document, pa.uint64() if is_hash else None)
        if origin in (list, tuple) and arguments[0] is not str:
            return origin(
                self.decode(arguments[0], item) for item in _adapter(list).validate_python(document)
            )
        if origin is dict:
            return {name: self.decode(arguments[1], item) for name, item in document.items()}
        if names := _fields(hint):
            built = hint(**{name: self.decode(own, document[name]) for name, own in names.items()})
            if self.verify and hasattr(built, "verify"):
                built.verify()
            return built
        return _adapter(hint).validate_python(document)


@cache
def _fields(kind: Any) -> dict[str, Any]:
    """Their type hints; none for a type that is no dataclass or named tuple."""
    names = [each.name for each in fields(kind)] if is_dataclass(kind) else getattr(kind, "_fields", [])
    hints = get_type_hints(kind) if names else {}
    return {name: hints[name] for name in names}


@cache
def _adapter(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(hint)


def _choice(hints: Sequence[Any], document: Document) -> Any:
    if document is None and NoneType in hints:
        return NoneType
    tagged = {hint.tag: hint for hint in hints if hasattr(hint, "tag")}
    hints = [hint for hint in hints if hint is not NoneType and not hasattr(hint, "tag")]
    if tagged and (not hints or (isinstance(document, dict) and "tag" in document)):
        return tagged[document["tag"]]
    is_array = isinstance(document, np.ndarray)
    alike = (hint for hint in hints if (get_origin(hint) in (np.ndarray, NDArray)) == is_array)
    return next(alike, hints[0])


def _array(document: Document, scalar: Any) -> NDArray[Any]:
    wanted = np.floating if scalar is Any else get_origin(scalar) or scalar
    if not isinstance(document, np.ndarray) or not np.issubdtype(document.dtype, wanted):
        raise ValueError(f"an array of {wanted.__name__} is missing")
    return document
