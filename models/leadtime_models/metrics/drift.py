"""Whether features have moved away from the training data.

A stretch of later rows is never a fair sample: it has one season, and its neighbours are alike. So it is
compared with how far stretches of the training data, no longer than it, lay from the whole.
"""

from dataclasses import dataclass

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import Floats, Integers, spaced
from leadtime_models.data.rows import Inputs
from leadtime_models.report import Drift

_PRESET = presets.DriftLimits


@dataclass(frozen=True)
class Reference:
    """The training data's distributions. Names are those of the number columns, then the categories."""

    names: list[str]
    quantiles: Floats  # [numbers, levels]
    scale: Floats  # [numbers]
    empty: Floats  # [numbers]: the share of empty cells
    common: Integers  # [categories, values]: code 0, then the commonest codes, padded with -1
    shares: Floats  # [categories, values + 1]: of those codes, and of the rest
    lengths: Integers  # [stretches], ascending
    limits: Floats  # [stretches, features]: the distance that counts as drift for that many rows
    settings: presets.DriftSettings

    @classmethod
    def fit(cls, names: list[str], inputs: Inputs) -> "Reference":
        """`inputs` are in time order."""
        settings = presets.DriftSettings()
        sample = inputs[spaced(len(inputs), settings.most_rows)]
        quantiles, empty = _profile(sample.numbers.T, _PRESET.quantiles)
        common = np.array([_commonest(codes) for codes in sample.codes.T], np.int32).reshape(
            -1, _PRESET.common_values
        )
        count = len(inputs)
        lengths = np.unique([max(count // 4 // 3**k, 1) for k in range(20)])
        scale, shares = _scale(sample.numbers, quantiles), _shares(sample.codes.T, common)
        limits = np.empty((len(lengths), len(names)))
        fitted = cls(names, quantiles, scale, empty, common, shares, lengths, limits, settings)
        for place, length in enumerate(lengths):
            # Two lengths, since one may be a whole number of seasons and so look like the whole.
            farthest = np.maximum(
                *(fitted._farthest(inputs, rows) for rows in (length, -(-7 * length // 10)))
            )
            fitted.limits[place] = _PRESET.margin * farthest + _PRESET.least_shift
        return fitted

    def _farthest(self, inputs: Inputs, length: int) -> Floats:
        """For each feature, the greatest distance of any stretch of this many rows."""
        taken = spaced(length, _PRESET.rows_a_stretch)
        starts = np.linspace(0, len(inputs) - length, np.clip(768 // len(taken), 8, 64)).astype(int)
        stretches = inputs[starts[:, None] + taken]
        farthest: Floats = self._distances(
            stretches.numbers.swapaxes(1, 2), stretches.codes.swapaxes(1, 2)
        ).max(0)
        return farthest

    def check(self, inputs: Inputs) -> list[Drift]:
        """Largest score first. A score is the feature's distance over its limit, so above 1 is drift."""
        sample = inputs[spaced(len(inputs), self.settings.most_rows)]
        place = max(int(np.searchsorted(self.lengths, len(inputs), "right")) - 1, 0)
        with np.errstate(all="ignore"):
            scores = self._distances(sample.numbers.T, sample.codes.T) / self.limits[place]
        scores = np.nan_to_num(scores).clip(max=self.settings.highest_score).tolist()
        found = [
            Drift(feature=name, score=s, drifted=s > 1) for name, s in zip(self.names, scores, strict=True)
        ]
        return sorted(found, key=lambda drift: -drift.score)

    def _distances(self, numbers: Floats, codes: Integers) -> Floats:
        """[..., columns, rows] to [..., features]: Wasserstein's over the scale, or the shares' gap."""
        quantiles, empty = _profile(numbers, self.quantiles.shape[1])
        moved = np.nan_to_num(abs(quantiles - self.quantiles).mean(-1) / self.scale)
        gaps = abs(_shares(codes, self.common) - self.shares)
        moved += self.settings.empty_weight * abs(empty - self.empty)
        return np.concatenate([moved, gaps.sum(-1) + self.settings.unseen_weight * gaps[..., 0]], -1)


def _profile(columns: Floats, count: int) -> tuple[Floats, Floats]:
    """Along the last axis: `count` quantiles of what is not empty, and the share that is."""
    ordered = np.sort(np.ascontiguousarray(columns), -1)  # NaN goes last
    present = ordered.shape[-1] - np.isnan(ordered).sum(-1)
    places = (present[..., None] * ((np.arange(count) + 0.5) / count)).astype(int)
    return np.take_along_axis(ordered, places, -1), 1 - present / ordered.shape[-1]


def _scale(numbers: Floats, quantiles: Floats) -> Floats:
    """A standard deviation that outliers do not inflate.

    For a flag it is at least most of its step, so that one quantile crossing the step is not drift.
    """
    span = np.fmax.reduce(numbers, 0) - np.fmin.reduce(numbers, 0)
    step = np.diff(quantiles).max(1)
    scale = np.where(step > 0, np.maximum(quantiles.std(1), 0.6 * step), 0.6 * span)
    return np.where(scale > 0, scale, 1e-3 * abs(quantiles[:, 0]) + 1e-9)


def _commonest(codes: Integers) -> Integers:
    ranked = np.argsort(-np.bincount(codes)[1:], kind="stable")[: _PRESET.common_values - 1] + 1
    padded: Integers = np.r_[0, ranked, np.full(_PRESET.common_values - 1 - len(ranked), -1)]
    return padded


def _shares(codes: Integers, common: Integers) -> Floats:
    shares = (codes[..., None, :] == common[..., None]).mean(-1)
    return np.concatenate([shares, 1 - shares.sum(-1, keepdims=True)], -1)
