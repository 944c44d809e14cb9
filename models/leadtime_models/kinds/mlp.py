"""The `mlp` kind: one plain multi-layer perceptron."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal

from leadtime_models.data.examples import Examples
from leadtime_models.errors import InputError
from leadtime_models.kinds.kind import Kind
from leadtime_models.learners.networks.options import PerceptronOptions
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.learners.units import Units
from leadtime_models.series.parts.network.encoders import Dense
from leadtime_models.series.parts.problem import FittedPart, SeriesProblem
from leadtime_models.table.problem import Fit, TableProblem


class Mlp(PerceptronOptions, Kind):
    """A multi-layer perceptron."""

    kind: Literal["mlp"] = "mlp"

    def training_defaults(self, spec: TrainingSpec, rows: int) -> dict[str, Any]:
        return {
            "epochs": 200,
            "patience": 20,
            "batch_size": 64,
            "learning_rate": 1e-3,
            "weight_decay": 1e-4,
            "optimizer": "adam",
            "momentum": None,
            "schedule": "constant",
            "shuffle": True,
            "loss": "mse",
            "penalties": [],
            "refit": False,
            "max_seconds": None,
            "seed": 0,
        }

    def check(self, spec: TrainingSpec) -> None:
        if spec.loss.positive and not self.centred and self.head_activation == "identity":
            raise InputError(
                "With this loss the network outputs a logarithm, so it cannot predict 0 for a row of zeros. "
                "Turn on an intercept, or use head_activation 'relu'.",
                ("estimator",),
            )

    def units(self, spec: TrainingSpec, rows: Examples) -> Units:
        return Units.fit(rows, spec.loss, centred=self.centred, rescaled=self.output_range is None)

    def fit_table(self, problem: TableProblem) -> Fit:
        from leadtime_models.table.mlp.fitting import fit_mlp

        return fit_mlp(problem, self, partial(self.units, problem.spec))

    def series_defaults(self, spec: TrainingSpec) -> dict[str, Any]:
        return super().series_defaults(spec) | {"refit": False}

    def fit_parts(self, problem: SeriesProblem) -> dict[str, FittedPart]:
        from leadtime_models.series.parts.network.fitting import fit_network

        intercepts = self.fit_encoder_intercept, self.fit_head_intercept
        encoder = Dense(
            self.widths, self.encoder_activation, self.dropout_p, self.skip_connections, *intercepts
        )
        return {"network": fit_network(problem, encoder)}
