"""The serving benchmark's figures that need no peer: latency beside heavy work, and the cache."""

import json
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from statistics import median
from threading import Event

import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.markdown import print_table
from benchmarks.service import PARQUET, Service, reply
from benchmarks.serving_load import Call, Connection, probe, seconds_for
from benchmarks.serving_models import NETWORK, Caller, features, training_rows

MEBIBYTE = 2**20
SMALL_CACHE_BYTES = 64 * MEBIBYTE
_CALLERS_AT_ONCE = 32


def predict_path(name: str, version: int) -> str:
    return f"/v1/models/{name}/versions/{version}/predict"


def import_versions(service: Service, name: str, checkpoint: bytes, count: int) -> None:
    headers = {"Content-Type": "application/octet-stream"}
    for _ in range(count):
        reply(service.http.post(f"/v1/models/{name}/versions", content=checkpoint, headers=headers))


def latency_beside_heavy_work(service: Service, caller: Caller, bulk_rows: int, seconds: int) -> None:
    beside = {
        "Nothing": nullcontext(),
        f"{bulk_rows:,}-row Arrow requests": _repeating(caller.arrow(bulk_rows)),
        f"{bulk_rows:,}-row JSON requests": _repeating(caller.positional(bulk_rows)),
        f"{bulk_rows:,}-row CSV requests": _repeating(caller.csv(bulk_rows)),
        "A training job": _training(service),
    }
    table, one_row = [], caller.positional(1)
    seconds_for(one_row)
    for name, work in beside.items():
        with work:
            latencies = probe(one_row, seconds)
        table.append([name, len(latencies), *(f"{ms:.1f}" for ms in np.percentile(latencies, [50, 99, 100]))])
    print_table(["One row, 200 a second, beside", "Requests", "p50, ms", "p99, ms", "Slowest, ms"], table)


@contextmanager
def _repeating(call: Call) -> Iterator[None]:
    done, connection = Event(), Connection(call)

    def repeat() -> None:
        while not done.is_set():
            connection.send()

    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(repeat)
        try:
            yield
        finally:
            done.set()
        sending.result()


@contextmanager
def _training(service: Service) -> Iterator[None]:
    spec = NETWORK | {"training": {"epochs": 10_000, "patience": 10_000, "max_seconds": 120}}
    files = {"table": ("table.parquet", training_rows(20_000).to_parquet(), PARQUET)}
    job = reply(service.http.post("/v1/models/busy/train", data={"spec": json.dumps(spec)}, files=files))
    while job["status"] == "queued":
        time.sleep(0.05)
        job = reply(service.http.get(f"/v1/jobs/{job['id']}"))
    yield
    reply(service.http.post(f"/v1/jobs/{job['id']}/cancel"))  # a 409 here would mean that it ended too soon


def cold_loads(service: Service, caller: Caller, names: Sequence[str]) -> None:
    table = []
    for name in names:
        checkpoint = service.http.get(f"/v1/models/{name}/versions/1/checkpoint").content
        import_versions(service, f"cold-{name}", checkpoint, 10)
        row = {"data": features(1, category=name != "network").to_dict("records")}
        *alone, together = (caller.json(predict_path(f"cold-{name}", number), row) for number in range(1, 11))
        first_calls = [seconds_for(call) * 1000 for call in alone]
        loads = _metric(service, "leadtime_version_loads_total")
        with ThreadPoolExecutor(_CALLERS_AT_ONCE) as threads:
            list(threads.map(seconds_for, [together] * _CALLERS_AT_ONCE))
        loads = _metric(service, "leadtime_version_loads_total") - loads
        table.append([name, f"{median(first_calls):.1f}", f"{max(first_calls):.1f}", int(loads)])
    header = [
        "Cold version",
        "First reply, median ms",
        "Slowest, ms",
        f"Loads for {_CALLERS_AT_ONCE} callers",
    ]
    print_table(header, table)


def many_versions(service: Service, caller: Caller, checkpoint: bytes, count: int) -> None:
    import_versions(service, "many", checkpoint, count)
    process = psutil.Process(service.process.pid)
    seconds_for(caller.positional(1, predict_path("many", 1)))
    before = most = process.memory_info().rss
    cached = 0.0
    for number in range(1, count + 1):
        seconds_for(caller.positional(1, predict_path("many", number)))
        most = max(most, process.memory_info().rss)
        if number % 50 == 0 or number == count:
            cached = max(cached, _metric(service, "leadtime_cache_bytes"))
    print_table(
        ["Versions served in turn", "Cache's bound, MiB", "Cache at most, MiB", "Process grew by, MiB"],
        [
            [
                count,
                SMALL_CACHE_BYTES // MEBIBYTE,
                f"{cached / MEBIBYTE:.1f}",
                f"{(most - before) / MEBIBYTE:.1f}",
            ]
        ],
    )


def _metric(service: Service, name: str) -> float:
    families = text_string_to_metric_families(service.http.get("/metrics").text)
    return sum(sample.value for family in families for sample in family.samples if sample.name == name)
