"""Time and memory for many daily series of two years, at one size and at ten times that.

python -m benchmarks.many_series [--series 30000]
"""

import argparse
import io
import time

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks.markdown import print_table
from benchmarks.service import PARQUET, Service, serve

DAYS, HORIZON, SINGLE_CALLS = 730, 28, 200
SPEC = {"target": "units", "series": "item", "horizon": HORIZON}


def daily_sales(series: int) -> pd.DataFrame:
    """Counts with a weekly and a yearly season, from fast sellers to mostly zero."""
    random, days = np.random.default_rng(0), np.arange(DAYS)
    weekly = random.uniform(0.7, 1.3, (series, 7))[:, days % 7]
    yearly = 1 + 0.3 * np.sin(2 * np.pi * (days / 365 + random.random((series, 1))))
    units = random.poisson(random.lognormal(1.5, 1.3, (series, 1)) * weekly * yearly)
    items = [f"item-{number:05}" for number in range(series)]
    return pd.DataFrame(
        {
            "item": pd.Categorical.from_codes(np.arange(series).repeat(DAYS), items),
            "day": np.tile(pd.date_range("2023-01-01", periods=DAYS), series),
            "units": units.ravel(),
        }
    )


def forecast(service: Service, accept: str = "application/json", **body: object) -> tuple[bytes, float]:
    start = time.perf_counter()
    response = service.http.post("/v1/models/items/forecast", json=body, headers={"Accept": accept})
    return response.raise_for_status().content, time.perf_counter() - start


def measure(series: int) -> list[object]:
    with serve() as service:
        _, training = service.train("items", daily_sales(series), SPEC)
        _, cold = forecast(service, series=["item-00000"])
        parquet, as_parquet = forecast(service, PARQUET)
        assert pq.read_metadata(io.BytesIO(parquet)).num_rows == series * HORIZON
        _, as_json = forecast(service)
        singles = [forecast(service, series=[f"item-{k % series:05}"])[1] for k in range(SINGLE_CALLS)]
        milliseconds = [1000 * cold, 1000 * float(np.median(singles))]
        return [f"{series:,}", training, as_parquet, as_json, *milliseconds, service.peak_memory() / 1e9]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=30_000)
    largest = parser.parse_args().series
    header = ["Series", "Upload and train, s", "Forecast all as Parquet, s", "As JSON, s"]
    header += ["First call, with loading, ms", "One series, round trip, ms", "Largest process, GB"]
    print_table(header, [measure(largest // 10), measure(largest)])


if __name__ == "__main__":
    main()
