"""Spells out in JSON Schema the two forms that the predict schema's own validator turns into the third."""

from collections.abc import Sequence
from typing import Any


def add_forms(schema: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """`schema` is pydantic's, which describes rows in the order of the features."""
    row = schema["properties"]["data"].pop("items")
    row["prefixItems"] = [
        cell | {"title": name} for name, cell in zip(names, row["prefixItems"], strict=True)
    ]
    record = {"type": "object", "properties": dict(zip(names, row["prefixItems"], strict=True))}
    unnamed = {"type": "null"}
    has_each_name = {"type": "array", "allOf": [{"contains": {"const": name}} for name in names]}
    has_each_key = [{"contains": {"required": [name]}} for name in names]
    forms = [
        {"title": "Positional", "properties": {"columns": unnamed, "data": {"items": row}}},
        {
            "title": "Named",
            "required": ["columns"],
            "properties": {
                "columns": has_each_name,
                "data": {"items": {"type": "array", "minItems": len(names)}},
            },
            "if": {"properties": {"columns": {"const": list(names)}}},
            "then": {"properties": {"data": {"items": {"$ref": "#/anyOf/0/properties/data/items"}}}},
        },
        {
            "title": "Records",
            "properties": {"columns": unnamed, "data": {"items": record, "allOf": has_each_key}},
        },
    ]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "anyOf": forms}
