"""The `boosting` kind: gradient-boosted trees (Friedman 2001), on LightGBM."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

from pydantic import Field

from leadtime_models.kinds.kind import refuse_other_losses, refuse_penalty, refuse_soft_penalties
from leadtime_models.kinds.trees import TreeKind
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.series.parts.problem import FittedPart, SeriesProblem
from leadtime_models.table.problem import Fit, TableProblem


class Boosting(TreeKind):
    """Gradient-boosted trees. Rounds are the epochs."""

    kind: Literal["boosting"] = "boosting"
    n_leaves: int = Field(31, ge=2, le=4096, description="The most leaves in a tree.")
    feature_fraction: float = Field(0.8, gt=0, le=1, description="The share of features that a tree sees.")
    l2: float = Field(
        0.0, ge=0, le=1e12, description="Shrinks each leaf as would this many rows of no error."
    )

    series_losses: ClassVar[list[str]] = ["mse", "mae", "huber"]

    def parameters(self, spec: TrainingSpec, rows: int) -> dict[str, Any]:
        """LightGBM's, less the objective, the seed and the threads."""
        return {
            "learning_rate": spec.training.learning_rate,
            "num_leaves": self.n_leaves,
            "min_data_in_leaf": self.leaf_rows(rows),
            "feature_fraction": self.feature_fraction,
            "lambda_l2": self.l2,
            "max_bin": 255,
        }

    def training_defaults(self, spec: TrainingSpec, rows: int) -> dict[str, Any]:
        return {
            "epochs": 1500,
            "patience": 30,
            "learning_rate": 0.08,
            "loss": "mse",
            "penalties": [],
            "refit": True,
            "max_seconds": None,
            "seed": 0,
        }

    def check(self, spec: TrainingSpec) -> None:
        refuse_other_losses(spec, ["mse", "mae", "huber", "quantile", "cost", "poisson", "tweedie"])
        refuse_soft_penalties(spec)
        for penalty in spec.training.penalties or []:
            if spec.loss.level is not None:
                refuse_penalty(spec, "a monotonic penalty with a loss that predicts a quantile")
            if getattr(penalty, "target", None) is not None and len(spec.targets) > 1:
                refuse_penalty(spec, "a monotonic penalty on only one of several targets")

    def fit_table(self, problem: TableProblem) -> Fit:
        from leadtime_models.table.trees.fitting import fit_boosting

        return fit_boosting(problem, self.parameters(problem.spec, len(problem.train)))

    def fit_parts(self, problem: SeriesProblem) -> dict[str, FittedPart]:
        from leadtime_models.series.parts.tree_fitting import fit_boosting

        spec, rounds = problem.spec, problem.spec.training.epochs or 1
        parameters, patience = self.parameters(spec, problem.train.n_values), spec.training.patience or rounds
        return {"trees": fit_boosting(problem, parameters, spec.loss, rounds, patience, reported=True)}
