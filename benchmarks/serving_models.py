"""The versions that the serving benchmark trains, and the requests that it sends to them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.service import Service
from benchmarks.serving_load import Call
from leadtime_models import loads

WIDTH = 46
ARROW = "application/vnd.apache.arrow.stream"
NETWORK = {"target": "y", "estimator": {"kind": "mlp"}, "training": {"epochs": 5}}
JSON = {"Content-Type": "application/json"}


def features(rows: int, category: bool = False, seed: int = 1) -> pd.DataFrame:
    """46 numbers of six decimals, or 45 and a category."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, WIDTH)).round(6), columns=[f"x{k}" for k in range(WIDTH)])
    if not category:
        return frame
    return frame.iloc[:, :-1].assign(store=[f"store-{k}" for k in random.integers(20, size=rows)])


def training_rows(rows: int, category: bool = False) -> pd.DataFrame:
    """A target with a linear part, a smooth part and a step, so that each part of an ensemble has work."""
    frame = features(rows, category, seed=0)
    signal = (
        frame.iloc[:, :5].sum(axis=1) + 2 * np.sin(2 * frame.x5) + frame.x6 * frame.x7 + 2 * (frame.x8 > 0.5)
    )
    by_store = frame.store.str.len() if category else 0
    return frame.assign(y=signal + by_store + np.random.default_rng(2).normal(0, 0.3, rows))


def train_versions(service: Service, all_kinds: bool) -> None:
    service.train("network", training_rows(5_000), NETWORK)
    if not all_kinds:
        return
    service.train("network-category", training_rows(5_000, category=True), NETWORK)
    service.train("default", training_rows(5_000, category=True), {"target": "y"})
    weeks = pd.date_range("2024-01-01", periods=156, freq="W-MON")
    sales = pd.DataFrame(
        [(week, f"store-{k}") for week in weeks for k in range(20)], columns=["week", "store"]
    )
    season = 20 * np.sin(2 * np.pi * sales.week.dt.day_of_year / 365)
    sales["units"] = np.random.default_rng(3).poisson(100 + season)
    service.train("demand", sales, {"target": "units", "series": "store", "horizon": 13})


def export_network(service: Service, path: Path) -> None:
    """The served network's own weights for the peers, with its scaling folded into the outer layers."""
    predictor = loads(service.http.get("/v1/models/network/versions/1/checkpoint").content).predictor
    (w0, b0, _), (w1, b1, _), (w2, b2, _) = *predictor.network.hidden, predictor.network.head
    scaler = predictor.scaler
    zero, one = predictor.units.to_target(np.array([[0.0], [1.0]]))
    layers = [
        (scaler.factor[:, None] * w0, b0 - (scaler.centre * scaler.factor) @ w0),
        (w1, b1),
        (w2 * (one - zero), b2 * (one - zero) + zero),
    ]
    arrays = {
        f"{part}{k}": array
        for k, layer in enumerate(layers)
        for part, array in zip(("weight", "bias"), layer, strict=True)
    }
    np.savez(path, **{name: array.astype(np.float32) for name, array in arrays.items()})


def json_call(url: str, content: Any, headers: Mapping[str, str] | None = None) -> Call:
    return Call(url, json.dumps(content, separators=(",", ":")).encode(), {**JSON, **(headers or {})})


def tensor(frame: pd.DataFrame, nested: bool = False) -> dict[str, Any]:
    data = frame.to_numpy() if nested else frame.to_numpy().ravel()
    return {"inputs": [{"name": "rows", "datatype": "FP32", "shape": frame.shape, "data": data.tolist()}]}


def arrow_bytes(frame: pd.DataFrame) -> bytes:
    table, sink = pa.Table.from_pandas(frame), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


class Caller:
    """Builds calls to the service, with a `predict` key."""

    def __init__(self, url: str, key: str) -> None:
        self._url, self._key = url, {"Authorization": f"Bearer {key}"}

    def json(self, path: str, content: Any) -> Call:
        return json_call(self._url + path, content, self._key)

    def file(self, path: str, body: bytes, media_type: str) -> Call:
        return Call(self._url + path, body, {"Content-Type": media_type, "Accept": media_type, **self._key})

    def positional(self, rows: int, path: str = "/v1/models/network/predict") -> Call:
        return self.json(path, {"data": features(rows).to_numpy().tolist()})

    def arrow(self, rows: int) -> Call:
        return self.file("/v1/models/network/predict", arrow_bytes(features(rows)), ARROW)

    def csv(self, rows: int) -> Call:
        return self.file(
            "/v1/models/network/predict", features(rows).to_csv(index=False).encode(), "text/csv"
        )

    def others(self, rows: int) -> dict[str, Call]:
        """Each other way to ask for this many rows."""
        numbers, network = features(rows), "/v1/models/network"
        named = numbers.iloc[:, ::-1].to_dict("split", index=False)
        mixed = features(rows, category=True).to_dict("split", index=False)
        return {
            "Named columns, in another order": self.json(f"{network}/predict", named),
            "Records": self.json(f"{network}/predict", {"data": numbers.to_dict("records")}),
            "Named, with a category": self.json("/v1/models/network-category/predict", mixed),
            "Named, with two quantiles": self.json(f"{network}/predict?quantiles=0.1,0.9", named),
            "Default kind, named, with a category": self.json("/v1/models/default/predict", mixed),
            "CSV": self.csv(rows),
            "Open Inference Protocol": self.json("/v2/models/network/infer", tensor(numbers)),
            "MLflow's call": self.json(f"{network}/invocations", {"dataframe_split": named}),
        }
