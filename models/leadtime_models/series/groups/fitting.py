"""Fitting a model's groups: their own forecaster, how far to trust it, and their bands."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from leadtime_models import presets
from leadtime_models.arrays import spaced
from leadtime_models.data.types import one_array
from leadtime_models.monitor import Silent
from leadtime_models.presets import GroupSettings
from leadtime_models.series.arrays import Floats, Indexes, has_target
from leadtime_models.series.blend.fitting import SeriesFit, fit_forecaster
from leadtime_models.series.blend.forecaster import Forecaster
from leadtime_models.series.blend.weights import Outcomes
from leadtime_models.series.data.prepare import Prepared
from leadtime_models.series.groups.calibration import calibrated, with_correlations
from leadtime_models.series.hierarchy.membership import Membership, labels_of
from leadtime_models.series.hierarchy.model import Groups, Level
from leadtime_models.series.hierarchy.reconciling import Cohort, Reconciliation
from leadtime_models.series.hierarchy.sums import Summing
from leadtime_models.series.panel import PanelSplit
from leadtime_models.series.parts.linear import fit_line
from leadtime_models.series.parts.problem import FittedPart, SeriesProblem
from leadtime_models.series.scores.levels import PastForecast, Validated


@dataclass(frozen=True)
class GroupsFit:
    served: Groups
    held_out: Groups
    validated: list[Validated]  # from origins a horizon apart


class _Linear:
    """Sums are few and smooth, so a line on the smoother does about as well as more would, far sooner."""

    def fit_parts(self, problem: SeriesProblem) -> dict[str, FittedPart]:
        return {"linear": fit_line(problem, None, 0.5)}


def fit_groups(prepared: Prepared, forecaster: Forecaster, threads: int) -> GroupsFit:
    """`forecaster` is the series', and never learned from the validation steps."""
    frame, horizon = prepared.frame, prepared.panel.horizon
    ends, counts = np.unique(frame.spans.lasts, return_counts=True)
    end, start = int(ends[counts.argmax()]) + 1, _validation_start(prepared)
    groups, own = _with_forecaster(prepared, forecaster, end, start)

    def forecasts(origins: Indexes) -> list[PastForecast]:
        cohorts = (Cohort.at(frame, origin, groups.columns, groups.types) for origin in origins.tolist())
        return [PastForecast.of(forecaster, cohort, prepared.panel, threads) for cohort in cohorts if cohort]

    later, earlier = _origins(prepared, start, max(end, start + 1))
    pasts, windows = forecasts(later), min(len(later), max(end - start, 1) / horizon)
    every = pasts + forecasts(earlier)
    groups = with_correlations(groups, every)
    found = [Reconciliation.of(groups, forecaster, past.cohort, past.members, threads) for past in every]
    rising = np.array([profile.rising for profile in forecaster.featurizer.profiles])
    if own is not None:  # shifts could make a running total fall
        groups = replace(groups, trusts=_trusts(pasts, found[: len(pasts)], windows) * ~rising)
    pairs = [(past, replace(one, groups=groups)) for past, one in zip(every, found, strict=True)]
    steps = end - int(np.median(frame.spans.firsts))
    groups = calibrated(groups, pairs, windows + len(every) - len(pasts), steps)
    validated = [
        (past, replace(one, groups=groups))
        for past, one in pairs[: len(pasts)]
        if (past.cohort.origin - start) % horizon == 0
    ]
    return GroupsFit(replace(groups, forecaster=own.served if own else None), groups, validated)


def _validation_start(prepared: Prepared) -> int:
    """The tick that most series' first validation window begins at."""
    split = prepared.split
    ticks = (prepared.frame.spans.firsts + np.maximum(split.validation_starts, 1))[np.unique(split.series)]
    starts, counts = np.unique(ticks, return_counts=True)
    return int(starts[counts.argmax()])


def _origins(prepared: Prepared, start: int, end: int) -> tuple[Indexes, Indexes]:
    """Ticks in the validation steps, and some before them, which serve only for the bands."""
    preset, panel = presets.Groups, prepared.panel
    most = int(np.clip(preset.windows // panel.n_series, 1, preset.most_origins))
    apart = np.arange(start, end, panel.horizon)
    apart = apart[spaced(len(apart), most)] if most > 1 else apart[:1]
    between = np.setdiff1d(np.arange(start, end - panel.horizon // 2), apart)
    between = (
        between[spaced(len(between), min(most - len(apart), 2 * len(apart)))]
        if most > len(apart)
        else apart[:0]
    )
    first = int(np.median(prepared.frame.spans.firsts))
    earlier = np.arange(start - panel.horizon, first + (start - first) // 4, -panel.horizon)
    return np.union1d(apart, between), earlier[: most * (most > 1)]


def _with_forecaster(
    prepared: Prepared, forecaster: Forecaster, end: int, start: int
) -> tuple[Groups, SeriesFit | None]:
    """Groups whose members are taken to be independent, and whose own forecasts are not trusted yet."""
    frame, spec, preset = prepared.frame, prepared.spec, presets.Groups
    named = {name for columns in spec.groups for name in columns} - set(spec.series_columns)
    types = {name: _type_of(prepared.given[name]) for name in sorted(named)}
    live = np.flatnonzero(frame.spans.lasts >= end - 1 - frame.layout.horizon)
    membership = Membership.of(labels_of(frame, types).take(live), spec.groups)
    # The coarsest levels gain most from a forecast of their own, and cost least.
    sizes = np.bincount(membership.levels, membership.counts > 1)
    affordable = np.array([sizes[sizes <= size].sum() for size in sizes]) <= max(
        preset.most_own, len(live) // 10
    )
    chosen = np.flatnonzero((membership.counts > 1) & affordable[membership.levels])
    own = _fit_own(prepared, live, membership, chosen, end, start) if len(chosen) else None
    codes, targets = np.zeros_like(membership.counts), len(spec.targets)
    codes[chosen] = np.arange(1, len(chosen) + 1) * (own is not None)
    levels = [
        Level(
            columns=list(columns),
            ids=ids,
            counts=np.append(membership.counts[membership.levels == place], 0),
            codes=np.append(codes[membership.levels == place], 0),
            correlations=np.zeros((targets, len(ids) + 1)),
            widening=np.ones((targets, frame.layout.horizon, len(forecaster.grid.levels))),
            totals=own.held_out.totals if own and affordable[place] else forecaster.totals,
        )
        for place, (columns, ids) in enumerate(zip(spec.groups, membership.ids, strict=True))
    ]
    return Groups(levels, types, own.held_out if own else None, np.zeros(targets), GroupSettings()), own


def _fit_own(
    prepared: Prepared, live: Indexes, membership: Membership, chosen: Indexes, end: int, start: int
) -> SeriesFit | None:
    """None where the sums have too few steps to learn from."""
    spans, split = prepared.frame.spans, prepared.split
    train_end = min(int((spans.firsts + split.train_ends)[live].max()), start)
    first = int(np.quantile(spans.firsts[live], 0.25, method="lower"))
    if train_end - first < presets.Groups.fewest_steps:
        return None
    summing = Summing(prepared.frame, live, membership.matrix[chosen], train_end, GroupSettings())
    panel = summing.frame(first, end - 1, np.arange(1, len(chosen) + 1)).panel()
    same = np.ones(len(chosen), np.int64)
    trained = panel.history(np.arange(len(chosen)), (train_end - first) * same, train_end - first)
    if not all(has_target(trained[..., target]).any() for target in range(trained.shape[2])):
        return None
    own_split = PanelSplit((train_end - first) * same, (min(start, end) - first) * same, same[:0], same[:0])
    return fit_forecaster(panel, own_split, prepared.spec, _Linear(), Silent())


def _type_of(column: pa.ChunkedArray) -> str:
    type_ = one_array(column).type
    if pa.types.is_integer(type_) or pa.types.is_boolean(type_):
        return str(type_)
    return "float64" if pa.types.is_floating(type_) else "string"


def _trusts(pasts: list[PastForecast], found: list[Reconciliation], windows: float) -> Floats:
    """[targets], by the absolute errors of every level, the series' own among them."""
    preset, groups, grid = presets.Groups, found[0].groups, pasts[0].grid
    shares = np.array(preset.trust_shares)
    errors = np.zeros((len(shares), len(groups.levels) + 1, len(groups.trusts)))
    for past, one in zip(pasts, found, strict=True):
        scored, actual = past.scored, past.sums.panel.targets[past.sums.rows]
        for own, share in zip(errors, shares, strict=True):
            tried = replace(groups, trusts=0 * groups.trusts + share / (1 - share))
            changes = replace(one, groups=tried).shifts * one.leeway
            misses = np.nansum(np.abs(scored.sum(past.members.mean + changes) - actual), 1)
            np.add.at(own, scored.levels, misses)
            own[-1] += np.nansum(
                np.abs(past.members.quantiles[..., grid.middle] + changes - past.actual), (0, 1)
            )
    ratios = (errors + 1e-30) / (errors[0] + 1e-30)
    losses = ratios[:, :-1].mean(1) * ratios[:, -1] ** preset.series_weight
    evidence = Outcomes(grid, errors, errors, errors, preset.trust_evidence * windows)
    log_prior = -0.5 * ((shares - preset.usual_share) / preset.share_sd) ** 2
    chosen = np.array([evidence.average(shares, own, log_prior) for own in losses.T])
    return np.asarray(chosen / (1 - chosen))
