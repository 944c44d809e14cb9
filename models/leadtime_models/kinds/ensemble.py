"""The `ensemble` kind, the default: a linear level, with networks, trees and a LASSO on what it leaves."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import call
from typing import Any, Literal

from leadtime_models import presets
from leadtime_models.arrays import in_threads
from leadtime_models.kinds.kind import Kind
from leadtime_models.learners.losses.distance import Huber
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.series.blend.weights import COMBINATION
from leadtime_models.series.features.lookback import is_lean
from leadtime_models.series.parts.combination import fit_combination
from leadtime_models.series.parts.network.encoders import Lean, Residual
from leadtime_models.series.parts.problem import FittedPart, SeriesProblem
from leadtime_models.table.ensemble.schedule import network_defaults
from leadtime_models.table.problem import Fit, TableProblem


class Ensemble(Kind):
    """Networks, boosted trees and a linear model, blended by validation. It needs no tuning."""

    kind: Literal["ensemble"] = "ensemble"

    def training_defaults(self, spec: TrainingSpec, rows: int) -> dict[str, Any]:
        return {
            "epochs": 150,
            **network_defaults(spec, rows),
            "weight_decay": 0.02,
            "optimizer": "muon",
            "momentum": None,
            "schedule": "constant",
            "shuffle": True,
            "loss": "mse",
            "penalties": [],
            "refit": True,
            "max_seconds": None,
            "seed": 0,
        }

    def fit_table(self, problem: TableProblem) -> Fit:
        from leadtime_models.table.ensemble.fitting import fit_ensemble

        return fit_ensemble(problem)

    def fit_parts(self, problem: SeriesProblem) -> dict[str, FittedPart]:
        from leadtime_models.series.parts.network.fitting import fit_network
        from leadtime_models.series.parts.tree_fitting import fit_boosting

        preset = presets.SeriesEnsemble
        is_many = problem.panel.n_series >= presets.Lookback.many_series
        is_few = problem.panel.n_series < preset.few_series
        members = preset.members + (is_few and len(problem.spec.targets) == 1) * preset.more_members
        encoder, members = (Lean(), 1) if is_lean(problem.panel) else (Residual(), members)
        huber = Huber(delta=preset.huber_delta)
        fits = [
            partial(
                fit_network, problem, encoder, members, preset.network_time_share, keep_held_out=not is_many
            ),
            partial(
                fit_boosting, problem, preset.trees, huber, preset.rounds, preset.patience, reported=False
            ),
        ]
        # The trees are done first, and their thread then has time to prepare the refit.
        ahead = [lambda: problem.final_featurizer] if is_many and problem.spec.training.refit else []
        work: list[Callable[[], Any]] = [*fits, *ahead]
        network, trees, *_ = in_threads(call, work, problem.threads)
        parts: dict[str, FittedPart] = {"network": network, "trees": trees}
        if not is_many:
            parts[COMBINATION] = fit_combination(problem)
        return parts
