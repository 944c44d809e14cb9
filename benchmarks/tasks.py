"""Benchmark tasks built from the long tables in a data folder, and how they are scored.

A table task is a feature table split by time, as an analyst would engineer it.
A series task is a history and a list of later forecast origins; the model is fitted once.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

QUANTILES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
MAX_SERIES = 120
MAX_TABLE_ROWS = 30_000


@dataclass
class Source:
    name: str
    folder: Path
    freq: str
    season: int
    horizon: int
    windows: int
    stride: int
    known_future: list[str]
    past_only: list[str]
    static: list[str]
    tasks: list[str]
    ragged: bool  # its series are unrelated and end on different dates

    def read(self) -> pd.DataFrame:
        text = dict.fromkeys(["series", *self.static], str)
        return pd.read_csv(
            self.folder / f"{self.name}.csv.gz", dtype=text, parse_dates=["time"], low_memory=False
        )

    def grid(self, rows: pd.DataFrame | None = None) -> pd.DataFrame:
        """Up to MAX_SERIES evenly chosen series, each on its full time grid (gaps are NaN)."""
        rows = self.read() if rows is None else rows
        ids = np.sort(rows["series"].unique().astype(object))
        keep = ids[np.unique(np.linspace(0, len(ids) - 1, MAX_SERIES).astype(int))]
        parts = []
        for _, one in rows[rows["series"].isin(keep)].groupby("series"):
            seen = one.loc[one["y"].notna(), "time"]
            times = pd.date_range(seen.min(), seen.max(), freq=self.freq, name="time")
            one = one.set_index("time").reindex(times).reset_index()
            carried = ["series", *self.static, *self.known_future]
            one[carried] = one[carried].ffill().bfill()
            parts.append(one[["time", "y", *carried, *self.past_only]])
        return pd.concat(parts, ignore_index=True)


@dataclass
class TableTask:
    name: str
    train: pd.DataFrame
    test: pd.DataFrame
    features: list[str]
    categorical: list[str]

    def score(self, predictions: np.ndarray) -> dict[str, float]:
        errors = np.asarray(predictions, float).ravel() - self.test["y"].to_numpy()
        return {"rmse": float(np.sqrt(np.mean(errors**2)))}


def split_task(name: str, table: pd.DataFrame) -> TableTask:
    """The last fifth of the dates is the test. `table` has `time`, `y` and features, oldest first."""
    table = table.tail(MAX_TABLE_ROWS).reset_index(drop=True)
    features = [c for c in table if c not in ("time", "y") and table[c].nunique() > 1]
    categorical = [c for c in features if not pd.api.types.is_numeric_dtype(table[c])]
    times = table["time"].unique()
    is_test = table["time"] >= times[int(len(times) * 0.8)]
    table = table[["time", "y", *features]]
    return TableTask(name, table[~is_test], table[is_test], features, categorical)


def feature_table(
    rows: pd.DataFrame, freq: str, season: int, past_only: list[str], with_lags: bool
) -> pd.DataFrame:
    """Calendar, covariates and perhaps the target's lags, for series on their full time grid."""
    hourly = freq == "h"
    lead = 24 if hourly else 1
    lags = {lead, lead + 1, lead + 2, lead + 3, 2 * lead, 3 * lead}
    lags |= {168, 336} if hourly else {season, season + 1}
    by_series = rows.groupby("series")
    made = {f"lag_{k}": by_series["y"].shift(k) for k in sorted(lags)}
    known = made[f"lag_{lead}"].groupby(rows["series"])
    for width in sorted({4, 13, 168 if hourly else max(season, 26)}):
        window = known.rolling(width, min_periods=1)
        made[f"mean_{width}"] = window.mean().droplevel(0)
        made[f"std_{width}"] = window.std().droplevel(0)
    made |= {f"{c}_lag": by_series[c].shift(lead) for c in past_only}
    time = rows["time"].dt
    made["month"] = time.month
    made["year_sin"] = np.sin(2 * np.pi * time.dayofyear / 365.25)
    made["year_cos"] = np.cos(2 * np.pi * time.dayofyear / 365.25)
    if freq in ("h", "D"):
        made["weekday"] = time.dayofweek
    if hourly:
        made["hour"] = time.hour
    table = rows.drop(columns=past_only).assign(**made).dropna(subset=["y", f"lag_{lead}"])
    if not with_lags:
        table = table.drop(columns=[c for c in made if c.startswith(("lag_", "mean_", "std_"))])
    return table.sort_values(["time", "series"])


def table_task(source: Source, with_lags: bool) -> TableTask:
    table = feature_table(source.grid(), source.freq, source.season, source.past_only, with_lags)
    return split_task(source.name if with_lags else f"{source.name}_no_lags", table)


@dataclass
class SeriesTask:
    name: str
    source: Source
    rows: pd.DataFrame
    steps_to_end: np.ndarray
    scale: pd.Series

    def _held_out(self, window: int) -> int:
        return self.source.horizon + self.source.stride * (self.source.windows - 1 - window)

    @property
    def train(self) -> pd.DataFrame:
        return self.rows[self.steps_to_end >= self._held_out(0)]

    def windows(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """The history at each origin, and the next steps with only what is known in advance."""
        for window in range(self.source.windows):
            history = self.rows[self.steps_to_end >= self._held_out(window)]
            yield history, self._ahead(window)[["series", "time", *self.source.known_future]]

    def _ahead(self, window: int) -> pd.DataFrame:
        held = self._held_out(window)
        left = self.steps_to_end
        return self.rows[(left < held) & (left >= held - self.source.horizon)]

    def score(self, forecasts: list[np.ndarray]) -> dict[str, float]:
        """One array per window: a row per row of its future table, a column per QUANTILES."""
        ahead = pd.concat(self._ahead(w) for w in range(self.source.windows))
        seen = ahead["y"].notna().to_numpy()
        ahead, q = ahead[seen], np.concatenate(forecasts)[seen]
        if not np.isfinite(q).all():
            raise ValueError(f"{self.source.name}: forecasts are not all finite")
        y, levels = ahead["y"].to_numpy()[:, None], np.array(QUANTILES)
        pinball = 2 * np.maximum(levels * (y - q), (levels - 1) * (y - q))
        losses = pd.DataFrame({"mase": pinball[:, 4], "sql": pinball.mean(axis=1)})
        scaled = losses.groupby(ahead["series"].to_numpy()).mean().div(self.scale, axis=0).mean()
        inside = (y[:, 0] >= q[:, 0]) & (y[:, 0] <= q[:, -1])
        return {**{k: float(v) for k, v in scaled.items()}, "coverage_80": float(inside.mean())}

    def totals_coverage(self, bounds: list[pd.DataFrame]) -> float:
        """One table per window, indexed by series: the low and high bound of the horizon's sum."""
        inside = []
        for window, bound in enumerate(bounds):
            sums = self._ahead(window).groupby("series")["y"].sum(min_count=self.source.horizon).dropna()
            low, high = bound.loc[sums.index].to_numpy(float).T
            inside.extend((sums >= low) & (sums <= high))
        return float(np.mean(inside))


def series_task(source: Source, rows: pd.DataFrame | None = None) -> SeriesTask:
    """Left out: series too short or flat to scale, and those tested on dates that others train on."""
    rows = source.grid(rows)
    if not source.ragged:
        rows = rows[rows.groupby("series")["time"].transform("max") == rows["time"].max()]
    held = source.horizon + source.stride * (source.windows - 1)
    left = rows.groupby("series").cumcount(ascending=False)
    train = rows[left >= held].groupby("series")["y"]
    scale = train.apply(lambda y: y.diff(source.season).abs().mean())
    scale = scale[(scale > 0) & (train.count() >= source.season + source.horizon)]
    usable = rows["series"].isin(scale.index)
    return SeriesTask(source.name, source, rows[usable], left[usable].to_numpy(), scale)


def sources(folder: Path) -> list[Source]:
    fields = [f for f in Source.__dataclass_fields__ if f != "folder"]
    entries = json.loads((folder / "manifest.json").read_text())
    return [Source(folder=folder, **{f: entry[f] for f in fields}) for entry in entries]


def load(kind: str, folder: Path, only: str = "") -> Iterator[TableTask | SeriesTask]:
    """The folder's `table` or `series` tasks; `only` is a comma-separated list of data sets."""
    for source in sources(folder):
        if only and source.name not in only.split(","):
            continue
        for task in (t for t in source.tasks if t.startswith(kind)):
            yield series_task(source) if task == "series" else table_task(source, task == "table")
