"""Scores as sums, which add up over windows, steps, series and folds, and only then become metrics."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leadtime_models.arrays import Floats, Integers

SUMS = (
    *("rows", "weight", "error", "absolute", "squared", "size", "deviation", "squared_deviation"),
    *("loss_weight", "loss", "band_weight", "inside", "pinball"),
    *("scaled_weight", "scaled_absolute", "scaled_pinball"),
)
LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)  # of the quantiles that are scored

POINT_METRICS = ("rmse", "mae", "wape", "bias")
BAND_METRICS = ("pinball", "coverage_80")
_RATIOS = {
    "mae": ("absolute", "weight"),
    "wape": ("absolute", "size"),
    "bias": ("error", "weight"),
    "loss": ("loss", "loss_weight"),
    "pinball": ("pinball", "band_weight"),
    "coverage_80": ("inside", "band_weight"),
    "mase": ("scaled_absolute", "scaled_weight"),
    "scaled_pinball": ("scaled_pinball", "scaled_weight"),
}

Terms = dict[str, Floats]  # what each cell adds to some of the SUMS


@dataclass(frozen=True)
class Grouped:
    """Sums by key. Adding two pools the sums of equal keys."""

    keys: Integers  # distinct and ascending
    sums: Floats  # [keys, ...]

    def __add__(self, other: Grouped) -> Grouped:
        keys = np.union1d(self.keys, other.keys)
        sums = np.zeros((len(keys), *self.sums.shape[1:]))
        for part in (self, other):
            sums[np.searchsorted(keys, part.keys)] += part.sums
        return Grouped(keys, sums)


def point_terms(predicted: Floats, actual: Floats, weights: Floats) -> Terms:
    """`weights` is 0 where `actual` is NaN. An error is predicted less actual."""
    errors = np.where(weights > 0, predicted - actual, 0.0).astype(np.float64)
    weighted = weights * errors
    return {
        "rows": 1.0 * (weights > 0),
        "weight": weights,
        "error": weighted,
        "absolute": abs(weighted),
        "squared": weighted * errors,
        "size": weights * abs(np.nan_to_num(actual)),
    }


def spread_terms(actual: Floats, weights: Floats, centre: Floats) -> Terms:
    """For R². Any `centre` near the values will do, if all that is pooled has the same."""
    deviations = np.nan_to_num(actual - centre)
    return {"deviation": weights * deviations, "squared_deviation": weights * deviations**2}


def band_terms(quantiles: Floats, actual: Floats, weights: Floats) -> Terms:
    """From quantiles [..., LEVELS]."""
    actual, pinball = np.nan_to_num(actual), np.zeros(actual.shape)
    for place, level in enumerate(LEVELS):
        misses = actual - quantiles[..., place]
        pinball += np.maximum(level * misses, (level - 1) * misses)
    pinball *= 2 / len(LEVELS)
    inside = (actual >= quantiles[..., 0]) & (actual <= quantiles[..., -1])
    return {"band_weight": weights, "inside": weights * inside, "pinball": weights * pinball}


def sums_by(places: Integers, count: int, terms: Terms) -> Floats:
    """[count, SUMS] from terms of [rows, targets], and each row's place."""
    sums = np.zeros((count, len(SUMS)))
    for name, cells in terms.items():
        sums[:, SUMS.index(name)] = np.bincount(places, cells.sum(1), count)
    return sums


def sums_by_target(terms: Terms) -> Floats:
    """[targets, SUMS] from terms of [rows, targets]."""
    sums = np.zeros((terms["rows"].shape[1], len(SUMS)))
    for name, cells in terms.items():
        sums[:, SUMS.index(name)] = cells.sum(0, np.float64)
    return sums


def metrics_of(sums: Iterable[float], names: Sequence[str] = POINT_METRICS) -> dict[str, Any]:
    """From the SUMS, or the first of them. A metric that is undefined is None."""
    total = dict(zip(SUMS, map(float, sums), strict=False))
    return {name: _metric(total, name) for name in names} | {"rows": round(total["rows"])}


def _metric(total: Mapping[str, float], name: str) -> float | None:
    if name == "scaled_pinball" and not total["band_weight"]:
        return None
    if name in _RATIOS:
        above, below = _RATIOS[name]
        return total[above] / total[below] if total[below] else None
    if not total["weight"]:
        return None
    if name == "rmse":
        return float(np.sqrt(total["squared"] / total["weight"]))
    variation = total["squared_deviation"] - total["deviation"] * (total["deviation"] / total["weight"])
    return 1 - total["squared"] / variation if variation > 1e-12 * total["squared_deviation"] else None


def metrics_by_target(sums: Floats, targets: Sequence[str], names: Sequence[str]) -> dict[str, Any]:
    """From [targets, SUMS]. The overall R² is the targets' mean, since their levels may differ."""
    by_target = {target: metrics_of(own, names) for target, own in zip(targets, sums, strict=True)}
    overall = metrics_of(sums.sum(0), names)
    if "r2" in names:
        defined = [own["r2"] for own in by_target.values() if own["r2"] is not None]
        overall["r2"] = sum(defined) / len(defined) if defined else None
    return overall | {"by_target": by_target}
