"""The parts of the OpenAPI document that no single route knows: keys, and the errors that all share."""

import json
from typing import Any

from fastapi import FastAPI
from fastapi.routing import APIRoute, iter_route_contexts

from leadtime.http.access import Access, access_of
from leadtime.http.examples import TRAIN_SERIES
from leadtime.http.problems import ProblemDetails, problems

DESCRIPTION = """\
Post a table, train on it in the background, and predict from any numbered version.

The examples follow one story. Run `POST /v1/models/{name}/train` first, which makes the table model
`sales`. For the series routes, run it again with the name `demand` and the example "A series model".

Errors are RFC 9457 `application/problem+json`. Lists are newest first and take `limit` and `cursor`.
"""
_JSON = "application/json"
_BEARER = {
    "type": "http",
    "scheme": "bearer",
    "description": "From `leadtime keys create`. Until a first key is made, calls on loopback need none.",
}


class DocumentedApp(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            _complete(super().openapi(), self)
        return super().openapi()


def operation_id(route: APIRoute) -> str:
    """Generated clients name their functions so."""
    return route.name


def _complete(document: dict[str, Any], app: FastAPI) -> None:
    components = document["components"]
    components["securitySchemes"] = {"key": _BEARER}
    problem = ProblemDetails.model_json_schema(ref_template="#/components/schemas/{model}")
    components["schemas"] |= problem.pop("$defs") | {ProblemDetails.__name__: problem}
    for fastapi_default in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(fastapi_default, None)
    for route in iter_route_contexts(app.routes):
        if route.include_in_schema:
            for method in route.methods or ():
                operation = document["paths"][route.path_format][method.lower()]
                _complete_operation(operation, access_of(route.endpoint))
                _complete_body(operation.get("requestBody", {}).get("content", {}), components["schemas"])
    for schema in components["schemas"].values():
        for member in schema.get("properties", {}).values():
            if isinstance(member.get("default"), dict):
                del member["default"]  # openapi-python-client would drop the whole schema for it
    training = document["paths"]["/v1/models/{name}/train"]["post"]["requestBody"]["content"][_JSON]
    training["examples"] = {
        "table": {"summary": "A table model", "value": training.pop("example")},
        "series": {"summary": "A series model", "value": TRAIN_SERIES},
    }


def _complete_body(content: dict[str, Any], schemas: dict[str, Any]) -> None:
    for form in content.values():
        form["schema"] = _shared(form.get("schema", {}), schemas)
    fields = content.get("multipart/form-data", {}).get("schema", {}).get("properties", {})
    if "spec" in fields:
        members = {name: value for name, value in content[_JSON]["example"].items() if name not in fields}
        fields["spec"]["example"] = json.dumps(members)


def _shared(node: Any, schemas: dict[str, Any]) -> Any:
    """The schema with each named object in it moved to `schemas`. Generators drop a second inline copy."""
    if isinstance(node, list):
        return [_shared(item, schemas) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _shared(value, schemas) for key, value in node.items()}
    if not (node.get("type") == "object" and "properties" in node and "title" in node):
        return node
    node.pop("default", None)
    stem = node["title"]
    for name in (stem, f"{stem}Input", *(f"{stem}Input{number}" for number in range(2, len(schemas)))):
        if schemas.setdefault(name, node | {"title": name}) == node | {"title": name}:
            break
    return {"$ref": f"#/components/schemas/{name}"}


def _complete_operation(operation: dict[str, Any], access: Access) -> None:
    responses = operation["responses"]
    shared = []
    if access != "public":
        operation["security"] = [{"key": []}]
        role = "an `admin` key" if access == "admin" else "a `predict` or an `admin` key"
        operation["description"] = f"{operation.get('description', '')}\n\nNeeds {role}.".strip()
        shared += [401, 403, 503]
    if "requestBody" in operation:
        shared += [400, 413, 429]
    if responses.get("422", {}).get("description") == "Validation Error":  # FastAPI's, not what we send
        del responses["422"]
        shared.append(422)
    added = {str(status): reply for status, reply in problems(*shared).items()}
    operation["responses"] = dict(sorted((added | responses).items()))
    for parameter in operation.get("parameters", ()):
        # Swagger UI fills a field from the parameter's example, not from its schema's.
        if "examples" not in parameter and (examples := parameter.get("schema", {}).get("examples")):
            parameter.setdefault("example", examples[0])
