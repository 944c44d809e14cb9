"""Scores of positions: per period, not annualised. They estimate no return, so they have no errors."""

import numpy as np

from leadtime_models.arrays import Floats
from leadtime_models.data.examples import Examples
from leadtime_models.learners.losses.base import Outcome
from leadtime_models.learners.losses.trading import correlation, portfolio_returns
from leadtime_models.learners.objective import time_ends
from leadtime_models.metrics.scorecard import Scores


def holdings(positions: Floats, rows: Examples) -> Outcome:
    returns = np.nan_to_num(rows.targets)
    return Outcome(positions, returns, rows.cell_weights(), positions[rows.previous()], time_ends(rows.times))


def trading_metrics(positions: Floats, rows: Examples, targets: list[str], turnover_cost: float) -> Scores:
    def scores(positions: Floats, rows: Examples) -> Scores:
        held = holdings(positions, rows)
        returns, gains = portfolio_returns(held, turnover_cost), positions * held.actual
        gross, bets = abs(positions).sum(), np.count_nonzero(gains)
        return dict.fromkeys(("rmse", "mae", "r2", "wape", "bias")) | {
            "sharpe": returns.mean() / returns.std() if np.ptp(returns) else None,
            "hit_rate": np.count_nonzero(gains > 0) / bets if bets else None,
            "turnover": abs(positions - held.before).sum() / gross if gross else None,
            "correlation": correlation(positions, held.actual, held.weights).mean()
            if len(rows) > 1
            else None,
            "rows": len(rows),
        }

    by_target = {
        name: scores(positions[:, [place]], rows.of_target(place)) for place, name in enumerate(targets)
    }
    return scores(positions, rows) | {"by_target": by_target}
