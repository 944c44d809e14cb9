"""Several small networks that run as one: on NumPy to predict, and on torch to train.

They are a deep ensemble (Lakshminarayanan et al. 2017) on piecewise linear encodings of the numbers
(Gorishniy et al. 2022), here called ramps.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from leadtime_models.arrays import Floats, Integers, Numeric, library_of, spaced
from leadtime_models.data.rows import Inputs
from leadtime_models.learners.predictor import Predictor
from leadtime_models.presets import LARGEST_LOGARITHM, TableFeatures


@dataclass(frozen=True)
class Expansion:
    """Scaled numbers as the networks take them: softly clipped, as ramps, and with flags for gaps."""

    ramp_columns: Integers  # the first ramp is constant, and stands in for the first layer's bias
    ramp_slopes: Floats
    ramp_shifts: Floats
    columns: Integers  # those that the networks see
    gappy: Integers  # those of them that had gaps in training
    soft_limit: float = TableFeatures.soft_limit

    @classmethod
    def fit(cls, numbers: Floats, columns: Integers, plain: Integers) -> Expansion:
        """Only the `plain` columns, which are not relative to the level, get ramps."""
        sample = np.nan_to_num(numbers[spaced(len(numbers), 10_000)])
        ramps, plain = [(0, 0.0, 0.5)], np.intersect1d(plain, columns)
        allowed = (
            TableFeatures.most_ramps // max(len(plain), 1)
            if len(numbers) > TableFeatures.rows_for_ramps
            else 0
        )
        for column in plain if allowed > 1 else []:
            edges = np.unique(sample[:, column])
            if len(edges) > min(TableFeatures.few_values, allowed + 1):
                edges = np.unique(
                    np.quantile(sample[:, column], np.linspace(0, 1, min(TableFeatures.ramps, allowed) + 1))
                )
            if len(edges) > 2:
                slopes = 1 / np.diff(edges).clip(min=1e-6)
                ramps += [
                    (column, slope, -slope * low - 0.5) for slope, low in zip(slopes, edges, strict=False)
                ]
        ramp_columns, slopes, shifts = (np.array(each) for each in zip(*ramps, strict=True))
        gappy = np.intersect1d(np.flatnonzero(np.isnan(numbers).any(0)), columns)
        return cls(ramp_columns, slopes.astype(np.float32), shifts.astype(np.float32), columns, gappy)

    def __call__(self, numbers: Floats) -> Floats:
        gaps = np.isnan(numbers)
        numbers = np.where(gaps, np.float32(0), numbers)
        ramps = numbers.take(self.ramp_columns, 1)
        ramps *= self.ramp_slopes
        ramps += self.ramp_shifts
        ramps.clip(-0.5, 0.5, out=ramps)
        if len(self.columns) < numbers.shape[1]:
            numbers = numbers.take(self.columns, 1)
        soft = numbers / np.sqrt(1 + numbers * numbers * self.soft_limit**-2)
        return np.concatenate([ramps, soft, gaps.take(self.gappy, 1)], 1)


class NetworkWeights(NamedTuple):
    embeddings: Numeric  # [all categories' codes, embedding width], shared by the members
    first: Numeric  # [members, width, inputs]
    second: Numeric  # [members, width, width]
    second_bias: Numeric  # [members, width, 1]
    head: Numeric  # [members, targets, width]
    skip: Numeric  # [inputs, targets]

    def outputs(self, numbers: Numeric, codes: Numeric) -> Numeric:
        """[members, rows, targets], from expanded numbers and rows of `embeddings`."""
        x, members = numbers, len(self.second)
        if codes.shape[1]:
            x = library_of(x).concatenate([x, _rows(self.embeddings, codes.ravel()).reshape(len(x), -1)], 1)
        # With the rows last, each member's hidden units lie together, and nothing has to be copied.
        hidden = _relu(self.first.reshape(-1, x.shape[1]) @ x.T).reshape(members, -1, len(x))
        hidden = _relu(_affine(self.second, hidden, self.second_bias))
        return (self.head @ hidden).swapaxes(1, 2) + x @ self.skip


def _affine(weights: Numeric, values: Numeric, bias: Numeric) -> Numeric:
    if not isinstance(values, np.ndarray):
        return bias.baddbmm(weights, values)
    product = weights @ values
    return np.add(product, bias, out=product)


def _rows(table: Numeric, rows: Numeric) -> Numeric:
    return table.take(rows, 0) if isinstance(table, np.ndarray) else table.index_select(0, rows)


def _relu(values: Numeric) -> Numeric:
    return values.clip(0, np.inf, out=values) if isinstance(values, np.ndarray) else values.relu_()


@dataclass(frozen=True)
class Networks(Predictor):
    tag = "networks"

    expansion: Expansion
    starts: Integers  # [categories]: where each category's codes start in the embeddings
    weights: NetworkWeights
    logarithmic: bool
    largest_logarithm: float = LARGEST_LOGARITHM

    def predict(self, inputs: Inputs) -> Floats:
        outputs = self.weights.outputs(self.expansion(inputs.numbers), inputs.codes + self.starts)
        mean: Floats = np.add.reduce(outputs) / len(outputs)
        return np.exp(mean.clip(max=self.largest_logarithm)) if self.logarithmic else mean

    @property
    def n_parameters(self) -> int:
        return sum(array.size for array in self.weights)
