"""Routes for a model as a whole: its state, its drift, pruning it and deleting it."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from leadtime.actuals.state import read_state
from leadtime.budget import in_thread
from leadtime.datasets.store import sweep_datasets
from leadtime.http.access import open_to_predict_keys
from leadtime.http.dependencies import DatabaseDep, ModelName
from leadtime.http.examples import ROWS
from leadtime.http.problems import problems
from leadtime.operations import housekeeping
from leadtime.operations.forecasts import sweep_chunks
from leadtime.operations.records import AccuracyCheck
from leadtime.operations.routes.common import MODEL
from leadtime.operations.schemas import DriftReply, ModelState, Prune, Pruned
from leadtime.registry.dependencies import CatalogDep
from leadtime.registry.listing import show_model
from leadtime.serving.calls import count_rows, loaded_version
from leadtime.serving.paths import add_version_routes
from leadtime.serving.replies import json_reply
from leadtime.tables.expected import expected_by_model
from leadtime.tables.openapi import table_body
from leadtime.tables.requests import table_from_request
from leadtime_models.operating.drift import measure_drift

router = APIRouter(tags=["models"], responses=problems(404, 422))


@router.get(MODEL, summary="Show a model's aliases, latest version and data")
def get_model(name: ModelName, database: DatabaseDep) -> ModelState:
    with database.read() as session:
        state, check = read_state(session, name), session.get(AccuracyCheck, name)
        return ModelState(
            **dict(show_model(session, name)),
            data_end=state.data_end,
            revision=state.revision,
            degradation=check.degradation if check else None,
        )


@router.delete(
    MODEL, summary="Delete a model", status_code=204, response_class=Response, responses=problems(409)
)
def delete_model(
    name: ModelName,
    database: DatabaseDep,
    catalog: CatalogDep,
    force: Annotated[
        bool,
        Query(description="Also delete its aliases, actuals, forecasts and schedule, and cancel its jobs."),
    ] = False,
) -> None:
    """All its versions go. Their numbers are not used again, even if the name is."""
    with database.write() as session:
        housekeeping.delete_model(session, name, force=force)
    catalog.refresh()
    sweep_chunks(database)
    sweep_datasets(database)


@router.post(MODEL + "/prune", summary="Delete old versions", responses=problems(415))
def prune(name: ModelName, asked: Prune, database: DatabaseDep, catalog: CatalogDep) -> Pruned:
    """The newest stay, and so does each version that an alias points at or would roll back to. Actuals and
    issued forecasts stay."""
    with database.write() as session:
        pruned = housekeeping.prune(session, name, asked)
    catalog.refresh()
    sweep_datasets(database)
    return pruned


@open_to_predict_keys
async def drift(request: Request) -> Response:
    """Takes rows with no actual values, such as a plan, and says how far each feature is from training."""
    loaded = await loaded_version(request)
    read = await table_from_request(request, expected_by_model(loaded.model))
    found, warnings = await in_thread(measure_drift, loaded.model, read.table)
    count_rows(request, read.table.num_rows)
    reply = DriftReply(
        model=loaded.name, version=loaded.number, drift=found, warnings=read.warnings + warnings
    )
    return json_reply(reply.model_dump(mode="json"))


add_version_routes(
    router,
    "/v1/models",
    "/drift",
    drift,
    summary="Measure how far rows have drifted from training",
    response_model=DriftReply,
    responses=problems(409, 413, 415),
    openapi_extra=table_body(ROWS, stored=True),
)
