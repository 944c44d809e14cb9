"""Training, backtests and searches."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack, cast

from leadtime.client import frames, shapes
from leadtime.client.connection import model_path, segment
from leadtime.client.frames import Table
from leadtime.client.jobs import Jobs
from leadtime.client.registry import Registry
from leadtime.client.shapes import Job, ReadOptions

if TYPE_CHECKING:
    import pandas as pd


class Training(Jobs, Registry):
    def train(
        self, model: str, table: Table, read: ReadOptions | None = None, **spec: Unpack[shapes.TrainSpec]
    ) -> shapes.TrainedVersion:
        """Train a new version and wait for it. The `result` of its `job` says if it was promoted, and why."""
        job = self.wait(self.submit("train", model, table, spec, read))
        version = self.version(model, job["version"])
        frames.warn(version["warnings"])
        return {**version, "job": job}

    def backtest(
        self, model: str, table: Table, read: ReadOptions | None = None, **spec: Unpack[shapes.BacktestSpec]
    ) -> shapes.Backtest:
        """Score a spec at rolling origins. Makes no version. `backtest_predictions` takes its `job`."""
        job = self.wait(self.submit("backtest", model, table, spec, read))
        result = cast(shapes.Backtest, {**(job["result"] or {}), "job": job["id"]})
        frames.warn(result["warnings"])
        return result

    def backtest_predictions(
        self, job_id: str, series: Any = None, limit: int | None = None, offset: int = 0
    ) -> pd.DataFrame:
        """Every scored row with its prediction. `series` is one id: a list, for several id columns."""
        given = {"series": series, "limit": limit, "offset": offset}
        params = {name: value for name, value in given.items() if value is not None}
        path, headers = f"/v1/jobs/{segment(job_id)}/predictions", {"Accept": frames.ARROW}
        return frames.frame_from_reply(self._api.send("GET", path, params=params, headers=headers))

    def search(
        self, model: str, table: Table, read: ReadOptions | None = None, **spec: Unpack[shapes.SearchSpec]
    ) -> Job:
        """Compare kinds and options. The job's `version` is the winner; its `result` has the leaderboard."""
        return self.wait(self.submit("search", model, table, spec, read))

    def submit(
        self,
        kind: Literal["train", "backtest", "search"],
        model: str,
        table: Table,
        spec: Mapping[str, Any],
        read: ReadOptions | None = None,
        idempotency_key: str | None = None,
    ) -> Job:
        """Queue a job without waiting. Every retry carries the same key, so it makes one job."""
        headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex}
        path, body = f"{model_path(model)}/{kind}", frames.spec_body(spec, table=table)
        return cast(Job, self._api.json("POST", path, params=read, headers=headers, **body))
