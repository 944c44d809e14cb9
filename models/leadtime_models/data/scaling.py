"""Standard scaling of number features, with gaps filled."""

from dataclasses import dataclass

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import Floats

_CHUNK = 4096


@dataclass(frozen=True)
class Scaler:
    centre: Floats
    factor: Floats  # 0 for a column that was constant, so that a later change in it has no effect
    fill: Floats  # what an empty cell becomes, after scaling: the column's mean
    limit: float  # of a scaled value

    @classmethod
    def fit(cls, numbers: Floats, centred: bool = True) -> "Scaler":
        mean, spread = np.array([_moments(column) for column in numbers.T]).reshape(-1, 2).T
        centre = mean if centred else np.zeros_like(mean)
        size = spread if centred else np.hypot(mean, spread)
        factor = np.divide(1, size, out=np.zeros_like(size), where=size > 1e-300)
        return cls(centre, factor, ((mean - centre) * factor).astype(np.float32), presets.LARGEST_INPUT)

    def __call__(self, numbers: Floats, out: Floats | None = None) -> Floats:
        """float32 and finite. A long table goes in chunks, so that nothing else of its size is made."""
        if len(numbers) > _CHUNK or out is not None:
            out = np.empty(numbers.shape, np.float32) if out is None else out
            for start in range(0, len(numbers), _CHUNK):
                out[start : start + _CHUNK] = self(numbers[start : start + _CHUNK])
            return out
        shifted = numbers - self.centre
        shifted *= self.factor
        scaled = shifted.astype(np.float32)
        flat = scaled.ravel("K")
        if not flat.dot(flat) < self.limit**2:  # one pass finds both gaps and extremes
            scaled = np.where(np.isnan(scaled), self.fill, scaled.clip(-self.limit, self.limit))
        return scaled


def _moments(column: Floats) -> tuple[float, float]:
    gaps = np.isnan(column)
    values = column[~gaps] if gaps.any() else column
    if not len(values):
        return 0.0, 0.0
    low, high = values.min(), values.max()
    if low == high:
        return float(low), 0.0
    size = max(-low, high)  # dividing by it keeps squares from overflowing
    shrunk = values / size
    return float(shrunk.mean() * size), float(shrunk.std() * size)
