"""Which series each row belongs to, and finding a series again by its id."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadtime_models.data.faults import first_fault
from leadtime_models.data.names import select
from leadtime_models.data.types import label, labels, one_array
from leadtime_models.errors import InputError
from leadtime_models.series.arrays import Indexes, distinct

Key = tuple[str, ...]


@dataclass(frozen=True)
class Ids:
    """One id a series, as it was sent. A table with no id columns is one series."""

    columns: list[pa.Array]

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 1

    @cached_property
    def keys(self) -> list[Key]:
        cells = [np.asarray(labels(column)).tolist() for column in self.columns]
        return list(zip(*cells, strict=True)) if cells else [()]

    @cached_property
    def _places(self) -> dict[Key, int]:
        return dict(zip(self.keys, range(len(self)), strict=True))

    def find(self, keys: Sequence[Key]) -> Indexes:
        """Each key's place, or -1."""
        return np.fromiter(map(self._places.get, keys, repeat(-1)), np.int64, len(keys))

    def places_of(self, others: Ids) -> Indexes:
        """As `find`. Often they are the very same ids, and then no key is made."""
        return np.arange(len(self)) if self.columns == others.columns else self.find(others.keys)

    def take(self, places: Indexes) -> Ids:
        indices = pa.array(places)
        return Ids([column.take(indices) for column in self.columns])

    def coded(self, places: Indexes) -> list[pa.Array]:
        """As `take`, for many rows: text is kept once."""
        indices = pa.array(places)
        return [
            (column.dictionary_encode() if pa.types.is_string(column.type) else column).take(indices)
            for column in self.columns
        ]

    def then(self, others: Ids) -> Ids:
        """Both in one. A column whose types differ takes the first's if it can, and otherwise text."""
        columns = []
        for own, more in zip(self.columns, others.columns, strict=True):
            with suppress(pa.ArrowException):
                more = alike if labels(alike := more.cast(own.type)) == labels(more) else more
            columns.append(
                pa.concat_arrays([own, more] if own.type == more.type else [labels(own), labels(more)])
            )
        return Ids(columns)

    def search(self, text: str) -> Indexes:
        """The places of the ids that contain each word of the text, in any case. Exact ones come first."""
        found, exact = np.ones(len(self), bool), np.zeros(len(self), np.int64)
        words = set(pc.utf8_lower(text).as_py().split()) - {"·"}  # the dashboard joins ids with a dot
        texts = [pc.utf8_lower(labels(column)) for column in self.columns if words]
        for word in words:
            found &= np.any([pc.match_substring(each, word) for each in texts], axis=0)
            exact += np.any([pc.equal(each, word) for each in texts], axis=0)
        places = np.flatnonzero(found)
        return places[np.argsort(-exact[places], kind="stable")]

    def values(self) -> list[list[Any]]:
        cells = [column.to_pylist() for column in self.columns]
        return [list(id_) for id_ in zip(*cells, strict=True)] if cells else [[]]

    def name(self, place: int | np.integer) -> str:
        """For a message."""
        return describe(self.keys[place])


def describe(key: Key) -> str:
    return "series " + "/".join(repr(part[:80]) for part in key) if key else "the series"


def keys_of(wanted: Sequence[Any], columns: Sequence[str]) -> list[Key]:
    """The `series` member of a request: ids, or lists of ids where there are several id columns."""
    if not columns:
        raise InputError(
            "This version was trained on one series, with no id. Leave `series` out.", ("series",)
        )
    keys = [tuple(map(label, id_ if isinstance(id_, list | tuple) else [id_])) for id_ in wanted]
    if not keys or any(len(key) != len(columns) for key in keys):
        example = f"[{', '.join(columns)}]" if len(columns) > 1 else columns[0]
        raise InputError(f"`series` must be a list of one or more ids: [{example}, ...].", ("series",))
    return list(dict.fromkeys(keys))


def group_rows(table: pa.Table, names: Sequence[str]) -> tuple[Ids, Indexes]:
    """The table's ids in sorted order, so that row order never matters, and each row's place among them."""
    series = np.zeros(table.num_rows, np.int64)
    columns: list[pa.Array] = []
    for name, column in zip(names, select(table, names).columns, strict=True):
        values, codes = _sorted_codes(one_array(column), name, table)
        if not columns:
            columns, series = [values], codes
            continue
        series *= len(values)
        pairs, series = distinct(np.add(series, codes, out=series))
        columns = [
            *(earlier.take(pairs // len(values)) for earlier in columns),
            values.take(pairs % len(values)),
        ]
    return Ids(columns), series


def _sorted_codes(column: pa.Array, name: str, table: pa.Table) -> tuple[pa.Array, Indexes]:
    empty = column.is_null(nan_is_null=True)
    if empty.true_count:
        _, row, others = first_fault(table, empty)
        raise InputError(
            f"Series column {name!r} is empty in row {row}.{others} Give every row an id.", ("series",)
        )
    coded = column.dictionary_encode()
    indices, is_used = coded.indices.to_numpy().astype(np.int64), np.zeros(len(coded.dictionary), bool)
    # A dictionary that came with the table may hold unused or repeated values.
    is_used[indices] = True
    used = np.flatnonzero(is_used)
    values = coded.dictionary.take(used)
    if not (
        pa.types.is_integer(values.type)
        or pa.types.is_boolean(values.type)
        or pa.types.is_float64(values.type)
    ):
        values = labels(values)
    ordered = values.unique().sort()
    places = np.zeros(len(coded.dictionary), np.int64)
    places[used] = pc.index_in(values, ordered).to_numpy()
    return ordered, places.take(indices, out=indices, mode="clip")
