"""The `mlp` kind: one plain multi-layer perceptron."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from leadtime_models.arrays import State
from leadtime_models.columns.examples import Examples
from leadtime_models.errors import InputError
from leadtime_models.estimators.mlp.network import EncoderActivation, HeadActivation
from leadtime_models.estimators.mlp.predictor import MlpPredictor
from leadtime_models.estimators.protocol import Fit, Kind, Predictor, Problem
from leadtime_models.training.units import Units

if TYPE_CHECKING:
    from leadtime_models.spec import Spec

Width = Annotated[int, Field(ge=1, le=1_000_000)]

_HEAD_RANGES = {"tanh": (-1.0, 1.0), "sigmoid": (0.0, 1.0), "relu": (0.0, math.inf)}


class Mlp(Kind):
    """A multi-layer perceptron."""

    kind: Literal["mlp"] = "mlp"
    n_latent: Width | Annotated[list[Width], Field(min_length=1, max_length=64)] = Field(
        [128, 128], description="The width of the hidden layer, or of each."
    )
    encoder_activation: EncoderActivation = "relu"
    head_activation: HeadActivation = Field("identity", description="It bounds the prediction itself.")
    fit_encoder_intercept: bool = True
    fit_head_intercept: bool = True
    dropout_p: float = Field(0.3, ge=0, le=0.5)
    skip_connections: bool = False

    @property
    def widths(self) -> list[int]:
        return [self.n_latent] if isinstance(self.n_latent, int) else self.n_latent

    @property
    def centred(self) -> bool:
        """Centring a column is an intercept by another name."""
        return self.fit_encoder_intercept or self.fit_head_intercept

    @property
    def output_range(self) -> tuple[float, float] | None:
        return _HEAD_RANGES.get(self.head_activation)

    def training_defaults(self, spec: Spec, rows: int) -> dict[str, Any]:
        return {
            "epochs": 200,
            "patience": 20,
            "batch_size": 64,
            "learning_rate": 1e-3,
            "weight_decay": 1e-4,
            "optimizer": "adam",
            "schedule": "constant",
            "shuffle": True,
            "loss": "mse",
            "penalties": [],
            "refit": False,
            "max_seconds": None,
            "seed": 0,
        }

    def check(self, spec: Spec) -> None:
        if spec.loss.positive and not self.centred and self.head_activation == "identity":
            raise InputError(
                "With this loss the network outputs a logarithm, so it cannot predict 0 for a row of zeros. "
                "Turn on an intercept, or use head_activation 'relu'.",
                ("estimator",),
            )

    def units(self, spec: Spec, rows: Examples) -> Units:
        return Units.fit(rows, spec.loss, centred=self.centred, rescaled=self.output_range is None)

    def fit(self, problem: Problem) -> Fit:
        from leadtime_models.estimators.mlp.fitting import fit_mlp

        return fit_mlp(self, problem)

    def load(self, state: State) -> Predictor:
        return MlpPredictor.from_state(state, self.encoder_activation, self.head_activation)
