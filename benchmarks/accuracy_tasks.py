"""The tasks of `make accuracy`, by group, and how one is trained and scored in this process."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import leadtime_models
from benchmarks import accuracy_sets, series_sets, tables_packaged, tasks
from benchmarks.accuracy_sets import WideSet
from benchmarks.tasks import QUANTILES, SeriesTask, Source, TableTask

Scores = dict[str, float]  # `loss`, `coverage` of the 80% interval, and CPU `seconds` of training


def _train(rows: pd.DataFrame, spec: dict[str, Any]) -> tuple[Any, float]:
    start = time.process_time()
    model = leadtime_models.train(rows, spec, threads=1).model
    return model, time.process_time() - start


@dataclass
class TableTrial:
    """Its loss is the RMSE on the last fifth of the dates."""

    task: TableTask

    def run(self, options: dict[str, Any]) -> Scores:
        task = self.task
        model, seconds = _train(
            task.train, {"target": "y", "time": "time", "features": task.features} | options
        )
        answer = model.predict(task.test[task.features], quantiles=[0.1, 0.9])
        coverage = task.test["y"].between(*(answer.quantiles[level].ravel() for level in (0.1, 0.9))).mean()
        return {"loss": task.score(answer.values)["rmse"], "coverage": float(coverage), "seconds": seconds}


@dataclass
class SeriesTrial:
    """Its loss is the scaled quantile loss over every window, and the mean of it over the targets."""

    task: SeriesTask
    targets: tuple[str, ...] = ("y",)

    def run(self, options: dict[str, Any]) -> Scores:
        source = self.task.source
        spec = {"target": list(self.targets), "time": "time", "series": "series", "horizon": source.horizon}
        spec |= {"known_future": source.known_future, "static": source.static}
        model, seconds = _train(self.task.train, spec | options)
        windows = [self._forecast(model, history, future) for history, future in self.task.windows()]
        scores = pd.DataFrame([self._score(target, windows) for target in self.targets]).mean()
        return {"loss": float(scores["sql"]), "coverage": float(scores["coverage_80"]), "seconds": seconds}

    def _forecast(self, model: Any, history: pd.DataFrame, future: pd.DataFrame) -> pd.DataFrame:
        known = future if self.task.source.known_future else None
        rows = model.forecast(history=history, future=known, quantiles=QUANTILES).table.to_pandas()
        rows["time"] = pd.to_datetime(rows["time"]).astype(future["time"].dtype)
        return future[["series", "time"]].merge(rows, how="left", validate="1:1")

    def _score(self, target: str, windows: list[pd.DataFrame]) -> dict[str, float]:
        task, season = self.task, self.task.source.season
        scale = task.train.groupby("series")[target].apply(lambda y: y.diff(season).abs().mean())
        own = replace(task, rows=task.rows.assign(y=task.rows[target]), scale=scale[scale > 0])
        return own.score(
            [rows[[f"{target}_q{level}" for level in QUANTILES]].to_numpy(float) for rows in windows]
        )


Groups = dict[str, dict[str, Callable[[], TableTrial | SeriesTrial]]]


def _source(name: str, **members: Any) -> Source:
    return Source(name, Path(), tasks=["series"], ragged=False, **members)


def _packaged_series(name: str, one: series_sets.PackageSet) -> SeriesTrial:
    members = {key: value for key, value in vars(one).items() if key != "load"}
    source = _source(name, season=series_sets.SEASONS[one.freq], static=[], **members)
    return SeriesTrial(tasks.series_task(source, one.load().astype({"series": str})))


def _wide(name: str, one: WideSet) -> SeriesTrial:
    """The first target is `y`. The others ride along as past-only columns do, with their gaps kept."""
    first, *others = one.targets
    members = {key: value for key, value in vars(one).items() if key not in ("load", "targets")}
    source = _source(name, stride=one.horizon, past_only=others, **members)
    rows = one.load().rename(columns={first: "y"}).astype({"series": str})
    return SeriesTrial(tasks.series_task(source, rows), ("y", *others))


def _packaged_table(name: str) -> TableTrial:
    """By name, since a task goes to another process and some of these sets are lambdas."""
    return TableTrial(next(tables_packaged.load(tables_packaged.DEVELOPMENT | tables_packaged.CHECK, name)))


def _each(build: Callable[..., Any], sets: dict[str, Any]) -> dict[str, Callable[[], Any]]:
    return {name: partial(build, name, one) for name, one in sets.items()}


def packaged_groups() -> Groups:
    return {
        "series": _each(_packaged_series, series_sets.DEVELOPMENT) | _each(_wide, accuracy_sets.ONE_TARGET),
        "targets": _each(_wide, accuracy_sets.SEVERAL_TARGETS),
        "tables": {name: partial(_packaged_table, name) for name in tables_packaged.DEVELOPMENT},
        "series-check": _each(_packaged_series, series_sets.HELD_ASIDE),
        "tables-check": {name: partial(_packaged_table, name) for name in tables_packaged.CHECK},
    }


def _data_task(source: Source, kind: str) -> TableTrial | SeriesTrial:
    if kind == "series":
        return SeriesTrial(tasks.series_task(source))
    return TableTrial(tasks.table_task(source, with_lags=kind == "table"))


def _leaderboard_task(folder: Path, entry: dict[str, Any]) -> SeriesTrial:
    """Trained once, with at most half the steps held out, so it is not the published kind of score."""
    rows = pd.read_parquet(folder / f"{entry['name']}.parquet")
    rows = rows.rename(columns={"id": "series", "timestamp": "time"})
    times = pd.DatetimeIndex(rows["time"].unique()).sort_values()
    windows = min(entry["windows"], max(len(times) // (2 * entry["horizon"]), 1))
    shape = pd.infer_freq(times), entry["season"], entry["horizon"], windows
    return _wide(
        entry["name"], WideSet(lambda: rows, entry["target"], *shape, entry["known_future"], entry["static"])
    )


def _hierarchy_task(path: Path) -> SeriesTrial:
    """Its bottom level, as plain series."""
    rows = pd.read_csv(path, dtype=str).astype({"y": float, "time": "datetime64[us]"})
    levels = [name for name in rows if name not in ("time", "y")]
    rows["series"] = rows[levels].agg("/".join, axis=1)
    freq = pd.infer_freq(np.sort(rows["time"].unique()))
    season = series_sets.SEASONS[freq]
    return _wide(path.name, WideSet(lambda: rows, ["y"], freq, season, season, 4, static=levels))


def shared_groups(folder: Path) -> Groups:
    """From whichever of `data`, `leaderboard` and `hierarchies` the folder has."""
    groups: Groups = {"data-series": {}, "data-tables": {}, "leaderboard": {}}
    for source in tasks.sources(folder / "data") if (folder / "data").exists() else []:
        for kind in source.tasks:
            name = source.name + ("" if kind in ("series", "table") else "_no_lags")
            groups["data-series" if kind == "series" else "data-tables"][name] = partial(
                _data_task, source, kind
            )
    for path in folder.glob("leaderboard/tasks.json"):
        entries = json.loads(path.read_text())
        groups["leaderboard"] = {
            each["name"]: partial(_leaderboard_task, path.parent, each) for each in entries
        }
    paths = sorted(folder.glob("hierarchies/*.csv.gz"))
    return groups | {
        "hierarchies": {path.name.split(".")[0]: partial(_hierarchy_task, path) for path in paths}
    }
