"""The soak's weekly cycle: one model whose schedule runs, week after week, while processes are killed."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

MODEL, TRAINED, STORES = "/v1/models/weekly", 40, 5
SPEC = {"target": "units", "time": "week", "series": "store", "horizon": 2, "estimator": {"kind": "linear"}}
SALES = {"source": "warehouse", "query": "SELECT * FROM sales"}


def source_setting(folder: Path) -> dict[str, str]:
    return {"LEADTIME_SOURCES": json.dumps({"warehouse": f"sqlite:///{folder}/warehouse.db"})}


class WeeklyCycle:
    """`insist` makes a call until some API process answers it."""

    def __init__(self, folder: Path, insist: Callable[..., Any]) -> None:
        self._warehouse, self._insist = folder / "warehouse.db", insist
        self.runs: list[dict[str, Any]] = []
        self._sell(range(TRAINED))
        self._job("/train", "first", SPEC | {"table": SALES})
        insist("PUT", f"{MODEL}/schedule", json={"cron": "0 6 1 1 *", "actuals": SALES, "retrain": True})

    def run_a_week(self, number: int) -> None:
        self._sell(range(TRAINED + number, TRAINED + number + 1))
        self.runs.append(self._job("/schedule/run", f"week-{number}"))

    def counts(self) -> list[int]:
        """Runs, those that succeeded, revisions, new versions, forecasts and whole ones: all equal."""
        routes = ("/actuals/revisions", "/versions", "/forecasts")
        revisions, versions, forecasts = (
            self._insist("GET", f"{MODEL}{route}?limit=1000")["items"] for route in routes
        )
        whole = [
            item
            for item in forecasts
            if len(self._insist("GET", f"{MODEL}/forecasts/{item['id']}")["forecast"]["data"]) == 2 * STORES
        ]
        succeeded = sum(run["status"] == "succeeded" for run in self.runs)
        return [len(self.runs), succeeded, len(revisions), len(versions) - 1, len(forecasts), len(whole)]

    def _job(self, route: str, key: str, body: object = None) -> dict[str, Any]:
        job: dict[str, Any] = self._insist("POST", MODEL + route, json=body, headers={"Idempotency-Key": key})
        while job["finished_at"] is None:
            job = self._insist("GET", f"/v1/jobs/{job['id']}?wait=30")
        return job

    def _sell(self, weeks: range) -> None:
        rows = pd.MultiIndex.from_product([weeks, range(STORES)], names=["week", "store"]).to_frame(
            index=False
        )
        rows["units"] = np.random.default_rng(weeks.start).poisson(100, len(rows))
        with closing(sqlite3.connect(self._warehouse)) as connection:
            rows.to_sql("sales", connection, index=False, if_exists="append")
