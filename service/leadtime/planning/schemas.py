"""The bodies and replies of the routes that help to set up a training or a plan."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from leadtime.datasets.schemas import DatasetColumn
from leadtime.forecasting.schemas import IdPart, Level, Time
from leadtime.tables.openapi import Cell, NamedTable
from leadtime_models.notices import Notice


class SampledColumn(DatasetColumn):
    cells: list[Cell] = Field(description="Its first few.")


class ProposalReply(BaseModel):
    spec: dict[str, Any] = Field(description="A training body. It lacks `target` if no column holds numbers.")
    reasons: dict[str, str] = Field(description="By member, where the choice is not plain to see.")
    columns: list[SampledColumn] = Field(description="As the spec sees them: a wide table is unpivoted.")


class PreviewReply(BaseModel):
    spec: dict[str, Any] = Field(description="With every default filled in.")
    series: int | None = Field(
        None, description="How many there are. Null for a table model, as are the rest."
    )
    start: str | int | None = None
    end: str | int | None = None
    table: NamedTable | None = Field(None, description="The last steps of the largest few series.")
    warnings: list[Notice] = []


class TemplateRequest(BaseModel):
    """The members beside the tables `future` and `changes`."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    series: list[IdPart | list[IdPart]] | None = Field(None, min_length=1, description="As in a forecast.")
    end: Time | None = Field(None, description="Only the steps up to this time.")


class TemplateReply(BaseModel):
    version: int
    table: NamedTable = Field(description="Ids, time, then the `known_future` columns.")
    warnings: list[Notice]


class OrdersRequest(BaseModel):
    """The members beside the tables `stock` and `future`."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    service_level: Level = Field(0.95, description="The chance that the stock lasts.")
    lead_time: int | None = Field(None, description="Steps, where `stock` has none. By default, the horizon.")
    target: str | None = Field(None, description="By default, the first.")
    search: str = Field("", max_length=1000, description="Only the ids that contain each word.")
    limit: int | None = Field(None, ge=1, description="Only the first lines.")


class OrdersReply(BaseModel):
    model: str
    version: int
    revision: int
    warnings: list[Notice]
    orders: NamedTable = Field(description="Ids, then the lead time, the stock that it needs, and the order.")
