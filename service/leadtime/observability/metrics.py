"""Counts of requests, their latency and their rows, under a bounded set of labels."""

import os
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric
from prometheus_client.multiprocess import MultiProcessCollector

from leadtime.observability.sharing import DIRECTORY_VARIABLE

MAX_MODEL_LABELS = 200
OTHER = "(other)"  # no model can have this name
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_LATENCY_BUCKETS = (0.00025, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)


class _Series(NamedTuple):
    requests: Counter
    seconds: Histogram
    rows: Counter | None


class Metrics:
    """This process's counters. `route` is a path template and `model` a model that exists, so a
    caller cannot make up new labels."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._requests = Counter(
            "leadtime_requests",
            "Requests answered.",
            ["method", "route", "model", "status"],
            registry=registry,
        )
        self._seconds = Histogram(
            "leadtime_request_seconds",
            "Time from a request's headers to the end of its reply.",
            ["method", "route", "model"],
            buckets=_LATENCY_BUCKETS,
            registry=registry,
        )
        self._rows = Counter(
            "leadtime_rows", "Rows predicted, forecast or evaluated.", ["route", "model"], registry=registry
        )
        self._loads = Counter("leadtime_version_loads", "Versions loaded into the cache.", registry=registry)
        self._cache_bytes = Gauge(
            "leadtime_cache_bytes",
            "Size of the fullest process's cache.",
            multiprocess_mode="max",
            registry=registry,
        )
        self._models: set[str] = set()
        self._series: dict[tuple[str, str, str, int], _Series] = {}

    def record(self, method: str, route: str, model: str, status: int, seconds: float, rows: int) -> None:
        # Looking a series up by its labels costs more than counting, so each is kept.
        series = self._series.get((method, route, model, status))
        if series is None:
            series = self._find(method if method in _METHODS else OTHER, route, self._label(model), status)
        series.requests.inc()
        series.seconds.observe(seconds)
        if rows and series.rows:
            series.rows.inc(rows)

    def record_load(self, cache_bytes: int) -> None:
        self._loads.inc()
        self._cache_bytes.set(cache_bytes)

    def collect(self) -> list[Metric]:
        """The counts of every API process that was started together with this one."""
        shared = DIRECTORY_VARIABLE in os.environ
        collector = MultiProcessCollector(None) if shared else self._registry  # type: ignore[no-untyped-call]
        return list(collector.collect())

    def _label(self, model: str) -> str:
        if model and len(self._models) < MAX_MODEL_LABELS:
            self._models.add(model)
        return model if not model or model in self._models else OTHER

    def _find(self, method: str, route: str, model: str, status: int) -> _Series:
        key = (method, route, model, status)
        if key not in self._series:
            self._series[key] = _Series(
                self._requests.labels(*key),
                self._seconds.labels(method, route, model),
                self._rows.labels(route, model) if model else None,
            )
        return self._series[key]
