"""How a version tells its rows apart: by series and time."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Flags
from leadtime_models.data.times import key_of, spell_times, time_keys, time_values
from leadtime_models.errors import InputError
from leadtime_models.operating.columns import renamed, row_codes
from leadtime_models.series.arrays import Indexes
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

    @cached_property
    def shape(self) -> str:
        """Equal for versions whose rows mean the same."""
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
        return bool(getattr(self.model.spec, "aggregate", None))

    @cached_property
    def end(self) -> int:
        """The last time in the version's own rows."""
        if isinstance(self.model, TableModel):
            return self.model.provenance.data_end if self.time_columns else 0
        spans = self.model.stored.frame.spans
        return int(self.model.layout.grid.times(spans.lasts, spans.alignments).max())

    def bind(self, table: pa.Table) -> pa.Table:
        return renamed(table, list(self.model.column_types))

    def completed(self, table: pa.Table) -> pa.Table:
        """Rows that were posted for an earlier version lack the features that this one added."""
        for feature in self.model.features:
            if feature.name not in (*table.column_names, *self.id_columns, *self.time_columns):
                table = table.append_column(feature.name, pa.nulls(table.num_rows, pa.float64()))
        return table

    def times(self, table: pa.Table) -> Indexes:
        """All 0 for a table model with no time column."""
        if isinstance(self.model, SeriesModel):
            clock = self.model.layout.clock
            return clock.read(table, row_codes(table, self.id_columns if clock.absolute else []))
        if not self.time_columns:
            return np.zeros(table.num_rows, np.int64)
        values = time_values(table, self.time_columns)
        if pa.types.is_integer(values.type) == self.is_dated:
            held = "dates" if self.is_dated else "whole numbers"
            raise InputError(
                f"Time column {self.time_columns[0]!r} must hold {held}, as in training.", ("time",)
            )
        return time_keys(values)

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

    def read(self, spelt: str | int) -> int:
        """The reverse of `spell`."""
        if isinstance(self.model, TableModel):
            return key_of(spelt, self.values(np.zeros(1, np.int64)).type)
        clock = self.model.layout.clock.model_copy(update={"columns": ("time",)})
        return int(clock.read(pa.table({"time": [spelt]}), np.zeros(1, np.int64))[0])

    def not_before(self, times: Indexes, since: str | None) -> Flags:
        if since is None:
            return np.ones(len(times), bool)
        values = self.values(times)
        return time_keys(values) >= key_of(since, values.type, ("query", "since"))
