"""Fitted LightGBM trees, kept in LightGBM's own text format."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import lightgbm as lgb
import numpy as np

from leadtime_models.arrays import Floats, State, nest, unnest
from leadtime_models.columns.rows import Inputs
from leadtime_models.estimators.trees.batches import MOST_LEAVES, BatchTrees, field
from leadtime_models.estimators.trees.checking import checked
from leadtime_models.training.units import Units

_BATCH_ROWS = 48  # on fewer, LightGBM's own walk is as fast


def as_matrix(inputs: Inputs) -> Floats:
    """The numbers, then the codes."""
    if not inputs.codes.shape[1]:
        return inputs.numbers
    return np.concatenate([inputs.numbers, inputs.codes], 1, dtype=inputs.numbers.dtype, casting="unsafe")


class TreePredictor:
    """One booster for each target. LightGBM reads a gap as 0 in a column that had none in training."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self._boosters = [lgb.Booster(model_str=text) for text in texts]

    def predict(self, inputs: Inputs) -> Floats:
        return self.predict_matrix(as_matrix(inputs))

    def predict_matrix(self, x: Floats) -> Floats:
        outputs = np.empty((len(x), len(self._boosters)))
        for place, booster in enumerate(self._boosters):
            batch = self._batch_trees[place] if len(x) >= _BATCH_ROWS else None
            outputs[:, place] = batch.predict(x) if batch else booster.predict(x, num_threads=1)
        return outputs

    @cached_property
    def _batch_trees(self) -> list[BatchTrees | None]:
        fits = (0 < field(text, "num_leaves").max(initial=0) <= MOST_LEAVES for text in self._texts)
        return [BatchTrees(text) if fit else None for text, fit in zip(self._texts, fits, strict=True)]

    @property
    def n_parameters(self) -> int:
        return sum(int(field(text, "num_leaves").sum()) for text in self._texts)

    def state(self) -> State:
        return {
            str(place): np.frombuffer(text.encode(), np.uint8) for place, text in enumerate(self._texts)
        }, {}

    @classmethod
    def from_state(cls, state: State) -> TreePredictor:
        arrays = state[0]
        return cls([checked(arrays[str(place)].tobytes().decode()) for place in range(len(arrays))])


@dataclass(frozen=True)
class TableTrees:
    """Trees on a table's own columns."""

    trees: TreePredictor
    fill: Floats  # [numbers]: what a gap becomes; NaN where the trees have learnt from gaps
    units: Units

    def predict(self, inputs: Inputs) -> Floats:
        return (
            self.trees.predict_matrix(self.matrix(inputs, self.fill)) * self.units.scale + self.units.centre
        )

    @staticmethod
    def matrix(inputs: Inputs, fill: Floats) -> Floats:
        return as_matrix(Inputs(np.where(np.isnan(inputs.numbers), fill, inputs.numbers), inputs.codes))

    def state(self) -> State:
        return nest(trees=self.trees.state(), gaps=({"fill": self.fill}, {}), units=self.units.state())

    @classmethod
    def from_state(cls, state: State) -> TableTrees:
        trees, units = (
            TreePredictor.from_state(unnest(state, "trees")),
            Units.from_state(unnest(state, "units")),
        )
        return cls(trees, unnest(state, "gaps")[0]["fill"], units)
