"""A fitted ensemble: the frame, and the parts that earned a weight."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from leadtime_models.arrays import Floats, State, nest, unnest
from leadtime_models.columns.rows import Inputs
from leadtime_models.estimators.ensemble.frame import Frame
from leadtime_models.estimators.ensemble.networks import Networks
from leadtime_models.estimators.linear.predictor import LinearPredictor
from leadtime_models.estimators.protocol import Predictor


class FittedPart(Predictor, Protocol):
    """It takes and gives numbers relative to the frame."""

    @property
    def n_parameters(self) -> int: ...


@dataclass(frozen=True)
class EnsemblePredictor:
    frame: Frame
    parts: dict[str, FittedPart]
    weights: dict[str, float]

    def predict(self, inputs: Inputs) -> Floats:
        relative, values, spread = self.frame(inputs)
        for name, part in self.parts.items():
            values += self.weights[name] * spread * part.predict(relative)
        return values

    @property
    def n_parameters(self) -> int:
        level = int((self.frame.level.shares > 0).sum()) + len(self.frame.level.intercept)
        return level + len(self.frame.means) + sum(part.n_parameters for part in self.parts.values())

    def state(self) -> State:
        parts = {name: part.state() for name, part in self.parts.items()}
        return nest(frame=self.frame.state(), weights=({}, self.weights), **parts)

    @classmethod
    def from_state(cls, state: State) -> EnsemblePredictor:
        # In one order however they were stored, since the order of a sum shows in its last digits.
        weights = {name: float(weight) for name, weight in sorted(unnest(state, "weights")[1].items())}
        parts = {name: _load_part(name, unnest(state, name)) for name in weights}
        return cls(Frame.from_state(unnest(state, "frame")), parts, weights)


def _load_part(name: str, state: State) -> FittedPart:
    if name == "trees":
        from leadtime_models.estimators.trees.predictor import TreePredictor

        return TreePredictor.from_state(state)
    return Networks.from_state(state) if name == "networks" else LinearPredictor.from_state(state)
