"""Routes that help to set up a training or a plan. None of them changes a model."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from leadtime.budget import in_thread, reserve
from leadtime.datasets.schemas import DatasetReply
from leadtime.datasets.store import load_source, load_table, save_dataset
from leadtime.forecasting.versions import series_version
from leadtime.http import examples
from leadtime.http.dependencies import DatabaseDep, ModelName, Ref, SeriesModelName
from leadtime.http.problems import problems
from leadtime.planning.schemas import PreviewReply, ProposalReply, TemplateReply, TemplateRequest
from leadtime.serving.calls import loaded_version
from leadtime.serving.predicting import TEXT_CELL_BYTES
from leadtime.serving.replies import json_reply
from leadtime.tables.expected import expected_by_model
from leadtime.tables.openapi import TABLE_FILES, body_with_tables_schema, table_body
from leadtime.tables.replies import file_reply, named_table, reply_format
from leadtime.tables.requests import body_with_tables, limits_of, table_from_request
from leadtime_models.data.types import column_type
from leadtime_models.operating.template import plan_template
from leadtime_models.spec import Spec
from leadtime_models.workflows.preview import preview
from leadtime_models.workflows.propose.proposal import propose

router = APIRouter(tags=["planning"], responses=problems(404, 413, 422))

DatasetId = Annotated[str, Path(description="The `id` that the upload gave.")]
Name = Annotated[str, Query(min_length=1, max_length=1000)]
_SAMPLED_ROWS = 3
_WORK_BYTES_A_CELL = 24
_PLAN_TABLES = ("future", "changes")
_SPEC = {member: value for member, value in examples.TRAIN_SERIES.items() if member != "table"}


@router.get(
    "/v1/datasets/{id}/proposal", summary="Propose a spec for a dataset", response_model=ProposalReply
)
async def propose_spec(
    id: DatasetId, database: DatabaseDep, target: Name = "value", time: Name = "time"
) -> Response:
    """Roles, frequency, summing and holidays, guessed from the columns' names and values: check them before
    you train. Where the columns' names are dates, `target` and `time` name its values and those dates."""

    def work() -> Response:
        table = load_table(database, id)
        reserve(_WORK_BYTES_A_CELL * table.num_rows * table.num_columns, "This proposal")
        proposal = propose(table, target, time)
        first_rows = named_table(proposal.table.slice(0, _SAMPLED_ROWS))["data"]
        columns = [
            {"name": name, "type": column_type(column.type), "missing": column.null_count, "cells": cells}
            for name, column, *cells in zip(
                proposal.table.column_names, proposal.table, *first_rows, strict=True
            )
        ]
        return json_reply({"spec": proposal.spec, "reasons": proposal.reasons, "columns": columns})

    return await in_thread(work)


@router.post(
    "/v1/datasets/{id}/preview",
    summary="See what a spec makes of a dataset",
    response_model=PreviewReply,
    responses=problems(415),
    openapi_extra={"requestBody": {"content": {"application/json": {"example": _SPEC}}}},
)
async def preview_spec(request: Request, id: DatasetId, spec: Spec, database: DatabaseDep) -> Response:
    """The series as training would see them, summed and filled, without training. A spec that does not fit
    the table gets the 422 that training would give."""
    limits_of(request).check_option("max_horizon", spec.horizon or 1, "body", "horizon")

    def work() -> Response:
        table = load_table(database, id)
        reserve(_WORK_BYTES_A_CELL * table.num_rows * table.num_columns, "This preview")
        resolved, seen = preview(spec, table)
        shown = {} if seen is None else vars(seen) | {"table": named_table(seen.table)}
        return json_reply(PreviewReply(spec=resolved.model_dump(mode="json"), **shown).model_dump())

    return await in_thread(work)


@router.post(
    "/v1/models/{name}/versions/{ref}/plan-template",
    summary="Get the rows that a forecast's plan needs",
    response_model=TemplateReply,
    responses={200: {"content": TABLE_FILES}, **problems(406, 409, 415)},
    openapi_extra=body_with_tables_schema(TemplateRequest, _PLAN_TABLES, {}),
)
async def fill_plan_template(
    request: Request, name: SeriesModelName, ref: Ref, database: DatabaseDep
) -> Response:
    """A row for each series and step after the model's data. Its values are those of `future`, which is by
    default the model's plan, with the filled cells of `changes` over them. Where neither has a row, they are
    the series' usual recent ones, with the warning `assumed_plan`."""
    loaded, model = series_version(await loaded_version(request))
    limits, file_format = limits_of(request), reply_format(request)
    body, sources = await body_with_tables(
        request, TemplateRequest, _PLAN_TABLES, lambda _: expected_by_model(model)
    )

    def work() -> Response:
        cells = len(body.series or model.ids) * model.layout.horizon * len(model.column_types)
        limits.check_size("max_cells", cells, "The number of cells in the reply")
        reserve(cells * TEXT_CELL_BYTES, "This template")
        tables = {member: load_source(database, source).table for member, source in sources.items()}
        if loaded.plan and "future" not in tables:
            tables["future"] = loaded.plan.rows_of(body.series)
        table, warnings = plan_template(
            model, body.series, tables.get("future"), tables.get("changes"), body.end
        )
        if file_format:
            return file_reply(table, file_format, loaded.number, warnings)
        told = [warning.model_dump() for warning in warnings]
        return json_reply({"version": loaded.number, "table": named_table(table), "warnings": told})

    return await in_thread(work)


@router.post(
    "/v1/models/{name}/versions/{ref}/datasets",
    summary="Upload a table for a version",
    status_code=201,
    responses=problems(400, 409, 415, 507),
    openapi_extra=table_body(examples.SALES),
)
async def upload_for_version(
    request: Request, response: Response, name: ModelName, ref: Ref, database: DatabaseDep
) -> DatasetReply:
    """It is read as the version's training file was, with the same types, date order and decimal mark. The
    dataset is temporary: it goes after a week, unless something needs it."""
    expected = expected_by_model((await loaded_version(request, as_trained=True)).model)
    read = await table_from_request(request, replace(expected, ignore_others=False, used=frozenset()))
    dataset = await in_thread(save_dataset, database, read, True)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return DatasetReply.model_validate(dataset)
