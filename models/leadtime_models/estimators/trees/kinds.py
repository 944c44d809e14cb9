"""The `boosting` and `forest` kinds, both on LightGBM."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from leadtime_models.arrays import State
from leadtime_models.errors import InputError
from leadtime_models.estimators.protocol import Fit, Kind, Predictor, Problem
from leadtime_models.estimators.scoring import refuse_other_losses
from leadtime_models.training.penalties.monotonic import Monotonic

if TYPE_CHECKING:
    from leadtime_models.spec import Spec


class _Trees(Kind):
    min_leaf_rows: int = Field(20, ge=1, le=10**9, description="Never more than a twentieth of the rows.")

    def leaf_rows(self, rows: int) -> int:
        return max(1, min(self.min_leaf_rows, rows // 20))

    def load(self, state: State) -> Predictor:
        from leadtime_models.estimators.trees.predictor import TableTrees

        return TableTrees.from_state(state)


class Boosting(_Trees):
    """Gradient-boosted trees. Rounds are the epochs."""

    kind: Literal["boosting"] = "boosting"
    n_leaves: int = Field(31, ge=2, le=4096, description="The most leaves in a tree.")
    feature_fraction: float = Field(0.8, gt=0, le=1, description="The share of features that a tree sees.")
    l2: float = Field(
        0.0, ge=0, le=1e12, description="Shrinks each leaf as would this many rows of no error."
    )

    def parameters(self, spec: Spec, rows: int) -> dict[str, Any]:
        """LightGBM's, less the objective, the seed and the threads."""
        return {
            "learning_rate": spec.training.learning_rate,
            "num_leaves": self.n_leaves,
            "min_data_in_leaf": self.leaf_rows(rows),
            "feature_fraction": self.feature_fraction,
            "lambda_l2": self.l2,
            "max_bin": 255,
        }

    def training_defaults(self, spec: Spec, rows: int) -> dict[str, Any]:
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

    def check(self, spec: Spec) -> None:
        refuse_other_losses(spec, ["mse", "mae", "huber", "quantile", "cost", "poisson", "tweedie"])
        directions: dict[str, str] = {}
        for penalty in spec.training.penalties or []:
            if not isinstance(penalty, Monotonic):
                problem = f"the {penalty.kind} penalty"
            elif spec.loss.level is not None:
                problem = "a monotonic penalty with a loss that predicts a quantile"
            elif penalty.target is not None and len(spec.targets) > 1:
                problem = "a monotonic penalty on only one of several targets"
            elif directions.setdefault(penalty.feature, penalty.direction) != penalty.direction:
                problem = f"monotonic penalties in both directions on {penalty.feature!r}"
            else:
                continue
            raise InputError(
                f"Kind 'boosting' cannot honour {problem}. Use kind 'ensemble' or 'mlp'.",
                ("training", "penalties"),
            )

    def fit(self, problem: Problem) -> Fit:
        from leadtime_models.estimators.trees.fitting import fit_boosting

        return fit_boosting(self, problem)


class Forest(_Trees):
    """A random forest: the mean of deep trees, each grown on a sample of the rows."""

    kind: Literal["forest"] = "forest"
    n_trees: int = Field(100, ge=1, le=10_000)
    n_leaves: int = Field(255, ge=2, le=16_384, description="The most leaves in a tree.")
    min_leaf_rows: int = Field(5, ge=1, le=10**9, description="Never more than a twentieth of the rows.")
    feature_fraction: float = Field(0.5, gt=0, le=1, description="The share of features that a split sees.")

    def parameters(self, spec: Spec, rows: int) -> dict[str, Any]:
        """LightGBM's, less the objective, the seed and the threads."""
        return {
            "boosting": "rf",
            "bagging_fraction": 0.632,  # the distinct rows in a bootstrap sample
            "bagging_freq": 1,
            "num_leaves": self.n_leaves,
            "min_data_in_leaf": self.leaf_rows(rows),
            "feature_fraction_bynode": self.feature_fraction,
            "max_bin": 63,
        }

    def training_defaults(self, spec: Spec, rows: int) -> dict[str, Any]:
        return {"loss": "mse", "refit": True, "max_seconds": None, "seed": 0}

    def check(self, spec: Spec) -> None:
        refuse_other_losses(spec, ["mse"])

    def fit(self, problem: Problem) -> Fit:
        from leadtime_models.estimators.trees.fitting import fit_forest

        return fit_forest(self, problem)
