from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from leadtime.tables.openapi import NamedTable
from leadtime_models.data.types import ColumnType
from leadtime_models.notices import Notice


class DatasetColumn(BaseModel):
    name: str
    type: ColumnType
    missing: int = Field(description="How many of its cells are empty.")


class DatasetReply(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    rows: int
    columns: list[DatasetColumn]
    encoding: str | None = Field(description="The text encoding that a CSV file was read in.")
    options: dict[str, Any] = Field(description="The options for reading that the upload gave.")
    warnings: list[Notice]
    created_at: datetime


class RowsReply(BaseModel):
    table: NamedTable
