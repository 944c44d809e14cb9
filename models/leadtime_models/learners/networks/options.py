"""The shape of a multi-layer perceptron, as a spec gives it."""

import math
from typing import Annotated

from pydantic import Field

from leadtime_models.learners.networks.perceptron import EncoderActivation, HeadActivation
from leadtime_models.learners.spec import KindOptions

Width = Annotated[int, Field(ge=1, le=1_000_000)]

_HEAD_RANGES = {"tanh": (-1.0, 1.0), "sigmoid": (0.0, 1.0), "relu": (0.0, math.inf)}


class PerceptronOptions(KindOptions):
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
