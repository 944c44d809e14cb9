"""Looking through a version's groups: what lies within one, and what it has summed to."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadtime_models.data.types import labels
from leadtime_models.errors import InputError, listing
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.data.frame import SeriesFrame, Spans
from leadtime_models.series.data.ids import Ids, group_rows
from leadtime_models.series.fitted import FittedSeries
from leadtime_models.series.groups.forecasting import find_groups
from leadtime_models.series.hierarchy.membership import labels_of
from leadtime_models.series.hierarchy.model import find_level
from leadtime_models.series.hierarchy.sums import aligned, group_layout

_CELLS_A_BLOCK = 2_000_000


def ids_within(model: FittedSeries, by: Sequence[str] | None, within: Mapping[str, str]) -> Ids | None:
    """The series that have these values or, with `by`, their groups of that level. None if there are none."""
    if by is None and not within:
        return model.ids
    if by is not None:
        find_level(model.groups, by)
    table = _labels(model)
    if unknown := [name for name in within if name not in table.column_names]:
        message = f"`within` takes {listing(table.column_names)}, not {listing(unknown)}."
        raise InputError(message, ("within",))
    chosen = np.ones(len(table), bool)
    for name, value in within.items():
        chosen &= pc.equal(labels(table[name]), value).to_numpy(zero_copy_only=False)
    if not chosen.any():
        return None
    return model.ids.take(np.flatnonzero(chosen)) if by is None else group_rows(table.filter(chosen), by)[0]


def group_history(model: FittedSeries, by: Sequence[str], values: Sequence[str] | None) -> pa.Table:
    """The sums of one group's stored values; by default the first's. A step with no value is a gap."""
    find_level(model.groups, by)
    stored = model.stored.frame
    ids, places = group_rows(_labels(model), by)
    place = find_groups(ids, [list(values)], by) if values else np.arange(1)
    members = np.flatnonzero(places == place)
    spans = stored.spans.take(members)
    latest = np.array([spans.lasts.argmax()])
    last = spans.lasts[latest]
    # Members that ended long ago are stored further back than those that go on.
    first = np.maximum(spans.firsts.min(), last + 1 - stored.spans.lengths.max())
    own = Spans(ids.take(place), 0 * last, spans.alignments[latest], first, last)
    frame = SeriesFrame.blank(group_layout(model.layout, list(by), 1), own, ahead=0)
    for target, column in enumerate(stored.targets.T):
        frame.targets[:, target] = _sums(stored, column, members, np.arange(first[0], last[0] + 1))
    return frame.target_table()


def _labels(model: FittedSeries) -> pa.Table:
    return labels_of(model.stored.frame, model.groups.types if model.groups else {})


def _sums(frame: SeriesFrame, column: np.ndarray, members: Indexes, ticks: Indexes) -> np.ndarray:
    sums, seen = np.zeros(len(ticks)), np.zeros(len(ticks), bool)
    for block in np.array_split(members, 1 + len(members) * len(ticks) // _CELLS_A_BLOCK):
        values = aligned(frame, column, block, ticks)
        sums += np.nansum(values, 0, dtype=float)
        seen |= ~np.isnan(values).all(0)
    return np.where(seen, sums, np.nan)
