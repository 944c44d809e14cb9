"""The part of a spec that is about learning."""

from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field

from leadtime_models.arrays import Floats
from leadtime_models.data.ordering import number_columns
from leadtime_models.data.spec import DataSpec
from leadtime_models.errors import InputError, listing
from leadtime_models.learners.losses import Loss
from leadtime_models.learners.losses.base import BaseLoss
from leadtime_models.learners.losses.distance import SquaredError
from leadtime_models.learners.penalties import Penalty
from leadtime_models.options import Options


class Training(Options):
    """How to train. What is left out takes the kind's default; what the kind cannot honour is refused."""

    epochs: int | None = Field(None, ge=1, le=1_000_000, description="The most epochs.")
    patience: int | None = Field(None, ge=1, le=1_000_000, description="Epochs with no gain before stopping.")
    batch_size: int | None = Field(
        None,
        ge=1,
        le=1_000_000_000,
        description="Rows a step; with a trading loss or `concentration`, consecutive times (at least 8).",
    )
    learning_rate: float | None = Field(None, gt=0, le=1e30)
    weight_decay: float | None = Field(None, ge=0, le=1e30)
    optimizer: Literal["adam", "adamw", "sgd", "muon"] | None = Field(
        None, description="`muon` is orthogonalised momentum for hidden matrices, and AdamW for the rest."
    )
    momentum: float | None = Field(None, ge=0, lt=1, description="For the optimizer `sgd`; 0.9 by default.")
    schedule: Literal["constant", "one_cycle"] | None = Field(
        None, description="`one_cycle` rises to the rate over 30% of the epochs, then falls to 0."
    )
    shuffle: bool | None = None
    loss: Loss | None = None
    penalties: list[Penalty] | None = Field(None, max_length=32)
    refit: bool | None = Field(None, description="Learn from the validation rows too, once they are scored.")
    max_seconds: float | None = Field(
        None, gt=0, description="Stop then, keep the best epoch so far, and warn."
    )
    seed: int | None = Field(
        None,
        ge=0,
        lt=2**31,
        description="The same seed, processor, release and threads give the same weights.",
    )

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
        filled = Training(**(defaults | given))
        if filled.momentum is not None and filled.optimizer != "sgd":
            raise InputError(
                f"Only the optimizer 'sgd' takes momentum, and this one is {filled.optimizer!r}.",
                ("training", "momentum"),
            )
        return filled.model_copy(update={"loss": filled.loss and filled.loss.resolved()})


class KindOptions(Options):
    """A kind's options, as `estimator` in a spec."""

    kind: str

    @property
    def output_range(self) -> tuple[float, float] | None:
        """The range that these options confine predictions to, if they do."""
        return None


class TrainingSpec(DataSpec):
    """A spec as the models read it. `Spec` narrows `estimator` to the kinds that exist."""

    estimator: KindOptions
    training: Training = Training()

    @property
    def extra_columns(self) -> list[str]:
        return [name for penalty in self.training.penalties or [] for name in penalty.columns]

    @property
    def loss(self) -> BaseLoss:
        return self.training.loss or SquaredError()

    @property
    def by_time(self) -> bool:
        """Whether a batch is a run of whole times, which `batch_size` then counts."""
        return self.loss.trading or any(penalty.by_time for penalty in self.training.penalties or [])

    @property
    def prior_version(self) -> int | None:
        """The earlier version that a `prior` penalty names."""
        versions = (getattr(penalty, "version", None) for penalty in self.training.penalties or [])
        return next((version for version in versions if version is not None), None)

    def with_training(self, **options: Any) -> Self:
        """A copy with some training options changed."""
        return self.model_copy(update={"training": Training(**(dict(self.training) | options))})


def target_bounds(spec: TrainingSpec, table: pa.Table) -> Floats:
    """[2, targets]: the lowest and highest output. By default, a target never seen below 0 stops there."""
    bounds = np.repeat([[-np.inf], [np.inf]], len(spec.targets), 1)
    if spec.bounds is not None:
        for side, bound in enumerate(spec.bounds):
            if bound is not None:
                bounds[side] = bound
    elif spec.estimator.output_range is None and not spec.loss.trading:
        bounds[0, ~(number_columns(table, spec.targets) < 0).any(0)] = 0
    return bounds if spec.estimator.output_range is None else bounds.clip(*spec.estimator.output_range)
