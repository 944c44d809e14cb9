"""An issued forecast as it is stored: chunks of rows, with all that scoring will need once actuals come."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from leadtime_models.operating.promise import Promise
from leadtime_models.series.arrays import Indexes

# Columns that no reply shows. Their names cannot be a user's.
HIDDEN = "\x1f"
ID, SERIES, TIME, STEP = (HIDDEN + name for name in ("id", "series", "time", "step"))
HINDSIGHT = 0  # the step of a row that the version had trained on
BAND = (0.1, 0.9)
CHUNK_CELLS = 250_000


def baseline_column(name: str, target: str) -> str:
    return f"{HIDDEN}{name}{HIDDEN}{target}"


def quantile_column(target: str, level: float) -> str:
    return f"{target}_q{np.format_float_positional(level)}"


class ForecastSummary(BaseModel):
    origin: str | int | None  # the last time that it had data for
    origin_time: int
    columns: list[str]  # of its reply
    id_columns: list[str]
    static: list[str] = []
    targets: list[str]
    has_totals: bool = False
    shape: str | None = None  # as RowKeys gives it; None if it cannot be scored
    first_time: int = 0
    last_time: int = 0
    baselines: list[str] = []
    promise: Promise | None = None

    def __or__(self, other: "ForecastSummary") -> "ForecastSummary":
        """Of the two batches together."""
        span = {
            "first_time": min(self.first_time, other.first_time),
            "last_time": max(self.last_time, other.last_time),
        }
        return max(self, other, key=lambda summary: summary.origin_time).model_copy(update=span)


@dataclass(frozen=True)
class IssuedRows:
    rows: (
        pa.Table
    )  # the reply's columns, the 80% band and SERIES; if it can be scored, TIME, STEP and baselines
    series: pa.Table  # ID, and the id and static columns; SERIES is a place in this
    totals: pa.Table | None  # with ID

    def chunks(self) -> Iterator["IssuedRows"]:
        size, with_totals = max(CHUNK_CELLS // self.rows.num_columns, 1), 0
        for start in range(0, self.rows.num_rows, size):
            rows = self.rows.slice(start, size)
            used, places = np.unique(rows[SERIES].to_numpy(), return_inverse=True)
            rows = rows.set_column(rows.column_names.index(SERIES), SERIES, pa.array(places, pa.int32()))
            # Series are numbered as they come, and a total goes with its series' first row.
            starting = self.series[ID].take(used[used >= with_totals]).combine_chunks()
            totals = None if self.totals is None else self.totals.filter(pc.is_in(self.totals[ID], starting))
            with_totals = max(with_totals, used[-1] + 1)
            yield IssuedRows(rows, self.series.take(used), totals)

    def of_series(self, ids: Sequence[str]) -> "IssuedRows":
        wanted = pa.array(ids, pa.string())
        rows = self.rows.filter(pc.is_in(self.series[ID], wanted).take(self.rows[SERIES]))
        totals = None if self.totals is None else self.totals.filter(pc.is_in(self.totals[ID], wanted))
        return IssuedRows(rows, self.series, totals)

    def to_bytes(self) -> bytes:
        """A zip of Parquet files."""
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            for name, table in vars(self).items():
                if table is not None:
                    archive.writestr(f"{name}.parquet", to_parquet(table))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, columns: Sequence[str] | None = None) -> "IssuedRows":
        """`columns` spares reading the rows' other ones."""
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            has_totals = "totals.parquet" in archive.namelist()
            return cls(
                from_parquet(archive.read("rows.parquet"), None if columns is None else [SERIES, *columns]),
                from_parquet(archive.read("series.parquet")),
                from_parquet(archive.read("totals.parquet")) if has_totals else None,
            )


def checksums(ids: Sequence[str]) -> Indexes:
    return np.array([zlib.crc32(id_.encode()) for id_ in ids], "<u4")


def to_parquet(table: pa.Table) -> bytes:
    floats = [field.name for field in table.schema if pa.types.is_floating(field.type)]
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        compression="zstd",
        use_dictionary=[name for name in table.column_names if name not in floats],
        use_byte_stream_split=floats,
        write_statistics=False,
    )
    return bytes(sink.getvalue())


def from_parquet(data: bytes, columns: Sequence[str] | None = None) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(data)).read(columns, use_threads=False)
