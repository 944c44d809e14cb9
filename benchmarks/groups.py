"""Forecasts by group: scaled CRPS, the 80% bands and CPU seconds, beside the peer and no groups.

    python -m benchmarks.groups --shared DIR --peer PYTHON [--only NAME,NAME]
    python -m benchmarks.groups --many 30000

PYTHON runs benchmarks.groups_peer on each hierarchy in turn. The peer is its best method on that one.
"""

import argparse
import io
import resource
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.groups_sets import HIERARCHIES, QUANTILES, Hierarchy, level_scores
from benchmarks.markdown import print_table
from leadtime_models.series.model import SeriesModel
from leadtime_models.workflows.train import train

Result = tuple[list[dict[str, float]], float]  # each level's scores, and CPU seconds


def run(hierarchy: Hierarchy, past: pd.DataFrame, future: pd.DataFrame, groups: list[list[str]]) -> Result:
    """Trains, and forecasts every level. The series' own scores come last."""
    spec: dict[str, Any] = {
        "target": "y",
        "time": "time",
        "series": hierarchy.ids,
        "horizon": hierarchy.horizon,
    }
    spec |= {"static": hierarchy.static, "known_future": hierarchy.known, "groups": groups}
    plan = future[[*hierarchy.ids, "time", *hierarchy.known]] if hierarchy.known else None
    started = time.process_time()
    model = train(past, spec, threads=1).model
    assert isinstance(model, SeriesModel)
    tables = [model.forecast(future=plan, quantiles=QUANTILES, by=by).table for by in (*groups, None)]
    seconds, scores = time.process_time() - started, []
    for columns, table in zip((*groups, hierarchy.ids), tables, strict=True):
        actual = future.groupby([*columns, "time"], as_index=False)["y"].sum()
        made = table.to_pandas().drop(columns="y").astype({"time": actual["time"].dtype})
        rows = actual.merge(made, validate="1:1")
        scores.append(level_scores(rows["y"].to_numpy(), rows.filter(like="y_q").to_numpy()))
    return scores, seconds


def _summary(results: list[Result]) -> tuple[Any, float, float]:
    """Over the origins: each level's CRPS, the bands' mean distance from 80% in points, and the seconds."""
    crps, coverage = (
        np.mean([[level[name] for level in levels] for levels, _ in results], 0)
        for name in ("crps", "coverage")
    )
    return crps, 100 * np.abs(coverage - 0.8).mean(), float(np.mean([seconds for _, seconds in results]))


def compare(shared: Path, python: str, names: list[str]) -> None:
    rows = []
    for name in names:
        lines = subprocess.check_output([python, "-m", "benchmarks.groups_peer", shared, name], text=True)
        hierarchy, methods = HIERARCHIES[name], pd.read_json(io.StringIO(lines), lines=True).groupby("method")
        windows = list(hierarchy.windows(hierarchy.load(shared)))
        (crps, distance, seconds), alone = (
            _summary([run(hierarchy, *window, groups) for window in windows])
            for groups in (hierarchy.groups, [])
        )
        peers = {
            method: _summary(list(zip(own["levels"], own["seconds"], strict=True))) for method, own in methods
        }
        best = min(peers, key=lambda method: peers[method][0].mean())
        ratios = [crps.mean() / peers[best][0].mean(), crps[-1] / alone[0][-1], seconds / peers[best][2]]
        rows.append([name, best, *ratios, seconds / alone[2], distance, peers[best][1]])
    means = [*gmean([row[2:6] for row in rows]), *np.mean([row[6:] for row in rows], 0)]
    header = [
        "Set",
        "Peer's best",
        "CRPS / peer",
        "Series' CRPS / no groups",
        "Time / peer",
        "Time / no groups",
    ]
    print_table([*header, "Points from 80%", "Peer's"], [*rows, ["All", "", *means]])


def many(count: int) -> None:
    """Generated daily sales, in the 12 levels of the M5 competition."""
    random, days, series = np.random.default_rng(0), 200, np.arange(count)
    item, store = np.divmod(series, 10)
    labels = {
        "item": item,
        "store": store,
        "state": store % 3,
        "department": item % 7,
        "category": item % 7 % 3,
    }
    shared = random.normal(0, 0.1, (10, days))[store] + 0.2 * np.sin(2 * np.pi * np.arange(days) / 7)
    rows = pd.DataFrame({name: np.repeat(values, days) for name, values in labels.items()})
    rows["time"] = np.tile(pd.date_range("2024-01-01", periods=days), count)
    rows["y"] = random.poisson(random.lognormal(0, 1, (count, 1)) * np.exp(shared)).ravel()
    places, products = ([], ["state"], ["store"]), ([], ["category"], ["department"], ["item"])
    levels = [[*place, *product] for place in places for product in products][:-1]
    spec = {"target": "y", "time": "time", "series": ["item", "store"], "horizon": 28}
    spec |= {"static": ["state", "department", "category"]}
    results = []
    for groups in ([], levels):
        started = time.process_time()
        model = train(rows, spec | {"groups": groups}, threads=1).model
        assert isinstance(model, SeriesModel)
        seconds = [time.process_time() - started]
        for asked in ([None], groups):
            for by in asked:
                model.forecast(by=by)
            seconds.append(time.process_time() - started)
        results.append(
            [len(groups) + 1, *seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20]
        )
    print_table(
        ["Levels", "Seconds to train", "and forecast the series", "and every level", "Peak GiB"], results
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path)
    parser.add_argument("--peer", help="A Python that has hierarchicalforecast and statsforecast.")
    parser.add_argument("--only", default=",".join(HIERARCHIES))
    parser.add_argument("--many", type=int, help="Time this many generated series instead.")
    options = parser.parse_args()
    import leadtime_models.learners.loop  # noqa: F401  (torch, which is no part of the time)

    if options.many:
        many(options.many)
    else:
        compare(options.shared, options.peer, options.only.split(","))


if __name__ == "__main__":
    main()
