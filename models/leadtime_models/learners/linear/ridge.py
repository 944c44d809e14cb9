"""Ridge regression (Hoerl and Kennard 1970) in the eigenbasis, where trying a penalty costs little."""

import numpy as np

from leadtime_models.arrays import Floats

_PENALTIES = np.logspace(-7, 2, 19)


class Ridge:
    """From the eigenvalues and eigenvectors of the inputs' covariances."""

    def __init__(self, values: Floats, vectors: Floats) -> None:
        self.values, self.vectors = values.clip(min=0)[:, None], vectors

    def slopes(self, cross: Floats, penalties: Floats | float) -> Floats:
        """[inputs, outputs], from the covariances of that shape and a penalty for each output."""
        slopes: Floats = self.vectors @ (self.vectors.T @ cross / (self.values + penalties))
        return slopes

    def best_penalty(self, cross: Floats, variance: float, rows: int) -> float:
        """For one output, by generalised cross-validation (Golub, Heath and Wahba 1979)."""
        inverse = 1 / (self.values + _PENALTIES)
        kept = self.values * inverse
        error = (variance - ((self.vectors.T @ cross) ** 2 * inverse * (2 - kept)).sum(0)).clip(min=0)
        return float(_PENALTIES[np.argmin(error / (rows - 1 - kept.sum(0)).clip(min=1e-3) ** 2)])
