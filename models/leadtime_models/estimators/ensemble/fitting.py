"""Fitting the ensemble: the frame, each part, their weights, and then all of it again on every row."""

from __future__ import annotations

import numpy as np

from leadtime_models.arrays import Floats, Integers
from leadtime_models.estimators.ensemble.blending import Judge, choose_weights
from leadtime_models.estimators.ensemble.frame import Relative
from leadtime_models.estimators.ensemble.framing import Framed, fit_frame, refit_frame
from leadtime_models.estimators.ensemble.network_training import NetworkTrainer
from leadtime_models.estimators.ensemble.parts import LinearTrainer, TreeTrainer
from leadtime_models.estimators.ensemble.predictor import EnsemblePredictor, FittedPart
from leadtime_models.estimators.protocol import Fit, Problem, predict_all
from leadtime_models.report import Part
from leadtime_models.training.objective import Objective

_MOST_TARGETS_FOR_TREES = 16  # each target needs trees of its own, in training and at every predict
_WIDE = 200  # columns
_ROWS_A_COLUMN, _FEWEST_COLUMNS, _MOST_COLUMNS = 40, 16, 150  # that the networks see of a wide table


def fit_ensemble(problem: Problem) -> Fit:
    with np.errstate(all="ignore"):
        return _Fitting(problem).run()


class _Fitting:
    def __init__(self, problem: Problem) -> None:
        spec = problem.spec
        self._problem, self._time = problem, problem.time_limit
        # Only networks can follow a penalty or a trading loss, and a level would resist either.
        self._shaped = bool(spec.training.penalties) or spec.loss.trading
        self._framed = fit_frame(problem, with_level=not self._shaped)
        self._judge = Judge(problem, self._framed.frame)

    def run(self) -> Fit:
        judge, parts = self._judge, self._fit_parts()
        outputs = {name: predict_all(part, judge.relative.inputs) for name, part in parts.items()}
        weights = dict(sorted(choose_weights(judge, outputs).items()))
        held_out = EnsemblePredictor(self._framed.frame, {name: parts[name] for name in weights}, weights)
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

    def _fit_parts(self) -> dict[str, FittedPart]:
        problem, rows, relative = self._problem, self._framed.rows, self._relative(self._framed)
        has_trees = not self._shaped and len(problem.layout.targets) <= _MOST_TARGETS_FOR_TREES
        columns: Integers = np.arange(relative.inputs.numbers.shape[1])
        if has_trees:
            self._trees = TreeTrainer(problem, relative)
            columns = self._promising(relative) if len(columns) > _WIDE else columns
        self._networks = NetworkTrainer(problem, self._framed, relative, self._judge, columns)
        share = (0.5 if problem.spec.training.refit else 0.8) + 0.2 * self._shaped
        self._history = self._networks.fit(self._framed, relative, self._time.share(share))
        parts: dict[str, FittedPart] = {"networks": self._networks.networks()}
        if len(self._framed.frame.now) and not self._networks.eras_help:
            self._framed = self._framed.without_eras()
            relative.inputs.numbers[:, -1] = self._judge.relative.inputs.numbers[:, -1] = np.nan
        if not self._shaped and problem.spec.loss.kind == "mse":
            self._linear = LinearTrainer(self._framed.sizes)
            parts["linear"] = self._linear.fit(rows, relative, self._judge)
        if has_trees:
            share = 0.3 if problem.spec.training.refit else 1.0
            parts["trees"] = self._trees.fit(rows, relative, self._judge, self._time.share(share))
        return parts

    def _promising(self, relative: Relative) -> Integers:
        """Among hundreds of columns networks learn mostly noise. The other parts still see them all."""
        gains = self._trees.gains(self._framed.rows, relative)
        gains[len(self._problem.layout.numbers) :] = np.inf  # the frame's own columns
        count = min(max(len(self._framed.rows) // _ROWS_A_COLUMN, _FEWEST_COLUMNS), _MOST_COLUMNS)
        return np.sort(np.argsort(-gains, kind="stable")[: count + np.isinf(gains).sum()])

    def _refit(self, weights: dict[str, float]) -> EnsemblePredictor:
        self._problem.monitor.stage("refitting")
        framed = refit_frame(self._framed, self._problem)
        relative, parts = self._relative(framed), dict[str, FittedPart]()
        if "linear" in weights:
            parts["linear"] = self._linear.refit(framed.rows, relative)
        if "trees" in weights:
            parts["trees"] = self._trees.refit(framed.rows, relative, self._time.share(0.5))
        if "networks" in weights:
            self._networks.refit(framed, relative, self._history.best_epoch, self._time.share(1.0))
            parts["networks"] = self._networks.networks()
        return EnsemblePredictor(framed.frame, {name: parts[name] for name in weights}, weights)

    def _relative(self, framed: Framed) -> Relative:
        problem, inputs = self._problem, framed.rows.inputs
        if self._shaped:  # penalties add altered copies of the rows
            inputs = Objective(problem.spec, problem.layout, framed.rows, problem.units).inputs
        return framed.relative(inputs)

    def _report_parts(self, outputs: dict[str, Floats], weights: dict[str, float]) -> list[Part]:
        """The level alone comes first. Errors are the RMSE, or for positions the loss."""
        judge = self._judge
        error = judge.score if self._problem.spec.loss.trading else judge.rmse
        shares = weights | {"level": round(1 - sum(weights.values()), 3) or 0.0}
        return [
            Part(name=name, weight=shares.get(name, 0), validation_error=error(output))
            for name, output in ({"level": np.array(judge.neutral)} | outputs).items()
        ]

    def _anchors(self) -> dict[str, list[str]]:
        layout, frame = self._problem.layout, self._framed.frame
        names = [*layout.numbers, *(layout.categories[place] for place in frame.mean_categories)]
        return {
            target: [names[place] for place in np.flatnonzero(shares)]
            for target, shares in zip(layout.targets, frame.level.shares.T, strict=True)
        }
