"""The registry's requests and replies."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from leadtime.db.paging import LARGEST_INTEGER
from leadtime_models.notices import Notice
from leadtime_models.report import LevelScores, PartScore, Verdict, Weights

Item = TypeVar("Item")
Promotion = Literal["first", "always", "never"]


class Items(BaseModel, Generic[Item]):
    items: list[Item]
    next: None = Field(None, description="Always null: the whole list is here.")


class ModelSummary(BaseModel):
    name: str
    aliases: dict[str, int] = Field(description="Each alias, and the version that it points at.")
    latest_version: int
    created_at: datetime


class InputColumn(BaseModel):
    name: str
    type: Literal["number", "boolean", "category", "time"]


class Version(BaseModel):
    model: str
    version: int
    aliases: list[str]
    created_at: datetime
    dataset: str | None = Field(description="Null for an imported checkpoint.")
    revision: int = Field(description="The last revision of actuals that it was retrained on, or 0.")
    job: str | None = Field(description="The job that made it, which has the spec as it was asked for.")
    spec: dict[str, Any] = Field(description="The training body, with every default filled in.")
    features: list[InputColumn] = Field(description="In the order of positional rows.")
    targets: list[str]
    n_parameters: int
    best_epoch: int
    weights: Weights
    metrics: dict[str, dict[str, Any]] = Field(description="From weights that never saw the validation rows.")
    baselines: dict[str, dict[str, Any]]
    verdict: Verdict
    warnings: list[Notice]
    parts: list[PartScore] = Field([], description="The members of a blend.")
    by_level: list[LevelScores] = Field([], description="Validation scores of each level of `groups`.")
    details: dict[str, Any] = Field({}, description="What is particular to the kind, such as coefficients.")
    data_end: str | int | None = Field(None, description="The last time in the dataset.")
    data_hash: str | None = Field(None, description="A digest of the rows that it was trained on.")
    release: str | None = Field("0.1.0", description="That trained it. Null if its checkpoint does not say.")


class AliasTarget(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"version": 1}]})

    version: int = Field(ge=1, le=LARGEST_INTEGER, strict=True)


class Rollback(BaseModel):
    model_config = ConfigDict(extra="forbid")

    start: int | None = Field(
        None, alias="from", ge=1, le=LARGEST_INTEGER, strict=True, description="A 409 unless it points here."
    )


class AliasState(BaseModel):
    model: str
    alias: str
    version: int
    rollback_to: int | None = Field(description="The version that a rollback would reach.")


class Alias(BaseModel):
    model: str
    alias: str
    version: int
    previous: int | None = Field(description="The version that it pointed at before this call.")


class AliasMove(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    alias: str
    version: int | None = Field(description="Null where the alias was deleted.")
    previous: int | None
    rollback: bool
    moved_at: datetime
    moved_by: str | None = Field(description="The name of the key. Null while the service had no keys.")
