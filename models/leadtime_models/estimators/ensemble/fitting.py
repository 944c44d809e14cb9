"""Fitting the ensemble: the frame, each part, their weights, and then all of it again on every row."""

from __future__ import annotations

import time

import numpy as np

from leadtime_models.arrays import Floats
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


def fit_ensemble(problem: Problem) -> Fit:
    with np.errstate(all="ignore"):
        return _Fitting(problem).run()


class _Fitting:
    def __init__(self, problem: Problem) -> None:
        spec = problem.spec
        self._problem, self._started = problem, time.monotonic()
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
            parts=[
                Part(name=n, weight=weights.get(n, 0), validation_error=self._error(o))
                for n, o in outputs.items()
            ],
            details={"level": self._level_details()},
        )

    def _fit_parts(self) -> dict[str, FittedPart]:
        problem, framed, judge = self._problem, self._framed, self._judge
        relative, parts = self._relative(framed), dict[str, FittedPart]()
        if not self._shaped and problem.spec.loss.kind == "mse":
            self._linear = LinearTrainer(framed.sizes)
            parts["linear"] = self._linear.fit(framed.rows, relative, judge)
        if not self._shaped and len(problem.layout.targets) <= _MOST_TARGETS_FOR_TREES:
            self._trees = TreeTrainer(problem, relative)
            parts["trees"] = self._trees.fit(framed.rows, relative, judge, self._seconds(0.2))
        self._networks = NetworkTrainer(problem, framed, relative, judge)
        share = 0.5 if problem.spec.training.refit else 1.0
        self._history = self._networks.fit(framed, relative, self._seconds(share))
        parts["networks"] = self._networks.networks()
        return parts

    def _refit(self, weights: dict[str, float]) -> EnsemblePredictor:
        self._problem.monitor.stage("refitting")
        framed = refit_frame(self._framed, self._problem)
        relative, parts = self._relative(framed), dict[str, FittedPart]()
        if "linear" in weights:
            parts["linear"] = self._linear.refit(framed.rows, relative)
        if "trees" in weights:
            parts["trees"] = self._trees.refit(framed.rows, relative, self._seconds(0.7))
        if "networks" in weights:
            self._networks.refit(framed, relative, self._history.best_epoch, self._seconds(1.0))
            parts["networks"] = self._networks.networks()
        return EnsemblePredictor(framed.frame, {name: parts[name] for name in weights}, weights)

    def _relative(self, framed: Framed) -> Relative:
        problem, inputs = self._problem, framed.rows.inputs
        if self._shaped:  # penalties add altered copies of the rows
            inputs = Objective(problem.spec, problem.layout, framed.rows, problem.units).inputs
        return framed.relative(inputs)

    def _seconds(self, share: float) -> float | None:
        """This share of what is left of `max_seconds`."""
        limit = self._problem.spec.training.max_seconds
        return None if limit is None else max(share * (limit - (time.monotonic() - self._started)), 1e-9)

    def _error(self, outputs: Floats) -> float:
        """The RMSE, or for positions the loss."""
        return self._judge.score(outputs) if self._problem.spec.loss.trading else self._judge.rmse(outputs)

    def _level_details(self) -> dict[str, object]:
        layout, frame = self._problem.layout, self._framed.frame
        names = np.array(
            [*layout.numbers, *(layout.categories[place] for place in frame.mean_categories)], object
        )
        anchors = {
            target: names[shares > 0]
            for target, shares in zip(layout.targets, frame.level.shares.T, strict=True)
        }
        return {"anchors": anchors, "validation_error": self._error(np.array(self._judge.neutral))}
