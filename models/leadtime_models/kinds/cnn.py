"""The `cnn` kind, for series: a temporal convolutional network (Bai et al. 2018)."""

from itertools import count
from typing import ClassVar, Literal

from pydantic import Field

from leadtime_models.kinds.kind import Kind
from leadtime_models.presets import FeatureSettings
from leadtime_models.series.parts.network.encoders import Convolutional
from leadtime_models.series.parts.problem import FittedPart, SeriesProblem


class Cnn(Kind):
    """Causal, dilated convolutions over each window's recent steps. It needs a `horizon`."""

    for_tables: ClassVar[bool] = False

    kind: Literal["cnn"] = "cnn"
    width: int = Field(32, ge=1, le=1024, description="Channels in each layer.")
    kernel_size: int = Field(3, ge=2, le=16, description="Each layer's dilation is this times the last's.")
    dropout_p: float = Field(0.2, ge=0, le=0.5)

    @property
    def encoder_parameters(self) -> int:
        """Less the weights of the inputs, which only the table can tell."""
        depth = next(depth for depth in count(1) if self.kernel_size**depth >= FeatureSettings.most_recent)
        return self.width**2 * (depth * self.kernel_size + 1)

    def fit_parts(self, problem: SeriesProblem) -> dict[str, FittedPart]:
        from leadtime_models.series.parts.network.fitting import fit_network

        return {"network": fit_network(problem, Convolutional(self.width, self.kernel_size, self.dropout_p))}
