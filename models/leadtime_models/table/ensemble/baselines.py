"""The verdict's `mean` and `linear` baselines as predictors, for when the blend is clearly worse."""

from __future__ import annotations

import numpy as np

from leadtime_models.data.examples import Examples
from leadtime_models.learners.linear.predictor import LinearPredictor
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.metrics.baselines import Baselines, lag_of

BASELINES = ("mean", "ridge")


def fit_baselines(rows: Examples, sizes: list[int], spec: TrainingSpec) -> dict[str, LinearPredictor]:
    fitted = Baselines.fit(rows, sizes, spec.loss, lag_of(spec))
    line, (mean_shift, _, line_shift) = fitted.linear, fitted.shifts
    no_effects = [np.zeros_like(effects) for effects in line.effects]
    return {
        "mean": LinearPredictor(fitted.scaler, 0 * line.slopes, fitted.mean + mean_shift, no_effects),
        "ridge": LinearPredictor(fitted.scaler, line.slopes, line.intercept + line_shift, line.effects),
    }
