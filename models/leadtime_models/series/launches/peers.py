"""Forecasting a series with no value from its peers.

Each peer is forecast from its own history, under the new series' plan, and scaled by what their static
columns and earlier launches say. The forecast is the mixture of these, so it is as wide as the peers differ.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from leadtime_models.arrays import Flags
from leadtime_models.series.arrays import Floats, Indexes
from leadtime_models.series.blend.forecaster import ForecastArrays, Forecaster
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.launches.model import Launches, codes_of, levels_of, log_levels

PEERS = 24  # for each new series
_MOST_CANDIDATES = 20_000
_FEWEST_ALIKE = 12  # the nearest few alone would make too narrow a band
_SCORES = np.linspace(-3, 3, 25)  # a peer's distribution is read at these normal scores
_MASSES = np.diff(ndtr([-np.inf, *(_SCORES[1:] + _SCORES[:-1]) / 2, np.inf]))
_CELLS_A_CHUNK = 2_000_000


@dataclass(frozen=True)
class Peers:
    launches: Launches
    forecaster: Forecaster
    frame: SeriesFrame
    ended: Flags

    def forecast(
        self, frame: SeriesFrame, series: Indexes, begins: Indexes, levels: Sequence[float], summed: Flags
    ) -> ForecastArrays | None:
        """Of some series of the frame, with their totals over `summed`. None if no series has a value."""
        if not len(self._candidates[0]):
            return None
        size = max(_CELLS_A_CHUNK // (PEERS * len(_SCORES) * summed.shape[1] * frame.targets.shape[1]), 1)
        chunks = [slice(start, start + size) for start in range(0, len(series), size)]
        made = [self._chunk(frame, series[some], begins[some], levels, summed[some]) for some in chunks]
        mean, quantiles, total_mean, total_quantiles = map(np.concatenate, zip(*made, strict=True))
        return ForecastArrays(mean, quantiles, total_mean, total_quantiles)

    def _chunk(
        self, frame: SeriesFrame, series: Indexes, begins: Indexes, levels: Sequence[float], summed: Flags
    ) -> tuple[Floats, ...]:
        kinds, kind_of = np.unique(
            codes_of(frame.static[series], self.launches.edges), axis=0, return_inverse=True
        )
        peers, scales = (
            np.stack(part)[kind_of.ravel()] for part in zip(*map(self._choose, kinds), strict=True)
        )
        panel, horizon = (
            self._under_plans(frame, series.repeat(PEERS), peers.ravel()).panel(),
            summed.shape[1],
        )
        made = self.forecaster.predict(
            panel,
            np.arange(panel.n_series),
            panel.lengths,
            ndtr(_SCORES).tolist(),
            horizon,
            summed.repeat(PEERS, 0),
        )
        assert made.total_mean is not None and made.total_quantiles is not None
        curve = self.launches.curve[np.maximum(np.arange(horizon) - begins[:, None], 0)]
        factors = scales[:, :, None] * curve[:, None]  # [series, peers, steps, targets]
        means = made.mean.reshape(factors.shape) * factors
        weights = (np.abs(made.mean) + 1e-12).reshape(factors.shape) * summed[:, None, :, None]
        overall = (weights * factors).sum(2) / np.maximum(weights.sum(2), 1e-300)
        return (
            means.mean(1),
            _mixture(made.quantiles.reshape(*factors.shape, -1), factors, levels),
            (means.mean(1) * summed[..., None]).sum(1),
            _mixture(made.total_quantiles.reshape(*overall.shape, -1), overall, levels),
        )

    @cached_property
    def _candidates(self) -> tuple[Indexes, Indexes, Floats]:
        """Their places, static codes and log levels. Those still being launched serve only if they must."""
        frame, levels = self.frame, levels_of(self.frame, self.launches.recent)
        usable = ~np.isnan(levels).all(1)
        for better in (~self.ended, frame.spans.lengths > len(self.launches.curve)):
            usable &= better | ((usable & better).sum() < min(_FEWEST_ALIKE, usable.sum() / 2))
        places = np.flatnonzero(usable)
        places = places[:: -(-len(places) // _MOST_CANDIDATES) or 1]
        codes = codes_of(frame.static[places], self.launches.edges)
        return places, codes, log_levels(levels[places], self.launches.offsets)

    def _choose(self, own: Indexes) -> tuple[Indexes, Floats]:
        """The peers of a series with these static codes, and what to scale each by: [peers, targets]."""
        places, codes, logs = self._candidates
        shifts = np.zeros_like(logs)
        for effect, code, column in zip(self.launches.effects, own, codes.T, strict=True):
            if not np.isnan(effect[code]).any():  # of a value never seen, each peer's own is as good a guess
                shifts += effect[code] - np.nan_to_num(effect[column])
        distances = (codes != own) @ self.launches.mismatches
        for sharpness in (1, 0.7, 0.5, 0.35, 0.25, 0.15, 0):
            weights = np.exp(-sharpness * (distances - distances.min()))
            if weights.sum() ** 2 >= _FEWEST_ALIKE * (weights @ weights):
                break
        # Evenly through the likely levels, where random picks would leave far more noise.
        order = np.argsort((logs + shifts).sum(1), kind="stable")
        shares = np.cumsum(weights[order]) / weights.sum()
        picks = order[np.searchsorted(shares, (np.arange(PEERS) + 0.5) / PEERS)]
        luck = (logs + shifts)[picks].mean(0) - (logs + shifts).mean(0)
        return places[picks], np.exp(shifts[picks] - luck)

    def _under_plans(self, frame: SeriesFrame, series: Indexes, peers: Indexes) -> SeriesFrame:
        """Each peer's history, and then the known covariates of the new series that it stands in for."""
        context, spans = self.forecaster.context, self.frame.spans.take(peers)
        # An earlier origin would echo stored rows, and a much later one would leave no history.
        lasts = np.clip(frame.spans.lasts[series], spans.lasts, spans.lasts + context // 4)
        spans = replace(spans, firsts=np.maximum(spans.firsts, lasts + 1 - context), lasts=lasts)
        made = SeriesFrame.blank(frame.layout, spans, frame.ahead)
        made.copy_from(self.frame, np.arange(len(peers)), peers)
        ahead = np.arange(-frame.ahead, 0)
        plan = frame.steps["known"][(frame.offsets[series + 1, None] + ahead).ravel()]
        if plan.numbers.size:
            own = made.steps["known"].numbers
            planned = plan.numbers.reshape(len(peers), frame.ahead, -1)
            planned[:] = _in_own_range(planned, own, made.offsets[:-1])
        made.steps["known"][(made.offsets[1:, None] + ahead).ravel()] = plan
        return made


def _in_own_range(planned: Floats, own: Floats, heads: Indexes) -> Floats:
    """A dearer item's price would read as a steep rise, so a plan outside a peer's range moves into it."""
    low, high = (extreme.reduceat(own, heads)[:, None] for extreme in (np.fmin, np.fmax))
    usual = (
        np.add.reduceat(np.nan_to_num(own), heads) / np.add.reduceat(~np.isnan(own), heads, dtype=float)
    )[:, None]
    middle = np.nansum(planned, 1, keepdims=True) / (~np.isnan(planned)).sum(1, keepdims=True)
    is_flag = ~((planned != 0) & (planned != 1) & ~np.isnan(planned)).any(1, keepdims=True)
    moved = np.where((middle > 0) & (low > 0), planned * usual / middle, planned + usual - middle)
    return np.where(((middle < low) | (middle > high)) & ~is_flag, moved, planned)


def _mixture(quantiles: Floats, factors: Floats, levels: Sequence[float]) -> Floats:
    """From [series, peers, ..., scores] to [series, ..., levels]. Whole numbers stay whole."""
    values = np.moveaxis(quantiles * factors[..., None], 1, -2)
    values = values.reshape(*values.shape[:-2], -1)
    order = np.argsort(values)
    masses = np.cumsum(np.tile(_MASSES / PEERS, PEERS)[order], -1)
    places = np.stack([(masses < level).sum(-1) for level in levels], -1).clip(max=values.shape[-1] - 1)
    mixed = np.take_along_axis(values, np.take_along_axis(order, places, -1), -1)
    are_whole = (quantiles % 1 == 0).all((1, -1))[..., None]
    return np.where(are_whole, mixed.round(), mixed)
