"""The part of a spec that is about the table."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from leadtime_models.options import Options, as_list

Names = str | Annotated[list[str], Field(min_length=1)]
Reduction = Literal["sum", "mean", "min", "max", "last"]
MissingRows = Literal["zero", "gap"]


class Validation(Options):
    """Which rows are held out: always the latest. Give one of `fraction`, `last` and `from`."""

    fraction: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="This share of the distinct times. Table models hold out 0.2 by default.",
    )
    last: int | None = Field(None, ge=1, description="This many distinct times.")
    start: int | str | None = Field(None, alias="from", description="This time and all later ones.")
    gap: int = Field(
        0,
        ge=0,
        description="Times left out before them. By default, 1 less than the targets' span, given or seen.",
    )

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(way is not None for way in (self.fraction, self.last, self.start)) > 1:
            raise ValueError("give only one of fraction, last and from")
        return self

    @property
    def is_chosen(self) -> bool:
        return any(way is not None for way in (self.fraction, self.last, self.start))


class DataSpec(Options):
    """The roles of a table's columns, and which rows are held out."""

    target: Names = Field(description="The column or columns to predict.")
    time: str | Annotated[list[str], Field(min_length=1, max_length=2)] | None = Field(
        None,
        description="The column that orders rows, or [date, time of day or hour]. By default, the only time"
        " column.",
    )
    series: str | list[str] | None = Field(None, description="The column or columns that name a series.")
    features: list[str] | None = Field(
        None,
        description="Input columns, in the order of positional rows. By default, all but target, time, "
        "weight and benchmark.",
    )
    categorical: list[str] = Field([], description="Number columns to treat as categories.")
    weight: str | None = Field(
        None, description="A column of row weights. A row of weight 0 is left out, or in a series is a gap."
    )
    benchmark: Names | None = Field(
        None, description="A column with somebody else's forecast of the target; one for each target."
    )
    target_span: int | None = Field(
        None,
        ge=1,
        le=1_000_000,
        description="Table models: the target covers this many times from its row on.",
    )
    horizon: int | None = Field(None, ge=1, description="Steps ahead. With it, the model is a series model.")
    known_future: list[str] = Field(
        [], description="Series models: features known in advance. Others are used only up to the origin."
    )
    static: list[str] = Field([], description="Series models: features that are constant in each series.")
    groups: list[list[str]] = Field(
        [],
        max_length=32,
        description="Series models: levels, each a list of series or static columns; [] is the total.",
    )
    frequency: str | None = Field(
        None, description="Series models: a pandas alias, such as `D`. Inferred by default."
    )
    timezone: str | None = Field(None, description="Series models: the IANA zone of local times.")
    holidays: str | None = Field(
        None, description="Series models: a country code, or one with a region, as in `US-CA`."
    )
    aggregate: Literal["sum", "mean"] | Annotated[dict[str, Reduction], Field(min_length=1)] | None = Field(
        None,
        description="Series models: how the rows in one step become one. `sum` or `mean` for the targets, "
        "or by column: those, `min`, `max` or `last`.",
    )
    missing_rows: MissingRows | None = Field(
        None, description="Series models: what a step with no row means. By default, as the rows show."
    )
    through: int | str | None = Field(
        None, description="Series models: the last time that the table covers, if its last row is earlier."
    )
    bounds: tuple[float | None, float | None] | None = Field(
        None,
        description="[low, high] for outputs. By default, 0 below for a target that is never negative; "
        "[null, null] lifts that.",
    )
    validation: Validation = Validation()

    @model_validator(mode="before")
    @classmethod
    def _null_is_default(cls, members: Any) -> Any:
        if not isinstance(members, dict):
            return members
        optional = cls.model_fields.keys() - {"target"}
        return {name: value for name, value in members.items() if value is not None or name not in optional}

    @model_validator(mode="after")
    def _bounds_in_order(self) -> Self:
        low, high = self.bounds or (None, None)
        if low is not None and high is not None and low >= high:
            raise ValueError("bounds must be [low, high], with low below high")
        return self

    @model_validator(mode="after")
    def _a_benchmark_for_each_target(self) -> Self:
        if self.benchmark is not None and len(self.benchmarks) != len(self.targets):
            raise ValueError("benchmark must name one column for each target, in the same order")
        return self

    @property
    def benchmarks(self) -> list[str]:
        """Empty, or one column for each target."""
        return as_list(self.benchmark)

    @property
    def targets(self) -> list[str]:
        return as_list(self.target)

    @property
    def time_columns(self) -> list[str]:
        return as_list(self.time)

    @property
    def series_columns(self) -> list[str]:
        return as_list(self.series)

    @property
    def extra_columns(self) -> list[str]:
        """Those that training reads beside the ones with a role."""
        return []
