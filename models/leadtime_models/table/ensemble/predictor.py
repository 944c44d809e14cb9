"""A fitted ensemble: the normalizer, and the parts that earned a weight."""

from __future__ import annotations

from dataclasses import dataclass

from leadtime_models.arrays import Floats
from leadtime_models.data.rows import Inputs
from leadtime_models.learners.predictor import Predictor
from leadtime_models.table.ensemble.normalizer import Normalizer


@dataclass(frozen=True)
class EnsemblePredictor(Predictor):
    tag = "ensemble"

    normalizer: Normalizer
    parts: dict[str, Predictor]  # each takes and gives normalized numbers
    weights: dict[str, float]

    def predict(self, inputs: Inputs) -> Floats:
        relative, values, spread = self.normalizer(inputs)
        for name, part in self.parts.items():
            values += self.weights[name] * spread * part.predict(relative)
        return values

    @property
    def n_parameters(self) -> int:
        level = int((self.normalizer.level.shares > 0).sum()) + len(self.normalizer.level.intercept)
        return level + len(self.normalizer.means) + sum(part.n_parameters for part in self.parts.values())
