"""Laying posts of actuals over a table, and telling what a post changes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Flags
from leadtime_models.operating.columns import row_codes, stack
from leadtime_models.operating.keys import RowKeys
from leadtime_models.series.arrays import Indexes


@dataclass(frozen=True)
class Layer:
    """Unless it `appends`, its rows replace all earlier ones of the same series and time."""

    table: pa.Table
    times: Indexes
    appends: bool = False

    def between(self, first: int | None, last: int | None) -> "Layer":
        inside = np.ones(len(self.times), bool) if first is None else self.times >= first
        if last is not None:
            inside &= self.times <= last
        return self.where(inside)

    def where(self, kept: Flags) -> "Layer":
        return self if kept.all() else Layer(self.table.filter(kept), self.times[kept], self.appends)


def lay_over(keys: RowKeys, layers: Sequence[Layer]) -> Layer | None:
    """The layers as one, each over those before it. None if they have no rows."""
    layers = [layer for layer in layers if len(layer.times)]
    if len(layers) < 2:
        return layers[0] if layers else None
    table = stack([layer.table for layer in layers], keys.zone)
    times = np.concatenate([layer.times for layer in layers])
    if len(contested := np.flatnonzero(np.concatenate(_in_shared_times(layers)))):
        depths = np.searchsorted(np.cumsum([len(layer.times) for layer in layers]), contested, "right")
        codes = _key_codes(keys, table.take(contested), times[contested])
        replaces = ~np.array([layer.appends for layer in layers])[depths]
        top = np.zeros(codes.max() + 1, np.int64)
        np.maximum.at(top, codes[replaces], depths[replaces])
        kept = np.ones(len(times), bool)
        kept[contested] = depths >= top[codes]
        table, times = table.filter(kept), times[kept]
    return Layer(table, times)


def _in_shared_times(layers: Sequence[Layer]) -> list[Flags]:
    """Only these rows can clash. Week after week there are none, and nothing need be compared."""
    firsts, lasts = np.array([(layer.times.min(), layer.times.max()) for layer in layers]).T
    shared = []
    for place, layer in enumerate(layers):
        others = (firsts <= lasts[place]) & (lasts >= firsts[place]) & (np.arange(len(layers)) != place)
        first, last = (firsts[others].min(), lasts[others].max()) if others.any() else (1, 0)
        shared.append((layer.times >= first) & (layer.times <= last))
    return shared


def compare(keys: RowKeys, stored: Layer | None, post: Layer) -> tuple[Flags, Flags]:
    """Which rows of the post have a new series and time, and which belong to one whose rows would change."""
    count = len(post.times)
    if stored is None:
        return np.ones(count, bool), np.zeros(count, bool)
    used = [name for name in post.table.column_names if name in keys.model.column_types]
    table = stack([post.table.select(used), stored.table], keys.zone)
    codes = _key_codes(keys, table, np.concatenate([post.times, stored.times]))
    values = [name for name in used if name not in (*keys.id_columns, *keys.time_columns)]
    contents = row_codes(table, values, codes)
    size = contents.max() + 1
    is_unmatched = np.bincount(contents[:count], minlength=size) != np.bincount(
        contents[count:], minlength=size
    )
    differs = np.bincount(codes, is_unmatched[contents]) > 0
    is_stored = np.bincount(codes[count:], minlength=len(differs)) > 0
    return ~is_stored[codes[:count]], (is_stored & differs)[codes[:count]]


def has_repeats(keys: RowKeys, rows: Layer) -> bool:
    """Whether some rows share a series and time."""
    return int(_key_codes(keys, rows.table, rows.times).max()) + 1 < len(rows.times)


def _key_codes(keys: RowKeys, table: pa.Table, times: Indexes) -> Indexes:
    """With no time column, only a whole row can tell that it is the same."""
    whole = [name for name in keys.model.column_types if name in table.column_names]
    return row_codes(table, keys.id_columns if keys.time_columns else whole, times)
