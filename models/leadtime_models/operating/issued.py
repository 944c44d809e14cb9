"""An issued forecast as it is stored, with all that scoring will need once actuals come.

A chunk holds a run of series, so that one series is quick to read. It is stored in slices of time, so that
scoring a week reads only that week.
"""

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
ID, SERIES, TIME, STEP, _ROW = (HIDDEN + name for name in ("id", "series", "time", "step", "row"))
HINDSIGHT = 0  # the step of a row that the version had trained on
BAND = (0.1, 0.9)
CHUNK_CELLS = 250_000
_MOST_SLICES = 16


def baseline_column(name: str, target: str) -> str:
    return f"{HIDDEN}{name}{HIDDEN}{target}"


def quantile_column(target: str, level: float) -> str:
    return f"{target}_q{np.format_float_positional(level)}"


class ForecastSummary(BaseModel):
    origin: str | int | None  # the last time that it had data for
    origin_time: int
    columns: list[str]  # of its reply
    id_columns: list[str]
    of_groups: bool = False  # then its id columns are the level's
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

    def slices(self) -> Iterator[tuple[int, int, bytes]]:
        """Each one's first and last time, and a zip of Parquet files. The totals are in the first."""
        rows = self.rows.append_column(_ROW, pa.array(np.arange(self.rows.num_rows, dtype=np.int32)))
        times = rows[TIME].to_numpy() if TIME in rows.column_names else np.zeros(rows.num_rows, np.int64)
        distinct, series, totals = np.unique(times), to_parquet(self.series), self.totals
        for own in np.array_split(distinct, min(len(distinct), _MOST_SLICES)):
            file = io.BytesIO()
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(
                    "rows.parquet", to_parquet(rows.filter((times >= own[0]) & (times <= own[-1])))
                )
                archive.writestr("series.parquet", series)
                if totals is not None and own[0] == distinct[0]:
                    archive.writestr("totals.parquet", to_parquet(totals))
            yield int(own[0]), int(own[-1]), file.getvalue()

    @classmethod
    def from_slices(cls, slices: Sequence[bytes], columns: Sequence[str] | None = None) -> "IssuedRows":
        """Some or all of a chunk's, in order. `columns` spares reading the rows' other ones."""
        archives = [zipfile.ZipFile(io.BytesIO(data)) for data in slices]
        names = None if columns is None else [_ROW, SERIES, *columns]
        rows = pa.concat_tables(from_parquet(archive.read("rows.parquet"), names) for archive in archives)
        rows = rows.take(np.argsort(rows[_ROW].to_numpy())) if len(archives) > 1 else rows
        has_totals = "totals.parquet" in archives[0].namelist()
        totals = from_parquet(archives[0].read("totals.parquet")) if has_totals else None
        return cls(rows.drop([_ROW]), from_parquet(archives[0].read("series.parquet")), totals)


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
