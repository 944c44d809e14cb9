"""Routes that delete what is no longer needed."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from leadtime.datasets.store import sweep_datasets
from leadtime.http.dependencies import DatabaseDep, ModelName
from leadtime.http.problems import problems
from leadtime.operations import housekeeping
from leadtime.registry.dependencies import CatalogDep

MODEL = "/v1/models/{name}"

router = APIRouter(tags=["models"], responses=problems(422))


@router.delete(
    MODEL, summary="Delete a model", status_code=204, response_class=Response, responses=problems(404, 409)
)
def delete_model(
    name: ModelName,
    database: DatabaseDep,
    catalog: CatalogDep,
    force: Annotated[bool, Query(description="Also delete its aliases and cancel its jobs.")] = False,
) -> None:
    """All its versions go. Their numbers are not used again, even if the name is."""
    with database.write() as session:
        housekeeping.delete_model(session, name, force=force)
    catalog.refresh()
    sweep_datasets(database)
