"""Losses whose targets are assets' returns and whose outputs are positions.

An asset is a target column, a series, or both. The portfolio at a time is every position at that time.
"""

from typing import ClassVar, Literal

from pydantic import Field

from leadtime_models.arrays import Numeric, library_of
from leadtime_models.learners.losses.base import BaseLoss, Outcome

_TINY = 1e-12


def sum_by_time(cells: Numeric, time_ends: Numeric) -> Numeric:
    """[..., rows, targets] to [..., times]."""
    running = cells.sum(-1).cumsum(-1)[..., time_ends]
    return library_of(cells).concatenate([running[..., :1], running[..., 1:] - running[..., :-1]], -1)


def portfolio_returns(outcome: Outcome, turnover_cost: float) -> Numeric:
    """[..., times], after costs."""
    gains = outcome.predicted * outcome.actual
    if turnover_cost:
        gains = gains - turnover_cost * abs(outcome.predicted - outcome.before)
    return sum_by_time(gains if outcome.weights is None else gains * outcome.weights, outcome.time_ends)


def correlation(first: Numeric, second: Numeric, weights: Numeric | None = None) -> Numeric:
    """Pearson's, along the rows of [..., rows, columns]. 0 where either is constant."""
    weights = library_of(first).ones_like(first) if weights is None else weights
    shares = weights / (weights.sum(-2)[..., None, :] + _TINY)
    first = first - (first * shares).sum(-2)[..., None, :]
    second = second - (second * shares).sum(-2)[..., None, :]
    variances = (first**2 * shares).sum(-2) * (second**2 * shares).sum(-2)
    return (first * second * shares).sum(-2) / (variances + _TINY**2) ** 0.5


class Sharpe(BaseLoss):
    """Maximises the portfolio's mean return over its standard deviation."""

    kind: Literal["sharpe"] = "sharpe"
    title: ClassVar[str] = "Sharpe ratio per period"
    turnover_cost: float = Field(0.0, ge=0, le=1e6, description="Paid per unit traded, in the returns' unit.")
    trading: ClassVar[bool] = True

    def value(self, outcome: Outcome) -> Numeric:
        returns = portfolio_returns(outcome, self.turnover_cost)
        mean = returns.mean(-1)
        variance = ((returns - mean[..., None]) ** 2).mean(-1)
        return -(mean / (variance + _TINY**2) ** 0.5).mean()


class Correlation(BaseLoss):
    """Maximises the correlation of each output with its return."""

    kind: Literal["correlation"] = "correlation"
    title: ClassVar[str] = "correlation"
    trading: ClassVar[bool] = True

    def value(self, outcome: Outcome) -> Numeric:
        return -correlation(outcome.predicted, outcome.actual, outcome.weights).mean()
