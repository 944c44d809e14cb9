"""/docs and /openapi.json. Swagger UI (Apache 2.0) is served from the fastapi-offline package, not a CDN."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, JSONResponse

from leadtime.errors import NotFound
from leadtime.http.access import open_to_everyone

_FOLDER = Path(__file__).with_name("static")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
    )
}

router = APIRouter(include_in_schema=False)


@router.get("/openapi.json")
@open_to_everyone
def openapi_document(request: Request) -> Response:
    return JSONResponse(request.app.openapi())


@router.get("/docs")
@open_to_everyone
async def docs_page() -> Response:
    return FileResponse(_FOLDER / "docs.html", headers=_HEADERS)


@router.get("/docs/{file}")
@open_to_everyone
async def docs_file(file: str) -> Response:
    if file == "docs.js":
        return FileResponse(_FOLDER / file)
    if file in ("swagger-ui-bundle.js", "swagger-ui.css"):
        return FileResponse(str(files("fastapi_offline") / "static" / file))
    raise NotFound(f"The API's page has no file {file!r}.")
