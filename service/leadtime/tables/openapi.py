"""OpenAPI for the routes that read their own bodies, since FastAPI cannot see into those."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from leadtime.tables.formats import FORMATS
from leadtime.tables.options import ReadQuery
from leadtime.tables.raw import DatasetRef
from leadtime.tables.sources.query import SourceQuery

Cell = float | str | bool | None
_FILE = {"type": "string", "format": "binary"}
TABLE_FILES = {found.media_types[0]: {"schema": _FILE} for found in FORMATS if found.write}


class NamedTable(BaseModel):
    columns: list[str]
    data: list[list[Cell]]


class JsonTable(BaseModel):
    """Rows as lists under `columns`, or as records. Only predict takes lists with no `columns`."""

    model_config = ConfigDict(extra="forbid")

    columns: list[str | int] | None = None
    data: list[list[Cell]] | list[dict[str, Cell]]
    index: Any = Field(None, description="As pandas writes it. Ignored, unless it holds dates.")


def table_body(example: dict[str, Any], stored: bool = False) -> dict[str, Any]:
    """`openapi_extra` for a route whose whole body is one table. `stored` adds its other forms."""
    forms = {"anyOf": [inline_schema(form) for form in (JsonTable, DatasetRef, SourceQuery)]}
    content = {
        "application/json": {"schema": forms if stored else inline_schema(JsonTable), "example": example},
        **{found.media_types[0]: {"schema": _FILE} for found in FORMATS},
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        },
    }
    return {"parameters": _query_options(), "requestBody": {"required": True, "content": content}}


def body_with_tables_schema(
    schema: type[BaseModel], names: Sequence[str], example: dict[str, Any]
) -> dict[str, Any]:
    """`openapi_extra` for `body_with_tables`. Where any member is required, so are the tables."""
    body = inline_schema(schema)
    required = bool(body.get("required"))
    table = {
        "anyOf": [
            inline_schema(JsonTable),
            inline_schema(DatasetRef),
            inline_schema(SourceQuery),
            *([] if required else [{"type": "null"}]),
        ]
    }
    body["properties"] = {**dict.fromkeys(names, table), **body.get("properties", {})}
    if required:
        body["required"] = [*names, *body["required"]]
    spec = {"type": "string", "description": "The body's other members, as JSON."}
    content = {
        "application/json": {"schema": body, "example": example},
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {**dict.fromkeys(names, _FILE), "spec": spec}}
        },
    }
    return {"parameters": _query_options(), "requestBody": {"required": required, "content": content}}


def inline_schema(model: type[BaseModel]) -> dict[str, Any]:
    """The model's JSON Schema with no references, which would point nowhere inside the OpenAPI document."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [inlined(item) for item in node]
        if not isinstance(node, dict):
            return node
        referred = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
        return {k: inlined(v) for k, v in (referred | node).items() if k not in ("$ref", "discriminator")}

    result: dict[str, Any] = inlined(schema)
    return result


def _query_options() -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "in": "query",
            "description": option["description"],
            "schema": option.get("anyOf", [option])[0],
        }
        for name, option in inline_schema(ReadQuery)["properties"].items()
    ]
