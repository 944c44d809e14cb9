"""Shuffling a series model's features among validation windows, for their importance."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from leadtime_models.arrays import spaced
from leadtime_models.metrics.importance import permutation_importance, sample_size
from leadtime_models.report import Importance
from leadtime_models.series.arrays import Indexes, offsets_of, runs
from leadtime_models.series.blend.forecaster import Forecaster
from leadtime_models.series.panel import Panel, PanelColumns
from leadtime_models.series.scores.windows import ScoredWindows

_FEWEST_WINDOWS, _MOST_WINDOWS = 16, 256


def importance(
    forecaster: Forecaster, windows: ScoredWindows, features: list[str], ids: list[str]
) -> list[Importance]:
    """Largest first. What varies in time is shuffled within its series, and the rest among the series."""
    if not features:
        return []
    count = sample_size(len(features), windows.horizon, _FEWEST_WINDOWS, _MOST_WINDOWS)
    sample = windows[spaced(len(windows.series), count)]
    intact = _cut_out(sample, forecaster.context)

    def loss(panel: Panel) -> float:
        return intact.loss(replace(intact, panel=panel).predict(forecaster))

    shuffled = ((name, loss(panel)) for name, panel in _shuffled(intact.panel, sample, ids))
    return permutation_importance(features, loss(intact.panel), shuffled)


def _cut_out(windows: ScoredWindows, context: int) -> ScoredWindows:
    """Each window as a series of its own, so that a shuffle copies little."""
    panel, series = windows.panel, windows.series
    before = np.minimum(windows.origins, context)
    sizes = before + 2 * panel.horizon
    rows = runs(panel.offsets[series] + windows.origins - before, sizes)
    rows = np.minimum(rows, np.repeat(panel.offsets[series + 1] - 1, sizes))
    small = replace(
        panel,
        offsets=offsets_of(sizes),
        lengths=before + panel.horizon,
        targets=panel.targets[rows],
        weights=None if panel.weights is None else panel.weights[rows],
        known=_take(panel.known, rows),
        past=_take(panel.past, rows),
        static=_take(panel.static, series),
        series_codes=panel.series_codes[series],
        time_index=panel.time_index[rows],
    )
    return replace(
        windows, panel=small, series=np.arange(len(series)), origins=before, scales=windows.scales[series]
    )


def _shuffled(small: Panel, source: ScoredWindows, ids: list[str]) -> Iterator[tuple[str, Panel]]:
    random, whole = np.random.default_rng(0), source.panel
    series = np.repeat(source.series, np.diff(small.offsets))
    donor_rows = whole.offsets[series] + random.integers(whole.lengths[series])
    donor_series = random.integers(whole.n_series, size=small.n_series)
    if len(ids) == 1 and whole.n_series > 1:
        yield ids[0], replace(small, series_codes=whole.series_codes[donor_series])
    for role, donors in (("known", donor_rows), ("past", donor_rows), ("static", donor_series)):
        inputs, others = getattr(small, role), getattr(whole, role)
        for part, names in (("numbers", inputs.number_names), ("codes", inputs.code_names)):
            for place, name in enumerate(names):
                values = getattr(inputs, part).copy()
                values[:, place] = getattr(others, part)[donors, place]
                yield name, replace(small, **{role: replace(inputs, **{part: values})})


def _take(inputs: PanelColumns, rows: Indexes) -> PanelColumns:
    return replace(inputs, numbers=inputs.numbers[rows], codes=inputs.codes[rows])
