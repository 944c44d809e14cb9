"""Nested dataclasses of arrays and plain values, as a checkpoint's arrays and JSON."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from leadtime_models.arrays import State


def pack(root: Any) -> State:
    arrays: dict[str, Any] = {}

    def packed(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[path] = np.ascontiguousarray(value)
            return {"array": path}
        if isinstance(value, list):
            return [packed(item, f"{path}.{place}") for place, item in enumerate(value)]
        if isinstance(value, dict):
            return {"items": {name: packed(item, f"{path}.{name}") for name, item in value.items()}}
        if is_dataclass(value):
            members = {member.name: getattr(value, member.name) for member in fields(value)}
            return {"class": type(value).__name__, **packed(members, path)}
        return value.item() if isinstance(value, np.generic) else value

    return arrays, packed(root, "forecaster")


def unpack(state: State, classes: Iterable[type]) -> Any:
    """Makes only instances of `classes`, whatever the state names."""
    arrays, root = state
    allowed = {one.__name__: one for one in classes}

    def unpacked(value: Any) -> Any:
        if isinstance(value, list):
            return [unpacked(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return arrays[value["array"]]
        items = {name: unpacked(item) for name, item in value["items"].items()}
        return allowed[value["class"]](**items) if "class" in value else items

    return unpacked(root)
