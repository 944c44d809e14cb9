"""How a version tells its rows apart: by series and time."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Flags
from leadtime_models.data.times import key_of, spell_times, time_keys, time_values
from leadtime_models.errors import InputError
from leadtime_models.operating.columns import renamed, row_codes
from leadtime_models.series.arrays import Indexes
from leadtime_models.series.data.aggregating import Aggregation
from leadtime_models.series.data.steps import long_rows
from leadtime_models.series.model import SeriesModel
from leadtime_models.series.time.grid import DAY
from leadtime_models.table.model import TableModel


@dataclass(frozen=True)
class RowKeys:
    """Times are whole numbers here. They compare across the versions that have the same `shape`."""

    model: SeriesModel | TableModel

    @property
    def id_columns(self) -> list[str]:
        return self.model.spec.series_columns

    @property
    def time_columns(self) -> list[str]:
        return self.model.spec.time_columns

    @property
    def shape(self) -> str:
        """Equal for versions whose rows mean the same."""
        return self.step_shape + " lines" * self.sums_rows

    @cached_property
    def step_shape(self) -> str:
        """Equal for versions whose forecasts mean the same."""
        model = self.model
        parts: list[object] = [sorted(self.id_columns), self.time_columns, model.targets, self.is_dated]
        if isinstance(model, SeriesModel):
            clock = model.layout.clock
            parts += [clock.zone, clock.absolute, model.layout.grid.step, model.spec.frequency]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    @property
    def is_dated(self) -> bool:
        model = self.model
        return (
            model.layout.clock.dated if isinstance(model, SeriesModel) else model.provenance.clock == "dates"
        )

    @property
    def zone(self) -> str | None:
        return self.model.layout.clock.zone if isinstance(self.model, SeriesModel) else None

    @property
    def sums_rows(self) -> bool:
        """Whether several rows make one step, as order lines do."""
        return self._aggregation is not None

    @property
    def _aggregation(self) -> Aggregation | None:
        return self.model.layout.aggregation if isinstance(self.model, SeriesModel) else None

    @cached_property
    def end(self) -> int:
        """The time of the last step in the version's own rows."""
        if isinstance(self.model, TableModel):
            return self.model.provenance.data_end if self.time_columns else 0
        spans = self.model.stored.frame.spans
        return int(self.model.layout.grid.times(spans.lasts, spans.alignments).max())

    def bind(self, table: pa.Table) -> pa.Table:
        """In long form, with the version's spelling of each name."""
        if isinstance(self.model, SeriesModel):
            table = long_rows(self.model.layout, table, self.model.targets)
        return renamed(table, list(self.model.column_types))

    def completed(self, table: pa.Table) -> pa.Table:
        """Rows that were posted for an earlier version lack the features that this one added."""
        for feature in self.model.features:
            if feature.name not in (*table.column_names, *self.id_columns, *self.time_columns):
                table = table.append_column(feature.name, pa.nulls(table.num_rows, pa.float64()))
        return table

    def times(self, table: pa.Table) -> Indexes:
        """Of rows as they are posted. All 0 for a table model with no time column."""
        return (
            self.step_times(table)
            if self._aggregation is None
            else self._aggregation.read(table, self.id_columns).times
        )

    def step_times(self, table: pa.Table, id_columns: Sequence[str] | None = None) -> Indexes:
        if isinstance(self.model, SeriesModel):
            clock = self.model.layout.clock
            names = self.id_columns if id_columns is None else id_columns  # a forecast of groups has its own
            return clock.read(table, row_codes(table, names if clock.absolute else []))
        if not self.time_columns:
            return np.zeros(table.num_rows, np.int64)
        values = time_values(table, self.time_columns)
        if pa.types.is_integer(values.type) == self.is_dated:
            held = "dates" if self.is_dated else "whole numbers"
            raise InputError(
                f"Time column {self.time_columns[0]!r} must hold {held}, as in training.", ("time",)
            )
        return np.asarray(time_keys(values), np.int64)

    def values(self, times: Indexes) -> pa.Array:
        """The times as one column."""
        if isinstance(self.model, SeriesModel):
            return self.model.layout.clock.values(times)
        if not self.is_dated:
            return pa.array(times)
        end = str(self.model.report.data_end)
        if "T" not in end and not (times % DAY).any():
            return pa.array((times // DAY).astype(np.int32), pa.date32())
        return pa.array(times, pa.timestamp("us", "UTC" if end[-6] in "+-" and end[-3] == ":" else None))

    def spell(self, time: int) -> str | int | None:
        return spell_times(self.values(np.array([time])))[0] if self.time_columns else None

    def spell_row(self, time: int) -> str | int | None:
        return self.spell(time) if self._aggregation is None else self._aggregation.line_clock.spell_one(time)

    def read_through(self, through: str) -> int:
        """The last moment of a time that a request gives."""
        if isinstance(self.model, TableModel):
            raise InputError("`through` applies only to series models.", ("query", "through"))
        clock = self.model.layout.clock if self._aggregation is None else self._aggregation.line_clock
        first, last = clock.span_of(through, "through")
        return first if clock.form == "date" else last

    def read(self, spelt: str | int) -> int:
        """The reverse of `spell`."""
        if isinstance(self.model, TableModel):
            return key_of(spelt, self.values(np.zeros(1, np.int64)).type)
        return self.model.layout.clock.span_of(spelt, "time")[0]

    def not_before(self, times: Indexes, since: str | None) -> Flags:
        if since is None:
            return np.ones(len(times), bool)
        if isinstance(self.model, SeriesModel):
            return times >= self.model.layout.clock.span_of(since, "since")[0]
        values = self.values(times)
        return time_keys(values) >= key_of(since, values.type, ("query", "since"))
