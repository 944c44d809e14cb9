"""Each feature's contribution to a prediction, for any kind: Shapley values by permutation sampling.

A walk starts at a background row and takes on a row's own values one feature at a time; each step's change is
that feature's (Štrumbelj and Kononenko 2014). Every walk is also taken in reverse, which is exact for effects
of one or two features. Backgrounds are made up from the training data's quantiles, so they show no real row.

The ensemble's anchors always come first (Frye et al. 2020), so that a promotion is measured at the size of
the row's own series.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from leadtime_models.arrays import Floats, Integers
from leadtime_models.data.rows import Inputs
from leadtime_models.learners.predictor import CHUNK_ROWS, Predictor, predict_all
from leadtime_models.metrics.drift import Reference
from leadtime_models.presets import ExplanationSettings
from leadtime_models.table.ensemble.predictor import EnsemblePredictor

_CELLS_AT_ONCE = 1 << 21  # steps × rows × targets


class Explanation(NamedTuple):
    """The base and the contributions add up to the predictions."""

    base: Floats  # [rows, targets]
    contributions: dict[str, Floats]  # by feature, each [rows, targets]


class Explainer:
    """Features are counted as the `reference` names them: the numbers, then the categories."""

    def __init__(
        self,
        predictor: Predictor,
        bounds: Floats,
        reference: Reference,
        sizes: list[int],
        settings: ExplanationSettings,
    ) -> None:
        self._predictor, self._bounds, count = predictor, bounds, len(reference.names)
        self._anchor_shares = np.zeros((count, bounds.shape[1]))
        if isinstance(predictor, EnsemblePredictor):
            shares = predictor.normalizer.level.shares
            np.add.at(
                self._anchor_shares, predictor.normalizer.features_of(np.ones(len(shares), bool)), shares
            )
        self._is_anchor = np.asarray(self._anchor_shares.any(1))
        random = np.random.RandomState(settings.seed)  # unlike a Generator's, its numbers never change
        pairs = min(max(settings.predictions // (2 * count), 1), settings.most_backgrounds)
        turns = random.random_sample((pairs, count))
        self._ranks = (
            (np.vstack([turns, 1 - turns]) - self._is_anchor).argsort(1).argsort(1)
        )  # [walks, features]
        self._backgrounds = _made_up(reference, sizes, self._levels(pairs, random))[np.tile(range(pairs), 2)]
        self._starts = self._predict(self._backgrounds)
        # So few backgrounds miss each feature's mean effect, by an amount that every row shares.
        usual = _made_up(reference, sizes, self._levels(settings.centring_rows, random))
        self._offsets = self._walk(usual, self._predict(usual), lambda: None).mean(1)
        self._usual_spread = self._spread(usual).mean(0)
        self.base: Floats = self._starts.mean(0) + self._offsets.sum(0)

    @np.errstate(all="ignore")
    def contributions(self, inputs: Inputs, predicted: Floats, tick: Callable[[], None]) -> Floats:
        """[features, rows, targets]. `tick` is called every few milliseconds, and may raise to stop it."""
        found = self._walk(inputs, predicted, tick) - self._offsets[:, None]
        # In a larger series the effects are larger, and so is what the backgrounds miss of them.
        growth = self._spread(inputs) / self._usual_spread - 1
        missed = (self._offsets * ~self._is_anchor[:, None])[:, None] * growth * self._anchor_shares.any(0)
        contributions: Floats = found - missed + self._anchor_shares[:, None] * missed.sum(0)
        return contributions

    def _walk(self, inputs: Inputs, predicted: Floats, tick: Callable[[], None]) -> Floats:
        """[features, rows, targets]: the mean of each feature's steps."""
        (walks, count), targets = self._ranks.shape, predicted.shape[1]
        found = np.zeros((count, *predicted.shape))
        chunk = min(max(_CELLS_AT_ONCE // (count * targets), 1), CHUNK_ROWS)
        for start in range(0, len(inputs), chunk):
            rows = slice(start, start + chunk)
            own, ends = inputs[rows], predicted[rows]
            together = max(CHUNK_ROWS // len(own), 1)
            for ranks, walk in zip(self._ranks, range(walks), strict=True):
                path = [np.broadcast_to(self._starts[walk], ends.shape)[None]]
                for first in range(1, count, together):
                    taken = ranks < np.arange(first, min(first + together, count))[:, None]
                    mixed = _mixed(own, self._backgrounds[walk : walk + 1], taken)
                    path.append(self._predict(mixed).reshape(-1, *ends.shape))
                    tick()
                found[:, rows] += np.diff(np.concatenate([*path, ends[None]]), axis=0)[ranks]
        return np.asarray(found / walks)

    def _predict(self, inputs: Inputs) -> Floats:
        return np.asarray(predict_all(self._predictor, inputs), np.float64).clip(*self._bounds)

    def _spread(self, inputs: Inputs) -> Floats:
        if not isinstance(self._predictor, EnsemblePredictor):
            return np.ones((len(inputs), 1))
        return self._predictor.normalizer(inputs).spread

    def _levels(self, rows: int, random: np.random.RandomState) -> Floats:
        """[features, rows]: a Latin hypercube of quantile levels. Anchors rise together, as lags do."""
        places = [np.arange(rows) if is_anchor else random.permutation(rows) for is_anchor in self._is_anchor]
        return (np.array(places) + 0.5) / rows


def _mixed(own: Inputs, background: Inputs, taken: Integers) -> Inputs:
    """For each row of `taken`, [steps, features], the rows with the other features from the background."""
    rows, (of_numbers, of_codes) = len(taken) * len(own), np.split(taken[:, None], [own.numbers.shape[1]], 2)
    numbers = np.where(of_numbers, own.numbers, background.numbers).reshape(rows, own.numbers.shape[1])
    return Inputs(numbers, np.where(of_codes, own.codes, background.codes).reshape(rows, own.codes.shape[1]))


def _made_up(reference: Reference, sizes: list[int], levels: Floats) -> Inputs:
    """Rows with each feature at these levels of its distribution. Empty cells come lowest."""
    count, rows = len(reference.quantiles), levels.shape[1]
    numbers, codes = np.empty((rows, count)), np.empty((rows, len(sizes)), np.int32)
    for place, (quantiles, empty) in enumerate(zip(reference.quantiles, reference.empty, strict=True)):
        known = empty + (1 - empty) * (np.arange(len(quantiles)) + 0.5) / len(quantiles)
        numbers[:, place] = np.where(
            levels[place] < empty, np.nan, np.interp(levels[place], known, quantiles)
        )
    for place, (size, common, shares) in enumerate(
        zip(sizes, reference.common, reference.shares, strict=True)
    ):
        listed = (common >= 0) & (common < size)
        chances = np.full(size, max(shares[-1], 0) / max(size - listed.sum(), 1))
        chances[common[listed]] = shares[:-1][listed]
        codes[:, place] = np.searchsorted(chances.cumsum(), levels[count + place] * chances.sum())
    return Inputs(numbers, codes)
