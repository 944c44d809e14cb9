"""Finding the columns in a target's own unit, from their values alone, and fitting the level to them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leadtime_models.arrays import Flags, Floats
from leadtime_models.learners.linear.ridge import Ridge
from leadtime_models.presets import TableFeatures
from leadtime_models.table.ensemble.normalizer import Level

_SIZE_GROUPS = 10


def medians(columns: Floats) -> Floats:
    seen = (column[~np.isnan(column)] for column in columns.T)
    return np.array([np.median(values) if len(values) else 0.0 for values in seen])


def anchor_strengths(columns: Floats, target: Floats) -> Floats:
    """[columns]: the rank correlation of each column that could stand in for the target, else 0."""
    strengths = np.array([_anchor_strength(column, target) for column in columns.T])
    strengths[np.argsort(-strengths, kind="stable")[TableFeatures.most_anchors :]] = 0
    return strengths


def _anchor_strength(column: Floats, target: Floats) -> float:
    seen = ~np.isnan(column + target)
    if seen.sum() < max(8, 0.3 * np.count_nonzero(~np.isnan(target))):
        return 0.0
    x, y = column[seen], target[seen]
    size, spread = abs(y).mean(), y.std()
    alike = (
        0.7 * size < abs(x).mean() < 1.4 * size
        and 0.15 * spread < x.std() < 1.5 * spread
        and abs(x.mean() - y.mean()) < max(0.6 * spread, 0.1 * size)
    )
    correlation = float(np.corrcoef(_ranks(x), _ranks(y))[0, 1]) if alike else 0.0
    return correlation if correlation > max(0.15, 3 / np.sqrt(len(x))) else 0.0


def _ranks(values: Floats) -> Floats:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (counts.cumsum() - counts / 2)[inverse]
    return ranks


def grows_with(column: Floats, size: Floats) -> bool:
    """Whether the column is about proportional to the size, as a rolling standard deviation is."""
    positive = column > 0
    if (column < 0).any() or positive.mean() <= 0.5 or positive.sum() < 8:
        return False
    (size_variance, covariance), (_, variance) = np.cov(np.log(size[positive]), np.log(column[positive]))
    follows = covariance > 0.6 * np.sqrt(size_variance * variance)
    return bool(follows and 0.5 * size_variance < covariance < 1.5 * size_variance)


def fit_level(columns: Floats, targets: Floats, weights: Floats, anchors: Flags, like: Level | None) -> Level:
    """`anchors` is [columns, targets]. With `like`, only the line is fitted anew, and the spread is kept."""
    count = targets.shape[1]
    shares, zeros, ones = anchors / anchors.sum(0).clip(min=1), np.zeros(count), np.ones(count)
    level = like or Level(shares, zeros, shares, ones, zeros, ones, np.nanstd(targets, 0), medians(columns))
    informed = weights * ~level.unanchored(columns)
    weights = np.where(informed.any(0), informed, weights)
    columns, fits = level.filled(columns), []
    for target in range(count):
        seen = weights[:, target] > 0
        x, y, weight = columns[np.ix_(seen, anchors[:, target])], targets[seen, target], weights[seen, target]
        size = abs(x) @ shares[anchors[:, target], target]
        if like is None:
            typical = size[size > 0] if size.any() else np.array([abs(y).mean() or 1.0])
            floor = 0.1 * float(np.median(typical))
            power = _fit_power(x, y, weight, size + floor)
        else:
            floor, power = like.floor[target], like.power[target]
        spread = (size + floor) ** power
        slopes, intercept = _fit_line(x, y, weight / spread)
        unit = np.sqrt(np.average(((y - x @ slopes - intercept) / spread) ** 2, weights=weight))
        least = 1e-6 * (y.std() or 1e-6 * floor) / spread.mean()  # a perfect fit leaves no error to scale by
        placed = np.zeros(len(anchors))
        placed[anchors[:, target]] = slopes
        fits.append((placed, intercept, floor, power, max(unit, least)))
    all_slopes, intercepts, floors, powers, units = (np.array(each) for each in zip(*fits, strict=True))
    level = replace(level, slopes=all_slopes.T.copy(), intercept=intercepts)
    return level if like else replace(level, floor=floors, power=powers, unit=units)


def _fit_power(x: Floats, y: Floats, weights: Floats, size: Floats) -> float:
    """How fast errors grow with the size: 0 is not at all, and 1 is in proportion."""
    power, groups = 0.0, np.array_split(np.argsort(size, kind="stable"), min(_SIZE_GROUPS, len(size)))
    for _ in range(2 if x.shape[1] and len(groups) > 2 else 0):
        slopes, intercept = _fit_line(x, y, weights / size**power)
        errors = abs(y - x @ slopes - intercept)
        means = np.array([[size[group].mean(), errors[group].mean()] for group in groups])
        (variance, covariance), _ = np.cov(np.log(means + 1e-9 * size.mean()).T)
        power = float(np.clip(covariance / (variance + 0.01), 0, 1))  # sizes that barely vary say little
    return power


def _fit_line(x: Floats, y: Floats, weights: Floats) -> tuple[Floats, float]:
    """Ridge on the anchors' mean and their differences from it, which are far less alike than they are."""
    weights = weights / weights.sum()
    if not x.shape[1]:
        return np.zeros(0), float(weights @ y)
    mean = x.mean(1)
    design = np.column_stack([x - mean[:, None], mean])
    design -= weights @ design
    gram, cross = (design.T * weights) @ design, (design.T * weights) @ (y - mean)
    # Dividing by these gives each column a penalty of its own.
    roots = np.sqrt(
        TableFeatures.anchor_prior_rows / len(y) * gram.diagonal() + 1e-12 * gram.trace() + 1e-300
    )
    ridge = Ridge(*np.linalg.eigh(gram / roots / roots[:, None]))
    *differences, gain = ridge.slopes((cross / roots)[:, None], 1.0)[:, 0] / roots
    slopes = np.array(differences) + (1 + gain - sum(differences)) / x.shape[1]
    return slopes, float(weights @ (y - x @ slopes))
