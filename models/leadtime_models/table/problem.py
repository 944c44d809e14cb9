"""What a kind is given to fit a table, and what it gives back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Protocol

from leadtime_models.arrays import Floats
from leadtime_models.data.examples import Examples, TableLayout
from leadtime_models.learners.predictor import Predictor
from leadtime_models.learners.spec import TrainingSpec
from leadtime_models.learners.time_limit import TimeLimit
from leadtime_models.learners.units import Units
from leadtime_models.monitor import Monitor
from leadtime_models.notices import Notice
from leadtime_models.report import Epoch, PartScore, Weights


@dataclass(frozen=True)
class TableProblem:
    """Everything that a kind is given to fit. Rows are in time order."""

    spec: TrainingSpec  # resolved
    layout: TableLayout
    train: Examples
    validation: Examples  # categories that `train` lacks have code 0
    everything: Examples  # for a refit: train, gap and validation, with codes up to `layout.refit_sizes`
    units: Units  # what losses are reported in: `kind.units(spec, train)`
    monitor: Monitor
    threads: int  # torch is already held to this, and NumPy to 1; pass it to LightGBM
    time_limit: TimeLimit


@dataclass
class Fit:
    """What fitting gives. With no refit, `served` is `held_out`."""

    held_out: Predictor  # never trained on validation rows: metrics, intervals and importance use it
    served: Predictor
    weights: Weights
    n_parameters: int
    best_epoch: int
    epochs: list[Epoch]
    parts: list[PartScore] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # shown with the version: coefficients, say
    warnings: list[Notice] = field(default_factory=list)
    cross_fitted: Floats | None = None  # validation predictions to score in place of `held_out`'s


class TableKind(Protocol):
    def units(self, spec: TrainingSpec, rows: Examples) -> Units: ...

    def fit_table(self, problem: TableProblem) -> Fit: ...
