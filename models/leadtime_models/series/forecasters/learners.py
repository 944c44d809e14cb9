"""What corrects the smoothing baseline: a network, trees or a linear model, or a network and trees."""

from __future__ import annotations

from dataclasses import dataclass

from leadtime_models.series.forecasters.blending import Opinions
from leadtime_models.series.forecasters.network import Network
from leadtime_models.series.forecasters.points import Points
from leadtime_models.series.forecasters.windows import Inputs


@dataclass(frozen=True)
class Learners:
    network: Network | None = None
    points: Points | None = None

    @property
    def n_parameters(self) -> int:
        return sum(part.n_parameters for part in (self.network, self.points) if part is not None)

    def opinions(self, inputs: Inputs) -> Opinions:
        return Opinions(
            None if self.network is None else self.network.knots(inputs),
            None if self.points is None else self.points.predict(inputs),
        )
