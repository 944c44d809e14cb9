"""What the smoothing baseline regresses on: known columns, their bends, and their values a step before."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from leadtime_models.series.forecasters.kernels import kernels
from leadtime_models.series.forecasters.protocol import Floats, Indexes
from leadtime_models.series.forecasters.smoothing import History, whitening
from leadtime_models.series.forecasters.warping import observe_habits

MOST_REGRESSORS = 16
REGRESSOR_CELLS = 1_500_000  # bounds regressors x steps x steps, which is their work in one forecast
SLOW_STEPS = 12
MOST_TRIED = 48
LEAST_GAIN = 0.003  # of the squared error
LEAST_EVIDENCE = 8.0  # chi-squared, on one degree of freedom


class Form(IntEnum):
    PLAIN = 0
    BENT = 1  # for effects that rise on both sides, as that of temperature on power
    BEFORE = 2  # for effects that linger or rebound, as after a promotion
    SLOW = 3  # for effects that build up, as in a building that warms


def regressors_of(known: Floats, chosen: Indexes) -> Floats:
    """[regressors, windows, steps] from [windows, steps, columns]. `chosen` has (column, form) rows."""
    regressors = known.transpose(2, 0, 1)[chosen[:, 0]]
    for values, form in zip(regressors, chosen[:, 1].tolist(), strict=True):
        if form == Form.BENT:
            values[:] = np.sqrt(1 + values**2)
        elif form == Form.BEFORE:
            values[:, 1:] = values[:, :-1].copy()
        elif form == Form.SLOW:
            sums = np.cumsum(values - values[:, :1], 1)
            sums[:, SLOW_STEPS:] -= sums[:, :-SLOW_STEPS].copy()
            values[:] = values[:, :1] + sums / SLOW_STEPS
    return np.ascontiguousarray(regressors)


def choose_regressors(
    known: Floats, waves: int, histories: Floats, periods: list[int], share: float
) -> Indexes:
    """Forward selection on windows [windows, steps] of one target, each worth `share` of a separate one."""
    steps = histories.shape[1]
    most = min(max(REGRESSOR_CELLS // steps**2, 4), MOST_REGRESSORS)
    columns = _likeliest(known[..., : known.shape[2] - waves], histories)
    pairs = [(column, form) for form in Form for column in columns]
    pairs += [(column, Form.PLAIN) for column in range(known.shape[2] - waves, known.shape[2])]
    tried = np.array(pairs, np.int64).reshape(-1, 2)
    if not len(tried):
        return tried
    products, count = _products(regressors_of(known, tried), histories, periods)
    chosen: list[int] = []
    sizes = products.diagonal()[:-1].copy()
    while len(chosen) < most - (len(columns) > 1):
        left = products.diagonal()[:-1]
        gains = (left > 1e-3 * sizes) * products[-1, :-1] ** 2 / (left * products[-1, -1] + 1e-12)
        best = int(np.argmax(gains * np.where(tried[:, 1] == Form.PLAIN, 1, 0.9)))
        if gains[best] < max(LEAST_GAIN, LEAST_EVIDENCE / max(share * count, 1)):
            break
        chosen.append(best)
        products = products - np.outer(products[best], products[best]) / products[best, best]
    # A column with no common effect may still have one of its own in each series, or later on.
    others = [place for place in range(len(columns)) if place not in chosen]
    return tried[(chosen + others)[:most]]


def _likeliest(known: Floats, histories: Floats) -> Indexes:
    """The columns, by how well their moves go with the target's."""
    moves, changes = np.diff(known, axis=1), np.nan_to_num(np.diff(histories, axis=1)).astype(np.float64)
    changes /= np.abs(changes).mean(1, keepdims=True) + 1e-30
    strength = np.abs(np.einsum("wsk,ws->k", moves, changes)) / np.sqrt((moves**2).sum((0, 1)) + 1e-9)
    return np.argsort(-strength, kind="stable")[:MOST_TRIED]


def _products(regressors: Floats, histories: Floats, periods: list[int]) -> tuple[Floats, float]:
    """Sums of products of the whitened regressors and target, which comes last, and their number of terms."""
    steps = histories.shape[1]
    parts, warp = kernels(steps, periods), observe_habits(histories).warp(histories)
    history = History.of(warp.apply(histories), regressors)
    whiten = whitening(parts.usual @ parts.by_lag, steps).T.astype(np.float32)
    columns = np.concatenate([history.covariates, history.values[None]]) @ whiten * history.inside
    columns[-1] /= np.sqrt((columns[-1] ** 2).sum(1) / np.maximum(history.degrees, 1))[:, None] + 1e-6
    flat = columns.reshape(len(columns), -1).astype(np.float64)
    return flat @ flat.T, float(history.degrees.sum())
