"""Prediction speed beside MLServer and a plain FastAPI route, all serving the same 46-128-128-1 network.

    python -m benchmarks.serving [--seconds 2] [--turns 3] [--only peers,callers,latency,cache,processes]

One process each, wrk on loopback, turns interleaved; each figure is the median of its turns. Leadtime runs
with keys, validation and metrics on. Needs wrk. The first run installs MLServer in a venv of its own.
"""

import argparse
import json
import os
import secrets
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
from threadpoolctl import threadpool_info

from benchmarks import serving_operation as operation
from benchmarks.markdown import print_table
from benchmarks.service import Service, serve
from benchmarks.serving_load import Call, Connection, Turn, seconds_for, wrk
from benchmarks.serving_models import Caller, export_network, features, json_call, tensor, train_versions
from benchmarks.serving_peers import MLSERVER_ENVIRONMENT, mlserver, plain_fastapi

PARTS = ("peers", "callers", "latency", "cache", "processes")
CONNECTIONS = {1: 16, 1_000: 4}
BULK_ROWS = 100_000


def interleaved(calls: Mapping[str, Call], seconds: int, turns: int, connections: int) -> dict[str, Turn]:
    results: dict[str, list[Turn]] = {name: [] for name in calls}
    for call in calls.values():
        seconds_for(call)
    for _ in range(turns):
        for name, call in calls.items():
            results[name].append(wrk(call, seconds, connections))
    return {
        name: Turn(median(turn.per_second for turn in each), median(turn.p99_ms for turn in each))
        for name, each in results.items()
    }


def check_same_answers(caller: Caller, mlserver_url: str) -> None:
    ours = json.loads(Connection(caller.positional(100)).send())["predictions"]
    theirs = json.loads(Connection(json_call(mlserver_url, tensor(features(100)))).send())["outputs"][0][
        "data"
    ]
    np.testing.assert_allclose(np.ravel(ours), theirs, atol=1e-3)


def against_peers(caller: Caller, mlserver_url: str, fastapi_url: str, seconds: int, turns: int) -> None:
    table = []
    for rows, connections in CONNECTIONS.items():
        calls = {
            "Leadtime": caller.positional(rows),
            "MLServer": json_call(mlserver_url, tensor(features(rows))),
            "Plain FastAPI": json_call(fastapi_url, {"data": features(rows).to_numpy().tolist()}),
        }
        results = interleaved(calls, seconds, turns, connections)
        table += [[f"{rows:,}", name, *_cells(turn, results["MLServer"])] for name, turn in results.items()]
    print_table(["Rows, JSON", "Server", "Requests a second", "p99, ms", "Over MLServer"], table)


def in_bulk(caller: Caller, mlserver_url: str, turns: int) -> None:
    calls = {
        "Leadtime, Arrow": caller.arrow(BULK_ROWS),
        "Leadtime, CSV": caller.csv(BULK_ROWS),
        "Leadtime, JSON": caller.positional(BULK_ROWS),
        "MLServer, flat JSON": json_call(mlserver_url, tensor(features(BULK_ROWS))),
        "MLServer, nested JSON": json_call(mlserver_url, tensor(features(BULK_ROWS), nested=True)),
    }
    timed = [{name: seconds_for(call) for name, call in calls.items()} for _ in range(turns + 1)]
    seconds = {name: median(turn[name] for turn in timed[1:]) for name in calls}
    best = min(taken for name, taken in seconds.items() if name.startswith("MLServer"))
    print_table(
        [f"{BULK_ROWS:,} rows", "ms", "Over MLServer's best"],
        [[name, f"{taken * 1000:,.0f}", f"{best / taken:.1f}×"] for name, taken in seconds.items()],
    )


def other_callers(caller: Caller, mlserver_url: str, seconds: int, turns: int) -> None:
    forecasts = {
        1: {"Forecast, 1 series × 13 steps": {"series": ["store-0"]}, "Forecast, 20 series × 13 steps": {}}
    }
    for rows, connections in CONNECTIONS.items():
        calls = {
            "MLServer's bare network": json_call(mlserver_url, tensor(features(rows))),
            **caller.others(rows),
        }
        calls |= {
            name: caller.json("/v1/models/demand/forecast", body)
            for name, body in forecasts.get(rows, {}).items()
        }
        results = interleaved(calls, seconds, turns, connections)
        print_table(
            [f"{rows:,} row" + "s" * (rows > 1), "Requests a second", "p99, ms", "Over MLServer"],
            [[name, *_cells(turn, results["MLServer's bare network"])] for name, turn in results.items()],
        )


def _cells(turn: Turn, peer: Turn) -> list[str]:
    return [f"{turn.per_second:,.0f}", f"{turn.p99_ms:.1f}", f"{turn.per_second / peer.per_second:.2f}×"]


@contextmanager
def serve_with_keys(
    *arguments: str, env: Mapping[str, str] | None = None
) -> Iterator[tuple[Service, Caller]]:
    admin_key = secrets.token_hex(32)
    with serve(*arguments, env={"LEADTIME_ADMIN_KEY": admin_key, **(env or {})}) as service:
        service.http.headers["Authorization"] = f"Bearer {admin_key}"
        command = [sys.executable, "-m", "leadtime", "keys", "create", "benchmark", "--role", "predict"]
        database = {"LEADTIME_DATABASE_URL": service.database_url}
        key = subprocess.check_output(
            command, env=os.environ | database, text=True, stderr=subprocess.DEVNULL
        )
        yield service, Caller(service.url, key.strip())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--seconds", type=int, default=2, help="of each turn against the peers; others take half"
    )
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--only", default=",".join(PARTS))
    parser.add_argument("--versions", type=int, default=1_000, help="served in turn from a small cache")
    parser.add_argument("--mlserver", type=Path, default=MLSERVER_ENVIRONMENT, help="its virtual environment")
    options = parser.parse_args()
    parts, seconds, turns = options.only.split(","), options.seconds, options.turns
    kernels = {library["architecture"] for library in threadpool_info() if "architecture" in library}
    print(f"{os.cpu_count()} cores; NumPy's BLAS runs its {', '.join(kernels) or 'own'} kernels.\n")
    with serve_with_keys() as (service, caller):
        train_versions(service, all_kinds=bool({"callers", "cache"} & set(parts)))
        checkpoint = service.http.get("/v1/models/network/versions/1/checkpoint").content
        if {"peers", "callers"} & set(parts):
            weights = service.folder / "peers" / "weights.npz"
            weights.parent.mkdir()
            export_network(service, weights)
            with mlserver(options.mlserver, weights) as mlserver_url, plain_fastapi(weights) as fastapi_url:
                check_same_answers(caller, mlserver_url)
                if "peers" in parts:
                    against_peers(caller, mlserver_url, fastapi_url, seconds, turns)
                    in_bulk(caller, mlserver_url, turns)
                if "callers" in parts:
                    other_callers(caller, mlserver_url, max(1, seconds // 2), turns)
        if "latency" in parts:
            operation.latency_beside_heavy_work(service, caller, BULK_ROWS, 2 * seconds)
        if "cache" in parts:
            operation.cold_loads(service, caller, ["network", "default"])
    if "cache" in parts:
        with serve_with_keys(
            "--workers", "0", env={"LEADTIME_CACHE_BYTES": str(operation.SMALL_CACHE_BYTES)}
        ) as (service, caller):
            operation.many_versions(service, caller, checkpoint, options.versions)
    if "processes" in parts:
        with (
            serve_with_keys("--workers", "0") as one,
            serve_with_keys("--workers", "0", "--processes", "2") as two,
        ):
            scaling({1: one, 2: two}, checkpoint, seconds, turns)


def scaling(
    services: Mapping[int, tuple[Service, Caller]], checkpoint: bytes, seconds: int, turns: int
) -> None:
    table = []
    for service, _ in services.values():
        operation.import_versions(service, "network", checkpoint, 1)
    for rows in CONNECTIONS:
        calls = {
            str(count): caller.positional(rows, operation.predict_path("network", 1))
            for count, (_, caller) in services.items()
        }
        results = interleaved(calls, seconds, turns, connections=32)
        table += [[f"{rows:,}", count, *_cells(turn, results["1"])] for count, turn in results.items()]
    print_table(["Rows", "Processes", "Requests a second", "p99, ms", "Over one process"], table)


if __name__ == "__main__":
    main()
