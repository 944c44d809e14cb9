"""What the rest of a series model sees of the learning: a panel goes in, numbers come out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from leadtime_models.notices import Notice
    from leadtime_models.report import Epoch
    from leadtime_models.series.panel import Panel

Floats = NDArray[np.floating[Any]]
Indexes = NDArray[np.integer[Any]]
State = tuple[dict[str, NDArray[Any]], dict[str, Any]]


@dataclass(frozen=True)
class Split:
    """Two step counts for each series, from its own first step. Steps between the two are the gap."""

    train_ends: Indexes  # steps before this one train the held-out forecaster
    validation_starts: Indexes  # steps from this one on are validation


@dataclass(frozen=True)
class Outlook:
    """Forecasts in the targets' units. Quantiles are in order, and everything is inside the bounds."""

    mean: Floats  # [windows, horizon, targets]
    quantiles: Floats  # [windows, horizon, targets, levels]
    total_mean: Floats | None = None  # [windows, targets]
    total_quantiles: Floats | None = None  # [windows, targets, levels]


class Forecaster(Protocol):
    @property
    def context(self) -> int:
        """How many steps before an origin a forecast reads."""

    @property
    def nbytes(self) -> int: ...

    def predict(
        self,
        panel: Panel,
        series: Indexes,
        origins: Indexes,
        levels: Sequence[float],
        horizon: int,
        totals: bool = False,
    ) -> Outlook:
        """Forecast `horizon` steps of each window; an origin is the first step forecast in its series.

        Of the origin's step and later ones, only known covariates and the calendar are read.
        """

    def state(self) -> State: ...


@dataclass(frozen=True)
class Fitted:
    served: Forecaster
    held_out: Forecaster  # its weights never saw the validation steps
    weights: str  # best_epoch, refit or blend
    best_epoch: int
    validation_loss: float
    n_parameters: int
    epochs: list[Epoch]
    parts: dict[str, float] = field(default_factory=dict)  # each part's share of the forecast
    details: dict[str, Any] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
