"""Finding features that give the target away."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from leadtime_models.arrays import Floats, spaced
from leadtime_models.data.examples import Examples, TableLayout
from leadtime_models.errors import listing
from leadtime_models.metrics.baselines import previous_values
from leadtime_models.notices import Notice

_MOST_ROWS = 1000
_MOST_COLUMNS = 100
_EXACT = 0.002  # of the target's spread: nothing that is really forecast comes this close
_ROUNDED = 0.02  # close enough for a plain copy or sum, whose terms may have been rounded
_OF_A_STEP = 0.02  # a smooth series is close to its own lag; a leak is far closer than that


def leak_notices(rows: Examples, layout: TableLayout) -> Iterator[Notice]:
    previous = previous_values(rows)
    for place, target in enumerate(layout.targets):
        seen = np.flatnonzero(~np.isnan(rows.targets[:, place]))
        seen = seen[spaced(len(seen), _MOST_ROWS)]
        x, y = rows.inputs.numbers[seen], rows.targets[seen, place]
        culprits = _culprits(x, y, previous[seen, place])
        # Any category may name series that the spec does not, and the culprit be a lag within them.
        regrouped = (previous_values(replace(rows, series=codes)) for codes in rows.inputs.codes.T[:8])
        if culprits and all(_culprits(x, y, each[seen, place]) for each in regrouped):
            names = listing([layout.numbers[column] for column in culprits], 12)
            message = (
                f"Target {target!r} can be worked out almost exactly from {names}. If those values are not "
                "known when you predict, these scores will not hold: leave them out of features."
            )
            yield Notice(code="leak", message=message)


def _culprits(x: Floats, y: Floats, previous: Floats) -> list[int]:
    """Columns that give the target by a sum, by a product, or (one alone) by any rising or falling curve."""
    columns = np.flatnonzero(np.isnan(x).mean(0) < 0.5)
    x = x[:, columns]
    if len(y) < 12 or not len(columns) or not np.ptp(y):
        return []
    found = _by_sum(x, y, previous)
    if not found and (y > 0).mean() > 0.5:
        positive, kept = np.flatnonzero((x > 0).mean(0) > 0.5), y > 0
        logs = [np.log(np.where(a > 0, a, np.nan)) for a in (x[kept][:, positive], y[kept], previous[kept])]
        found = [positive[column] for column in _by_sum(*logs)]
    return [int(columns[column]) for column in found or _by_curve(x, y, previous)]


def _by_sum(x: Floats, y: Floats, previous: Floats) -> list[int]:
    gaps = np.isnan(x)
    columns = np.arange(x.shape[1])
    if (~gaps.any(1)).sum() < len(y) / 4:  # too few whole rows: keep the fullest columns instead
        columns = columns[gaps.mean(0) < 0.02]
    whole = ~gaps[:, columns].any(1)
    x, steps, y = x[whole][:, columns], (y - previous)[whole], y[whole]
    if len(y) < 10 or not y.std():
        return []
    spreads = x.std(0)
    z, target = np.nan_to_num((x - x.mean(0)) / spreads, posinf=0, neginf=0), (y - y.mean()) / y.std()
    chosen = np.argsort(-abs(target @ z))[: min(_MOST_COLUMNS, len(y) // 3)]
    step = np.sqrt(np.nan_to_num(steps**2).mean()) / y.std()
    slopes, error = _least_squares(z[:, chosen], target)
    if error > min(_ROUNDED, _OF_A_STEP * step):
        return []
    chosen = chosen[abs(slopes) > max(error, 1e-6)]
    slopes, error = _least_squares(z[:, chosen], target)
    plain = np.allclose(abs(slopes) * y.std() / spreads[chosen], 1, atol=0.02)
    return sorted(columns[chosen]) if error < (_ROUNDED if plain else _EXACT) else []


def _least_squares(z: Floats, target: Floats) -> tuple[Floats, float]:
    slopes = np.linalg.solve(z.T @ z + 1e-9 * len(z) * np.eye(z.shape[1]), target @ z)
    return slopes, float((target - z @ slopes).std())


def _by_curve(x: Floats, y: Floats, previous: Floats) -> list[int]:
    moves = (y - previous)[~np.isnan(previous)]
    if len(np.unique(y)) < 20 or not len(moves) or min((moves > 0).mean(), (moves < 0).mean()) < 0.1:
        return []  # few values, or a target that only ever rises, would agree with many columns by nature
    changes = np.diff(x[np.argsort(y)], axis=0)
    ups, downs = (changes > 0).sum(0), (changes < 0).sum(0)
    return list(np.flatnonzero((np.minimum(ups, downs) == 0) & (np.maximum(ups, downs) >= 19)))
