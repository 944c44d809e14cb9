"""The forecast routes' bodies and replies."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from leadtime.db.paging import LARGEST_INTEGER
from leadtime.tables.openapi import NamedTable
from leadtime_models.notices import Notice
from leadtime_models.series.model import DEFAULT_QUANTILES

IdPart = str | bool | int | float
TABLES = ("history", "future", "lead_times")
Time = Annotated[str, Field(max_length=64)] | int
Level = Annotated[float, Field(gt=0, lt=1)]


class ForecastRequest(BaseModel):
    """The members beside the tables. Null is the same as leaving one out."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    horizon: int | None = Field(None, ge=1, description="Steps ahead, up to the trained horizon.")
    series: list[IdPart | list[IdPart]] | None = Field(
        None,
        min_length=1,
        description="The ids, or with `by` the groups, to forecast; each a list, if of several columns.",
    )
    quantiles: list[Level] | None = Field(None, description=f"By default {list(DEFAULT_QUANTILES)}.")
    totals: bool | None = Field(
        None,
        description="Also forecast each series' sum over the steps, or over its `steps` in `lead_times`.",
    )
    start: Time | None = Field(None, description="Give only the steps from this time on.")
    end: Time | None = Field(None, description="Give only the steps up to this time. A date lasts all day.")
    through: Time | None = Field(
        None, description="The last time that `history` covers, if its last row is earlier."
    )
    by: list[str] | None = Field(
        None, max_length=64, description="One of the spec's `groups`: forecast its groups. [] is the total."
    )
    explain: bool | None = Field(
        None, description="Add the parts of each mean: base, season, holidays, each known column and other."
    )
    revision: int | None = Field(
        None,
        ge=0,
        le=LARGEST_INTEGER,
        description="Use the actuals only up to this one. 0 is the version's own rows.",
    )

    def arguments(self) -> dict[str, Any]:
        """For `SeriesModel.forecast`, whose parameters have the names of these members and of the tables."""
        return {name: value for name, value in self if value is not None and name != "revision"}


class ForecastReply(BaseModel):
    model: str
    version: int
    revision: int = Field(description="The last revision of actuals that it goes on from, or 0.")
    warnings: list[Notice]
    forecast: NamedTable = Field(description="Ids, time, then each target's mean and quantiles.")
    totals: NamedTable | None = Field(
        None, description="If asked for, the same for each series' sum, then its first and last step."
    )


class SeriesItem(BaseModel):
    id: list[IdPart] = Field(description="One value for each id column.")


class StoredHistory(BaseModel):
    table: NamedTable
