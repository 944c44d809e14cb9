"""The parts of the OpenAPI document that no single route knows: keys, and the errors that all share."""

from typing import Any

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from leadtime.http.access import Access, access_of
from leadtime.http.problems import ProblemDetails, problems

DESCRIPTION = """\
Post a table, train on it in the background, and predict from any numbered version.

The examples follow one story. Run `POST /v1/models/{name}/train` first, which makes the table model
`sales`. For the series routes, run it again with the name `demand`, and with `"series": "store",
"horizon": 4` in place of `features`.

Errors are RFC 9457 `application/problem+json`. Lists are newest first and take `limit` and `cursor`.
"""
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
                _complete_operation(
                    document["paths"][route.path_format][method.lower()], access_of(route.endpoint)
                )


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
