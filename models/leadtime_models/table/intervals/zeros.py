"""Amounts that are often exactly 0: every quantile up to the chance of a 0 is 0, which no spread can give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import Floats

_PRESET = presets.TableIntervals


@dataclass(frozen=True)
class Zeros:
    predictions: Floats  # [bins, targets], ascending
    chances: Floats  # [bins, targets], falling; all 0 for a target that is not such an amount

    @classmethod
    def fit(cls, predicted: Floats, actual: Floats, all_targets: Floats) -> "Zeros":
        """From validation rows. A target that is anywhere negative in `all_targets` is no amount."""
        predictions, chances = np.zeros((2, _PRESET.zero_bins, actual.shape[1]))
        for target in np.flatnonzero(~(all_targets < 0).any(0)):
            seen = np.flatnonzero(~np.isnan(actual[:, target]))
            rows = seen[predicted[seen, target].argsort(kind="stable")]
            is_zero = actual[rows, target] == 0
            if len(rows) >= _PRESET.zero_bins and is_zero.sum() >= max(
                _PRESET.fewest_zeros, _PRESET.least_zero_share * len(rows)
            ):
                predictions[:, target] = [
                    part.mean() for part in np.array_split(predicted[rows, target], _PRESET.zero_bins)
                ]
                shares = [part.mean() for part in np.array_split(is_zero, _PRESET.zero_bins)]
                chances[:, target] = sorted(shares, reverse=True)
        return cls(predictions, chances)

    def apply(self, quantiles: Floats, predicted: Floats, levels: Sequence[float]) -> None:
        """Mends `quantiles`, [levels, rows, targets], in place. They stay in order."""
        for target in self.chances[0].nonzero()[0]:
            chance = np.interp(predicted[:, target], self.predictions[:, target], self.chances[:, target])
            own = quantiles[:, :, target]
            own[(own < 0) | (np.asarray(levels)[:, None] <= chance)] = 0
