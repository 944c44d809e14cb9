"""Two years of weekly cycles on many series: each issues a forecast, and then posts the week's actuals.

The first and the last few cycles are run and timed. Those between post real actuals, but their forecasts are
copies of the last one, moved on in time, since making each would take most of an hour. Accuracy is asked
straight after a post, before a worker has scored that week.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.markdown import print_table
from benchmarks.service import PARQUET, Service, reply, serve
from leadtime.db.engine import Database
from leadtime.jobs.records import new_id
from leadtime.operations import forecasts
from leadtime.operations.records import ForecastRecord
from leadtime.settings import Settings
from leadtime_models.operating import issued
from leadtime_models.series.time.grid import WEEK
from tests.support.postgres import Cluster

MODEL, TRAINED, TIMED = "/v1/models/items", 104, 3
Figures = dict[str, float]


def week(number: int, series: int) -> pd.DataFrame:
    random, items = np.random.default_rng(number), np.arange(series)
    season = 1 + 0.2 * np.sin(2 * np.pi * number / 52 + items % 7)
    units = random.poisson(np.random.default_rng(0).lognormal(2, 1, series) * season)
    day = (pd.Timestamp("2023-01-02") + pd.Timedelta(weeks=number)).date()
    return pd.DataFrame({"week": day, "item": pd.Index(items).map("item{:06}".format), "units": units})


def timed(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def get(service: Service, route: str, **query: Any) -> float:
    return timed(lambda: reply(service.http.get(MODEL + route, params=query)))


def post(service: Service, rows: pd.DataFrame) -> float:
    body, headers = rows.to_csv(index=False), {"Content-Type": "text/csv"}
    return timed(lambda: reply(service.http.post(f"{MODEL}/actuals", content=body, headers=headers)))


def cycles(service: Service, numbers: range, series: int, when: str) -> Figures:
    def cycle(number: int) -> tuple[float, float, float]:
        issue = timed(lambda: service.wait(reply(service.http.post(f"{MODEL}/forecasts", json={}))))
        return issue, post(service, week(TRAINED + number, series)), get(service, "/accuracy", by="step")

    names = ("Issue a forecast", "Post a week as CSV", "Accuracy by step, straight after that")
    seconds = zip(*map(cycle, numbers), strict=True)
    return {f"{name}, {when}": statistics.median(each) for name, each in zip(names, seconds, strict=True)}


def first(service: Service, options: argparse.Namespace) -> Figures:
    history = pd.concat(week(number, options.series) for number in range(TRAINED))
    spec = {"target": "units", "series": "item", "horizon": options.horizon, "estimator": {"kind": "linear"}}
    service.train("items", history, spec)
    return cycles(service, range(TIMED), options.series, "first weeks")


def between(service: Service, options: argparse.Namespace) -> Figures:
    with closing(Database(Settings(database_url=service.database_url))) as database:
        with database.read() as session:
            last = forecasts.get_forecast(session, "items", "latest")
        chunks = [
            forecasts.read_chunk(database, last.id, *place[:2])
            for place in forecasts.chunk_index(database, last.id)
        ]
        for number in range(TIMED, options.cycles - TIMED):
            store_moved(database, last, chunks, number - TIMED + 1)
            post(service, week(TRAINED + number, options.series))
    get(service, "/accuracy", by="item", limit=1)  # as workers would have, week by week
    return {}


def store_moved(
    database: Database, forecast: ForecastRecord, chunks: list[issued.IssuedRows], weeks: int
) -> None:
    times = {
        name: forecast.summary[name] + weeks * WEEK for name in ("origin_time", "first_time", "last_time")
    }
    origin = str(pd.Timestamp(times["origin_time"], unit="us").date())
    same = {name: getattr(forecast, name) for name in ("model", "version", "rows", "members", "warnings")}
    copy = ForecastRecord(id=new_id(), revision=forecast.revision + weeks, **same)
    copy.summary = forecast.summary | times | {"origin": origin}
    with database.write() as session:
        for position, chunk in enumerate(chunks):
            columns = dict(zip(chunk.rows.column_names, chunk.rows.columns, strict=True))
            columns[issued.TIME] = pc.add(columns[issued.TIME], weeks * WEEK)
            columns["week"] = columns[issued.TIME].cast(pa.timestamp("us")).cast(pa.date32())
            packed = forecasts.pack_chunk(replace(chunk, rows=pa.table(columns)))
            forecasts.store_chunk(session, copy.id, 0, position, *packed)
        forecasts.add_forecast(session, copy)


def last(service: Service, options: argparse.Namespace) -> Figures:
    figures = cycles(service, range(options.cycles - TIMED, options.cycles), options.series, "last weeks")
    get(service, "/accuracy", by="item", limit=1)
    ids = np.random.default_rng(0).integers(options.series, size=21)
    one = [get(service, "/forecasts/latest", series=f"item{number:06}") for number in ids]
    whole = timed(lambda: service.http.get(f"{MODEL}/forecasts/latest", headers={"Accept": PARQUET}))
    return figures | {
        "One series of a stored forecast": statistics.median(one),
        "The whole of it, as Parquet": whole,
        "Accuracy by step, once the week is scored": get(service, "/accuracy", by="step"),
        "The 20 worst series over all cycles": get(service, "/accuracy", by="item", sort="-wape", limit=20),
    }


PHASES = {phase.__name__: phase for phase in (first, between, last)}


def measure(url: str, options: argparse.Namespace) -> Figures:
    figures: Figures = {}
    for name in options.phases:
        with serve("--workers", "0" if name == "between" else "1", database_url=url) as service:
            figures |= PHASES[name](service, options)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=30_000)
    parser.add_argument("--cycles", type=int, default=104)
    parser.add_argument("--horizon", type=int, default=13)
    parser.add_argument("--database-url", help="of an empty database; by default, a new one of each kind")
    parser.add_argument("--phases", nargs="+", choices=PHASES, default=PHASES, help="to run them apart")
    options = parser.parse_args()
    with ExitStack() as stack:
        urls = {"Seconds": options.database_url}
        if not options.database_url:
            folder, cluster = (
                stack.enter_context(tempfile.TemporaryDirectory()),
                stack.enter_context(Cluster(fsync=True)),
            )
            urls = {"SQLite, s": f"sqlite:///{folder}/leadtime.db", "Postgres, s": cluster.create_database()}
        results = [measure(url, options) for url in urls.values()]
    print_table(["", *urls], ([name, *(each[name] for each in results)] for name in results[0]))


if __name__ == "__main__":
    main()
