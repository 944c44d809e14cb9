"""Run series peers on one thread, and print a line of JSON with each task's scores and CPU seconds.

    python -m benchmarks.series_peers PEER[,PEER] --data DIR [--only NAME,NAME]

Needs statsforecast, mlforecast, neuralforecast and chronos-forecasting. Keep them out of the project's venv.
"""

import argparse
import json
import time
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.tasks import QUANTILES, SeriesTask, load

LEVELS = [20, 40, 60, 80]
NIXTLA = {"series": "unique_id", "time": "ds"}


def _filled(history: pd.DataFrame, columns: list[str], last: int | None = None) -> pd.DataFrame:
    """Nixtla's column names, with gaps carried forward: these peers take no missing values."""
    rows = history[["series", "time", "y", *columns]].copy()
    rows["y"] = rows.groupby("series")["y"].ffill()
    return (rows.groupby("series").tail(last) if last else rows).rename(columns=NIXTLA)


def _quantiles(forecast: pd.DataFrame, future: pd.DataFrame, middle: str) -> np.ndarray:
    rows = future[["series", "time"]].rename(columns=NIXTLA).merge(forecast, how="left")
    rows.columns = [c.removesuffix(".0") for c in rows]
    model = middle.removesuffix("-median")
    low, high = [f"{model}-lo-{k}" for k in LEVELS[::-1]], [f"{model}-hi-{k}" for k in LEVELS]
    return np.sort(rows[[*low, middle, *high]].to_numpy(float), axis=1)


def _statistical(task: SeriesTask, model_name: str) -> list[np.ndarray]:
    from statsforecast import StatsForecast, models

    source = task.source
    model = getattr(models, model_name)(season_length=source.season, alias="m")
    engine = StatsForecast([model], freq=source.freq, fallback_model=models.Naive())
    return [
        _quantiles(engine.forecast(source.horizon, _filled(past, [], 1000), level=LEVELS), f, "m")
        for past, f in task.windows()
    ]


def seasonal_naive(task: SeriesTask) -> list[np.ndarray]:
    return _statistical(task, "SeasonalNaive")


def auto_ets(task: SeriesTask) -> list[np.ndarray]:
    """Refitted at each origin on the last 1,000 steps. Its intervals can blow up, so compare MASE only."""
    return _statistical(task, "AutoETS")


def mlforecast_lightgbm(task: SeriesTask) -> list[np.ndarray]:
    """Recursive, scaled per series, with known covariates; point forecasts, so compare MASE only."""
    from lightgbm import LGBMRegressor
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import RollingMean
    from mlforecast.target_transforms import LocalStandardScaler

    source, known = task.source, task.source.known_future
    lags = {1, 2, 3, 4, source.season, source.season + 1} | ({48, 168} if source.freq == "h" else set())
    dates = {"h": ["hour", "dayofweek", "dayofyear"], "D": ["dayofweek", "dayofyear"]}
    model = MLForecast(
        {"m": LGBMRegressor(n_estimators=400, learning_rate=0.05, n_jobs=1, verbose=-1)},
        freq=source.freq,
        lags=sorted(lags),
        lag_transforms={1: [RollingMean(4), RollingMean(max(source.season, 8))]},
        date_features=dates.get(source.freq, ["month"]),
        target_transforms=[LocalStandardScaler()],
    ).fit(_filled(task.train, known), static_features=[])
    forecasts, seen = [], task.train.index
    for past, future in task.windows():
        if len(new := past.index.difference(seen)):
            model.update(_filled(past, known).loc[new])
        seen, ahead = past.index, future.rename(columns=NIXTLA)
        rows = model.predict(source.horizon, X_df=ahead if known else None)
        point = ahead.merge(rows, how="left")[["m"]].to_numpy(float)
        forecasts.append(np.repeat(point, len(QUANTILES), axis=1))
    return forecasts


def nhits(task: SeriesTask) -> list[np.ndarray]:
    """NeuralForecast's NHITS at its default size and steps, with known covariates; compare MASE only."""
    from neuralforecast import NeuralForecast
    from neuralforecast.losses.pytorch import MQLoss
    from neuralforecast.models import NHITS

    source, known = task.source, task.source.known_future
    context = 168 if source.freq == "h" else max(2 * source.horizon, source.season)
    quiet = dict.fromkeys(["logger", "enable_progress_bar", "enable_model_summary"], False)
    net = NHITS(
        source.horizon, context, futr_exog_list=known or None, loss=MQLoss(level=LEVELS),
        scaler_type="standard", start_padding_enabled=True, early_stop_patience_steps=3,
        alias="m", **quiet,
    )  # fmt: skip
    model = NeuralForecast([net], freq=source.freq)
    spare = 14 * source.horizon if task.train["series"].nunique() < 5 and source.season != 12 else 0
    model.fit(_filled(task.train, known), val_size=max(source.horizon, spare))
    return [
        _quantiles(model.predict(_filled(past, known), futr_df=f.rename(columns=NIXTLA)), f, "m-median")
        for past, f in task.windows()
    ]


@cache
def _chronos() -> Any:
    from chronos import Chronos2Pipeline

    return Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")


def chronos_2(task: SeriesTask) -> list[np.ndarray]:
    """amazon/chronos-2, zero-shot on the last 2,048 steps, with known and past covariates."""
    source, forecasts = task.source, []
    for past, future in task.windows():
        past = past.drop(columns=source.static).groupby("series").tail(2048)
        rows = _chronos().predict_df(
            past, future if source.known_future else None, "series", "time", "y",
            source.horizon, QUANTILES, freq=source.freq,
        )  # fmt: skip
        rows = future[["series", "time"]].merge(rows, how="left")
        forecasts.append(rows[[str(q) for q in QUANTILES]].to_numpy(float))
    return forecasts


PEERS = {peer.__name__: peer for peer in (seasonal_naive, auto_ets, mlforecast_lightgbm, nhits, chronos_2)}


def main() -> None:
    import torch
    from threadpoolctl import threadpool_limits

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", help=", ".join(PEERS))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    threadpool_limits(1)
    for name in arguments.peers.split(","):
        if name == "chronos_2":
            _chronos()  # loading the weights is not timed
        for task in load("series", arguments.data, arguments.only):
            start = time.process_time()
            forecasts = PEERS[name](task)
            seconds = round(time.process_time() - start, 2)
            if task.train["y"].min() >= 0:  # any user would clip such a target
                forecasts = [np.maximum(part, 0) for part in forecasts]
            row = {"kind": "series", "task": task.name, "peer": name, "cpu_s": seconds}
            print(json.dumps(row | task.score(forecasts)), flush=True)


if __name__ == "__main__":
    main()
