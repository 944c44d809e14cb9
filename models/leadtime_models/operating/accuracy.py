"""From sums of errors to what a planner reads: metrics, a verdict, and a table by group."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadtime_models.arrays import Floats
from leadtime_models.metrics.scoring import Judgement, certainty
from leadtime_models.metrics.sums import metrics_of
from leadtime_models.metrics.verdict import error_verdict
from leadtime_models.operating import issued
from leadtime_models.operating.scoring import MODEL, TARGET, added_up, sum_column, sum_columns
from leadtime_models.report import Verdict

TABLE_COLUMNS = ("rows", "mae", "wape", "bias", "coverage_80", "ratio")
_TABLE_SUMS = {"rows", "error", "absolute", "size", "inside", "banded"}


class _AbsoluteError:
    title: ClassVar[str] = "MAE"
    squared: ClassVar[bool] = False


def judge(by_time: pa.Table | None) -> Judgement:
    """From sums by time and target."""
    if by_time is None:
        summary = "Nothing can be scored yet: no issued forecast has actuals."
        verdict = Verdict(beats_baselines=False, best_baseline=None, ratio=None, summary=summary)
        return Judgement(_metrics({}, MODEL) | {"by_target": {}}, {}, verdict)
    total, by_target, each_time = (_sums(by_time, keys) for keys in ([], [TARGET], [issued.TIME]))
    rivals = [name for name in _rivals(by_time) if total[0][sum_column(name, "rows")]]
    metrics: dict[str, dict[str, Any]] = {
        name: _metrics(total[0], name)
        | {"by_target": {row[TARGET]: _metrics(row, name) for row in by_target}}
        for name in [MODEL, *rivals]
    }
    own = metrics[MODEL]["mae"]
    if not rivals:
        verdict = Verdict(
            beats_baselines=False, best_baseline=None, ratio=None, summary="These rows have no baseline."
        )
        return Judgement(metrics[MODEL], {}, verdict)

    def loss(name: str) -> float:
        """A rival that has only some rows is compared with the model on those."""
        model, theirs = (total[0][sum_column(name, part)] for part in ("model", "absolute"))
        return float(own * theirs / model if model else metrics[name]["mae"])

    def gains(name: str) -> Floats:
        return np.array(
            [row[sum_column(name, "absolute")] - row[sum_column(name, "model")] for row in each_time]
        )

    losses = {name: loss(name) for name in rivals if name != "benchmark"}
    best = min(losses, key=lambda name: losses[name])
    verdict = error_verdict(
        _AbsoluteError(), own, losses, best, certainty(gains(best)), certainty(gains("mean"))
    )
    return Judgement(metrics.pop(MODEL), metrics, verdict)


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
