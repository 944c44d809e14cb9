"""The bodies and replies of the routes that run a model week after week."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from leadtime.actuals.records import Mode
from leadtime.db.paging import LARGEST_INTEGER
from leadtime.forecasting.schemas import ForecastReply, ForecastRequest
from leadtime.names import NAME_PATTERN
from leadtime.registry.schemas import ModelSummary
from leadtime.tables.openapi import NamedTable
from leadtime.tables.sources.query import SourceQuery
from leadtime_models.notices import Notice
from leadtime_models.report import Drift, Verdict

Time = str | int | None


class ModelState(ModelSummary):
    data_end: Time = Field(description="The last time in its data, posted actuals included.")
    revision: int = Field(description="The last revision of actuals that stands, or 0.")
    degradation: str | None = Field(description="What the last check of its accuracy found wrong.")


class RevisionItem(BaseModel):
    model_config = ConfigDict(from_attributes=True, title="Revision")

    revision: int = Field(validation_alias="number")
    mode: Mode
    rows: int
    added: int
    changed: int
    data_end: Time = Field(description="The last time in this post.")
    dataset: str = Field(validation_alias="dataset_id", description="Where its rows are.")
    posted_by: str | None
    created_at: datetime


class TableReply(BaseModel):
    table: NamedTable


class IssueRequest(ForecastRequest):
    """Issue a forecast in the background, and store it for good. It takes a forecast's members. For a table
    model, `future` or the plan holds the rows to predict, with their time and id columns."""

    version: (
        Annotated[int, Field(ge=1, le=LARGEST_INTEGER)] | Annotated[str, Field(pattern=NAME_PATTERN)] | None
    ) = Field(None, description="A number, an alias or `latest`. By default, the champion.")

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in super().arguments().items() if name != "version"}


class ForecastItem(BaseModel):
    id: str
    version: int
    revision: int = Field(description="The last revision of actuals that it was made from, or 0.")
    origin: Time = Field(description="The last time that it had data for.")
    plan: str | None = Field(description="The dataset that was its `future`.")
    by: list[str] | None = Field(description="Its level, if it is of groups.")
    created_at: datetime
    rows: int


class IssuedForecast(ForecastReply, ForecastItem):
    members: dict[str, Any] = Field(description="As they were asked for.")


class Accuracy(BaseModel):
    metrics: dict[str, Any]
    baselines: dict[str, dict[str, Any]]
    verdict: Verdict
    table: NamedTable = Field(
        description="The columns of `by`, then rows, mae, wape, bias, coverage_80 and ratio."
    )
    count: int = Field(description="The table's rows before `limit` and `offset`.")
    level: list[str] | None = Field(description="Of the forecasts that were scored; null for the series.")
    levels: list[list[str] | None] = Field(description="All that have issued forecasts.")
    degraded: bool = Field(description="Of the whole model, whatever was asked for. A warning says why.")
    warnings: list[Notice]


class DriftReply(BaseModel):
    model: str
    version: int
    drift: list[Drift]
    warnings: list[Notice]


class Schedule(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"cron": "0 6 * * MON"}]})

    cron: str = Field(max_length=200, description="Five fields, or six with the seconds first.")
    timezone: str = Field("UTC", max_length=100, description="The IANA zone whose clock `cron` follows.")
    actuals: SourceQuery | None = Field(
        None, description="Its rows replace stored ones of their series and time."
    )
    plan: SourceQuery | None = None
    retrain: bool = Field(False, description="Retrain if there are new actuals, and promote `if_better`.")
    forecast: dict[str, Any] | None = Field(
        {}, description="The members of POST /forecasts. Null issues none."
    )


class ScheduleState(Schedule):
    next_run: datetime
    last_job: str | None = Field(description="The id of the last run's job.")
    last_status: Literal["queued", "running", "succeeded", "failed", "cancelled"] | None


class Prune(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, json_schema_extra={"examples": [{"keep": 10}]})

    keep: int = Field(ge=1, le=LARGEST_INTEGER, description="How many of the newest versions stay.")
    jobs: bool = Field(
        False, description="Also delete the jobs that ended before the oldest of those was made."
    )
    dry_run: bool = Field(False, description="Only say what would go.")


class Pruned(BaseModel):
    deleted: list[int]
    kept: list[int]
    deleted_jobs: int
