"""Weekly cycles on many series: each issues a forecast, and then posts the week's actuals.

It times a post in the first and the last weeks, and with all the cycles stored, one series of a stored
forecast and accuracy. Accuracy is asked straight after a post, before a worker has scored that week.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.markdown import print_table
from benchmarks.service import PARQUET, Service, reply, serve
from tests.support.postgres import Cluster

MODEL, TRAINED = "/v1/models/items", 104


def week(number: int, series: int) -> pd.DataFrame:
    random, items = np.random.default_rng(number), np.arange(series)
    rate = np.random.default_rng(0).lognormal(2, 1, series) * (
        1 + 0.2 * np.sin(2 * np.pi * number / 52 + items % 7)
    )
    day = (pd.Timestamp("2023-01-02") + pd.Timedelta(weeks=number)).date()
    return pd.DataFrame(
        {"week": day, "item": pd.Index(items).map("item{:06}".format), "units": random.poisson(rate)}
    )


def timed(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def issue(service: Service) -> None:
    service.wait(reply(service.http.post(f"{MODEL}/forecasts", json={})))


def post(service: Service, rows: pd.DataFrame) -> float:
    body, headers = rows.to_csv(index=False), {"Content-Type": "text/csv"}
    return timed(lambda: reply(service.http.post(f"{MODEL}/actuals", content=body, headers=headers)))


def measure(service: Service, options: argparse.Namespace) -> dict[str, str]:
    def get(route: str, **query: Any) -> float:
        return timed(lambda: reply(service.http.get(MODEL + route, params=query)))

    history = pd.concat(week(number, options.series) for number in range(TRAINED))
    spec = {
        "target": "units",
        "series": "item",
        "horizon": options.horizon,
        "estimator": {"kind": options.kind},
    }
    service.train("items", history, spec)
    posts, issues, fresh = [], [], []
    for number in range(options.cycles):
        issues.append(timed(lambda: issue(service)))
        posts.append(post(service, week(TRAINED + number, options.series)))
        if number >= options.cycles - 3:
            fresh.append(get("/accuracy", by="step"))
    ids = np.random.default_rng(0).integers(options.series, size=21)
    one = [get("/forecasts/latest", series=f"item{number:06}") for number in ids]
    download = timed(lambda: service.http.get(f"{MODEL}/forecasts/latest", headers={"Accept": PARQUET}))
    seconds = {
        "Post a week as CSV, median of the first five": statistics.median(posts[:5]),
        "The same, of the last five": statistics.median(posts[-5:]),
        "Issue a forecast, median of the last five": statistics.median(issues[-5:]),
        "One series of a stored forecast, median of 21": statistics.median(one),
        "The whole of it, as Parquet": download,
        "Accuracy by step, straight after a post, median of 3": statistics.median(fresh),
        "Accuracy by step, once the week is scored": get("/accuracy", by="step"),
        "The 20 worst series over all cycles": get("/accuracy", by="item", sort="-wape", limit=20),
    }
    return {name: f"{value:.3f} s" for name, value in seconds.items()} | {
        "Largest process": f"{service.peak_memory() / 2**30:.1f} GB"
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=30_000)
    parser.add_argument("--cycles", type=int, default=104)
    parser.add_argument("--horizon", type=int, default=13)
    parser.add_argument("--kind", default="linear")
    parser.add_argument("--workers", default="1")
    parser.add_argument(
        "--databases", nargs="+", choices=["SQLite", "Postgres"], default=["SQLite", "Postgres"]
    )
    options = parser.parse_args()
    results = []
    for database in options.databases:
        with ExitStack() as stack:
            url = (
                stack.enter_context(Cluster(fsync=True)).create_database() if database == "Postgres" else None
            )
            results.append(
                measure(stack.enter_context(serve("--workers", options.workers, database_url=url)), options)
            )
    print_table(["", *options.databases], ([name, *(each[name] for each in results)] for name in results[0]))


if __name__ == "__main__":
    main()
