"""What to train. `leadtime_models.resolve` fills in whatever a spec leaves out."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from leadtime_models.errors import InputError, listing
from leadtime_models.estimators import DEFAULT_KIND, Estimator
from leadtime_models.options import Options, as_list
from leadtime_models.training.losses import Loss
from leadtime_models.training.losses.base import BaseLoss
from leadtime_models.training.losses.distance import SquaredError
from leadtime_models.training.penalties import Penalty

Names = str | Annotated[list[str], Field(min_length=1)]


class Validation(Options):
    """Which rows are held out: always the latest. Give one of `fraction`, `last` and `from`."""

    fraction: float | None = Field(None, gt=0, lt=1, description="This share of the distinct times.")
    last: int | None = Field(None, ge=1, description="This many distinct times.")
    start: int | str | None = Field(None, alias="from", description="This time and all later ones.")
    gap: int = Field(0, ge=0, description="Distinct times left out between training and validation.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(way is not None for way in (self.fraction, self.last, self.start)) > 1:
            raise ValueError("give only one of fraction, last and from")
        return self

    @property
    def is_chosen(self) -> bool:
        return any(way is not None for way in (self.fraction, self.last, self.start))


class Training(Options):
    """How to train. What is left out takes the kind's default; what the kind cannot honour is refused."""

    epochs: int | None = Field(None, ge=1, le=1_000_000)
    patience: int | None = Field(None, ge=1, le=1_000_000, description="Epochs with no gain before stopping.")
    batch_size: int | None = Field(None, ge=1, le=1_000_000_000)
    learning_rate: float | None = Field(None, gt=0, le=1e30)
    weight_decay: float | None = Field(None, ge=0, le=1e30)
    optimizer: Literal["adam", "adamw", "sgd", "muon"] | None = None
    schedule: Literal["constant", "one_cycle"] | None = None
    shuffle: bool | None = None
    loss: Loss | None = None
    penalties: list[Penalty] | None = Field(None, max_length=32)
    refit: bool | None = Field(None, description="Learn from the validation rows too, once they are scored.")
    max_seconds: float | None = Field(None, gt=0)
    seed: int | None = Field(None, ge=0, lt=2**31)

    def with_defaults(self, defaults: dict[str, Any], kind: str) -> "Training":
        """Fill in a kind's defaults. The keys of `defaults` are all the options that the kind honours."""
        given = {name: value for name, value in self if value is not None and value != []}
        refused = [name for name in given if name not in defaults]
        if refused:
            other = "kind 'ensemble' or 'mlp'" if refused == ["penalties"] else "another kind"
            raise InputError(
                f"Kind {kind!r} cannot honour training option {listing(refused)}. "
                f"Leave it out, or choose {other}. This one takes {listing(defaults, 20)}.",
                ("training", refused[0]),
            )
        return Training(**(defaults | given))


class Spec(Options):
    """The roles of a table's columns, the kind of model and how to train it."""

    target: Names = Field(description="The column or columns to predict.")
    time: str | Annotated[list[str], Field(min_length=1, max_length=2)] | None = Field(
        None, description="The column that orders rows, or a date column and a time of day or hour."
    )
    series: str | list[str] | None = Field(None, description="The column or columns that name a series.")
    features: list[str] | None = Field(None, description="Input columns, in the order of positional rows.")
    categorical: list[str] = Field([], description="Number columns to treat as categories.")
    weight: str | None = Field(None, description="A column of row weights.")
    horizon: int | None = Field(None, ge=1, description="Steps ahead. With it, the model is a series model.")
    known_future: list[str] = Field([], description="Series models: features known in advance.")
    static: list[str] = Field([], description="Series models: features that are constant in each series.")
    frequency: str | None = Field(None, description="Series models: a pandas alias.")
    timezone: str | None = Field(None, description="Series models: an IANA zone.")
    holidays: str | None = Field(None, description="Series models: a country code.")
    bounds: tuple[float | None, float | None] | None = Field(None, description="[low, high] for outputs.")
    validation: Validation = Validation()
    estimator: Estimator = Field(default_factory=DEFAULT_KIND)
    training: Training = Training()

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
    def loss(self) -> BaseLoss:
        return self.training.loss or SquaredError()

    @property
    def prior_version(self) -> int | None:
        """The earlier version that a `prior` penalty names."""
        versions = (getattr(penalty, "version", None) for penalty in self.training.penalties or [])
        return next((version for version in versions if version is not None), None)

    def with_training(self, **options: Any) -> "Spec":
        """A copy with some training options changed."""
        return self.model_copy(update={"training": Training(**(dict(self.training) | options))})
