"""Training, backtests and searches."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from typing import Any, Literal, Unpack, cast

from leadtime.client import frames, shapes
from leadtime.client.connection import model_path
from leadtime.client.frames import Table
from leadtime.client.jobs import Jobs
from leadtime.client.registry import Registry
from leadtime.client.shapes import Job, ReadOptions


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
        """Score a spec at rolling origins. Makes no version."""
        return cast(shapes.Backtest, self.wait(self.submit("backtest", model, table, spec, read))["result"])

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
