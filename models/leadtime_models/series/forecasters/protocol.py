"""What the rest of a series model sees of the learning: a panel goes in, numbers come out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from leadtime_models.arrays import State
    from leadtime_models.notices import Notice
    from leadtime_models.report import Epoch, Part, Weights
    from leadtime_models.series.panel import Panel

Floats = NDArray[Any]  # float32 where size matters; NumPy cannot type mixed arithmetic more closely
Indexes = NDArray[np.int64]


@dataclass(frozen=True)
class Outlook:
    """Forecasts in the targets' units. Quantiles are in order, and everything is inside the bounds."""

    mean: Floats  # [windows, horizon, targets]
    quantiles: Floats  # [windows, horizon, targets, levels]
    total_mean: Floats | None = None  # [windows, targets]
    total_quantiles: Floats | None = None  # [windows, targets, levels]
    clipped: bool = False  # whether the bounds moved a median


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
    weights: Weights
    best_epoch: int
    validation_loss: float | None
    n_parameters: int
    epochs: list[Epoch]
    parts: list[Part] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
