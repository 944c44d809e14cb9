"""Fitting the ensemble: the normalizer, each part, their weights, and then all of it again on every row."""

from __future__ import annotations

import numpy as np

from leadtime_models.arrays import Floats, Integers
from leadtime_models.learners.objective import Objective
from leadtime_models.learners.predictor import Predictor, predict_all
from leadtime_models.report import PartScore
from leadtime_models.table.ensemble.blending import ValidationRows, choose_weights
from leadtime_models.table.ensemble.network_training import NetworkTrainer
from leadtime_models.table.ensemble.normalizer import Relative
from leadtime_models.table.ensemble.normalizing import NormalizedRows, fit_normalizer, refit_normalizer
from leadtime_models.table.ensemble.parts import LinearTrainer, TreeTrainer
from leadtime_models.table.ensemble.predictor import EnsemblePredictor
from leadtime_models.table.problem import Fit, TableProblem

_MOST_TARGETS_FOR_TREES = 16  # each target needs trees of its own, in training and at every predict
_WIDE = 200  # columns
_ROWS_A_COLUMN, _FEWEST_COLUMNS, _MOST_COLUMNS = 40, 16, 150  # that the networks see of a wide table


def fit_ensemble(problem: TableProblem) -> Fit:
    with np.errstate(all="ignore"):
        return _Fitting(problem).run()


class _Fitting:
    def __init__(self, problem: TableProblem) -> None:
        spec = problem.spec
        self._problem, self._time = problem, problem.time_limit
        # Only networks can follow a penalty or a trading loss, and a level would resist either.
        self._shaped = bool(spec.training.penalties) or spec.loss.trading
        self._normalized = fit_normalizer(problem, with_level=not self._shaped)
        self._validation = ValidationRows(problem, self._normalized.normalizer)

    def run(self) -> Fit:
        validation, parts = self._validation, self._fit_parts()
        outputs = {name: predict_all(part, validation.relative.inputs) for name, part in parts.items()}
        weights = dict(sorted(choose_weights(validation, outputs).items()))
        held_out = EnsemblePredictor(
            self._normalized.normalizer, {name: parts[name] for name in weights}, weights
        )
        refit = self._problem.spec.training.refit
        served = self._refit(weights) if refit else held_out
        return Fit(
            held_out=held_out,
            served=served,
            weights="refit" if refit else "best_epoch",
            n_parameters=served.n_parameters,
            best_epoch=self._history.best_epoch,
            epochs=self._history.epochs,
            parts=self._report_parts(outputs, weights),
            details={"anchors": self._anchors(), "drifts": self._networks.eras_help},
        )

    def _fit_parts(self) -> dict[str, Predictor]:
        problem, rows, relative = self._problem, self._normalized.rows, self._relative(self._normalized)
        has_trees = not self._shaped and len(problem.layout.targets) <= _MOST_TARGETS_FOR_TREES
        columns: Integers = np.arange(relative.inputs.numbers.shape[1])
        if has_trees:
            self._trees = TreeTrainer(problem, relative)
            columns = self._promising(relative) if len(columns) > _WIDE else columns
        self._networks = NetworkTrainer(problem, self._normalized, relative, self._validation, columns)
        share = (0.5 if problem.spec.training.refit else 0.8) + 0.2 * self._shaped
        self._history = self._networks.fit(self._normalized, relative, self._time.share(share))
        parts: dict[str, Predictor] = {"networks": self._networks.networks()}
        if len(self._normalized.normalizer.now) and not self._networks.eras_help:
            self._normalized = self._normalized.without_eras()
            relative.inputs.numbers[:, -1] = self._validation.relative.inputs.numbers[:, -1] = np.nan
        if not self._shaped and problem.spec.loss.kind == "mse":
            self._linear = LinearTrainer(self._normalized.sizes)
            parts["linear"] = self._linear.fit(rows, relative, self._validation)
        if has_trees:
            share = 0.3 if problem.spec.training.refit else 1.0
            parts["trees"] = self._trees.fit(rows, relative, self._validation, self._time.share(share))
        return parts

    def _promising(self, relative: Relative) -> Integers:
        """Among hundreds of columns networks learn mostly noise. The other parts still see them all."""
        gains = self._trees.gains(self._normalized.rows, relative)
        gains[len(self._problem.layout.numbers) :] = np.inf  # the normalizer's own columns
        count = min(max(len(self._normalized.rows) // _ROWS_A_COLUMN, _FEWEST_COLUMNS), _MOST_COLUMNS)
        return np.sort(np.argsort(-gains, kind="stable")[: count + np.isinf(gains).sum()])

    def _refit(self, weights: dict[str, float]) -> EnsemblePredictor:
        self._problem.monitor.stage("refitting")
        normalized = refit_normalizer(self._normalized, self._problem)
        relative, parts = self._relative(normalized), dict[str, Predictor]()
        if "linear" in weights:
            parts["linear"] = self._linear.refit(normalized.rows, relative)
        if "trees" in weights:
            parts["trees"] = self._trees.refit(normalized.rows, relative, self._time.share(0.5))
        if "networks" in weights:
            self._networks.refit(normalized, relative, self._history.best_epoch, self._time.share(1.0))
            parts["networks"] = self._networks.networks()
        return EnsemblePredictor(normalized.normalizer, {name: parts[name] for name in weights}, weights)

    def _relative(self, normalized: NormalizedRows) -> Relative:
        problem, inputs = self._problem, normalized.rows.inputs
        if self._shaped:  # penalties add altered copies of the rows
            inputs = Objective(problem.spec, problem.layout, normalized.rows, problem.units).inputs
        return normalized.relative(inputs)

    def _report_parts(self, outputs: dict[str, Floats], weights: dict[str, float]) -> list[PartScore]:
        """The level alone comes first. Errors are the RMSE, or for positions the loss."""
        validation = self._validation
        error = validation.score if self._problem.spec.loss.trading else validation.rmse
        shares = weights | {"level": round(1 - sum(weights.values()), 3) or 0.0}
        return [
            PartScore(name=name, weight=shares.get(name, 0), validation_error=error(output))
            for name, output in ({"level": np.array(validation.neutral)} | outputs).items()
        ]

    def _anchors(self) -> dict[str, list[str]]:
        layout, normalizer = self._problem.layout, self._normalized.normalizer
        names = [*layout.numbers, *(layout.categories[place] for place in normalizer.mean_categories)]
        return {
            target: [names[place] for place in np.flatnonzero(shares)]
            for target, shares in zip(layout.targets, normalizer.level.shares.T, strict=True)
        }
