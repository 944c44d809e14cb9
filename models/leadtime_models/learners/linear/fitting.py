"""Fitting the elastic net to rows with empty cells and categories."""

from __future__ import annotations

from functools import reduce
from itertools import pairwise
from operator import add
from typing import Any

import numpy as np
from scipy import sparse

from leadtime_models.arrays import Floats, Integers
from leadtime_models.data.examples import Examples
from leadtime_models.data.scaling import Scaler
from leadtime_models.learners.linear.group_means import GroupMeans, most_frequent
from leadtime_models.learners.linear.predictor import LinearPredictor
from leadtime_models.learners.linear.solver import Moments, WideRows, choose_penalties, solve
from leadtime_models.learners.losses.distance import SquaredError
from leadtime_models.learners.predictor import predict_all
from leadtime_models.learners.units import Units

_MOST_INDICATORS = 400  # over all categories; rarer values get their shrunk mean error instead
_CHUNK_CELLS = 1 << 20


class LinearProblem:
    """Time-ordered rows, summed in `blocks` stretches of time.

    `sizes` counts each category's codes. `signs` is [numbers, targets], as `solve` takes them.
    """

    def __init__(
        self,
        rows: Examples,
        sizes: list[int],
        l1_ratio: float,
        blocks: int = 1,
        signs: Integers | None = None,
    ) -> None:
        self._rows, self._l1_ratio = rows, l1_ratio
        self._scaler, self._units = Scaler.fit(rows.inputs.numbers), Units.fit(rows, SquaredError())
        quota = _quota(sizes)
        self._places = [
            most_frequent(codes, size, quota) for codes, size in zip(rows.inputs.codes.T, sizes, strict=True)
        ]
        self._starts = np.cumsum([0, *(places.max() for places in self._places)])
        self._signs = np.zeros((rows.inputs.numbers.shape[1] + self._starts[-1], rows.targets.shape[1]), int)
        if signs is not None:
            self._signs[: len(signs)] = signs
        self._is_wide = len(rows) < rows.inputs.numbers.shape[1]
        # Targets with no gaps have the same rows, and so share their sums.
        gappy = np.isnan(rows.targets).any(0)
        groups = [np.flatnonzero(~gappy), *np.flatnonzero(gappy)[:, None]]
        self._groups = [group for group in groups if len(group)]
        starts = rows.time_starts()
        cuts = np.r_[np.unique(starts[np.arange(blocks) * len(starts) // blocks]), len(rows)]
        stretches = [rows[start:stop] for start, stop in pairwise(cuts)]
        self._blocks = [[self._moments(stretch, group) for stretch in stretches] for group in self._groups]

    def choose_penalties(self, later: Examples) -> Floats:
        """[targets], by expanding windows over these rows' blocks and then the `later` rows."""
        penalties = np.empty(self._rows.targets.shape[1])
        for group, blocks in zip(self._groups, self._blocks, strict=True):
            windows = [*blocks, self._moments(later, group)]
            penalties[group] = choose_penalties(windows, self._l1_ratio, self._signs[:, group])[0]
        return penalties

    def fit(self, penalties: Floats) -> LinearPredictor:
        n_numbers = self._rows.inputs.numbers.shape[1]
        coefficients = np.empty((1 + n_numbers + self._starts[-1], len(penalties)))
        for group, blocks in zip(self._groups, self._blocks, strict=True):
            moments, signs = reduce(add, blocks), self._signs[:, group]
            coefficients[:, group] = solve(moments, penalties[None, group], self._l1_ratio, signs)[:, 0]
        coefficients *= self._units.scale
        effects = [
            np.where(places[:, None] > 0, coefficients[n_numbers + start + places], 0)
            for start, places in zip(self._starts, self._places, strict=False)
        ]
        intercept = coefficients[0] + self._units.centre
        predictor = LinearPredictor(self._scaler, coefficients[1 : 1 + n_numbers], intercept, effects)
        self._add_rare_effects(predictor)
        return predictor

    def _add_rare_effects(self, predictor: LinearPredictor) -> None:
        rows = self._rows
        for effects, places, codes in zip(predictor.effects, self._places, rows.inputs.codes.T, strict=True):
            rare = (places[codes] == 0) & (codes > 0)
            if rare.any():
                errors = np.nan_to_num(rows.targets - predict_all(predictor, rows.inputs))[rare]
                for target, weights in enumerate(rows.cell_weights()[rare].T):
                    means = GroupMeans(codes[rare], errors[:, target], weights, len(effects))
                    effects[:, target] += means.table()

    def _moments(self, rows: Examples, group: Integers) -> Any:
        """`Moments`, or for a wide table `WideRows`."""
        step = max(_CHUNK_CELLS // (rows.inputs.numbers.shape[1] + len(group)), 1024)
        return reduce(add, (self._sum(rows[at : at + step], group) for at in range(0, len(rows), step)))

    def _sum(self, rows: Examples, group: Integers) -> Moments | WideRows:
        """As `Moments.of` on [indicators after the numbers], without making the indicators dense."""
        x, weights = self._scaler(rows.inputs.numbers), rows.cell_weights()[:, group[0]]
        targets = np.nan_to_num(self._units.standard(rows.targets)[:, group])
        if self._is_wide:
            columns = [x, self._indicators(rows.inputs.codes).toarray()] if self._starts[-1] else [x]
            return WideRows.of(np.hstack(columns), targets, weights)
        dense = Moments.of(x, targets, weights)
        if not self._starts[-1]:
            return dense
        indicators = self._indicators(rows.inputs.codes)
        weighted = indicators.T.multiply(weights).tocsr()
        cross = weighted @ np.column_stack([np.ones(len(x)), x, targets])
        products = np.block([[dense.products, cross.T], [cross, (weighted @ indicators).toarray()]])
        order = np.arange(len(products))
        order[1 + x.shape[1] :] = np.roll(order[1 + x.shape[1] :], -len(group))
        return Moments(products[np.ix_(order, order)], len(group))

    def _indicators(self, codes: Integers) -> sparse.csr_array:
        places = np.column_stack([table[column] for table, column in zip(self._places, codes.T, strict=True)])
        rows, columns = np.nonzero(places)
        cells = (rows, places[rows, columns] - 1 + self._starts[columns])
        return sparse.csr_array((np.ones(len(rows)), cells), shape=(len(codes), self._starts[-1]))


def _quota(sizes: list[int]) -> int:
    """The most indicators that each category may have, so that small ones keep all of theirs."""
    quotas = np.arange(1, _MOST_INDICATORS + 1)
    totals = np.minimum(quotas[:, None], np.array(sizes, int) - 1).sum(1)
    return int(quotas[totals <= _MOST_INDICATORS].max(initial=1))
