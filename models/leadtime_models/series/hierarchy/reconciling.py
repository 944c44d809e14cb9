"""Reconciling series with their groups' own forecasts, by weighted least squares (Hyndman et al. 2016).

Only the series move, and a group's mean is always the sum of theirs. The moves are found under a reference
plan, the recent past over again. So they depend on history alone: a series' forecast needs no other's plan.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from leadtime_models.arrays import fields_of
from leadtime_models.series.arrays import Floats, Indexes, distinct, has_target, offsets_of
from leadtime_models.series.blend.forecaster import ForecastArrays, Forecaster
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.series.hierarchy.distributions import deviation, group_variance, moved
from leadtime_models.series.hierarchy.membership import Membership, labels_of
from leadtime_models.series.hierarchy.model import Groups
from leadtime_models.series.hierarchy.sums import Summing
from leadtime_models.series.panel import Panel
from leadtime_models.series.quantiles import QuantileGrid


@dataclass(frozen=True)
class Cohort:
    """The series of a frame that can be forecast from one origin, with their groups."""

    frame: SeriesFrame
    origin: int  # the tick of the first step ahead
    series: Indexes
    membership: Membership

    @classmethod
    def at(
        cls, frame: SeriesFrame, origin: int, levels: list[list[str]], types: dict[str, str]
    ) -> Cohort | None:
        steps, heads = origin - frame.spans.firsts, frame.offsets[:-1]
        values_before = offsets_of(has_target(frame.targets))
        has_values = values_before[heads + steps.clip(0, frame.spans.lengths)] > values_before[heads]
        if not len(series := np.flatnonzero(has_values & (steps <= frame.spans.lengths))):
            return None
        return cls(frame, origin, series, Membership.of(labels_of(frame, types).take(series), levels))

    @property
    def origins(self) -> Indexes:
        """As a panel counts them."""
        return self.origin - self.frame.spans.firsts[self.series]

    def places(self, groups: Groups) -> list[Indexes]:
        """For each level, where its groups are among the trained ones, or -1."""
        pairs = zip(groups.levels, self.membership.ids, strict=True)
        return [level.ids.places_of(ids) for level, ids in pairs]

    def under_reference_plan(self, context: int) -> SeriesFrame:
        """Its series up to the origin. Known columns repeat their last whole seasons."""
        layout, spans = self.frame.layout, self.frame.spans.take(self.series)
        firsts, lasts = np.maximum(spans.firsts, self.origin - context), 0 * spans.lasts + self.origin - 1
        frame = SeriesFrame.blank(layout, replace(spans, firsts=firsts, lasts=lasts), layout.horizon)
        frame.copy_from(self.frame, np.arange(len(self.series)), self.series)
        lengths, steps, season = frame.spans.lengths[:, None], np.arange(layout.horizon), layout.seasons[0]
        lags, ends = (
            np.minimum(-(-layout.horizon // season) * season, lengths),
            frame.offsets[:-1, None] + lengths,
        )
        known = frame.steps["known"]
        known[(ends + steps).ravel()] = known[(ends - lags + steps % lags).ravel()]
        return frame


@dataclass(frozen=True)
class Reconciliation:
    """How a cohort's groups, forecast in their own right, differ from the sums of their members."""

    groups: Groups
    cohort: Cohort
    own: Indexes  # the groups that have such a forecast
    leeway: Floats  # [series, horizon, targets]
    differences: Floats  # [own, horizon, targets]
    variances: Floats  # [3, own, horizon, targets]: their own, then their members' apart and together

    @classmethod
    def of(
        cls,
        groups: Groups,
        forecaster: Forecaster,
        cohort: Cohort,
        members: ForecastArrays | None = None,
        threads: int = 1,
    ) -> Reconciliation:
        """`members` is the cohort's forecast on the grid, if there is one. It serves unless it has a plan."""
        layout, membership, grid = cohort.frame.layout, cohort.membership, forecaster.grid
        pairs = list(zip(groups.levels, cohort.places(groups), strict=True))
        codes = np.concatenate([level.codes[places] for level, places in pairs])
        trained_counts = np.concatenate([level.counts[places] for level, places in pairs])
        own = np.flatnonzero(
            (codes > 0) & (membership.counts >= groups.settings.least_present * trained_counts)
        )
        if groups.forecaster is None or not len(own):
            none = np.zeros((len(cohort.series), layout.horizon, len(layout.limits)))
            return cls(groups, cohort, own[:0], none, none[:0], np.stack([none[:0]] * 3))
        frame = cohort.under_reference_plan(forecaster.context)
        if members is None or layout.known.names:
            members = _on_grid(forecaster, frame, threads)
        sums, first = membership.take(own), int(frame.spans.firsts.min())
        summing = Summing(frame, np.arange(len(cohort.series)), sums.matrix, cohort.origin, groups.settings)
        theirs = _on_grid(groups.forecaster, summing.frame(first, cohort.origin - 1, codes[own]), threads)
        spreads, (low, high) = np.nan_to_num(deviation(members.quantiles, grid)), np.array(layout.limits).T
        variances = [
            deviation(theirs.quantiles, groups.forecaster.grid) ** 2,
            sums.sum(spreads**2),
            sums.sum(spreads) ** 2,
        ]
        differences = np.nan_to_num(theirs.mean - sums.sum(members.mean), posinf=0, neginf=0)
        leeway = np.nan_to_num(leeway_of(members.mean, spreads, low, high))
        return cls(groups, cohort, own, leeway, differences, np.stack(variances))

    @cached_property
    def shifts(self) -> Floats:
        """[series, horizon, targets]: how far each series' mean moves, in units of its leeway.

        A forecast's variance is taken to be its leeway, and a group's the sum of its members'. The normal
        equations then have eigenvalues from 1 to 1 + trust, so that Richardson's iteration soon solves them.
        """
        settings, trusts = self.groups.settings, np.tile(self.groups.trusts, self.leeway.shape[1])
        if not (len(self.own) and trusts.any()):
            return np.zeros_like(self.leeway)
        own = self.cohort.membership.take(self.own)
        # Series that lie in the same groups move alike, so each such set counts as one.
        of_series = np.zeros(len(self.leeway), np.int64)
        for places in self.cohort.membership.of_series[np.unique(own.levels)]:
            of_series = distinct(of_series * (places.max() + 1) + places)[1]
        matrix = own.matrix[:, np.unique(of_series, return_index=True)[1]]
        sets = sparse.csr_array((np.ones(len(of_series)), (of_series, np.arange(len(of_series)))))
        leeway = sets @ self.leeway.reshape(len(of_series), -1)
        totals, shifts = matrix @ leeway, np.zeros_like(leeway)
        reach, back = settings.farthest * totals, matrix.T
        wanted = self.differences.reshape(totals.shape).clip(-reach, reach)
        weights = trusts / len(np.unique(own.levels)) / np.where(totals > 0, totals, np.inf)
        for _ in range(settings.rounds):
            shifts += 2 / (2 + trusts) * (back @ (weights * (wanted - matrix @ (leeway * shifts))) - shifts)
        return np.reshape(shifts[of_series], self.leeway.shape)

    def widening(self, correlations: Floats, target: int) -> Floats:
        """[groups, horizon]: towards the spread of the groups' own forecasts, which follows their history."""
        own, apart, together = self.variances[..., target]
        ratios = np.nan_to_num(own / group_variance(apart, together, correlations[self.own, None]), nan=1)
        factors, settings = np.ones((len(correlations), self.leeway.shape[1])), self.groups.settings
        factors[self.own] = np.sqrt(ratios).clip(1 / settings.widest, settings.widest) ** settings.own_spread
        return factors


def leeway_of(mean: Floats, spread: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """How freely a forecast moves: not at all where it is certain, and little beside a bound."""
    return np.minimum(spread, np.minimum(mean - low, high - mean)).clip(0)


def _on_grid(forecaster: Forecaster, frame: SeriesFrame, threads: int) -> ForecastArrays:
    panel = frame.panel()
    return forecaster.predict(
        panel,
        np.arange(panel.n_series),
        panel.lengths,
        forecaster.grid.levels,
        panel.horizon,
        threads=threads,
    )


def shifted(quantiles: Floats, shifts: Floats, grid: QuantileGrid, low: float, high: float) -> Floats:
    """One target's quantiles [windows, horizon, grid levels]. What lay beyond a bound still does."""
    inside = quantiles.clip(low, high)
    mean = inside @ grid.mean
    change = (shifts * leeway_of(mean, deviation(inside, grid), low, high)).clip(low - mean, high - mean)
    after = moved(inside, change, grid, low, high)
    after += np.subtract(quantiles, inside, out=inside)
    return after


@dataclass(frozen=True, kw_only=True)
class Reconciled(Forecaster):
    """A forecaster for one frame, whose windows from some origins are shifted."""

    rows: Indexes  # of those origins, ascending
    shifts: Floats  # [rows, horizon, targets]
    unshifted: Floats | None = None  # [targets, series, horizon, grid levels], if it is known already

    @classmethod
    def of(cls, forecaster: Forecaster, rows: Indexes, shifts: Floats) -> Forecaster:
        order = np.argsort(rows)
        return (
            cls(**fields_of(forecaster, Forecaster), rows=rows[order], shifts=shifts[order])
            if len(rows)
            else forecaster
        )

    @classmethod
    def by(cls, forecaster: Forecaster, reconciliations: Iterable[Reconciliation]) -> Forecaster:
        """For the frame that their cohorts are of."""
        found = [
            (one.cohort.frame.offsets[one.cohort.series] + one.cohort.origins, one.shifts)
            for one in reconciliations
        ]
        return cls.of(forecaster, *map(np.concatenate, zip(*found, strict=True))) if found else forecaster

    def grid_quantiles(self, panel: Panel, series: Indexes, origins: Indexes, target: int) -> Floats:
        if self.unshifted is None:
            quantiles = super().grid_quantiles(panel, series, origins, target)
        else:
            quantiles = self.unshifted[target, series]
        rows = panel.offsets[series] + origins
        places = np.minimum(self.rows.searchsorted(rows), len(self.rows) - 1)
        shifts = self.shifts[places, :, target] * (self.rows[places] == rows)[:, None]
        return shifted(quantiles, shifts, self.grid, *panel.bounds[target])
