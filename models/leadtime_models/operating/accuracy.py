"""From sums of errors to what a planner reads: metrics, a verdict, and a table by group."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadtime_models.arrays import Floats
from leadtime_models.metrics.scorecard import Judgement
from leadtime_models.metrics.skill import ABSOLUTE_ERROR, Contest
from leadtime_models.metrics.sums import metrics_of
from leadtime_models.metrics.verdict import verdict_of
from leadtime_models.operating import issued
from leadtime_models.operating.scoring import MODEL, TARGET, added_up, sum_column, sum_columns
from leadtime_models.report import Verdict

TABLE_COLUMNS = ("rows", "mae", "wape", "bias", "coverage_80", "ratio")
_TABLE_SUMS = {"rows", "error", "absolute", "size", "inside", "banded"}


def judge(by_time: pa.Table | None) -> Judgement:
    """From sums by time, step and target."""
    if by_time is None:
        nothing = _no_verdict("Nothing can be scored yet: no issued forecast has actuals.")
        return Judgement(_metrics({}, MODEL) | {"by_target": {}}, {}, nothing)
    (total,), by_target, each_time = (_sums(by_time, keys) for keys in ([], [TARGET], [issued.TIME]))
    rivals = [name for name in _rivals(by_time) if total[sum_column(name, "rows")]]
    metrics: dict[str, dict[str, Any]] = {
        name: _metrics(total, name) | {"by_target": {row[TARGET]: _metrics(row, name) for row in by_target}}
        for name in [MODEL, *rivals]
    }
    span = pc.max(by_time[issued.STEP]).as_py()

    def contest(name: str) -> Contest:
        """On the rival's own rows, where it has only some."""
        rows, own, theirs = (sum_column(name, part) for part in ("rows", "model", "absolute"))
        gains = np.array([sums[theirs] - sums[own] for sums in each_time if sums[rows]])
        losses = total[own] / total[rows], total[theirs] / total[rows]
        return Contest(
            ABSOLUTE_ERROR, *losses, gains, round(total[rows]), len(gains), span, _breadth(by_time)
        )

    contests = {name: contest(name) for name in rivals}
    verdict = verdict_of(contests) if contests else _no_verdict("These rows have no baseline.")
    return Judgement(metrics.pop(MODEL), metrics, verdict)


def _breadth(by_time: pa.Table) -> float:
    """How many independent errors one forecast's rows of one time are worth: n of them largely cancel."""
    nearest = by_time.filter(pc.equal(by_time[issued.STEP], pc.min(by_time[issued.STEP])))
    rows, error, squared = (
        nearest[sum_column(MODEL, name)].to_numpy() for name in ("rows", "error", "squared")
    )
    return float(np.clip(rows @ squared / max(error @ error, 1e-300), 1, rows.mean()))


def _no_verdict(summary: str) -> Verdict:
    return Verdict(
        beats_baselines=False, finding="too_few_rows", best_baseline=None, ratio=None, summary=summary
    )


def for_tables(sums: pa.Table) -> pa.Table:
    """Without the sums that `accuracy_table` does not read."""
    kept = {sum_column(MODEL, name) for name in _TABLE_SUMS}
    kept |= {sum_column(name, part) for name in _rivals(sums) for part in ("absolute", "model")}
    return sums.drop([name for name in sum_columns(sums) if name not in kept])


def accuracy_table(sums: pa.Table | None, keys: Mapping[str, str], best: str | None) -> pa.Table:
    """`keys` gives the column of `sums` for each of the table's first columns."""
    if sums is None:
        return pa.table(dict.fromkeys([*keys, *TABLE_COLUMNS], pa.array([], pa.float64())))

    def of(whose: str | None, name: str) -> Floats:
        column = sum_column(str(whose), name)
        return sums[column].to_numpy() if column in sums.column_names else np.zeros(sums.num_rows)

    def over(above: Floats, below: Floats) -> pa.Array:
        return pa.array(above / np.where(below > 0, below, 1), mask=below <= 0)

    rows = of(MODEL, "rows")
    figures = [
        pa.array(rows.round().astype(np.int64)),
        over(of(MODEL, "absolute"), rows),
        over(of(MODEL, "absolute"), of(MODEL, "size")),
        over(of(MODEL, "error"), rows),
        over(of(MODEL, "inside"), of(MODEL, "banded")),
        over(of(best, "model"), of(best, "absolute")),
    ]
    columns = [
        sums[name].cast(pa.string()) if pa.types.is_dictionary(sums[name].type) else sums[name]
        for name in keys.values()
    ]
    table = pa.table([*columns, *figures], [*keys, *TABLE_COLUMNS])
    order = [(place, "ascending") for place in map(str, range(len(keys)))]
    return (
        table.take(pc.sort_indices(pa.table(columns, [place for place, _ in order]), order))
        if keys
        else table
    )


def _sums(table: pa.Table, keys: Sequence[str]) -> list[dict[str, Any]]:
    totals = added_up([table], keys)
    assert totals is not None
    rows: list[dict[str, Any]] = (totals.sort_by(keys[0]) if keys else totals).to_pylist()
    return rows


def _rivals(sums: pa.Table) -> list[str]:
    return list(dict.fromkeys(whose for name in sum_columns(sums) if (whose := name.split(" ")[1]) != MODEL))


def _metrics(sums: Mapping[str, float], whose: str) -> dict[str, Any]:
    rows, *errors, inside, banded = (
        sums.get(sum_column(whose, name), 0.0)
        for name in ("rows", "error", "absolute", "squared", "size", "inside", "banded")
    )
    coverage = {"coverage_80": inside / banded if banded else None} if whose == MODEL else {}
    return metrics_of([rows, rows, *errors]) | coverage
