"""The peers that the table benchmarks run beside the service. They need scikit-learn."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from dataclasses import replace

import lightgbm as lgb
import numpy as np
import pandas as pd
from sklearn.linear_model import LassoCV
from sklearn.model_selection import TimeSeriesSplit
from threadpoolctl import threadpool_limits

from benchmarks.tasks import TableTask

Peer = Callable[[TableTask], np.ndarray]


def _is_validation(task: TableTask) -> np.ndarray:
    times = task.train["time"].unique()
    return (task.train["time"] >= times[int(len(times) * 0.8)]).to_numpy()


def tree_inputs(task: TableTask) -> tuple[pd.DataFrame, pd.DataFrame]:
    both = pd.concat([task.train, task.test])[task.features]
    both = both.astype(dict.fromkeys(task.categorical, "category"))
    return both.iloc[: len(task.train)], both.iloc[len(task.train) :]


def _dense_inputs(task: TableTask) -> tuple[np.ndarray, np.ndarray]:
    both = pd.concat([task.train, task.test])[task.features]
    numbers = both.drop(columns=task.categorical).astype(float)
    train = numbers.iloc[: len(task.train)]
    numbers = ((numbers - train.mean()) / train.std().replace(0, 1)).fillna(0)
    dummies = [pd.get_dummies(both[c]) for c in task.categorical]
    x = pd.concat([numbers, *dummies], axis=1).to_numpy("float32")
    return x[: len(task.train)], x[len(task.train) :]


def fit_lightgbm(task: TableTask) -> lgb.LGBMRegressor:
    """Rounds chosen by early stopping on the last fifth of the dates, then refitted on all."""
    x, y, val = tree_inputs(task)[0], task.train["y"], _is_validation(task)
    options = {"learning_rate": 0.05, "min_child_samples": min(20, len(y) // 20), "verbose": -1}
    probe = lgb.LGBMRegressor(n_estimators=2000, n_jobs=1, **options)
    stop = [lgb.early_stopping(50, verbose=False)]
    probe.fit(x[~val], y[~val], eval_set=[(x[val], y[val])], callbacks=stop)
    final = lgb.LGBMRegressor(n_estimators=probe.best_iteration_, n_jobs=1, **options)
    return final.fit(x, y)


def lightgbm(task: TableTask) -> np.ndarray:
    return fit_lightgbm(task).predict(tree_inputs(task)[1])


def lightgbm_on_change(task: TableTask) -> np.ndarray:
    """As lightgbm, on the change from the nearest lag: the usual way to let trees follow a trend."""
    lag = next((c for c in task.features if c.startswith("lag_")), None)
    if lag is None:
        return lightgbm(task)
    changes = task.train.assign(y=task.train["y"] - task.train[lag])
    return lightgbm(replace(task, train=changes)) + task.test[lag].to_numpy()


def lasso(task: TableTask) -> np.ndarray:
    """Penalty chosen on four expanding time folds."""
    x, test = _dense_inputs(task)
    model = LassoCV(cv=TimeSeriesSplit(4), eps=1e-4, max_iter=2000)
    return model.fit(x.astype(float), task.train["y"]).predict(test)


def run_peer(peer: Peer, task: TableTask) -> tuple[float, float]:
    """The peer's RMSE and its seconds, on one thread."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.perf_counter()
        predictions = peer(task)
        seconds = time.perf_counter() - start
    if task.train["y"].min() >= 0:  # any user would clip such a target
        predictions = np.maximum(predictions, 0)
    return task.score(predictions)["rmse"], seconds
