"""Which series have ended, as a delisted item has, and so get no forecast."""

from __future__ import annotations

import numpy as np

from leadtime_models.arrays import Flags
from leadtime_models.series.arrays import Indexes, offsets_of
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.data.layout import Silences

_CHANCE = 1e-4  # that a live series stays silent for so long
_LONGER_THAN_EVER = 1.5  # times its longest earlier silence, which may be an off season
_NEVER = 2**31


def ended_series(frame: SeriesFrame) -> Flags:
    """[series]"""
    layout, spans = frame.layout, frame.spans
    ends, counts = np.unique(spans.lasts, return_counts=True)
    is_shared = layout.missing_rows is not None and 2 * counts.max() > len(spans.lasts)
    ended = (spans.lasts < ends[counts.argmax()] - layout.horizon) & is_shared
    if layout.silences is not None:
        silent, plausible, sold = _silences(frame)
        # The frame holds only the last steps, so what training saw of a series counts too.
        trained = np.flatnonzero(spans.codes)
        places = (spans.codes[trained] - 1).tolist()
        plausible[trained] = [layout.silences.plausible[place] for place in places]
        silent[trained] = np.maximum(
            silent[trained], ~sold[trained] * [layout.silences.so_far[p] for p in places]
        )
        ended |= silent > np.maximum(plausible, layout.horizon)
    return np.asarray(ended)


def silences_of(frame: SeriesFrame) -> Silences:
    silent, plausible, _ = _silences(frame)
    return Silences(so_far=silent.tolist(), plausible=plausible.tolist())


def _silences(frame: SeriesFrame) -> tuple[Indexes, Indexes, Flags]:
    """[series]: the zeros since the last sale, the most that its rate of sale explains, and whether it sold.

    Sales are a Poisson process whose rate is known only from their number, so that a series with few
    may stay silent for long. Gaps count neither way.
    """
    is_sale = (np.abs(frame.targets) > 0).any(axis=1)
    zeros_before = offsets_of(~is_sale & (frame.targets == 0).any(axis=1))
    sales = np.flatnonzero(is_sale)
    bounds = np.searchsorted(sales, frame.offsets)
    counts, sold = np.diff(bounds), np.diff(bounds) > 0
    at_sales = np.append(zeros_before[sales], 0)
    firsts, lasts = at_sales[bounds[:-1]], at_sales[bounds[1:] - 1]
    silent = zeros_before[frame.offsets[1:]] - np.where(sold, lasts, zeros_before[frame.offsets[:-1]])

    between = np.diff(at_sales, prepend=0)
    between[bounds] = 0
    longest = np.maximum.reduceat(between, bounds[:-1])
    by_rate = (lasts - firsts + counts) * (_CHANCE ** (-1 / np.maximum(counts - 1, 1)) - 1)
    plausible = np.where(counts > 1, np.maximum(by_rate, _LONGER_THAN_EVER * longest), _NEVER)
    return silent, np.minimum(plausible, _NEVER).astype(np.int64), sold
