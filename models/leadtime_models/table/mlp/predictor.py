"""A fitted perceptron, on NumPy."""

from dataclasses import dataclass

import numpy as np

from leadtime_models.arrays import Floats
from leadtime_models.data.rows import Inputs
from leadtime_models.data.scaling import Scaler
from leadtime_models.learners.networks.perceptron import Perceptron
from leadtime_models.learners.predictor import Predictor
from leadtime_models.learners.units import Units


@dataclass
class MlpPredictor(Predictor):
    tag = "mlp"

    scaler: Scaler
    embeddings: list[Floats]  # for each category, [codes, width]: one-hot or learnt; row 0 is unknown
    network: Perceptron
    units: Units

    def predict(self, inputs: Inputs) -> Floats:
        x = self.scaler(inputs.numbers)
        if self.embeddings:
            looked_up = [table[codes] for table, codes in zip(self.embeddings, inputs.codes.T, strict=True)]
            x = np.concatenate([x, *looked_up], 1)
        return self.units.to_target(self.network(x))

    @property
    def n_parameters(self) -> int:
        return sum(array.size for array in self.network.arrays().values())
