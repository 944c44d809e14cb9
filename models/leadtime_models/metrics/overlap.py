"""Noticing targets that overlap in time, as 12-month returns in monthly rows do, and what they let leak.

From one time to the next, a sum over s times gains one term and loses the one that it gained s times before.
So its changes have an autocorrelation of -1/2 at lag s, and little elsewhere (Hansen and Hodrick 1980).
"""

from dataclasses import replace

import numpy as np

from leadtime_models.arrays import Floats, spaced
from leadtime_models.data.examples import Examples
from leadtime_models.data.spec import DataSpec
from leadtime_models.errors import listing
from leadtime_models.metrics.verdict import withheld
from leadtime_models.notices import Notice
from leadtime_models.report import Overlap, Verdict

_LONGEST_SPAN, _MOST_ROWS, _FEWEST_CHANGES = 400, 20_000, 40
_LEAST_DIP, _STANDARD_ERRORS = 0.3, 3.7
_MOST_COMPARED, _MOST_CATEGORIES = 100, 8


def find_overlap(rows: Examples, numbers: list[str], spec: DataSpec) -> tuple[Overlap | None, list[Notice]]:
    """`numbers` names the rows' number columns. A span that the spec gives is believed."""
    sample = _sample(rows)
    span = spec.target_span or (1 if sample is None else _span_of(sample))
    if span == 1:
        return None, []
    early = [] if sample is None else [numbers[place] for place in _early_lags(sample, span)]
    no_gap = spec.validation.gap < span - 1
    faults = [f"{listing(early)} holds a target of fewer than {span} times earlier"] if early else []
    faults += ["training rows overlap the validation rows"] if no_gap else []
    overlap = Overlap(span=span, leaks=bool(faults))
    if not faults:
        return overlap, []
    if spec.target_span is None:
        message = (
            f"Each target seems to cover {span} times, and so to overlap its neighbours. If it looks ahead, "
            f"the scores rest on values that are not known in time: {', and '.join(faults)}. Set "
            f"target_span to {span}, and lag the target by that or more. If each target is known by the next "
            "time, set target_span to 1."
        )
    else:
        message = (
            f"With a target_span of {span}, the scores rest on values that are not known in time: "
            f"{', and '.join(faults)}. Lag the target by {span} times or more, and leave out validation.gap."
        )
    return overlap, [Notice(code="overlap", message=message)]


def heeding(overlap: Overlap | None, verdict: Verdict) -> Verdict:
    if overlap is None or not overlap.leaks:
        return verdict
    return withheld(
        verdict,
        f"its targets overlap by {overlap.span} times, so its scores may rest on values from the future. "
        "See the warning on target_span.",
    )


def _sample(rows: Examples) -> Examples | None:
    """Some whole series with one row a time. A category may name series that the spec does not."""
    for series in (rows.series, *rows.inputs.codes.T[:_MOST_CATEGORIES]):
        every = -(-len(rows) // _MOST_ROWS)
        chosen = np.flatnonzero((series - series[-1]) % every == 0)[-_MOST_ROWS:]
        order = chosen[np.argsort(series[chosen], kind="stable")]
        if ((np.diff(series[order]) != 0) | (np.diff(rows.times[order]) != 0)).all():
            return replace(rows, series=series)[chosen]
    return None


def _span_of(rows: Examples) -> int:
    """The longest span among the targets; 1 if none overlaps."""
    order = np.argsort(rows.series, kind="stable")
    same_series = np.diff(rows.series[order]) == 0
    times = len(rows.time_starts())
    changes = np.where(same_series[:, None], np.diff(rows.targets[order], axis=0), np.nan)
    return max(_dip(column, min(times // 4, _LONGEST_SPAN)) for column in changes.T)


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


def _early_lags(rows: Examples, span: int) -> list[int]:
    """The number columns that repeat a target of fewer than `span` rows earlier in its series."""
    order = np.argsort(rows.series, kind="stable")
    series, targets = rows.series[order], rows.targets[order]
    places = np.flatnonzero(series[span:] == series[: max(len(series) - span, 0)]) + span
    places = places[spaced(len(places), _MOST_COMPARED)]
    x = rows.inputs.numbers[order[places]]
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
