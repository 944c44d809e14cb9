"""Explaining a forecast by running the served model again with causes left out.

A cause's part is what the forecast would lose if it alone were at its usual value. Each such run costs a
forecast, so only a series' largest causes get one, and the smoother's account stands in for the others.
Stored versions rely on these rules and numbers, and on those of `scenarios.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from leadtime_models.series.arrays import Floats
from leadtime_models.series.blend.forecaster import Forecaster
from leadtime_models.series.explain.scenarios import Scenarios
from leadtime_models.series.explain.structure import Structure, StructureReader
from leadtime_models.series.fitted import FittedSeries
from leadtime_models.series.forecasting import OTHER, ForecastPlan, predict
from leadtime_models.series.requests.window import Window

_MOST_RUNS = 2  # with these, an explained forecast costs under five plain ones
_OWN_NAMES = ("base", "season", "holidays", OTHER)


def n_parts(model: FittedSeries) -> int:
    return len(_OWN_NAMES) + len(model.layout.known.names)


def parts_of(
    model: FittedSeries, plan: ForecastPlan, forecaster: Forecaster, mean: Floats
) -> dict[str, Floats]:
    """Parts like `mean`, which is [series, steps, targets]. What they leave of it is `other`."""
    scenarios, steps, targets = Scenarios(plan, forecaster), mean.shape[1], range(mean.shape[2])
    floors = np.stack([plan.frame.floors(target) for target in targets], 1)[:, None]

    def mean_of(scenario: ForecastPlan, by: Forecaster = scenarios.forecaster) -> Floats:
        return np.asarray(np.maximum(predict(model, scenario, by).mean, floors))

    # Over the whole horizon, so that the base does not depend on which steps are asked for.
    every_step = np.ones(scenarios.rows.shape, bool)
    at_usual = scenarios.without(np.ones((len(mean), scenarios.n_causes), bool))
    reader = StructureReader(scenarios, at_usual.panel)
    usual = mean_of(
        replace(at_usual, window=Window(every_step, every_step, every_step, [])), reader.forecaster
    )
    structures = [reader.structure(target) for target in targets]
    base = np.stack(
        [_base(usual[..., t], structures[t], forecaster.featurizer.lookback.periods) for t in targets], 2
    )
    base = base.clip(floors, [high for _, high in plan.panel.bounds])

    usual = usual[:, :steps]
    effects = _effects(scenarios, structures, np.maximum(mean, floors), usual, mean_of)
    parts = {"base": base[:, :steps], "season": usual - base[:, :steps], "holidays": effects[:, :, -1]}
    known = model.layout.known.names
    for name in sorted(known, key=model.spec.known_future.index):
        column = name
        while column in _OWN_NAMES or column in parts or (column != name and column in known):
            column += "_"
        parts[column] = effects[:, :, known.index(name)]
    return parts


def _effects(
    scenarios: Scenarios,
    structures: list[Structure],
    mean: Floats,
    usual: Floats,
    mean_of: Callable[[ForecastPlan], Floats],
) -> Floats:
    """[series, steps, causes, targets]"""
    steps = mean.shape[1]
    unusual = scenarios.unusual[:, :steps]
    effects = np.nan_to_num(np.stack([one.effects[:, :steps] for one in structures], 3))
    effects *= unusual[..., None] & (mean != usual)[:, :, None]
    expected = np.nan_to_num(np.stack([(one.planned - one.usual)[:, :steps] for one in structures], 2))
    overlap = expected - effects.sum(2)

    counts = unusual.sum(1)
    sizes = (np.abs(effects) / (np.abs(effects).sum((1, 2), keepdims=True) + 1e-30)).sum((1, 3))
    sizes[:, -1] = -1e-9  # holidays come last, since no change of plan can be compared with their part
    ranks = np.argsort(np.argsort(np.where(counts > 0, -sizes / np.maximum(counts, 1), 1), kind="stable"))
    most_causes = int((counts > 0).sum(1).max())
    for rank in range(min(most_causes, _MOST_RUNS)):
        chosen = (ranks == rank) & (counts > 0)
        losses = mean - (usual if most_causes == 1 else mean_of(scenarios.without(chosen)))
        np.copyto(effects, losses[:, :, None], where=(chosen[:, None] & unusual)[..., None])

    # The causes that had no run take their share of what the learners add to the smoother's account.
    total = np.abs(effects).sum(2) + 1e-30
    added = ((mean - usual - effects.sum(2) - overlap) / total).clip(-0.5, 0.5)
    return np.asarray(effects + (ranks >= _MOST_RUNS)[:, None, :, None] * np.abs(effects) * added[:, :, None])


def _base(usual: Floats, structure: Structure, periods: list[int]) -> Floats:
    """The smoother's, plus what the learners add to it on average over a season."""
    horizon = usual.shape[1]
    width = max((period for period in periods if period <= horizon), default=horizon if periods else 1)
    sums = np.pad(np.cumsum(usual - structure.usual, 1), [(0, 0), (1, 0)])
    starts = np.clip(np.arange(horizon) - width // 2, 0, horizon - width)
    base = structure.base + (sums[:, starts + width] - sums[:, starts]) / width
    is_constant = (usual == usual[:, :1]).all(1, keepdims=True)  # as a series that has stopped is
    return np.where(is_constant | ~np.isfinite(base), usual, base)
