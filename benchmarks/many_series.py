"""Many daily series of two years through a running server, beside MLForecast with 100 LightGBM trees.

    python -m benchmarks.many_series [--data steady seasonal promoted] [--series 4000 30000] [--turns 5]

Both sides get every core, and their turns are interleaved. Leadtime's times are whole HTTP calls, with three
quantiles; the peer's are its `fit` and `predict` in memory, for points. One-series forecasts are set against
one-row predictions of the bare network, by wrk. The first run installs MLForecast in a venv of its own.
"""

import argparse
import io
import json
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

import httpx
import pandas as pd
import pyarrow.parquet as pq

from benchmarks.many_series_data import promoted_sales, seasonal_sales, steady_sales
from benchmarks.many_series_peer import mlforecast
from benchmarks.markdown import print_table
from benchmarks.service import PARQUET, Service, reply, serve
from benchmarks.serving_load import wrk
from benchmarks.serving_models import features, json_call, train_versions

DATA = {"steady": steady_sales, "seasonal": seasonal_sales, "promoted": promoted_sales}
DAYS, HORIZON, CONNECTIONS, MODEL = 730, 28, (16, 64), "/v1/models/items"
# On more series the peer fits only the last days, untimed. That makes its `predict` no slower.
MOST_SERIES_FITTED, DAYS_OTHERWISE = 10_000, 30

Row = list[object]


@dataclass
class Contest:
    service: Service
    peer: Callable[..., float]
    history: pd.DataFrame
    future: pd.DataFrame | None
    turns: int

    @property
    def items(self) -> list[str]:
        return list(self.history.item.cat.categories)

    def train(self) -> Iterator[Row]:
        spec = {"target": "units", "series": "item", "horizon": HORIZON}
        spec |= {} if self.future is None else {"known_future": ["promotion"]}
        _, ours = self.service.train("items", self.history, spec)
        is_timed, history = len(self.items) <= MOST_SERIES_FITTED, self.history
        recent = history.day > history.day.max() - pd.Timedelta(days=DAYS if is_timed else DAYS_OTHERWISE)
        paths = [self.service.folder / name for name in ("history.parquet", "future.parquet")]
        history[recent].to_parquet(paths[0])
        if self.future is not None:
            self.future.to_parquet(paths[1])
        self.peer("read", paths[0], None if self.future is None else paths[1])
        theirs = self.peer("fit")
        yield ["Upload and train, s", ours, *([theirs, theirs / ours] if is_timed else ["", ""])]

    def cold(self) -> Iterator[Row]:
        body: dict[str, Any] = {"series": self.items[:1]}
        if self.future is not None:
            body["future"] = self.future[:HORIZON].astype({"day": str}).to_dict("split", index=False)
        yield ["First forecast of the process, ms", 1000 * self._forecast(1, json=body)[1], "", ""]
        checkpoint = self.service.http.get(f"{MODEL}/versions/1/checkpoint").content
        for _ in range(self.turns):
            reply(self.service.http.post(f"{MODEL}/versions", content=checkpoint))
        each = [self._forecast(2 + turn, json=body)[1] for turn in range(self.turns)]
        yield [
            f"First forecast of a cold version ({len(checkpoint) / 1e6:.0f} MB), ms",
            1000 * median(each),
            "",
            "",
        ]

    def whole(self) -> Iterator[Row]:
        files = None if self.future is None else {"future": self.future.to_parquet(index=False)}
        turns = []
        for _ in range(1 + self.turns):
            response, seconds = self._forecast(1, files=files, headers={"Accept": PARQUET})
            assert pq.read_metadata(io.BytesIO(response.content)).num_rows == len(self.items) * HORIZON
            # The peer's better of two counts, as the server may still be freeing memory during the first.
            turns.append((seconds, min(self.peer("predict", HORIZON) for _ in range(2))))
        ours, theirs = map(median, zip(*turns[1:], strict=True))
        yield ["Forecast all as Parquet, s", ours, theirs, theirs / ours]

    def singly(self) -> Iterator[Row]:
        if self.future is not None:
            plan, headers = self.future.to_parquet(index=False), {"Content-Type": PARQUET}
            reply(self.service.http.put(f"{MODEL}/plan", content=plan, headers=headers))
        self._forecast(1, json={"series": self.items[:1]})
        url, bodies = self.service.url, "\n".join(json.dumps({"series": [item]}) for item in self.items)
        forecast = replace(json_call(f"{url}{MODEL}/forecast", {}), body=bodies.encode(), by_line=True)
        predict = json_call(f"{url}/v1/models/network/predict", {"data": features(1).to_numpy().tolist()})
        for connections in CONNECTIONS:
            turns = [[wrk(call, 1, connections).per_second for call in (forecast, predict)] for _ in range(3)]
            ours, bare = map(median, zip(*turns, strict=True))
            yield [f"One-series forecasts a second, {connections} connections", ours, bare, ours / bare]

    def parts(self) -> str:
        parts = reply(self.service.http.get(f"{MODEL}/versions/1"))["parts"]
        return ", ".join(part["name"] for part in parts if part["weight"])

    def _forecast(self, version: int, **request: Any) -> tuple[httpx.Response, float]:
        start = time.perf_counter()
        response = self.service.http.post(f"{MODEL}/versions/{version}/forecast", **request)
        return response.raise_for_status(), time.perf_counter() - start


def measure(data: str, series: int, turns: int) -> None:
    sales, cores = DATA[data](series, DAYS + HORIZON), os.cpu_count() or 1
    ahead = sales.day > sales.day.max() - pd.Timedelta(days=HORIZON)
    future = sales[ahead].drop(columns="units") if "promotion" in sales else None
    with serve(env={"LEADTIME_TRAIN_THREADS": str(cores)}) as service, mlforecast(cores) as peer:
        train_versions(service, all_kinds=False)
        contest = Contest(service, peer, sales[~ahead], future, turns)
        rows = [*contest.train(), *contest.cold(), *contest.whole(), *contest.singly()]
        title = f"{series:,} {data} series ({contest.parts()}), {cores} cores"
    print_table([title, "Leadtime", "Peer", "Speed over the peer's"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", nargs="+", choices=DATA, default=list(DATA))
    parser.add_argument("--series", nargs="+", type=int, default=[4_000, 30_000])
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    for series in options.series:
        for data in options.data:
            measure(data, series, options.turns)


if __name__ == "__main__":
    main()
