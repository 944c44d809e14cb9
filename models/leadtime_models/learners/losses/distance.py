"""Losses on the distance between a prediction and its target."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from leadtime_models.arrays import Floats, Numeric, library_of
from leadtime_models.learners.losses.base import BaseLoss, Outcome

_MEAN = 1  # torch's number for that reduction


class SquaredError(BaseLoss):
    """Predicts the mean."""

    kind: Literal["mse"] = "mse"
    title: ClassVar[str] = "RMSE"
    squared: ClassVar[bool] = True

    def errors(self, predicted: Numeric, actual: Numeric) -> Numeric:
        return (predicted - actual) ** 2

    def value(self, outcome: Outcome) -> Numeric:
        library = library_of(outcome.predicted)
        if library is not np and outcome.weights is None and outcome.predicted.ndim == 2:
            # One node in the graph instead of three, which shows in a small network's step.
            return library._C._nn.mse_loss(outcome.predicted, outcome.actual, _MEAN)
        return super().value(outcome)


class AbsoluteError(BaseLoss):
    """Predicts the median."""

    kind: Literal["mae"] = "mae"
    title: ClassVar[str] = "MAE"

    @property
    def level(self) -> float:
        return 0.5

    def errors(self, predicted: Numeric, actual: Numeric) -> Numeric:
        return abs(predicted - actual)


class Huber(BaseLoss):
    """Squared for small errors and absolute for large ones, so that outliers pull less."""

    kind: Literal["huber"] = "huber"
    title: ClassVar[str] = "Huber loss"
    delta: float = Field(
        1.0, gt=0, le=1e6, description="Where it turns, in standard deviations of the target."
    )

    def errors(self, predicted: Numeric, actual: Numeric) -> Numeric:
        size = abs(predicted - actual)
        inner = size.clip(max=self.delta)
        return inner * (size - 0.5 * inner)


def pinball(predicted: Numeric, actual: Numeric, under: Numeric, over: Numeric) -> Numeric:
    """`under` for each unit that the prediction falls short, and `over` for each unit too many."""
    shortfall = actual - predicted
    return (under + over) * shortfall.clip(min=0) - over * shortfall


class Quantile(BaseLoss):
    """Predicts the value that the target stays below with probability `quantile`."""

    kind: Literal["quantile"] = "quantile"
    title: ClassVar[str] = "pinball loss"
    quantile: float = Field(0.5, gt=0, lt=1)

    @property
    def level(self) -> float:
        return self.quantile

    def errors(self, predicted: Numeric, actual: Numeric) -> Numeric:
        return pinball(predicted, actual, self.level, 1 - self.level)


class Cost(BaseLoss):
    """Predicts the cheapest amount to order."""

    kind: Literal["cost"] = "cost"
    title: ClassVar[str] = "cost"
    under: float = Field(gt=0, le=1e15, description="The price of each unit too few.")
    over: float = Field(gt=0, le=1e15, description="The price of each unit too many.")

    @property
    def level(self) -> float:
        return self.under / (self.under + self.over)

    def errors(self, predicted: Numeric, actual: Numeric) -> Numeric:
        # Only the prices' ratio matters to the best order, so the currency does not change training.
        return pinball(predicted, actual, self.level, 1 - self.level)

    def own_metrics(self, predicted: Floats, actual: Floats, weights: Floats) -> dict[str, float]:
        costs = pinball(predicted, np.nan_to_num(actual), self.under, self.over)
        return {"cost": float(np.average(costs, weights=weights))}
