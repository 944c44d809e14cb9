"""How fast a CSV file becomes a dataset, beside pyarrow's own read and Parquet write, and how that grows."""

import argparse
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx
import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq

from benchmarks.markdown import print_table
from benchmarks.service import Service, reply, serve

MEGABYTE = 1_000_000
TURNS = 3


def features(rows: int) -> pa.Table:
    numbers = np.random.default_rng(0).normal(size=(46, rows)).round(5)
    return pa.table({f"x{place}": column for place, column in enumerate(numbers)})


def sales(rows: int) -> pa.Table:
    rng = np.random.default_rng(0)
    store, day = np.divmod(np.arange(rows), 730)
    return pa.table(
        {
            "day": np.datetime64("2024-01-01") + day,
            "store": pa.array([f"store_{number:05}" for number in range(store[-1] + 1)]).take(store),
            "promo": rng.integers(2, size=rows),
            "price": rng.uniform(1, 20, rows).round(2),
            "units": rng.poisson(200, rows),
        }
    )


def write_file(path: Path, make: Callable[[int], pa.Table], megabytes: float) -> None:
    plain = arrow_csv.WriteOptions(quoting_style="none", quoting_header="none")
    arrow_csv.write_csv(make(10_000), path, plain)
    arrow_csv.write_csv(make(int(10_000 * megabytes * MEGABYTE / path.stat().st_size)), path, plain)


def in_german(path: Path) -> None:
    path.write_bytes(path.read_bytes().replace(b",", b";").replace(b".", b","))


def pieces(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while piece := file.read(MEGABYTE):
            yield piece


def time_upload(service: Service, path: Path) -> float:
    headers = {"Content-Type": "text/csv", "Content-Length": str(path.stat().st_size)}
    start = time.perf_counter()
    reply(service.http.post("/v1/datasets", content=pieces(path), headers=headers))
    return time.perf_counter() - start


def time_pyarrow(path: Path, german: bool) -> float:
    parsing = arrow_csv.ParseOptions(delimiter=";" if german else ",")
    converting = arrow_csv.ConvertOptions(decimal_point="," if german else ".")
    start = time.perf_counter()
    pq.write_table(arrow_csv.read_csv(path, None, parsing, converting), path.with_suffix(".parquet"))
    return time.perf_counter() - start


def longest_wait(service: Service, path: Path) -> float:
    """The slowest answer to a small request while the file uploads."""
    upload = threading.Thread(target=time_upload, args=(service, path))
    waits = []
    with httpx.Client(base_url=service.url, timeout=60, trust_env=False) as other:
        upload.start()
        while upload.is_alive():
            waits.append(other.get("/v1/datasets?limit=1").elapsed.total_seconds())
            time.sleep(0.01)
    return max(waits)


def measure(path: Path, german: bool) -> list[str]:
    with serve("--workers", "0") as service:
        turns = [(time_pyarrow(path, german), time_upload(service, path)) for _ in range(TURNS)]
        peer, ours = np.min(turns, axis=0)
        memory = service.peak_memory() / MEGABYTE
        wait = longest_wait(service, path)
    return [f"{peer:.2f}", f"{ours:.2f}", f"{ours / peer:.2f}", f"{memory:,.0f}", f"{1000 * wait:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=100, help="the larger file's size")
    megabytes = parser.parse_args().megabytes
    files = [("46 numbers", features, False), ("sales", sales, False), ("sales, decimal commas", sales, True)]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name, make, german in files:
            for size in (megabytes / 10, megabytes):
                write_file(path, make, size)
                if german:
                    in_german(path)
                rows.append([name, f"{path.stat().st_size / MEGABYTE:.0f}", *measure(path, german)])
    columns = ["File", "MB", "pyarrow, s", "Upload, s", "Ratio", "Peak MB", "Slowest other request, ms"]
    print_table(columns, rows)


if __name__ == "__main__":
    main()
