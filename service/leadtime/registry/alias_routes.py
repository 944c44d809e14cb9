"""Routes for aliases."""

from typing import Annotated

from fastapi import APIRouter, Path, Response

from leadtime.db.paging import Page
from leadtime.http.dependencies import DatabaseDep, KeyName, ModelName, PagingDep
from leadtime.http.problems import problems
from leadtime.names import CHAMPION, NAME_PATTERN
from leadtime.registry import aliases
from leadtime.registry.dependencies import CatalogDep
from leadtime.registry.listing import list_alias_moves, show_model
from leadtime.registry.schemas import Alias, AliasMove, AliasState, AliasTarget, Rollback

ALIAS = "/v1/models/{name}/aliases/{alias}"
AliasName = Annotated[
    str,
    Path(
        pattern=NAME_PATTERN,
        description="Spelt like a model's name, but not a number and not `latest`.",
        examples=[CHAMPION],
    ),
]

router = APIRouter(tags=["aliases"], responses=problems(404, 422))


@router.get(ALIAS, summary="Show an alias, and where a rollback would take it")
def get_alias(name: ModelName, alias: AliasName, database: DatabaseDep) -> AliasState:
    with database.read() as session:
        if not (number := show_model(session, name).aliases.get(alias)):
            raise aliases.no_such_alias(name, alias)
        target = aliases.rollback_target(session, name, alias)
    return AliasState(model=name, alias=alias, version=number, rollback_to=target)


@router.put(ALIAS, summary="Point an alias at a version", responses=problems(415))
def set_alias(
    name: ModelName,
    alias: AliasName,
    target: AliasTarget,
    database: DatabaseDep,
    catalog: CatalogDep,
    key_name: KeyName,
) -> Alias:
    """Calls that name no version use `champion`. A move is in force in every process within a second."""
    with database.write() as session:
        previous = aliases.set_alias(session, name, alias, target.version, key_name)
    catalog.refresh()
    return Alias(model=name, alias=alias, version=target.version, previous=previous)


@router.post(
    ALIAS + "/rollback",
    summary="Undo an alias's last move",
    responses=problems(409, 415),
    openapi_extra={"requestBody": {"content": {"application/json": {"example": {}}}}},
)
def roll_back_alias(
    name: ModelName,
    alias: AliasName,
    database: DatabaseDep,
    catalog: CatalogDep,
    key_name: KeyName,
    body: Rollback | None = None,
) -> Alias:
    """Each call goes one move further back, passing over deleted versions. It also undoes a deletion."""
    with database.write() as session:
        number, previous = aliases.roll_back(session, name, alias, key_name, body.start if body else None)
    catalog.refresh()
    return Alias(model=name, alias=alias, version=number, previous=previous)


@router.delete(ALIAS, summary="Delete an alias", status_code=204, response_class=Response)
def delete_alias(
    name: ModelName, alias: AliasName, database: DatabaseDep, catalog: CatalogDep, key_name: KeyName
) -> None:
    with database.write() as session:
        aliases.delete_alias(session, name, alias, key_name)
    catalog.refresh()


@router.get(
    "/v1/models/{name}/alias-history", summary="List a model's alias moves, with their times and keys"
)
def alias_history(name: ModelName, database: DatabaseDep, paging: PagingDep) -> Page[AliasMove]:
    with database.read() as session:
        return list_alias_moves(session, name, paging)
