"""The generated tables of the features benchmark, and their bytes in each format."""

import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv

from benchmarks.service import PARQUET
from benchmarks.serving_models import ARROW, arrow_bytes


def orders(rows: int, numbers: int = 12, products: int = 30, seed: int = 5) -> pd.DataFrame:
    """A feature table with a date, a category, and numbers that have a few empty cells."""
    random = np.random.default_rng(seed)
    x, product = random.gamma(2, size=(rows, numbers)).round(3), random.integers(products, size=rows)
    amount = 20 + 4 * np.log1p(x[:, 0] * x[:, 1]) - x[:, 2] + 3 * np.sin(product) + random.normal(size=rows)
    x[random.random(x.shape) < 0.01] = np.nan
    return pd.DataFrame(x, columns=[f"m{place}" for place in range(numbers)]).assign(
        day=pd.Timestamp("2022-01-01") + pd.to_timedelta(np.arange(rows) * 700 // rows, "D"),
        product=[f"sku-{code}" for code in product],
        amount=amount.round(2),
    )


def meters(series: int, steps: int, frequency: str) -> pd.DataFrame:
    random, step = np.random.default_rng(6), np.arange(steps)
    cycle = np.sin(2 * np.pi * (step / (24 if frequency == "h" else 7) + random.random((series, 1))))
    level = 50 + random.normal(0, 0.3, (series, steps)).cumsum(1)
    return pd.DataFrame(
        {
            "meter": np.repeat([f"meter-{number}" for number in range(series)], steps),
            "at": np.tile(pd.date_range("2024-01-01", periods=steps, freq=frequency), series),
            "load": (level + 8 * cycle + random.normal(size=level.shape)).ravel().round(2),
        }
    )


class Format(NamedTuple):
    media_type: str
    write: Callable[[pd.DataFrame], bytes]


def _csv(frame: pd.DataFrame) -> bytes:
    sink = io.BytesIO()
    arrow_csv.write_csv(pa.table(frame), sink, arrow_csv.WriteOptions(quoting_style="none"))
    return sink.getvalue()


def _json(frame: pd.DataFrame) -> bytes:
    return frame.to_json(orient="split", index=False, date_format="iso").encode()


def _xlsx(frame: pd.DataFrame) -> bytes:
    sink = io.BytesIO()
    frame.to_excel(sink, index=False)
    return sink.getvalue()


FORMATS = {
    "JSON": Format("application/json", _json),
    "CSV": Format("text/csv", _csv),
    "Parquet": Format(PARQUET, lambda frame: frame.to_parquet(index=False)),
    "Arrow": Format(ARROW, arrow_bytes),
}
XLSX = Format("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", _xlsx)
