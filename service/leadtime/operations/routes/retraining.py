"""The route that retrains a model."""

from fastapi import APIRouter, Request

from leadtime.http.dependencies import ModelName
from leadtime.http.problems import problems
from leadtime.jobs.admission import admit
from leadtime.jobs.dependencies import SubmissionDep
from leadtime.jobs.kinds.train import TrainRequest
from leadtime.jobs.schemas import JobReply
from leadtime.names import CHAMPION
from leadtime.operations.retraining import RetrainRequest, retrain_request
from leadtime.operations.routes.common import MODEL, model_data
from leadtime.tables.expected import named_columns
from leadtime.tables.openapi import inline_schema
from leadtime.tables.requests import body_with_tables, limits_of

router = APIRouter(prefix=MODEL, tags=["operating"])

_BODY = {
    "schema": {
        "title": "RetrainRequest",
        "type": "object",
        "properties": inline_schema(TrainRequest)["properties"],
    },
    "example": {"estimator": {"kind": "linear"}},
}


@router.post(
    "/retrain",
    summary="Retrain on the model's data",
    description=RetrainRequest.__doc__,
    status_code=202,
    responses=problems(404, 409, 413, 415, 422, 429, 507),
    openapi_extra={"requestBody": {"required": False, "content": {"application/json": _BODY}}},
)
async def retrain(request: Request, name: ModelName, submission: SubmissionDep) -> JobReply:
    overrides, _ = await body_with_tables(request, RetrainRequest, ())
    data = await model_data(request, name, CHAMPION)
    version = data.state.version
    body = retrain_request(data.state, overrides.model_dump())

    def check() -> None:
        table = data.training_table(named_columns(body.arguments()["spec"]))
        admit(data.database, limits_of(request), name, body, table)

    arguments = body.arguments() | {"version": version.number}
    return await submission.submit("retrain", arguments, {}, check, identity=overrides.model_dump())
