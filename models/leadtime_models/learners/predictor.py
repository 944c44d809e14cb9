"""Fitted weights that predict on NumPy, without torch."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from leadtime_models.arrays import Floats
from leadtime_models.data.rows import Inputs

CHUNK_ROWS = 1024


class Predictor(ABC):
    """A dataclass that a checkpoint stores under its `tag`. Calls may come from several threads at once."""

    tag: ClassVar[str]

    @abstractmethod
    def predict(self, inputs: Inputs) -> Floats:
        """[rows, targets] for at most a few thousand rows. Finite for any finite or empty input."""

    @property
    @abstractmethod
    def n_parameters(self) -> int: ...


def predict_all(predictor: Predictor, inputs: Inputs) -> Floats:
    """Any number of rows, in chunks that stay in the processor's cache."""
    with np.errstate(all="ignore"):
        starts = range(0, len(inputs), CHUNK_ROWS)
        return np.concatenate([predictor.predict(inputs[start : start + CHUNK_ROWS]) for start in starts])
