"""Target encoding (Micci-Barreca 2001), to anchor a target with no lags or stand in for a large category."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leadtime_models.arrays import Flags, Floats, Integers
from leadtime_models.data.examples import Examples
from leadtime_models.data.rows import Inputs
from leadtime_models.learners.linear.fitting import LinearProblem
from leadtime_models.learners.linear.group_means import GroupMeans
from leadtime_models.learners.predictor import predict_all
from leadtime_models.presets import TableFeatures


def _group_means(rows: Examples, category: int, target: int, size: int) -> tuple[Floats, Floats]:
    """A target's mean by code, and by row from other rows only."""
    values, weights = np.nan_to_num(rows.targets[:, target]), rows.cell_weights()[:, target]
    mean = np.average(values, weights=weights)
    if (
        size > TableFeatures.most_values
    ):  # a value has few rows, so what the numbers explain would not average out
        values = np.nan_to_num(_unexplained(rows, target)) + mean
    groups = GroupMeans(rows.inputs.codes[:, category], values - mean, weights, size)
    return mean + groups.table(), mean + groups.out_of_fold()


def _unexplained(rows: Examples, target: int) -> Floats:
    """The errors of a ridge fit on the numbers."""
    inputs = Inputs(rows.inputs.numbers, rows.inputs.codes[:, :0])
    rows = replace(rows, inputs=inputs, targets=rows.targets[:, [target]])
    line = LinearProblem(rows, [], l1_ratio=0).fit(np.array([1e-3]))
    return (rows.targets - predict_all(line, inputs))[:, 0]


def wanted_means(rows: Examples, sizes: list[int], needs_anchor: Flags) -> tuple[Integers, Floats]:
    """[means, 2] of category and target, and [means, targets] of 1 where the mean is the target's anchor."""
    pairs, anchors = [], []
    for target, values in enumerate(rows.targets.T):
        errors = [np.nanvar(values) * (1 - 10 / len(rows)), *[np.inf] * len(sizes)]
        if needs_anchor[target]:
            guesses = (_group_means(rows, category, target, size)[1] for category, size in enumerate(sizes))
            errors[1:] = [np.nanmean((values - guess) ** 2) for guess in guesses]
        most_telling = int(np.argmin(errors)) - 1
        for category, codes in enumerate(rows.inputs.codes.T):
            if category == most_telling or codes.max() > TableFeatures.most_values:
                pairs.append((category, target))
                anchors.append((np.arange(len(needs_anchor)) == target) * float(category == most_telling))
    return np.array(pairs, int).reshape(-1, 2), np.array(anchors).reshape(-1, len(needs_anchor))


def category_means(rows: Examples, sizes: list[int], pairs: Integers) -> tuple[Floats, Floats]:
    """Every mean's table, end to end, and [rows, means] as training must see them."""
    tables: list[Floats] = [np.zeros(0)]
    means = np.empty((len(rows), len(pairs)))
    for place, (category, target) in enumerate(pairs):
        codes = rows.inputs.codes[:, category]
        table, from_others = _group_means(rows, category, target, sizes[category])
        means[:, place] = np.where(
            np.bincount(codes)[codes] < TableFeatures.few_rows, from_others, table[codes]
        )
        tables.append(table)
    return np.concatenate(tables), means
