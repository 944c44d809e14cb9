"""Scores of predictions against actual values. One that is undefined is NaN, and null in a report."""

from typing import Any

import numpy as np

from leadtime_models.arrays import Floats
from leadtime_models.data.examples import Examples
from leadtime_models.learners.losses.base import Outcome
from leadtime_models.learners.losses.trading import correlation, portfolio_returns
from leadtime_models.learners.objective import time_ends


def point_metrics(predicted: Floats, actual: Floats, weights: Floats | None = None) -> dict[str, float]:
    """Over all cells whose actual value is not NaN. `bias` is the mean of predicted less actual."""
    seen = ~np.isnan(actual)
    if not seen.any():
        return dict.fromkeys(("rmse", "mae", "r2", "wape", "bias"), np.nan)
    shares = np.broadcast_to(1.0 if weights is None else weights, actual.shape)[seen]
    shares, errors, actual = shares / shares.sum(), (predicted - actual)[seen], actual[seen]
    squared, absolute = shares @ errors**2, shares @ abs(errors)
    variance, size = shares @ (actual - shares @ actual) ** 2, shares @ abs(actual)
    return {
        "rmse": float(np.sqrt(squared)),
        "mae": float(absolute),
        "r2": float(1 - squared / variance) if np.ptp(actual) and variance else np.nan,
        "wape": float(absolute / size) if size else np.nan,
        "bias": float(shares @ errors),
    }


def error_metrics(predicted: Floats, rows: Examples, targets: list[str]) -> dict[str, Any]:
    """Overall and by target. The overall R² is the targets' mean, since their levels may differ."""
    by_target = {
        name: point_metrics(predicted[:, place], rows.targets[:, place], rows.weights)
        | {"rows": int((~np.isnan(rows.targets[:, place])).sum())}
        for place, name in enumerate(targets)
    }
    if len(targets) == 1:
        return {**by_target[targets[0]], "by_target": by_target}
    overall = point_metrics(predicted, rows.targets, rows.cell_weights())
    defined = [scores["r2"] for scores in by_target.values() if np.isfinite(scores["r2"])]
    return overall | {
        "r2": np.mean(defined) if defined else np.nan,
        "rows": len(rows),
        "by_target": by_target,
    }


def holdings(positions: Floats, rows: Examples) -> Outcome:
    returns = np.nan_to_num(rows.targets)
    return Outcome(positions, returns, rows.cell_weights(), positions[rows.previous()], time_ends(rows.times))


def trading_metrics(
    positions: Floats, rows: Examples, targets: list[str], turnover_cost: float
) -> dict[str, Any]:
    """Per period, not annualised. Positions are not estimates of the returns, so errors are undefined."""

    def scores(positions: Floats, rows: Examples) -> dict[str, Any]:
        held = holdings(positions, rows)
        returns, gains = portfolio_returns(held, turnover_cost), positions * held.actual
        gross, bets = abs(positions).sum(), np.count_nonzero(gains)
        return dict.fromkeys(("rmse", "mae", "r2", "wape", "bias"), np.nan) | {
            "sharpe": returns.mean() / returns.std() if returns.std() else np.nan,
            "hit_rate": np.count_nonzero(gains > 0) / bets if bets else np.nan,
            "turnover": abs(positions - held.before).sum() / gross if gross else np.nan,
            "correlation": correlation(positions, held.actual, held.weights).mean(),
            "rows": len(rows),
        }

    by_target = {
        name: scores(positions[:, [place]], rows.of_target(place)) for place, name in enumerate(targets)
    }
    return scores(positions, rows) | {"by_target": by_target}
