"""What a kind of table model implements: options that fit, and a predictor that runs on NumPy.

A kind's module is imported whenever a spec is read, so it imports torch and LightGBM only inside
`fit` and `load`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from leadtime_models.arrays import Floats, State
from leadtime_models.columns.examples import Examples, Layout
from leadtime_models.columns.rows import Inputs
from leadtime_models.monitor import Monitor
from leadtime_models.notices import Notice
from leadtime_models.options import Options
from leadtime_models.report import Epoch, Part, Weights
from leadtime_models.training.time_limit import TimeLimit
from leadtime_models.training.units import Units

if TYPE_CHECKING:
    from leadtime_models.spec import Spec

CHUNK_ROWS = 1024


@dataclass(frozen=True)
class Problem:
    """Everything that a kind is given to fit. Rows are in time order."""

    spec: Spec  # resolved
    layout: Layout
    train: Examples
    validation: Examples  # categories that `train` lacks have code 0
    everything: Examples  # for a refit: train, gap and validation, with codes up to `layout.refit_sizes`
    units: Units  # what losses are reported in: `kind.units(spec, train)`
    monitor: Monitor
    threads: int  # torch is already held to this, and NumPy to 1; pass it to LightGBM
    time_limit: TimeLimit


class Predictor(Protocol):
    """Fitted weights. Calls may come from several threads at once, with at most a few thousand rows each."""

    def predict(self, inputs: Inputs) -> Floats:
        """[rows, targets] in the targets' own units, before bounds. Finite for any finite or empty input."""

    def state(self) -> State: ...


def predict_all(predictor: Predictor, inputs: Inputs) -> Floats:
    """Any number of rows, in chunks that stay in the processor's cache."""
    with np.errstate(all="ignore"):
        starts = range(0, len(inputs), CHUNK_ROWS)
        return np.concatenate([predictor.predict(inputs[start : start + CHUNK_ROWS]) for start in starts])


@dataclass
class Fit:
    """What fitting gives. With no refit, `served` is `held_out`."""

    held_out: Predictor  # never trained on validation rows: metrics, intervals and importance use it
    served: Predictor
    weights: Weights
    n_parameters: int
    best_epoch: int
    epochs: list[Epoch]
    parts: list[Part] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # shown with the version: coefficients, say
    warnings: list[Notice] = field(default_factory=list)


class Kind(Options):
    """A kind's options, as `estimator` in a spec. A subclass declares `kind: Literal["name"] = "name"`."""

    kind: str
    for_tables: ClassVar[bool] = True  # False for kinds that need a horizon

    def training_defaults(self, spec: Spec, rows: int) -> dict[str, Any]:
        """A default (or None) for each `training` option that this kind honours on a table of `rows`."""
        raise NotImplementedError

    def check(self, spec: Spec) -> None:
        """Raise InputError for a loss, penalty or mix of options that cannot be honoured."""

    @property
    def output_range(self) -> tuple[float, float] | None:
        """The range that the kind's own options confine predictions to, if they do."""
        return None

    def units(self, spec: Spec, rows: Examples) -> Units:
        """The units that this kind computes its loss in."""
        return Units.fit(rows, spec.loss)

    def fit(self, problem: Problem) -> Fit:
        """Fit on `problem.train`, stop by `problem.validation`, and refit if `spec.training.refit`."""
        raise NotImplementedError

    def load(self, state: State) -> Predictor:
        """The predictor whose `state()` this is. Any exception here marks the checkpoint as damaged."""
        raise NotImplementedError
