"""Permutation importance (Breiman 2001): how much the loss rises when one feature's values are shuffled."""

from collections.abc import Iterable, Sequence

import numpy as np

from leadtime_models.report import Importance

_PREDICTIONS = 12_000  # in all: every job pays for them


def sample_size(features: int, predictions_each: int, fewest: int, most: int) -> int:
    """How many rows or windows to shuffle."""
    return min(max(_PREDICTIONS // (features * predictions_each), fewest), most)


def permutation_importance(
    features: Sequence[str], intact: float, shuffled: Iterable[tuple[str, float]]
) -> list[Importance]:
    """Largest first, from the loss with no feature shuffled, and with each that the model reads."""
    rises = {name: float(np.nan_to_num(loss - intact)) for name, loss in shuffled}
    found = [Importance(feature=name, importance=rises.get(name, 0.0)) for name in features]
    return sorted(found, key=lambda item: -item.importance)
