"""Routes for models and their versions."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from leadtime.budget import in_thread, reserve
from leadtime.datasets.store import sweep_datasets
from leadtime.db.engine import Database
from leadtime.db.paging import Page
from leadtime.http.access import open_to_predict_keys
from leadtime.http.dependencies import DatabaseDep, KeyName, ModelName, PagingDep, Ref, SettingsDep
from leadtime.http.problems import problems
from leadtime.names import CHAMPION
from leadtime.registry import deletion, listing
from leadtime.registry.dependencies import CatalogDep
from leadtime.registry.importing import import_checkpoint
from leadtime.registry.lookup import get_version
from leadtime.registry.schemas import Items, ModelSummary, Promotion, Version
from leadtime.registry.versions import load_checkpoint, load_list
from leadtime.tables.requests import read_body
from leadtime_models.report import Epoch, Importance, SamplePoint

MODEL = "/v1/models/{name}"
VERSION = MODEL + "/versions/{ref}"
_IMPORT_COPIES = 4  # the model, its file written again, and the database's copies
_BINARY = "application/octet-stream"
_CHECKPOINT_FILE = {_BINARY: {"schema": {"type": "string", "format": "binary"}}}

router = APIRouter(tags=["models"], responses=problems(422))
_MISSING = problems(404)


@router.get("/v1/models", summary="List the models")
def list_models(database: DatabaseDep, paging: PagingDep) -> Page[ModelSummary]:
    with database.read() as session:
        return listing.list_models(session, paging)


@router.get(MODEL + "/versions", summary="List a model's versions", responses=_MISSING)
def list_versions(name: ModelName, database: DatabaseDep, paging: PagingDep) -> Page[Version]:
    with database.read() as session:
        return listing.list_versions(session, name, paging)


@router.post(
    MODEL + "/versions",
    summary="Import a checkpoint as a new version",
    status_code=201,
    responses=problems(413),
    openapi_extra={"requestBody": {"required": True, "content": _CHECKPOINT_FILE}},
)
async def import_version(
    name: ModelName,
    request: Request,
    response: Response,
    database: DatabaseDep,
    settings: SettingsDep,
    catalog: CatalogDep,
    key_name: KeyName,
    promote: Annotated[Promotion, Query(description="When it becomes `champion`, as in training.")] = "first",
) -> Version:
    """The body is the file that `GET …/versions/{ref}/checkpoint` gives, here or on another service."""
    checkpoint = await read_body(request)

    def store() -> Version:
        reserve(_IMPORT_COPIES * len(checkpoint), "The checkpoint")
        return import_checkpoint(database, settings.limits, name, checkpoint, promote, key_name)

    version = await in_thread(store)
    await catalog.catch_up()
    response.headers["Location"] = VERSION.format(name=name, ref=version.version)
    return version


@router.get(VERSION, summary="Describe a version: its spec, metrics and verdict", responses=_MISSING)
@open_to_predict_keys
def describe_version(name: ModelName, ref: Ref, database: DatabaseDep) -> Version:
    with database.read() as session:
        return listing.show_version(session, name, ref)


@router.delete(
    VERSION,
    summary="Delete a version",
    status_code=204,
    response_class=Response,
    responses=problems(404, 409),
)
def delete_version(name: ModelName, ref: Ref, database: DatabaseDep, catalog: CatalogDep) -> None:
    """It is a 409 while an alias points at it."""
    with database.write() as session:
        deletion.delete_version(session, name, ref)
    catalog.refresh()
    sweep_datasets(database)


@router.get(VERSION + "/epochs", summary="List the losses of every epoch", responses=_MISSING)
def list_epochs(name: ModelName, ref: Ref, database: DatabaseDep) -> Items[Epoch]:
    return Items[Epoch](items=_stored_list(database, name, ref, "epochs"))


@router.get(VERSION + "/importance", summary="List the features, most important first", responses=_MISSING)
@open_to_predict_keys
def list_importance(name: ModelName, ref: Ref, database: DatabaseDep) -> Items[Importance]:
    return Items[Importance](items=_stored_list(database, name, ref, "importance"))


@router.get(MODEL + "/importance", summary="List the champion's features by importance", responses=_MISSING)
@open_to_predict_keys
def list_champion_importance(name: ModelName, database: DatabaseDep) -> Items[Importance]:
    return list_importance(name, CHAMPION, database)


@router.get(VERSION + "/validation", summary="Sample the validation rows' predictions", responses=_MISSING)
def list_validation_sample(name: ModelName, ref: Ref, database: DatabaseDep) -> Items[SamplePoint]:
    """Predicted beside actual values, from weights that never trained on these rows."""
    return Items[SamplePoint](items=_stored_list(database, name, ref, "validation_sample"))


@router.get(
    VERSION + "/checkpoint",
    summary="Download a version as one safetensors file",
    response_class=Response,
    responses={200: {"content": _CHECKPOINT_FILE}, **_MISSING},
)
def download_checkpoint(name: ModelName, ref: Ref, database: DatabaseDep) -> Response:
    """It holds some of the user's data: a sample of validation rows, and each series' last rows."""
    with database.read() as session:
        number = get_version(session, name, ref).number
        checkpoint = load_checkpoint(session, name, number)
    headers = {
        "Content-Disposition": f'attachment; filename="{name}-v{number}.safetensors"',
        "Leadtime-Version": str(number),
    }
    return Response(checkpoint, media_type=_BINARY, headers=headers)


def _stored_list(database: Database, name: str, ref: str, part: str) -> list[Any]:
    with database.read() as session:
        return load_list(session, name, get_version(session, name, ref).number, part)
