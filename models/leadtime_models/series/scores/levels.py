"""Forecasting every level from an origin in the past, and scoring it beside the baselines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add

import numpy as np

from leadtime_models import presets
from leadtime_models.arrays import spaced
from leadtime_models.metrics.scorecard import Scorecard
from leadtime_models.metrics.sums import LEVELS, Grouped
from leadtime_models.presets import GroupSettings
from leadtime_models.report import LevelScores
from leadtime_models.series.arrays import Floats, Indexes, offsets_of
from leadtime_models.series.blend.forecaster import ForecastArrays, Forecaster
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.fitted import FittedSeries
from leadtime_models.series.hierarchy.distributions import GroupMoments, Shapes
from leadtime_models.series.hierarchy.membership import SummingMatrix
from leadtime_models.series.hierarchy.model import Groups
from leadtime_models.series.hierarchy.reconciling import Cohort, Reconciled, Reconciliation, shifted
from leadtime_models.series.hierarchy.sums import Summing
from leadtime_models.series.panel import Panel
from leadtime_models.series.quantiles import QuantileGrid
from leadtime_models.series.scores.baselines import baseline_context
from leadtime_models.series.scores.windows import METRICS, ScoredWindows

BY_LEVEL = "level"  # among a scorecard's groupings


@dataclass(frozen=True)
class PastForecast:
    """A cohort's forecast under the plan that came true, before it is reconciled."""

    cohort: Cohort
    grid: QuantileGrid
    members: ForecastArrays  # on the grid
    actual: Floats  # [series, horizon, targets]
    _by_trust: dict[tuple[int, float], GroupMoments] = field(default_factory=dict)

    @classmethod
    def of(cls, forecaster: Forecaster, cohort: Cohort, panel: Panel, threads: int = 1) -> PastForecast:
        windows, grid = (cohort.series, cohort.origins), forecaster.grid
        members = forecaster.predict(panel, *windows, grid.levels, panel.horizon, threads=threads)
        return cls(cohort, grid, members, panel.targets[panel.rows_ahead(*windows, panel.horizon)])

    @cached_property
    def chosen(self) -> Indexes:
        """The groups that are scored: all of a level's, or a fair sample where they are many."""
        sizes = np.bincount(self.cohort.membership.levels)
        firsts = zip(offsets_of(sizes), sizes.tolist(), strict=False)
        return np.concatenate([first + spaced(size, presets.Groups.most_scored) for first, size in firsts])

    @cached_property
    def scored(self) -> SummingMatrix:
        return self.cohort.membership.take(self.chosen)

    @cached_property
    def sums(self) -> ScoredWindows:
        """The scored groups, with what happened."""
        cohort, layout = self.cohort, self.cohort.frame.layout
        steps = min(baseline_context(layout.seasons), int(cohort.origins.max()))
        summing = Summing(cohort.frame, cohort.series, self.scored.matrix, cohort.origin, GroupSettings())
        frame = summing.frame(cohort.origin - steps, cohort.origin + layout.horizon - 1)
        groups = np.arange(len(frame.spans.ids))
        return ScoredWindows.of(frame.panel(), frame.keys(), groups, 0 * groups + steps, layout.horizon)

    def _moments(self, reconciliation: Reconciliation, target: int) -> GroupMoments:
        if (key := (target, reconciliation.groups.trusts[target])) not in self._by_trust:
            before, bounds = self.members.quantiles[:, :, target], self.cohort.frame.layout.limits[target]
            after = shifted(before, reconciliation.shifts[..., target], self.grid, *bounds)
            mean = self.members.mean[..., target] + after @ self.grid.mean - before @ self.grid.mean
            self._by_trust[key] = GroupMoments.of(self.scored, mean, Shapes.of(after, self.grid), self.grid)
        return self._by_trust[key]

    def forecast(
        self, reconciliation: Reconciliation, target: int, widening: Floats | float
    ) -> tuple[Floats, Floats]:
        """The scored groups' means, and their quantiles on the grid."""
        moments = self._moments(reconciliation, target)
        correlations = correlations_of(reconciliation.groups, self.cohort, target)
        widening = widening * reconciliation.widening(correlations, target)[self.chosen, :, None]
        low, high = (moments.counts[:, None] * bound for bound in self.cohort.frame.layout.limits[target])
        return moments.mean, moments.quantiles(correlations[self.chosen], widening, low, high)

    def level_sums(self, reconciliation: Reconciliation, names: Sequence[str]) -> Grouped:
        """For a scorecard with these names."""
        groups, means, quantiles = reconciliation.groups, [], []
        for target in range(len(groups.trusts)):
            widening = np.stack([level.widening[target] for level in groups.levels])[self.scored.levels]
            mean, on_grid = self.forecast(reconciliation, target, widening)
            means.append(mean)
            quantiles.append(on_grid @ self.grid.at_levels(LEVELS))
        made = ForecastArrays(np.stack(means, 2), np.stack(quantiles, 2))
        card = self.sums.scorecard(made, series_keys=self.scored.levels)
        by_level = card.by["series"]
        absent = np.zeros_like(by_level.sums[:, 0])
        sums = [by_level.sums[:, card.names.index(name)] if name in card.names else absent for name in names]
        return Grouped(by_level.keys, np.stack(sums, 1))


Validated = tuple[PastForecast, Reconciliation]


def correlations_of(groups: Groups, cohort: Cohort, target: int) -> Floats:
    """[groups of the cohort]"""
    pairs = zip(groups.levels, cohort.places(groups), strict=True)
    return np.concatenate([level.correlations[target, places] for level, places in pairs])


def reconciled_for(model: FittedSeries, frame: SeriesFrame, windows: ScoredWindows) -> Forecaster:
    """The forecaster as it is served. An origin that few windows share is not worth a forecast of all."""
    if (groups := model.groups) is None or not groups.trusts.any():
        return model.forecaster
    most = min(2 * len(windows.series) // len(frame.spans.ids) + 1, presets.Groups.most_scored_origins)
    cohorts = _cohorts(groups, frame, windows, most)
    return Reconciled.by(
        model.forecaster, (Reconciliation.of(groups, model.forecaster, one) for one in cohorts)
    )


def validated_at(model: FittedSeries, frame: SeriesFrame, windows: ScoredWindows) -> list[Validated]:
    """From the origin that most of the windows share; none for a model with no groups."""
    if (groups := model.groups) is None:
        return []
    pasts = [
        PastForecast.of(model.forecaster, one, windows.panel) for one in _cohorts(groups, frame, windows, 1)
    ]
    return [(past, Reconciliation.of(groups, model.forecaster, past.cohort, past.members)) for past in pasts]


def _cohorts(groups: Groups, frame: SeriesFrame, windows: ScoredWindows, most: int) -> Iterator[Cohort]:
    origins, counts = np.unique(frame.spans.firsts[windows.series] + windows.origins, return_counts=True)
    for origin in origins[np.argsort(-counts, kind="stable")[:most]].tolist():
        if cohort := Cohort.at(frame, origin, groups.columns, groups.types):
            yield cohort


def with_levels(card: Scorecard, forecasts: Sequence[Validated]) -> Scorecard:
    sums = [past.level_sums(reconciliation, card.names) for past, reconciliation in forecasts]
    return replace(card, by=card.by | {BY_LEVEL: reduce(add, sums)}) if sums else card


def level_scores(card: Scorecard, levels: Sequence[list[str]]) -> list[LevelScores]:
    found = card.breakdown(BY_LEVEL, METRICS) if BY_LEVEL in card.by else {}
    return [LevelScores(by=levels[place], **scores) for place, scores in found.items()]
