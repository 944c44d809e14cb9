"""Noticing targets that overlap in time, as 12-month returns in monthly rows do, and what they let leak.

From one time to the next, a sum over s times gains one term and loses the one that it gained s times before.
So its changes have an autocorrelation of -1/2 at lag s, and little elsewhere (Hansen and Hodrick 1980).
"""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Floats, Integers, spaced
from leadtime_models.data.examples import Examples
from leadtime_models.data.ordering import Roles
from leadtime_models.data.roles import features_of
from leadtime_models.data.spec import DataSpec
from leadtime_models.data.types import one_array
from leadtime_models.errors import listing
from leadtime_models.metrics.verdict import withheld
from leadtime_models.notices import Notice
from leadtime_models.report import Overlap, Verdict

_LONGEST_SPAN, _MOST_ROWS, _FEWEST_CHANGES = 400, 20_000, 40
_LEAST_DIP, _STANDARD_ERRORS = 0.3, 3.7
_MOST_EDGES = 0.5  # of a planned column's rows: one that changes more often marks no periods
_MOST_COMPARED, _MOST_CATEGORIES = 100, 8


class _Sample(NamedTuple):
    """Some whole series, by series and then time."""

    rows: Integers
    series: Integers
    n_times: int


def apparent_span(table: pa.Table, spec: DataSpec, roles: Roles, planned: Iterable[str] = ()) -> int:
    """How many times each target seems to cover; 1 if none overlaps."""
    usable = np.flatnonzero(roles.usable)

    def codes(names: list[str]) -> Integers:
        found = np.zeros(table.num_rows, np.int64)
        for name in names:
            coded = one_array(table[name]).dictionary_encode()
            found = found * (len(coded.dictionary) + 1) + coded.indices.fill_null(-1).to_numpy()
        return found[usable]

    categories = [[name] for name, type_ in features_of(spec, table) if type_ == "category"]
    sample = _sample(roles.keys[usable], map(codes, [spec.series_columns, *categories]))
    if sample is None:
        return 1
    # Promotions that each last a week undo their changes as a weekly sum does, so their edges do not count.
    for name in planned:
        if (edges := np.diff(codes([name])[sample.rows], prepend=0) != 0).mean() < _MOST_EDGES:
            sample = sample._replace(series=sample.series + edges.cumsum())
    return _span_of(roles.targets[usable[sample.rows]], sample)


def span_ahead(table: pa.Table, spec: DataSpec, planned: Iterable[str]) -> int:
    """As `apparent_span`, if about that many last times lack their target, as a sum over later ones does."""
    roles = Roles.read(table, spec)
    if not roles.usable.any():
        return 1
    pending = len(np.unique(roles.keys[roles.keys > roles.keys[roles.usable].max()]))
    span = apparent_span(table, spec, roles, planned) if pending else 1
    return span if span - 1 <= pending < 2 * span else 1


def find_overlap(rows: Examples, numbers: list[str], spec: DataSpec) -> tuple[Overlap | None, list[Notice]]:
    """`numbers` names the rows' number columns. A span that the spec gives is believed."""
    sample = _sample(rows.times, (rows.series, *rows.inputs.codes.T))
    span = spec.target_span or (1 if sample is None else _span_of(rows.targets[sample.rows], sample))
    if span == 1:
        return None, []
    early = [] if sample is None else [numbers[place] for place in _early_lags(rows, sample, span)]
    faults, mends = [], []
    if early:
        faults += [f"{listing(early)} holds a target of fewer than {span} times earlier"]
        mends += [f"lag the target by {span} times or more"]
    if spec.validation.gap < span - 1:
        faults += ["training rows overlap the validation rows"]
        mends += [f"set validation.gap to {span - 1}"]
    leak = (
        f"the scores rest on values that are not known in time: {', and '.join(faults)}. "
        f"To mend that, {', and '.join(mends)}."
    )
    overlap = Overlap(span=span, leaks=bool(faults))
    if spec.target_span is None and (faults or spec.validation.gap == span - 1):
        finding = f"If it looks ahead, {leak}" if faults else "So training stops that long before validation."
        message = (
            f"Each target seems to cover {span} times, and so to overlap its neighbours. {finding} "
            f"Set `target_span` to {span} if that is so, or to 1 if each target is known by the next time."
        )
    elif faults:
        message = f"With a target_span of {span}, {leak}"
    else:
        return overlap, []
    return overlap, [Notice(code="overlap", message=message)]


def heeding(overlap: Overlap | None, verdict: Verdict) -> Verdict:
    if overlap is None or not overlap.leaks:
        return verdict
    return withheld(
        verdict,
        f"its targets overlap by {overlap.span} times, so its scores may rest on values from the future. "
        "See the warning on target_span.",
    )


def heeding_warnings(warnings: Iterable[Notice], verdict: Verdict) -> Verdict:
    """Of a series model, for which any overlap leaks."""
    if any(warning.code == "overlap" for warning in warnings):
        return withheld(verdict, "its target seems to look ahead, so it has seen part of what it forecasts.")
    return verdict


def _sample(times: Integers, groupings: Iterable[Integers]) -> _Sample | None:
    """By the first grouping that leaves one row a time. A category may name series that the spec does not."""
    every = -(-len(times) // _MOST_ROWS)
    for series in islice(groupings, 1 + _MOST_CATEGORIES):
        chosen = np.flatnonzero((series - series[-1]) % every == 0)
        chosen = chosen[np.argsort(times[chosen], kind="stable")[-_MOST_ROWS:]]
        chosen = chosen[np.argsort(series[chosen], kind="stable")]
        if ((np.diff(series[chosen]) != 0) | (np.diff(times[chosen]) != 0)).all():
            return _Sample(chosen, series[chosen], len(np.unique(times[chosen])))
    return None


def _span_of(targets: Floats, sample: _Sample) -> int:
    """The longest span among the sample's targets."""
    changes = np.where(np.diff(sample.series)[:, None] == 0, np.diff(targets, axis=0), np.nan)
    return max(_dip(column, min(sample.n_times // 4, _LONGEST_SPAN)) for column in changes.T)


def _dip(changes: Floats, longest: int) -> int:
    """The one lag at which changes are undone, or 1."""
    seen = changes[~np.isnan(changes)]
    if len(seen) < _FEWEST_CHANGES or longest < 2:
        return 1
    tamed = np.nan_to_num(changes.clip(*np.quantile(seen, [0.005, 0.995])) - seen.mean())
    covariances = np.fft.irfft(abs(np.fft.rfft(tamed, 2 * len(tamed))) ** 2)[: 2 * longest + 2]
    if not covariances[0] > 0:
        return 1
    correlations = covariances / covariances[0]
    span = 2 + int(correlations[2 : longest + 1].argmin())
    depth, noise = -correlations[span], 1 / np.sqrt(len(seen))
    if depth < max(_LEAST_DIP, min(_STANDARD_ERRORS * noise, 0.42)):
        return 1
    # A season comes round again, and its trough is broad. Noise around a level is undone at once.
    others = np.delete(correlations[2 : 2 * span + 2], span - 2)
    is_alone = abs(others).max() < max(0.6 * depth, min(4 * noise, depth)) and correlations[2 * span] < max(
        0.3 * depth, 3 * noise
    )
    return span if is_alone and correlations[1] > -0.3 else 1


def _early_lags(rows: Examples, sample: _Sample, span: int) -> list[int]:
    """The number columns that repeat a target of fewer than `span` rows earlier in its series."""
    series, targets = sample.series, rows.targets[sample.rows]
    places = np.flatnonzero(series[span:] == series[: max(len(series) - span, 0)]) + span
    places = places[spaced(len(places), _MOST_COMPARED)]
    x = rows.inputs.numbers[sample.rows[places]]
    found = np.zeros(x.shape[1], bool)
    for target in targets.T:
        tolerance = 1e-3 * np.nan_to_num(target).std()
        for lag in range(1, min(span, _LONGEST_SPAN)):
            earlier = target[places - lag]
            # A target that seldom changes equals its harmless lags too.
            telling = (abs(earlier - target[places - span]) > tolerance)[:, None] & ~np.isnan(x)
            equal = telling & (abs(x - earlier[:, None]) <= tolerance)
            found |= equal.sum(0) > np.maximum(0.8 * telling.sum(0), 10)
    return [int(place) for place in np.flatnonzero(found)]
