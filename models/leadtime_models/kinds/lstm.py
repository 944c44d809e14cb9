"""The `lstm` kind, for series (Hochreiter and Schmidhuber 1997)."""

from __future__ import annotations

from typing import ClassVar, Literal

from pydantic import Field

from leadtime_models.kinds.kind import Kind
from leadtime_models.series.parts.network.encoders import Recurrent
from leadtime_models.series.parts.problem import FittedPart, SeriesProblem


class Lstm(Kind):
    """A long short-term memory network over each window's recent steps. It needs a `horizon`."""

    for_tables: ClassVar[bool] = False

    kind: Literal["lstm"] = "lstm"
    width: int = Field(32, ge=1, le=1024, description="The size of its state.")
    layers: int = Field(1, ge=1, le=8)
    dropout_p: float = Field(0.2, ge=0, le=0.5)

    @property
    def encoder_parameters(self) -> int:
        """Less the weights of the inputs, which only the table can tell."""
        return self.width * (self.width * (8 * self.layers - 3) + 4 * self.layers)

    def fit_parts(self, problem: SeriesProblem) -> dict[str, FittedPart]:
        from leadtime_models.series.parts.network.fitting import fit_network

        return {"network": fit_network(problem, Recurrent(self.width, self.layers, self.dropout_p))}
