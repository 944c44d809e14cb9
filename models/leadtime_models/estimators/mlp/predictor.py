"""A fitted perceptron, on NumPy."""

from dataclasses import dataclass

import numpy as np

from leadtime_models.arrays import Floats, State, nest, unnest
from leadtime_models.columns.rows import Inputs
from leadtime_models.columns.scaling import Scaler
from leadtime_models.estimators.mlp.network import Network
from leadtime_models.training.units import Units


@dataclass
class MlpPredictor:
    scaler: Scaler
    embeddings: list[Floats]  # for each category, [codes, width]: one-hot or learnt; row 0 is unknown
    network: Network
    units: Units

    def predict(self, inputs: Inputs) -> Floats:
        x = self.scaler(inputs.numbers)
        if self.embeddings:
            looked_up = [table[codes] for table, codes in zip(self.embeddings, inputs.codes.T, strict=True)]
            x = np.concatenate([x, *looked_up], 1)
        return self.units.to_target(self.network(x))

    def state(self) -> State:
        return nest(
            scaler=self.scaler.state(),
            embeddings=({str(place): table for place, table in enumerate(self.embeddings)}, {}),
            network=(self.network.arrays(), {"skip_connections": self.network.skip_connections}),
            units=self.units.state(),
        )

    @classmethod
    def from_state(cls, state: State, encoder_activation: str, head_activation: str) -> "MlpPredictor":
        tables, _ = unnest(state, "embeddings")
        weights, shape = unnest(state, "network")
        return cls(
            Scaler.from_state(unnest(state, "scaler")),
            [tables[str(place)] for place in range(len(tables))],
            Network.from_arrays(weights, encoder_activation, head_activation, shape["skip_connections"]),
            Units.from_state(unnest(state, "units")),
        )
