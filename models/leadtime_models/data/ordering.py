"""From a table with targets to its usable rows, in an order that does not depend on the table's own."""

import zlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadtime_models.arrays import Flags, Floats, Integers
from leadtime_models.data.examples import Examples
from leadtime_models.data.faults import first_fault
from leadtime_models.data.names import find_names, select
from leadtime_models.data.rows import Inputs, RawRows, raw_rows, to_numbers
from leadtime_models.data.spec import DataSpec
from leadtime_models.data.times import time_keys, time_values
from leadtime_models.data.types import Feature, labels, one_array
from leadtime_models.errors import InputError

_LARGEST = 1e100  # so that squared errors stay finite
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class Roles:
    """What a table's columns other than features say of each row, in the table's own order."""

    targets: Floats
    weights: Floats | None
    times: pa.Array | None
    keys: Integers  # row numbers where there is no time
    usable: Flags  # has a target, and a weight above 0

    @classmethod
    def read(cls, table: pa.Table, spec: DataSpec) -> "Roles":
        targets = number_columns(table, spec.targets)
        usable = np.count_nonzero(~np.isnan(targets), axis=1) > 0
        weights = None
        if spec.weight is not None:
            weights = number_columns(table, [spec.weight])[:, 0]
            _refuse(table, usable & ~(weights >= 0), spec.weight, "must hold weights of 0 or more", weights)
            usable &= weights > 0
        times = time_values(table, spec.time_columns) if spec.time else None
        return cls(
            targets, weights, times, np.arange(len(targets)) if times is None else time_keys(times), usable
        )

    @property
    def time_type(self) -> pa.DataType:
        return pa.int64() if self.times is None else self.times.type


def number_columns(table: pa.Table, names: list[str]) -> Floats:
    chosen = select(table, names)
    columns = [to_numbers(chosen[name], name, table=table) for name in names]
    for name, column in zip(names, columns, strict=True):
        _refuse(table, abs(column) > _LARGEST, name, f"must hold numbers below {_LARGEST:g} in size", column)
    return np.column_stack(columns)


def weightless_rows(table: pa.Table, weight: str | None) -> Flags | None:
    """None if the table has no such column."""
    place = None if weight is None else find_names([weight], table.column_names)[0]
    return None if place is None else to_numbers(table.column(place), str(weight), table=table) == 0


def _refuse(table: pa.Table, wrong: Flags, name: str, rule: str, values: Floats) -> None:
    if wrong.any():
        place, row, others = first_fault(table, wrong)
        cell = "empty" if np.isnan(values[place]) else f"{values[place]:g}"
        raise InputError(f"Column {name!r} {rule}, but row {row} is {cell}.{others}", (name, place))


def series_codes(table: pa.Table, names: list[str]) -> tuple[Integers, list[str]]:
    """Each row's series as a place in the sorted list of their names."""
    if not names:
        return np.zeros(table.num_rows, np.int32), [""]
    parts = [labels(column).fill_null("") for column in select(table, names).columns]
    joined = pc.binary_join_element_wise(*parts, "\x1f")
    distinct = pc.unique(joined).sort()
    return pc.index_in(joined, distinct).to_numpy(), distinct.to_pylist()


@dataclass
class OrderedRows:
    """The usable rows by time, then series, then content."""

    raw: RawRows
    order: Integers  # each row's place in the table
    roles: Roles
    series: Integers
    series_names: list[str]
    fingerprints: Integers  # equal for rows with equal features and targets

    @classmethod
    def read(cls, table: pa.Table, spec: DataSpec, features: list[Feature]) -> "OrderedRows":
        roles, (numbers, categories) = Roles.read(table, spec), raw_rows(table, features)
        series, names = series_codes(table, spec.series_columns)
        fingerprints = _fingerprints(numbers, [labels(cells) for cells in categories], roles.targets)
        order = np.flatnonzero(roles.usable)
        if (np.diff(roles.keys[order]) <= 0).any():
            order = order[np.lexsort((fingerprints[order], series[order], roles.keys[order]))]
        if not np.array_equal(order, np.arange(table.num_rows)):
            for column in numbers.T:  # in place, so that a large table is not held twice
                column[: len(order)] = column[order]
        raw = RawRows(numbers[: len(order)], [one_array(cells).take(order) for cells in categories])
        return cls(raw, order, roles, series[order], names, fingerprints[order])

    @property
    def keys(self) -> Integers:
        return self.roles.keys[self.order]

    def examples(self, inputs: Inputs) -> Examples:
        roles = self.roles
        weights = None if roles.weights is None else roles.weights[self.order]
        return Examples(inputs, roles.targets[self.order], weights, self.keys, self.series)


def _fingerprints(numbers: Floats, categories: list[pa.Array], targets: Floats) -> Integers:
    prints = np.zeros(len(targets), np.uint64)

    def mix(values: Integers) -> None:
        np.multiply(np.add(prints, values, out=prints), _MIXER, out=prints)
        np.bitwise_xor(prints, prints >> np.uint64(32), out=prints)

    for column in (*numbers.T, *targets.T):
        with np.errstate(over="ignore"):
            mix(column.astype(np.float32).view(np.uint32))  # float32 survives a trip through text
    for cells in categories:
        coded = cells.fill_null("").dictionary_encode()
        checksums = np.array(
            [zlib.crc32(level.encode()) for level in coded.dictionary.to_pylist()], np.uint32
        )
        mix(checksums[coded.indices.to_numpy()])
    return prints
