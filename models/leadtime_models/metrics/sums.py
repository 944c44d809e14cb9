"""Scores as sums, which add up over windows, steps, series and folds, and only then become metrics."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leadtime_models.arrays import Floats, Integers

SUMS = (
    *("rows", "weight", "error", "absolute", "squared", "size"),
    *("inside", "pinball", "scaled_weight", "scaled_absolute", "scaled_pinball"),
)
POINT_SUMS = 6  # the rest need quantiles
LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
MODEL = "model"  # its name among the baselines


@dataclass(frozen=True)
class ScoreSums:
    """One model's sums, three ways."""

    by_target: Floats  # [targets, sums]
    by_step: Floats  # [steps ahead, sums]
    by_series: Floats  # [series, sums]
    losses: Floats  # [trials]: of parts that are about independent, to tell a gain from chance

    def __add__(self, other: ScoreSums) -> ScoreSums:
        return ScoreSums(**{name: sums + getattr(other, name) for name, sums in vars(self).items()})

    def as_lists(self) -> dict[str, list[Any]]:
        return {name: np.nan_to_num(sums).tolist() for name, sums in vars(self).items()}

    @classmethod
    def from_lists(cls, lists: dict[str, list[Any]]) -> ScoreSums:
        parts = {name: np.array(sums, float) for name, sums in lists.items()}
        return cls(**parts | {"by_series": parts["by_series"].reshape(-1, parts["by_target"].shape[1])})


def point_sums(predicted: Floats, actual: Floats, weights: Floats) -> Floats:
    """[..., POINT_SUMS] for each cell. `weights` is 0 where `actual` is NaN."""
    actual = np.nan_to_num(actual)
    errors = np.where(weights > 0, predicted - actual, 0.0).astype(np.float64)
    terms = (
        weights > 0,
        weights,
        weights * errors,
        weights * abs(errors),
        weights * errors**2,
        weights * abs(actual),
    )
    return np.stack(terms, -1)


def quantile_sums(quantiles: Floats, actual: Floats, weights: Floats, scales: Floats) -> Floats:
    """[..., the other sums] from quantiles [..., LEVELS]. A cell whose scale is NaN has no scaled scores."""
    levels = np.array(LEVELS, quantiles.dtype)
    misses = np.nan_to_num(actual)[..., None] - quantiles
    pinball = 2 * np.maximum(levels * misses, (levels - 1) * misses).mean(-1, dtype=np.float64)
    inside = (misses[..., 0] >= 0) & (misses[..., -1] <= 0)
    scaled = np.nan_to_num(weights / scales)
    median_error = abs(misses[..., LEVELS.index(0.5)])
    terms = (
        weights * inside,
        weights * pinball,
        weights * (scaled > 0),
        scaled * median_error,
        scaled * pinball,
    )
    return np.stack(terms, -1)


def sum_by(groups: Integers, count: int, sums: Floats) -> Floats:
    """[count, sums] from [rows, sums]."""
    return np.stack([np.bincount(groups, column, count) for column in sums.T], -1)


def metrics_of(sums: Sequence[float] | Floats) -> dict[str, Any]:
    """As `point_metrics` defines them; None where one is undefined."""
    total = dict(zip(SUMS, map(float, sums), strict=False))

    def ratio(above: str, below: str) -> float | None:
        return total[above] / total[below] if total[below] else None

    squared = ratio("squared", "weight")
    metrics = {
        "rmse": squared and squared**0.5,
        "mae": ratio("absolute", "weight"),
        "wape": ratio("absolute", "size"),
        "bias": ratio("error", "weight"),
    }
    if len(total) > POINT_SUMS:
        metrics |= {
            "mase": ratio("scaled_absolute", "scaled_weight"),
            "scaled_pinball": ratio("scaled_pinball", "scaled_weight"),
            "pinball": ratio("pinball", "weight"),
            "coverage_80": ratio("inside", "weight"),
        }
    return metrics | {"rows": round(total["rows"])}


def metrics_by_target(sums: Floats, targets: Sequence[str]) -> dict[str, Any]:
    """From [targets, sums]: overall, and `by_target`."""
    by_target = {name: metrics_of(own) for name, own in zip(targets, sums, strict=True)}
    return metrics_of(sums.sum(0)) | {"by_target": by_target}
