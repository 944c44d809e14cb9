"""How a model's issued forecasts did, grouped as a request asks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from leadtime.actuals.data import ModelData
from leadtime.errors import Invalid
from leadtime.operations.monitoring import check_accuracy
from leadtime.operations.scores import Issued, Scores
from leadtime.tables.raw import shown
from leadtime_models.errors import listing
from leadtime_models.metrics.scorecard import Judgement
from leadtime_models.notices import Notice
from leadtime_models.operating import issued
from leadtime_models.operating.accuracy import accuracy_table, for_tables, judge
from leadtime_models.operating.scoring import BY_TIME, TARGET, added_up

_ORIGIN, _VERSION = issued.HIDDEN + "origin", issued.HIDDEN + "version"
_GROUPS = {"step": issued.STEP, "origin": _ORIGIN, "version": _VERSION, "target": TARGET, "time": issued.TIME}
_ROWS_HELD = 500_000


@dataclass(frozen=True)
class AccuracyReport:
    judgement: Judgement
    table: pa.Table
    degraded: bool
    warnings: list[Notice]


def report_accuracy(
    data: ModelData, scores: Scores, by: Sequence[str], since: str | None, ids: Sequence[str] | None
) -> AccuracyReport:
    keys = _keys(data, scores, by)
    data.keys.not_before(np.array([data.keys.end]), since)  # refuses a bad one, even with no forecast
    kept = scores.by_time()
    degradation = check_accuracy(data, kept if scores.is_usual else Scores(data).by_time())

    by_time, grouped, columns = [], [], list(keys.values())
    for forecast, times, groups in _sums(data, scores, kept, columns, since, ids):
        by_time.append(times)
        for name, value in ((_ORIGIN, forecast.summary.origin), (_VERSION, forecast.record.version)):
            groups = (
                groups.append_column(name, pa.repeat(value, groups.num_rows)) if name in columns else groups
            )
        grouped.append(for_tables(groups))
        if sum(table.num_rows for table in grouped[1:]) > max(_ROWS_HELD, grouped[0].num_rows):
            grouped = [added_up(grouped, columns)]
    judgement, sums = judge(added_up(by_time, BY_TIME)), added_up(grouped, columns)
    if sums is not None and issued.TIME in columns:
        spelt = data.keys.values(sums[issued.TIME].to_numpy())
        sums = sums.set_column(sums.column_names.index(issued.TIME), issued.TIME, spelt)
    table = accuracy_table(sums, keys, judgement.verdict.best_baseline)
    warnings = scores.warnings + ([Notice(code="degraded", message=degradation)] if degradation else [])
    return AccuracyReport(judgement, table, degradation is not None, warnings)


def _keys(data: ModelData, scores: Scores, by: Sequence[str]) -> dict[str, str]:
    """The column of sums for each name in `by`."""
    spec = data.version.spec
    of_series = [
        *spec.series_columns,
        *spec.static,
        *(name for each in scores.forecasts for name in each.summary.static),
    ]
    of_series = of_series if scores.level is None else scores.level
    known = dict.fromkeys(spec.time_columns[:1], issued.TIME) | {name: name for name in of_series} | _GROUPS
    if unknown := [name for name in by if name not in known]:
        raise Invalid(
            f"Accuracy cannot go by {shown(unknown[0])}. Use {listing(known, 20)}.", ("query", "by")
        )
    named = {known[name]: name for name in by}
    return {name: column for column, name in named.items()}


def _sums(
    data: ModelData,
    scores: Scores,
    kept: list[tuple[Issued, pa.Table]],
    columns: list[str],
    since: str | None,
    ids: Sequence[str] | None,
) -> Iterator[tuple[Issued, pa.Table, pa.Table]]:
    """Each forecast's sums by time, and by at least these columns. From what is kept, where that will do."""
    grouping = [name for name in columns if name not in (_ORIGIN, _VERSION)]
    of_series = [name for name in grouping if name not in BY_TIME]
    others = []
    if ids is None and of_series and of_series == grouping:
        scores.keep_by_series()
    for forecast, by_time in kept:
        is_recent = data.keys.not_before(by_time[issued.TIME].to_numpy(), since)
        if not is_recent.any():
            continue
        if ids is None and not of_series:
            yield forecast, (recent := by_time.filter(is_recent)), recent
            continue
        is_whole = ids is None and of_series == grouping and is_recent.all()
        by_series = scores.by_series(forecast) if is_whole else None
        if by_series is not None and set(grouping) <= set(by_series.column_names):
            yield forecast, by_time, by_series
        else:
            others.append(forecast)
    for forecast, (times, groups) in scores.afresh(others, (BY_TIME, grouping), ids, since):
        if times is not None and groups is not None:
            yield forecast, times, groups
