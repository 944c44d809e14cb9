"""Issued rows against their actuals, as sums of errors that add up over chunks and forecasts.

A table of sums has some key columns, and then `(whose, sum)` columns: the model's and each baseline's.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from leadtime_models.arrays import Flags, Floats
from leadtime_models.data.ordering import number_columns, weightless_rows
from leadtime_models.operating import issued
from leadtime_models.operating.columns import find_series, id_texts, places_in, stack
from leadtime_models.operating.issued import ForecastSummary, IssuedRows
from leadtime_models.operating.keys import RowKeys
from leadtime_models.operating.layers import Layer
from leadtime_models.series.arrays import Indexes, distinct
from leadtime_models.series.data.steps import not_summed
from leadtime_models.series.model import SeriesModel

MODEL, BENCHMARK = "model", "benchmark"
TARGET = issued.HIDDEN + "target"
BY_TIME = (issued.TIME, issued.STEP, TARGET)
_SUM = issued.HIDDEN + "sum"
_ROWS_AT_ONCE = 500_000


def sum_column(whose: str, name: str) -> str:
    return f"{_SUM} {whose} {name}"


def sum_columns(table: pa.Table) -> list[str]:
    return [name for name in table.column_names if name.startswith(_SUM)]


@dataclass(frozen=True)
class ActualValues:
    ids: pa.Array
    times: Indexes  # distinct
    keys: Indexes  # sorted: series * len(times) + time
    values: Floats  # [keys, targets]; NaN where several rows share the key, so that none is the actual
    benchmarks: Floats | None
    span: tuple[int, int]  # only these times are scored
    absent: Floats  # [targets]: the value of a series that has no row at one of `times`

    @classmethod
    def of(cls, keys: RowKeys, rows: Layer) -> "ActualValues":
        spec, table = keys.model.spec, rows.table
        firsts, series = find_series(rows.table, keys.id_columns)
        times, places = distinct(rows.times)
        found, where, counts = np.unique(
            series.astype(np.int64) * len(times) + places, True, return_counts=True
        )
        values = np.where(counts[:, None] > 1, np.nan, number_columns(table, spec.targets)[where])
        if (weightless := weightless_rows(table, spec.weight)) is not None:  # a stock-out shows no demand
            values[weightless[where]] = np.nan
        has_benchmark = spec.benchmarks and set(spec.benchmarks) <= set(table.column_names)
        benchmarks = number_columns(table, spec.benchmarks)[where] if has_benchmark else None
        return cls(
            id_texts(firsts, keys.id_columns),
            times,
            found,
            values,
            benchmarks,
            (times[0], times[-1]),
            _absent_values(keys),
        )

    def between(self, first: int, last: int) -> "ActualValues | None":
        first, last = max(first, self.span[0]), min(last, self.span[1])
        return replace(self, span=(first, last)) if first <= last else None

    def find(self, series: Indexes, times: Indexes) -> tuple[Indexes, Flags]:
        """Each row's place in `values` or -1, and whether its time has actuals."""
        at = np.searchsorted(self.times, times).clip(max=len(self.times) - 1)
        wanted, has_come = series * len(self.times) + at, self.times[at] == times
        places = np.searchsorted(self.keys, wanted).clip(max=len(self.keys) - 1)
        return np.where((series >= 0) & has_come & (self.keys[places] == wanted), places, -1), has_come


def _absent_values(keys: RowKeys) -> Floats:
    model = keys.model
    if not isinstance(model, SeriesModel) or model.layout.missing_rows != "zero":
        return np.full(len(model.targets), np.nan)
    return np.where(np.isin(model.targets, not_summed(model.targets, model.layout.aggregation)), np.nan, 0.0)


def scored_columns(summary: ForecastSummary) -> list[str]:
    """All of the issued rows that scoring reads."""
    names = [issued.TIME, issued.STEP]
    for target in summary.targets:
        names += [target, *(issued.quantile_column(target, level) for level in issued.BAND)]
        names += [issued.baseline_column(name, target) for name in summary.baselines]
    return names


def score(
    chunks: Iterable[IssuedRows],
    summary: ForecastSummary,
    actuals: ActualValues,
    groupings: Sequence[Sequence[str]],
) -> list[pa.Table | None]:
    """The sums for each grouping, or None if no row has an actual yet. A grouping names any of BY_TIME, and
    id and static columns."""
    found: list[list[pa.Table]] = [[] for _ in groupings]
    for rows, named, series in _joined(chunks, *actuals.span):
        places, has_come = actuals.find(
            places_in(named[issued.ID], actuals.ids)[series], rows[issued.TIME].to_numpy()
        )
        for number, target in enumerate(summary.targets):
            actual = np.where(
                places >= 0,
                actuals.values[places, number],
                np.where(has_come, actuals.absent[number], np.nan),
            )
            if not len(scored := np.flatnonzero(~np.isnan(actual))):
                continue
            rivals = {
                name: rows[issued.baseline_column(name, target)].to_numpy()[scored]
                for name in summary.baselines
            }
            if actuals.benchmarks is not None:
                rivals[BENCHMARK] = np.where(
                    places[scored] >= 0, actuals.benchmarks[places[scored], number], np.nan
                )
            terms = _terms(rows, scored, target, actual[scored], rivals)
            for tables, grouping in zip(found, groupings, strict=True):
                keys, groups = _groups(grouping, rows, scored, named, series[scored], target)
                sums = {name: np.bincount(groups, term) for name, term in terms.items()}
                tables.append(pa.table(keys | sums))
    return [added_up(tables, grouping) for tables, grouping in zip(found, groupings, strict=True)]


def added_up(tables: Sequence[pa.Table], keys: Sequence[str]) -> pa.Table | None:
    if not tables:
        return None
    table = stack(tables)
    names = sum_columns(table)
    totals = table.group_by(list(keys), use_threads=False).aggregate([(name, "sum") for name in names])
    return pa.table(
        {key: totals[key] for key in keys} | {name: totals[f"{name}_sum"].fill_null(0) for name in names}
    )


def _joined(
    chunks: Iterable[IssuedRows], first: int, last: int
) -> Iterable[tuple[pa.Table, pa.Table, Indexes]]:
    """The rows to score, of many chunks at once, since each look-up of ids hashes all the actuals'."""
    held: list[IssuedRows] = []

    def joined() -> tuple[pa.Table, pa.Table, Indexes]:
        starts = np.cumsum([0, *(chunk.series.num_rows for chunk in held)])
        series = [
            chunk.rows[issued.SERIES].to_numpy() + start for chunk, start in zip(held, starts, strict=False)
        ]
        rows = pa.concat_tables(chunk.rows for chunk in held).combine_chunks()
        return rows, stack([chunk.series for chunk in held]), np.concatenate(series)

    for chunk in chunks:
        times, steps = chunk.rows[issued.TIME].to_numpy(), chunk.rows[issued.STEP].to_numpy()
        wanted = (times >= first) & (times <= last) & (steps != issued.HINDSIGHT)
        held.append(replace(chunk, rows=chunk.rows if wanted.all() else chunk.rows.filter(wanted)))
        if sum(each.rows.num_rows for each in held) >= _ROWS_AT_ONCE:
            yield joined()
            held.clear()
    if held:
        yield joined()


def _terms(
    rows: pa.Table, scored: Indexes, target: str, actual: Floats, rivals: dict[str, Floats]
) -> dict[str, Floats]:
    error, size = rows[target].to_numpy()[scored] - actual, abs(actual)
    own = {
        "rows": np.ones(len(actual)),
        "error": error,
        "absolute": abs(error),
        "squared": error**2,
        "size": size,
    }
    terms = {sum_column(MODEL, name): term for name, term in own.items()}
    band = [issued.quantile_column(target, level) for level in issued.BAND]
    if band[0] in rows.column_names:
        low, high = (rows[name].to_numpy()[scored] for name in band)
        terms[sum_column(MODEL, "inside")] = (low <= actual) & (actual <= high)
        terms[sum_column(MODEL, "banded")] = own["rows"]
    for name, guess in rivals.items():
        miss = guess - actual
        theirs = {"rows": own["rows"], "error": miss, "absolute": abs(miss), "squared": miss**2, "size": size}
        theirs["model"] = own["absolute"]  # on the same rows, where the rival has only some
        if (absent := np.isnan(guess)).any():
            theirs = {part: np.where(absent, 0.0, term) for part, term in theirs.items()}
        terms |= {sum_column(name, part): term for part, term in theirs.items()}
    return terms


def _groups(
    grouping: Sequence[str], rows: pa.Table, scored: Indexes, named: pa.Table, series: Indexes, target: str
) -> tuple[dict[str, pa.Array], Indexes]:
    """Each group's keys, and each scored row's group. Groups may repeat, until they are added up."""
    by_row = [name for name in grouping if name in (issued.TIME, issued.STEP)]
    by_series = [name for name in grouping if name not in BY_TIME]
    groups = np.zeros(len(scored), np.int64) if not by_series else distinct(series)[1]
    for name in by_row:
        values, places = distinct(rows[name].to_numpy()[scored])
        groups = distinct(groups * len(values) + places)[1] if groups.any() else places
    example = np.empty(groups.max() + 1, np.int64)
    example[groups] = np.arange(len(groups))
    keys = {name: rows[name].take(scored[example]) for name in by_row}
    for name in by_series:
        keys[name] = (
            named[name].take(series[example]) if name in named.column_names else pa.nulls(len(example))
        )
    return keys | {TARGET: pa.repeat(target, len(example))}, groups
