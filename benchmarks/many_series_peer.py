"""MLForecast with LightGBM, in an environment of its own, where this file runs as a script.

It reads a command a line, and answers with the seconds that the library's call took.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ENVIRONMENT = Path(tempfile.gettempdir()) / "leadtime-mlforecast"
_PACKAGES = ("mlforecast==1.1.0", "lightgbm", "pyarrow")
_COLUMNS = {"item": "unique_id", "day": "ds", "units": "y"}


@contextmanager
def mlforecast(threads: int) -> Iterator[Callable[..., float]]:
    """Gives a function that calls a method of `_Peer`."""
    if not any(ENVIRONMENT.glob("lib/*/site-packages/mlforecast")):
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        subprocess.run([ENVIRONMENT / "bin/pip", "install", "--quiet", *_PACKAGES], check=True)
    command = [str(ENVIRONMENT / "bin/python"), "-I", __file__, str(threads)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def call(*words: Any) -> float:
            assert process.stdin and process.stdout
            print(json.dumps(words, default=str), file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield call


class _Peer:
    def __init__(self, threads: int) -> None:
        from lightgbm import LGBMRegressor
        from mlforecast import MLForecast
        from mlforecast.lag_transforms import RollingMean
        from mlforecast.target_transforms import LocalStandardScaler

        self._model = MLForecast(
            {"m": LGBMRegressor(n_estimators=100, n_jobs=threads, verbose=-1)},
            freq="D",
            lags=[1, 2, 3, 4, 7, 8],
            lag_transforms={1: [RollingMean(4), RollingMean(8)]},
            date_features=["dayofweek", "dayofyear"],
            target_transforms=[LocalStandardScaler()],
            num_threads=threads,
        )

    def read(self, history: str, future: str | None) -> None:
        import pandas as pd

        self._history = pd.read_parquet(history).rename(columns=_COLUMNS).astype({"y": "float32"})
        self._future = future and pd.read_parquet(future).rename(columns=_COLUMNS)

    def fit(self) -> None:
        self._model.fit(self._history, static_features=[])

    def predict(self, horizon: int) -> None:
        self._model.predict(horizon, X_df=self._future)


if __name__ == "__main__":
    peer = _Peer(int(sys.argv[1]))
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        start = time.perf_counter()
        getattr(peer, method)(*arguments)
        print(time.perf_counter() - start, flush=True)
