"""The `forest` kind: a random forest (Breiman 2001), on LightGBM."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from leadtime_models.kinds.kind import refuse_other_losses
from leadtime_models.kinds.trees import TreeKind
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.series.parts.problem import FittedPart, SeriesProblem
from leadtime_models.table.problem import Fit, TableProblem


class Forest(TreeKind):
    """A random forest: the mean of deep trees, each grown on a sample of the rows."""

    kind: Literal["forest"] = "forest"
    n_trees: int = Field(100, ge=1, le=10_000)
    n_leaves: int = Field(255, ge=2, le=16_384, description="The most leaves in a tree.")
    min_leaf_rows: int = Field(5, ge=1, le=10**9, description="Never more than a twentieth of the rows.")
    feature_fraction: float = Field(0.5, gt=0, le=1, description="The share of features that a split sees.")

    series_losses: ClassVar[list[str]] = ["mse"]

    def parameters(self, spec: TrainingSpec, rows: int) -> dict[str, Any]:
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

    def training_defaults(self, spec: TrainingSpec, rows: int) -> dict[str, Any]:
        return {"loss": "mse", "refit": True, "max_seconds": None, "seed": 0}

    def check(self, spec: TrainingSpec) -> None:
        refuse_other_losses(spec, ["mse"])

    def fit_table(self, problem: TableProblem) -> Fit:
        from leadtime_models.table.trees.fitting import fit_forest

        return fit_forest(problem, self.parameters(problem.spec, len(problem.train)), self.n_trees)

    def fit_parts(self, problem: SeriesProblem) -> dict[str, FittedPart]:
        from leadtime_models.series.parts.tree_fitting import fit_forest

        return {
            "trees": fit_forest(problem, self.parameters(problem.spec, problem.train.n_values), self.n_trees)
        }
