"""The Python client: DataFrames in and out."""

from __future__ import annotations

import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, cast
from urllib.parse import quote

from leadtime.client import frames, shapes
from leadtime.client.errors import JobError
from leadtime.client.frames import Rows, Table
from leadtime.client.progress import progress_bar
from leadtime.client.shapes import Job, ReadOptions, Version
from leadtime.client.transport import Transport

if TYPE_CHECKING:
    import httpx
    import pandas as pd

DEFAULT_URL = "http://127.0.0.1:8000"
CHAMPION = "champion"
Ref = int | str


def _segment(value: Ref) -> str:
    # A dot is escaped too: httpx would resolve ".." against the rest of the path.
    return quote(str(value), safe="").replace(".", "%2E")


def _model_path(model: str, version: Ref | None = None) -> str:
    return f"/v1/models/{_segment(model)}" + ("" if version is None else f"/versions/{_segment(version)}")


class Client:
    """A connection to a Leadtime service. `url` and `key` default to LEADTIME_URL and LEADTIME_API_KEY.

    A table is a DataFrame or a file's path; training and forecasting also take what `upload` returned.
    A `version` is a number, an alias or "latest". Warnings in replies become `LeadtimeWarning`s.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 600,
        retries: int = 5,
        progress: bool = True,
    ) -> None:
        url = url or os.environ.get("LEADTIME_URL", DEFAULT_URL)
        self._api = Transport(url, key or os.environ.get("LEADTIME_API_KEY"), timeout, retries)
        self._progress = progress

    def close(self) -> None:
        self._api.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def upload(self, table: Rows, read: ReadOptions | None = None) -> shapes.Dataset:
        """Store a table once, to train on it several times."""
        body = frames.table_body(table)
        dataset: shapes.Dataset = self._api.json(
            "POST", "/v1/datasets", params=read, repeatable=False, **body
        )
        frames.warn(dataset["warnings"])
        return dataset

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
        path, body = f"{_model_path(model)}/{kind}", frames.spec_body(spec, table=table)
        return cast(Job, self._api.json("POST", path, params=read, headers=headers, **body))

    def wait(self, job: Job) -> Job:
        """The job once it has succeeded; a `JobError` if it fails or is cancelled."""
        with progress_bar(self._progress) as show:
            while job["status"] in ("queued", "running"):
                show(job)
                job = self.job(job["id"], wait=0.5)
        if job["status"] != "succeeded":
            raise JobError(job)
        return job

    def job(self, job_id: str, wait: float = 0) -> Job:
        return cast(Job, self._api.json("GET", f"/v1/jobs/{_segment(job_id)}", params={"wait": wait}))

    def jobs(
        self, model: str | None = None, status: str | None = None, limit: int | None = None
    ) -> list[Job]:
        return list(self._api.items("/v1/jobs", limit, model=model, status=status))

    def cancel(self, job_id: str) -> Job:
        return cast(Job, self._api.json("POST", f"/v1/jobs/{_segment(job_id)}/cancel"))

    def predict(
        self,
        model: str,
        table: Rows,
        *,
        version: Ref | None = None,
        quantiles: Sequence[float] = (),
        read: ReadOptions | None = None,
    ) -> pd.DataFrame:
        """A column for each target and quantile, on the DataFrame's own index."""
        frame = frames.frame_from_reply(self._predict(frames.ARROW, model, table, version, quantiles, read))
        if not isinstance(table, str | Path):
            frame.index = table.index
        return frame

    def save_predictions(self, path: Path | str, model: str, table: Rows, **options: Any) -> int:
        """As `predict`, into a .csv, .parquet or .arrow file. Returns the version's number."""
        return frames.save_reply(self._predict(frames.media_type_of(path), model, table, **options), path)

    def _predict(
        self,
        accept: str,
        model: str,
        table: Rows,
        version: Ref | None = None,
        quantiles: Sequence[float] = (),
        read: ReadOptions | None = None,
    ) -> httpx.Response:
        query = {**(read or {})} | ({"quantiles": ",".join(map(str, quantiles))} if len(quantiles) else {})
        body = frames.table_body(table, {"Accept": accept})
        return self._api.send("POST", f"{_model_path(model, version)}/predict", params=query, **body)

    def forecast(
        self,
        model: str,
        *,
        future: Table | None = None,
        history: Table | None = None,
        version: Ref | None = None,
        horizon: int | None = None,
        series: Sequence[Any] | None = None,
        quantiles: Sequence[float] | None = None,
        totals: bool = False,
        read: ReadOptions | None = None,
    ) -> pd.DataFrame:
        """A row for each series and step or, with `totals`, for each series' sum over the horizon."""
        options: dict[str, Any] = {
            "horizon": horizon,
            "series": series,
            "quantiles": quantiles,
            "totals": totals,
        }
        accept = "application/json" if totals else frames.ARROW
        reply = self._forecast(accept, model, future, history, version, read, **options)
        return frames.frame_from_json(reply.json(), "totals") if totals else frames.frame_from_reply(reply)

    def save_forecast(self, path: Path | str, model: str, **options: Any) -> int:
        """As `forecast` with no `totals`, into a file as `save_predictions` writes it."""
        return frames.save_reply(self._forecast(frames.media_type_of(path), model, **options), path)

    def _forecast(
        self,
        accept: str,
        model: str,
        future: Table | None = None,
        history: Table | None = None,
        version: Ref | None = None,
        read: ReadOptions | None = None,
        **options: Any,
    ) -> httpx.Response:
        path, body = (
            f"{_model_path(model, version)}/forecast",
            frames.spec_body(options, history=history, future=future),
        )
        return self._api.send("POST", path, params=read, headers={"Accept": accept}, **body)

    def evaluate(
        self, model: str, table: Rows, *, version: Ref | None = None, read: ReadOptions | None = None
    ) -> shapes.Evaluation:
        """Score a version on fresh actual values, and see which features have drifted."""
        path, body = f"{_model_path(model, version)}/evaluate", frames.table_body(table)
        evaluation: shapes.Evaluation = self._api.json("POST", path, params=read, **body)
        frames.warn(evaluation["warnings"])
        return evaluation

    def models(self, limit: int | None = None) -> list[shapes.Model]:
        return list(self._api.items("/v1/models", limit))

    def versions(self, model: str, limit: int | None = None) -> list[Version]:
        return list(self._api.items(f"{_model_path(model)}/versions", limit))

    def version(self, model: str, version: Ref | None = None) -> Version:
        return cast(
            Version, self._api.json("GET", _model_path(model, CHAMPION if version is None else version))
        )

    def importance(self, model: str, version: Ref = CHAMPION) -> dict[str, float]:
        items = self._api.json("GET", f"{_model_path(model, version)}/importance")["items"]
        return {item["feature"]: item["importance"] for item in items}

    def download(self, model: str, path: Path | str, version: Ref = CHAMPION) -> Path:
        """Save a version's checkpoint, which `leadtime_models.load` opens with no service."""
        Path(path).write_bytes(self._api.send("GET", f"{_model_path(model, version)}/checkpoint").content)
        return Path(path)

    def import_version(self, model: str, path: Path | str) -> Version:
        body = frames.raw_body(memoryview(Path(path).read_bytes()), "application/octet-stream")
        return cast(
            Version, self._api.json("POST", f"{_model_path(model)}/versions", repeatable=False, **body)
        )

    def delete_version(self, model: str, version: int) -> None:
        self._api.send("DELETE", _model_path(model, version), repeatable=False)

    def delete_model(self, model: str, force: bool = False) -> None:
        self._api.send("DELETE", _model_path(model), params={"force": force}, repeatable=False)

    def aliases(self, model: str) -> dict[str, int]:
        return cast(dict[str, int], self._api.json("GET", _model_path(model))["aliases"])

    def promote(self, model: str, version: Ref, alias: str = CHAMPION) -> int:
        """Point an alias at a version, and return that version's number."""
        number = self.version(model, version)["version"]
        self._api.send("PUT", f"{_model_path(model)}/aliases/{_segment(alias)}", json={"version": number})
        return number

    def rollback(self, model: str, alias: str = CHAMPION) -> int:
        """Undo an alias's last move, and return the version that it now points at."""
        path = f"{_model_path(model)}/aliases/{_segment(alias)}/rollback"
        return int(self._api.json("POST", path, repeatable=False)["version"])

    def remove_alias(self, model: str, alias: str) -> None:
        self._api.send("DELETE", f"{_model_path(model)}/aliases/{_segment(alias)}", repeatable=False)

    def alias_history(self, model: str, limit: int | None = None) -> list[shapes.AliasMove]:
        return list(self._api.items(f"{_model_path(model)}/alias-history", limit))
