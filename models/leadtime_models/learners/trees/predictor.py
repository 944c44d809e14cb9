"""Fitted LightGBM trees, kept in LightGBM's own text format."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from leadtime_models.arrays import Floats
from leadtime_models.data.rows import Inputs
from leadtime_models.learners.predictor import Predictor
from leadtime_models.learners.trees.batches import MOST_LEAVES, BatchTrees, field
from leadtime_models.learners.trees.checking import check_trees

_BATCH_ROWS = 48  # on fewer, LightGBM's own walk is as fast


def as_matrix(inputs: Inputs) -> Floats:
    """The numbers, then the codes."""
    if not inputs.codes.shape[1]:
        return inputs.numbers
    return np.concatenate([inputs.numbers, inputs.codes], 1, dtype=inputs.numbers.dtype, casting="unsafe")


@dataclass(frozen=True)
class TreePredictor(Predictor):
    """One booster for each target. LightGBM reads a gap as 0 in a column that had none in training."""

    tag = "trees"

    texts: list[bytes]

    def verify(self) -> None:
        for text in self._texts:
            check_trees(text)

    @cached_property
    def _texts(self) -> list[str]:
        return [text.decode() for text in self.texts]

    @cached_property
    def _boosters(self) -> list[Any]:
        import lightgbm  # slow to import, and most kinds have no trees

        return [lightgbm.Booster(model_str=text) for text in self._texts]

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
