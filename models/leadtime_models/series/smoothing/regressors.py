"""What the smoother regresses on: known columns, their bends, and their values a step before."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from leadtime_models import presets
from leadtime_models.presets import SmoothingSettings
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.smoothing.context import Context
from leadtime_models.series.smoothing.kernels import kernel_prior
from leadtime_models.series.smoothing.process import whitening
from leadtime_models.series.smoothing.warping import profile_of


class Form(IntEnum):
    PLAIN = 0
    BENT = 1  # for effects that rise on both sides, as that of temperature on power
    BEFORE = 2  # for effects that linger or rebound, as after a promotion
    SLOW = 3  # for effects that build up, as in a building that warms


def regressors_of(known: Floats, chosen: Indexes, slow_steps: int) -> Floats:
    """[regressors, windows, steps] from [windows, steps, columns]. `chosen` has (column, form) rows."""
    regressors = known.transpose(2, 0, 1)[chosen[:, 0]]
    for values, form in zip(regressors, chosen[:, 1].tolist(), strict=True):
        if form == Form.BENT:
            values[:] = np.sqrt(1 + values**2)
        elif form == Form.BEFORE:
            values[:, 1:] = values[:, :-1].copy()
        elif form == Form.SLOW:
            sums = np.cumsum(values - values[:, :1], 1)
            sums[:, slow_steps:] -= sums[:, :-slow_steps].copy()
            values[:] = values[:, :1] + sums / slow_steps
    return np.ascontiguousarray(regressors)


def choose_regressors(
    known: Floats, waves: int, histories: Floats, periods: list[int], share: float
) -> tuple[Indexes, Floats]:
    """Forward selection on windows [windows, steps] of one target, each worth `share` of a separate one.

    Also gives the largest t-statistic of each column that was chosen.
    """
    steps = histories.shape[1]
    most = min(max(presets.Covariates.regressor_cells // steps**2, 4), presets.Covariates.most_regressors)
    columns = _likeliest(known[..., : known.shape[2] - waves], histories)
    pairs = [(column, form) for form in Form for column in columns]
    pairs += [(column, Form.PLAIN) for column in range(known.shape[2] - waves, known.shape[2])]
    tried = np.array(pairs, np.int64).reshape(-1, 2)
    evidence = np.zeros(known.shape[2])
    if not len(tried):
        return tried, evidence
    products, count = _products(regressors_of(known, tried, SmoothingSettings.slow_steps), histories, periods)
    chosen: list[int] = []
    sizes = products.diagonal()[:-1].copy()
    while len(chosen) < most - (len(columns) > 1):
        left = products.diagonal()[:-1]
        gains = (left > 1e-3 * sizes) * products[-1, :-1] ** 2 / (left * products[-1, -1] + 1e-12)
        best = int(np.argmax(gains * np.where(tried[:, 1] == Form.PLAIN, 1, 0.9)))
        if gains[best] < max(
            presets.Covariates.least_gain, presets.Covariates.least_evidence / max(share * count, 1)
        ):
            break
        chosen.append(best)
        evidence[tried[best, 0]] = max(evidence[tried[best, 0]], np.sqrt(gains[best] * share * count))
        products = products - np.outer(products[best], products[best]) / products[best, best]
    # A column with no common effect may still have one of its own in each series, or later on.
    others = [place for place in range(len(columns)) if place not in chosen]
    return tried[(chosen + others)[:most]], evidence


def _likeliest(known: Floats, histories: Floats) -> Indexes:
    """The columns, by how well their moves go with the target's."""
    moves, changes = np.diff(known, axis=1), np.nan_to_num(np.diff(histories, axis=1)).astype(np.float64)
    changes /= np.abs(changes).mean(1, keepdims=True) + 1e-30
    strength = np.abs(np.einsum("wsk,ws->k", moves, changes)) / np.sqrt((moves**2).sum((0, 1)) + 1e-9)
    return np.argsort(-strength, kind="stable")[: presets.Covariates.most_tried]


def _products(regressors: Floats, histories: Floats, periods: list[int]) -> tuple[Floats, float]:
    """Sums of products of the whitened regressors and target, which comes last, and their number of terms."""
    steps = histories.shape[1]
    prior, warp = kernel_prior(steps, periods), profile_of(histories).warp(histories)
    history = Context.of(warp.apply(histories), regressors)
    whiten = whitening(prior.usual @ prior.by_lag + SmoothingSettings.level_variance, steps).T.astype(
        np.float32
    )
    columns = np.concatenate([history.covariates, history.values[None]]) @ whiten * history.inside
    columns[-1] /= np.sqrt((columns[-1] ** 2).sum(1) / np.maximum(history.degrees, 1))[:, None] + 1e-6
    flat = columns.reshape(len(columns), -1).astype(np.float64)
    return flat @ flat.T, float(history.degrees.sum())
