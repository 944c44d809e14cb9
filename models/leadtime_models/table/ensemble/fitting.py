"""Fitting the ensemble: the normalizer, each part, their weights, and then all of it again on every row."""

from __future__ import annotations

from functools import partial

import numpy as np

from leadtime_models.arrays import Floats, Integers
from leadtime_models.learners.objective import Objective
from leadtime_models.learners.predictor import Predictor, predict_all
from leadtime_models.presets import TableEnsemble
from leadtime_models.report import PartScore
from leadtime_models.table.cross_fitting import cross_fit
from leadtime_models.table.ensemble.baselines import BASELINES, fit_baselines
from leadtime_models.table.ensemble.blending import ValidationRows, blend_of, choose_weights
from leadtime_models.table.ensemble.network_training import NetworkTrainer
from leadtime_models.table.ensemble.normalizer import Relative
from leadtime_models.table.ensemble.normalizing import NormalizedRows, fit_normalizer, refit_normalizer
from leadtime_models.table.ensemble.parts import LinearTrainer, TreeTrainer
from leadtime_models.table.ensemble.predictor import EnsemblePredictor
from leadtime_models.table.ensemble.schedule import is_shaped
from leadtime_models.table.problem import Fit, TableProblem


def fit_ensemble(problem: TableProblem) -> Fit:
    with np.errstate(all="ignore"):
        return _Fitting(problem).run()


class _Fitting:
    def __init__(self, problem: TableProblem) -> None:
        self._problem, self._time, self._shaped = problem, problem.time_limit, is_shaped(problem.spec)
        # Trees and baselines know nothing of penalties, positions or a plug-in's loss.
        self._networks_only = self._shaped or problem.spec.loss.kind == "plugin"
        self._normalized = fit_normalizer(problem, with_level=not self._shaped)
        self._validation = ValidationRows(problem, self._normalized.normalizer)

    def run(self) -> Fit:
        problem, validation, parts = self._problem, self._validation, self._fit_parts()
        outputs = {name: predict_all(part, validation.relative.inputs) for name, part in parts.items()}
        if not self._networks_only:
            for name, line in fit_baselines(problem.train, problem.layout.sizes, problem.spec).items():
                parts[name], outputs[name] = (
                    line,
                    validation.outputs(predict_all(line, validation.rows.inputs)),
                )
        weights = choose_weights(validation, outputs)
        held_out, refit = _predictor(self._normalized, parts, weights), problem.spec.training.refit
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
            cross_fitted=cross_fit(problem, partial(self._choose_on, outputs)),
        )

    def _choose_on(self, outputs: dict[str, Floats], some: TableProblem, rows: Integers) -> Floats:
        """Predictions for all validation rows, by the epoch, the round and the weights that `rows` choose."""
        validation, count = ValidationRows(some, self._normalized.normalizer), len(self._problem.validation)
        outputs = {name: output[:count] for name, output in outputs.items()}
        outputs["networks"] = self._networks.candidates.best(rows, validation.score)
        if "trees" in outputs:
            outputs["trees"] = self._trees.candidates.best(rows, validation.score)
        weights = choose_weights(validation, {name: output[rows] for name, output in outputs.items()})
        relative = self._validation.relative
        return relative.level[:count] + relative.spread[:count] * blend_of(outputs, weights)

    def _fit_parts(self) -> dict[str, Predictor]:
        problem, rows, relative = self._problem, self._normalized.rows, self._relative(self._normalized)
        has_trees = not self._networks_only and len(problem.layout.targets) <= TableEnsemble.most_tree_targets
        columns: Integers = np.arange(relative.inputs.numbers.shape[1])
        if has_trees:
            self._trees = TreeTrainer(problem, relative)
            columns = self._promising(relative) if len(columns) > TableEnsemble.wide_columns else columns
        self._networks = NetworkTrainer(problem, self._normalized, relative, self._validation, columns)
        share = (0.5 if problem.spec.training.refit else 0.8) + 0.2 * self._networks_only
        self._history = self._networks.fit(self._normalized, relative, self._time.share(share))
        parts: dict[str, Predictor] = {"networks": self._networks.networks()}
        if len(self._normalized.normalizer.latest_era) and not self._networks.eras_help:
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
        count = np.clip(
            len(self._normalized.rows) // TableEnsemble.rows_a_column, *TableEnsemble.seen_columns
        )
        return np.sort(np.argsort(-gains, kind="stable")[: count + np.isinf(gains).sum()])

    def _refit(self, weights: dict[str, float]) -> Predictor:
        problem = self._problem
        problem.monitor.stage("refitting")
        normalized = refit_normalizer(self._normalized, problem)
        relative, parts = self._relative(normalized), dict[str, Predictor]()
        if weights.keys() & BASELINES:
            parts |= fit_baselines(problem.everything, problem.layout.refit_sizes, problem.spec)
        if "linear" in weights:
            parts["linear"] = self._linear.refit(normalized.rows, relative)
        if "trees" in weights:
            parts["trees"] = self._trees.refit(normalized.rows, relative, self._time.share(0.5))
        if "networks" in weights:
            self._networks.refit(normalized, relative, self._history.best_epoch, self._time.share(1.0))
            parts["networks"] = self._networks.networks()
        return _predictor(normalized, parts, weights)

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
            if name in weights or name not in BASELINES
        ]

    def _anchors(self) -> dict[str, list[str]]:
        layout, normalizer = self._problem.layout, self._normalized.normalizer
        names = [*layout.numbers, *layout.categories]
        return {
            target: [names[place] for place in normalizer.features_of(shares > 0)]
            for target, shares in zip(layout.targets, normalizer.level.shares.T, strict=True)
        }


def _predictor(
    normalized: NormalizedRows, parts: dict[str, Predictor], weights: dict[str, float]
) -> Predictor:
    chosen = {name: parts[name] for name in weights}
    if weights.keys() & BASELINES:
        return chosen.popitem()[1]
    return EnsemblePredictor(normalized.normalizer, chosen, weights)
