"""Growing trees with LightGBM (Ke et al. 2017), a round at a time, for any number of targets."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import lightgbm as lgb
import numpy as np

from leadtime_models.arrays import Floats, Integers
from leadtime_models.data.rows import Inputs
from leadtime_models.errors import TrainingError
from leadtime_models.learners.losses.base import BaseLoss
from leadtime_models.learners.losses.counts import Poisson, Tweedie
from leadtime_models.learners.losses.distance import Huber
from leadtime_models.learners.time_limit import OutOfTime, never
from leadtime_models.learners.trees.checking import trimmed
from leadtime_models.learners.trees.predictor import TreePredictor, as_matrix
from leadtime_models.monitor import Monitor

Parameters = dict[str, Any]

_FEWEST_TO_SAMPLE = 20  # rows: a sample of fewer may be empty, which LightGBM refuses, so they are repeated
_LEAST_TAIL = 1e-7  # LightGBM holds a quantile as a float32, and refuses one that rounds to 0 or 1
_ALWAYS = {
    "verbose": -1,
    "metric": "None",
    # Left to itself LightGBM times both layouts and takes the faster, so two runs could differ.
    "force_col_wise": True,
    "deterministic": True,
    "bin_construct_sample_cnt": 50_000,
    "feature_pre_filter": False,
}


def common_parameters(loss: BaseLoss, seed: int | None, threads: int) -> Parameters:
    return _objective(loss) | {"seed": seed, "num_threads": threads}


def _objective(loss: BaseLoss) -> Parameters:
    """LightGBM's name for any loss but the trading ones."""
    if loss.level is not None:
        return {"objective": "quantile", "alpha": min(max(loss.level, _LEAST_TAIL), 1 - _LEAST_TAIL)}
    if isinstance(loss, Huber):
        return {"objective": "huber", "alpha": loss.delta}
    if isinstance(loss, Tweedie):
        return {"objective": "tweedie", "tweedie_variance_power": loss.power}
    return {"objective": "poisson" if isinstance(loss, Poisson) else "regression"}


@dataclass(frozen=True)
class Matrix:
    """Training rows. Targets should be scaled to about 1."""

    x: Floats  # [rows, inputs], NaN for empty
    targets: Floats  # [rows, targets]
    weights: Floats  # [rows, targets]; a cell of weight 0 is left out, and may be NaN
    categorical: Sequence[int] = ()  # the inputs that hold codes

    @classmethod
    def of(cls, inputs: Inputs, targets: Floats, weights: Floats) -> Matrix:
        x = as_matrix(inputs)
        return cls(x, targets, weights, range(inputs.numbers.shape[1], x.shape[1]))

    def dataset(self, target: int, parameters: Parameters) -> lgb.Dataset:
        kept = self.weights[:, target] > 0
        rows: slice | Integers = slice(None) if kept.all() else np.flatnonzero(kept)
        if "bagging_fraction" in parameters and kept.sum() < _FEWEST_TO_SAMPLE:
            rows = np.tile(np.flatnonzero(kept), _FEWEST_TO_SAMPLE // kept.sum() + 1)
        labels = np.ascontiguousarray(self.targets[rows, target], np.float32)
        if not labels.any():  # LightGBM refuses counts that are all 0
            labels = labels + np.float32(1e-9)
        weights = self.weights[rows, target] / self.weights[rows, target].mean()
        return lgb.Dataset(
            self.x[rows],
            labels,
            weight=None if (weights == 1).all() else weights,
            categorical_feature=list(self.categorical),
            params=parameters,
        )


def grow_trees(
    rows: Matrix, parameters: Parameters, rounds: int, out_of_time: OutOfTime, monitor: Monitor, stage: str
) -> TreePredictor:
    boosters = Boosters(rows, parameters)
    boosters.grow(rounds, out_of_time, lambda done: monitor.stage(stage, done, rounds))
    return boosters.predictor()


class Boosters:
    """One booster for each target. Their outputs on the `watched` rows are kept up to date as they grow."""

    def __init__(self, rows: Matrix, parameters: Parameters, watched: Floats | None = None) -> None:
        parameters = _ALWAYS | parameters
        self._boosters: list[lgb.Booster] = []
        for target in range(rows.targets.shape[1]):
            dataset = rows.dataset(target, parameters)
            booster = lgb.Booster(parameters, dataset)
            if watched is not None:
                booster.add_valid(dataset.create_valid(watched, params=parameters), "watched")
            self._boosters.append(booster)
        # LightGBM takes back a round in which no leaf could split, so a booster may fall behind.
        self._lengths: list[list[int]] = []

    def grow(
        self, rounds: int, out_of_time: OutOfTime = never, tick: Callable[[int], None] | None = None
    ) -> None:
        """At least one round, and no more once it is out of time."""
        for number in range(1, rounds + 1):
            for booster in self._boosters:
                booster.update()
            self._lengths.append([booster.current_iteration() for booster in self._boosters])
            if tick is not None:
                tick(number)
            if out_of_time():
                break

    def grow_to_best(
        self,
        score: Callable[[int, Floats], float | None],
        rounds: int,
        patience: int,
        out_of_time: OutOfTime = never,
        min_gain: float = 0.0,
    ) -> int:
        """The round with the lowest `score(round, outputs on the watched rows)`.

        A relative gain below `min_gain` is kept, but does not renew the patience.
        """
        best, best_round, gain_below, last_gain = math.inf, 0, math.inf, 0
        for number in range(1, rounds + 1):
            self.grow(1)
            loss = score(number, self._outputs())
            if loss is not None and loss < best:
                best, best_round = loss, number
                if loss < gain_below:
                    gain_below, last_gain = loss * (1 - min_gain), number
            if number - last_gain >= patience or out_of_time():
                break
        if not best_round:
            raise TrainingError("diverged", "No round had a finite loss. Lower training.learning_rate.")
        return best_round

    def _outputs(self) -> Floats:
        columns: list[Floats] = []

        def collect(outputs: Floats, _: lgb.Dataset) -> list[tuple[str, float, bool]]:
            columns.append(outputs)
            return []

        for booster in self._boosters:
            booster.eval_valid(collect)
        return np.column_stack(columns)

    def gains(self) -> Floats:
        """[inputs]: how much of the loss the splits on each have removed."""
        gains: Floats = np.sum([booster.feature_importance("gain") for booster in self._boosters], axis=0)
        return gains

    def predictor(self, rounds: int | None = None) -> TreePredictor:
        """Each booster after `rounds`, or as it is."""
        lengths = self._lengths[-1 if rounds is None else rounds - 1]
        pairs = zip(self._boosters, lengths, strict=True)
        return TreePredictor(
            [trimmed(one.model_to_string(num_iteration=length)).encode() for one, length in pairs]
        )
