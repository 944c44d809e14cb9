"""The `ensemble` kind, the default: a linear level, with networks, trees and a LASSO on what it leaves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from leadtime_models.arrays import State
from leadtime_models.estimators.ensemble.predictor import EnsemblePredictor
from leadtime_models.estimators.ensemble.schedule import batch_size, steps_per_epoch
from leadtime_models.estimators.protocol import Fit, Kind, Predictor, Problem

if TYPE_CHECKING:
    from leadtime_models.spec import Spec

_PATIENCE_STEPS = 120


class Ensemble(Kind):
    """Networks, boosted trees and a linear model, blended by validation. It needs no tuning."""

    kind: Literal["ensemble"] = "ensemble"

    def training_defaults(self, spec: Spec, rows: int) -> dict[str, Any]:
        return {
            "epochs": 150,
            "patience": max(3, round(_PATIENCE_STEPS / steps_per_epoch(rows * 4 // 5))),
            "batch_size": batch_size(spec, rows),
            "learning_rate": 4e-3,
            "weight_decay": 0.02,
            "optimizer": "muon",
            "schedule": "constant",
            "shuffle": True,
            "loss": "mse",
            "penalties": [],
            "refit": True,
            "max_seconds": None,
            "seed": 0,
        }

    def fit(self, problem: Problem) -> Fit:
        from leadtime_models.estimators.ensemble.fitting import fit_ensemble

        return fit_ensemble(problem)

    def load(self, state: State) -> Predictor:
        return EnsemblePredictor.from_state(state)
