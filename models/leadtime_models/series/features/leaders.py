"""Leading indicators: past-only columns and other targets whose moves a target repeats some steps later.

Both sides are whitened by the target's smoother, so that shared trends and seasons are no evidence.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leadtime_models import presets
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.features.formulas import Features
from leadtime_models.series.smoothing.process import Smoother


@dataclass(frozen=True)
class Leaders:
    """One target's. Columns count the targets, then the past-only covariates."""

    columns: Indexes
    lags: Indexes
    caution: float = presets.Leaders.caution

    def lags_by_name(self, names: list[str]) -> dict[str, list[int]]:
        return {names[column]: sorted(self.lags[self.columns == column].tolist()) for column in self.columns}

    def move(self, features: Features, candidates: Floats, smoother: Smoother) -> Floats:
        """[windows, horizon]: how far their latest steps would move the forecast, had the smoother seen them.

        `candidates` is [windows, steps, columns], oldest first. Each window has slopes of its own.
        """
        if not len(self.lags):
            return np.zeros_like(features.base)
        history, whiten = features.history, smoother.factors.whiten[0]

        def carried(values: Floats) -> Floats:
            return np.asarray(values[:, :1] + (values - values[:, :1]) @ smoother.main_filter)

        inside = history.seen & (np.arange(smoother.steps) < history.lengths[:, None] - self.lags.max())
        news, moves = [], []
        for leader, lag in zip(_scaled(candidates[..., self.columns]), self.lags, strict=True):
            lagged = np.pad(leader[:, lag:], ((0, 0), (0, lag)), "edge")
            news.append(_news(lagged, whiten) * inside)
            ahead = np.hstack([leader[:, lag - 1 :: -1], carried(leader)])[:, : smoother.horizon]
            moves.append(ahead - carried(lagged))
        rows, own = np.stack(news, 1), _news(features.smoothed.adjusted, whiten) * inside
        products, together = rows @ rows.swapaxes(1, 2), rows @ own[..., None]
        slopes = np.linalg.solve(products + (1e-2 * products + 1e-6) * np.eye(len(news)), together)
        # Slopes that the window barely supports are shrunk to nothing.
        explained, left = (slopes * together).sum(1), np.maximum(inside.sum(1, keepdims=True) - len(news), 1)
        by_chance = len(news) * ((own**2).sum(1, keepdims=True) - explained) / left
        kept = (1 - self.caution * by_chance / (explained + 1e-30)).clip(0, 1) * (left > len(news))
        return np.asarray(kept * (slopes * np.stack(moves, 1)).sum(1), np.float32)


def find_leaders(candidates: Floats, smoothers: list[Smoother], share: float) -> list[Leaders]:
    """For each target, or none at all. Each window of `candidates` is worth `share` of a separate one."""
    if candidates.shape[2] == 1:
        return []
    columns, seen = _scaled(candidates), ~np.isnan(candidates[:, ::-1])
    found = [
        _leaders_of(columns, target, seen[..., target], smoother, share)
        for target, smoother in enumerate(smoothers)
    ]
    return found if any(len(one.lags) for one in found) else []


def _leaders_of(columns: Floats, target: int, seen: Floats, smoother: Smoother, share: float) -> Leaders:
    """By orthogonal matching pursuit, over every other column at every lag."""
    preset = presets.Leaders
    longest = min(max(2 * smoother.horizon, preset.sure_lags), smoother.steps // 3)
    steps = smoother.steps - longest
    news = _news(columns, smoother.factors.whiten[0]) * seen
    sizes = np.abs(news).sum(2, keepdims=True) / np.maximum(seen.sum(1, keepdims=True), 1)
    news = (news / (sizes + 1e-6)).clip(-preset.farthest, preset.farthest)
    left = own = news[target, :, :steps].flatten()
    news[target] = 0
    by_lag = np.lib.stride_tricks.sliding_window_view(news[..., 1:], steps, 2)
    sizes = np.sqrt((news[..., :steps] ** 2).sum((1, 2)))[:, None] + 1e-6
    least = max(preset.least_correlation, preset.threshold / np.sqrt(share * seen[:, :steps].sum() + 1))
    chosen: list[tuple[int, int]] = []
    while len(chosen) < preset.most:
        products = np.einsum("cwls,ws->cl", by_lag, left.reshape(-1, steps))
        correlations = np.abs(products) / sizes / (np.linalg.norm(left) + 1e-6)
        if correlations.max() < least:
            break
        chosen.append(divmod(int(correlations.argmax()), longest))
        rows = np.column_stack([by_lag[column, :, lag].ravel() for column, lag in chosen])
        left = own - rows @ np.linalg.lstsq(rows, own)[0]
    places, lags = np.array(chosen, np.int64).reshape(-1, 2).T
    return Leaders(places, lags + 1)


def _scaled(candidates: Floats) -> Floats:
    """[columns, windows, steps], newest first, of a mean size of 1. A gap has the value before it."""
    columns = candidates.transpose(2, 0, 1)
    seen = ~np.isnan(columns)
    places = np.maximum.accumulate(np.where(seen, np.arange(seen.shape[2]), seen.argmax(2)[..., None]), 2)
    columns = np.nan_to_num(np.take_along_axis(columns, places[..., ::-1], 2))
    columns = columns - columns[..., :1]
    return np.asarray(columns / (np.abs(columns).mean(2, keepdims=True) + 1e-30), np.float32)


def _news(values: Floats, whiten: Floats) -> Floats:
    return np.asarray((values - values[..., :1]) @ whiten)
