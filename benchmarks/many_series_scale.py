"""Upload, train and issue a stored forecast of very many weekly series, and of a tenth as many.

    python -m benchmarks.many_series_scale [--series 40000 400000] [--folder DIR --phases train issue]

Each job has one thread. The forecast is issued by one worker, which is two processes, on two cores and on
one. Then two workers issue it on two cores. Needs Linux.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.many_series_data import seasonal_sales
from benchmarks.markdown import print_table
from benchmarks.service import PARQUET, Service, reply, serve

WEEKS, MODEL = 104, "/v1/models/items"
SPEC = {"target": "units", "series": "item", "horizon": 13}

Row = list[object]


def watched(service: Service, work: Callable[[], Any]) -> tuple[Any, float, float]:
    """Its result, its seconds, and the largest process in GB. A job's process ends with it, so this polls."""
    service.forget_peaks()
    start, peak = time.perf_counter(), 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(lambda: (work(), time.perf_counter() - start))
        while not running.done():
            wait([running], 0.25)
            with suppress(psutil.Error):
                peak = max(peak, service.peak_memory())
    return *running.result(), peak / 1e9


def run_job(service: Service, route: str, body: dict[str, Any]) -> tuple[Any, float, float]:
    return watched(service, lambda: service.wait(reply(service.http.post(f"{MODEL}/{route}", json=body))))


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """For this process, and those that it starts."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def train(url: str, series: int) -> Iterator[Row]:
    file, headers = seasonal_sales(series, WEEKS, 7).to_parquet(index=False), {"Content-Type": PARQUET}
    with serve(database_url=url) as service:
        dataset, *cost = watched(
            service, lambda: reply(service.http.post("/v1/datasets", content=file, headers=headers))
        )
        yield [f"Upload {len(file) / 1e6:.0f} MB of Parquet", *cost]
        _, *cost = run_job(service, "train", SPEC | {"table": {"dataset": dataset["id"]}})
        parts = reply(service.http.get(f"{MODEL}/versions/1"))["parts"]
        yield [f"Train ({', '.join(part['name'] for part in parts if part['weight'])})", *cost]


def issue(url: str, series: int) -> Iterator[Row]:
    for workers, cores in ((1, 2), (1, 1), (2, 2)):
        with on_cores(cores), serve("--workers", str(workers), database_url=url) as service:
            run_job(service, "forecasts", {"series": ["item-000000"]})  # until the workers have started
            time.sleep(2)
            _, *cost = run_job(service, "forecasts", {})
            newest = reply(service.http.get(f"{MODEL}/forecasts"))["items"][0]
            assert newest["rows"] == series * SPEC["horizon"]
            yield [f"Issue: {workers} worker{'s' * (workers > 1)}, {cores} core{'s' * (cores > 1)}", *cost]


PHASES = {phase.__name__: phase for phase in (train, issue)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--series", nargs="+", type=int, default=[40_000, 400_000])
    parser.add_argument("--folder", type=Path, help="that keeps the databases; by default, a temporary one")
    parser.add_argument("--phases", nargs="+", choices=PHASES, default=PHASES, help="to run them apart")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for series in options.series:
            url = f"sqlite:///{(options.folder or Path(temporary)).resolve()}/{series}.db"
            rows = [row for name in options.phases for row in PHASES[name](url, series)]
            print_table([f"{series:,} series of {WEEKS} weeks", "Seconds", "Largest process, GB"], rows)


if __name__ == "__main__":
    main()
