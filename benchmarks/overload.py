"""Small requests that stand for much work, and callers who stall, beside a steady one-row prediction."""

import argparse
import gzip
import resource
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import httpx
import numpy as np
import orjson
import pandas as pd
import psutil

from benchmarks.markdown import print_table
from benchmarks.service import PARQUET, Service, serve

MEGABYTE = 1_000_000
PREDICT, FORECAST = "/v1/models/table/predict", "/v1/models/series/forecast"
LEVELS = [number / 101 for number in range(1, 101)]
JSON = {"Content-Type": "application/json"}

Load = Callable[[Service], list[Any]]


def train(service: Service) -> None:
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(300, 3)), columns=["a", "b", "y"])
    service.train("table", table, {"target": "y", "estimator": {"kind": "linear"}})
    series = pd.DataFrame({"id": np.repeat([0, 1], 900), "t": np.tile(np.arange(900), 2)})
    spec = {"target": "y", "series": "id", "time": "t", "horizon": 168, "estimator": {"kind": "linear"}}
    service.train("series", series.assign(y=random.normal(9, size=1800)), spec)


def at_once(count: int, path: str, **request: Any) -> Load:
    def load(service: Service) -> list[Any]:
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(lambda _: service.http.post(path, **request).status_code, range(count)))

    return load


def connect(service: Service, sent: bytes) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", httpx.URL(service.url).port or 80), timeout=90)
    connection.sendall(sent)
    return connection


def new_series(count: int, levels: list[float]) -> bytes:
    rows = [[number, 5, 9.0] for number in range(2, count + 2)]
    return orjson.dumps({"history": {"columns": ["id", "t", "y"], "data": rows}, "quantiles": levels})


def forecast_request(count: int) -> bytes:
    body = new_series(count, [0.1, 0.5, 0.9])
    head = f"POST {FORECAST} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
    return f"{head}Content-Type: application/json\r\n\r\n".encode() + body


def hang_up(service: Service) -> list[Any]:
    """The last caller stays, and shows how long the others' work holds it up."""
    with ExitStack() as stack:
        for _ in range(16):
            stack.enter_context(connect(service, forecast_request(2000)))
        time.sleep(0.5)
    return [service.http.post(FORECAST, content=new_series(2000, [0.5]), headers=JSON).status_code]


def until_closed(starts: list[bytes]) -> Load:
    def load(service: Service) -> list[Any]:
        api = psutil.Process(service.process.pid)
        before, deadline = api.num_fds(), time.monotonic() + 300
        with ExitStack() as stack:
            for start in starts:
                stack.enter_context(connect(service, start))
            time.sleep(1)
            while (is_held := api.num_fds() > before + 4) and time.monotonic() < deadline:
                time.sleep(0.5)
        return ["held" if is_held else "closed"] * len(starts)

    return load


def endless_head(service: Service) -> list[Any]:
    with connect(service, b"GET /health/live HTTP/1.1\r\n") as connection, suppress(ConnectionError):
        for _ in range(1000):
            connection.sendall(b"X-Line: value\r\n" * 20_000)
        return ["held"]
    return ["closed"]


def zeros(rows: int) -> dict[str, Any]:
    frame = pd.DataFrame(np.zeros((rows, 3)), columns=["a", "b", "y"])
    return {"content": frame.to_parquet(), "headers": {"Content-Type": PARQUET}}


def loads() -> dict[str, Load]:
    packed = gzip.compress(b"a,b\n" + b"1.000000001,2.000000002\n" * 8_000_000)
    quantiles = f"{PREDICT}?quantiles={','.join(map(str, LEVELS))}"
    stalls = [
        b"",
        b"GET /health",
        b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n",
    ]
    return {
        "Header lines that never end": endless_head,
        "1,100 silent or stalled connections": until_closed((stalls * 367)[:1100]),
        "16 gzips of 192 MB of CSV, as multipart": at_once(16, "/v1/datasets", files={"file": packed}),
        "14,000 new series, 168 steps, 100 quantiles": at_once(
            1, FORECAST, content=new_series(14_000, LEVELS), headers=JSON
        ),
        "6 forecasts of 500 new series, 100 quantiles": at_once(
            6, FORECAST, content=new_series(500, LEVELS), headers=JSON
        ),
        "16 ask for 2,000 series and hang up; one stays": hang_up,
        "20 ask for 2,000 series and never read": until_closed([forecast_request(2000)] * 20),
        "6 predictions of 60,000 rows, 100 quantiles": at_once(6, quantiles, **zeros(60_000)),
        "4 evaluations of 1,000,000 rows": at_once(4, "/v1/models/table/evaluate", **zeros(1_000_000)),
    }


@dataclass
class Seen:
    slowest: float = 0.0
    reserved: float = 0.0


@contextmanager
def watching(service: Service) -> Iterator[Seen]:
    seen, done = Seen(), threading.Event()

    def watch() -> None:
        with httpx.Client(base_url=service.url, timeout=60, trust_env=False) as http:
            while not done.wait(0.2):
                answer = http.post(PREDICT, json={"data": [[1, 2]]}).raise_for_status()
                seen.slowest = max(seen.slowest, answer.elapsed.total_seconds())
                reserved = http.get("/metrics").text.partition("\nleadtime_work_bytes ")[2].split()[0]
                seen.reserved = max(seen.reserved, float(reserved))

    with ThreadPoolExecutor(1) as pool:
        watcher = pool.submit(watch)
        try:
            yield seen
        finally:
            done.set()
        watcher.result()


def measure(service: Service, name: str, load: Load) -> list[object]:
    service.forget_peaks()
    start = time.perf_counter()
    with watching(service) as seen:
        ends = ", ".join(f"{count} × {end}" for end, count in Counter(load(service)).items())
    sizes = (seen.reserved, service.peak_memory(), psutil.Process(service.process.pid).memory_info().rss)
    seconds = round(time.perf_counter() - start)
    return [name, ends, seconds, *(round(size / MEGABYTE) for size in sizes), round(1000 * seen.slowest)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=int, default=2**30, help="LEADTIME_MAX_WORK_BYTES")
    parser.add_argument("--only", nargs="*", default=[""], help="words in the names of the loads to run")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (2048, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with serve() as trainer:
        train(trainer)
        files = {
            name: trainer.http.get(f"/v1/models/{name}/versions/1/checkpoint").content
            for name in ("table", "series")
        }
    with serve("--workers", "0", env={"LEADTIME_MAX_WORK_BYTES": str(options.budget)}) as service:
        for name, checkpoint in files.items():
            service.http.post(f"/v1/models/{name}/versions", content=checkpoint).raise_for_status()
        chosen = {name: load for name, load in loads().items() if any(word in name for word in options.only)}
        print_table(
            ["Load", "Ends", "Seconds", "Reserved, MB", "Peak, MB", "After, MB", "Slowest one-row reply, ms"],
            (measure(service, name, load) for name, load in chosen.items()),
        )


if __name__ == "__main__":
    main()
