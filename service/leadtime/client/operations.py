"""Running a model week after week: actuals, retraining, issued forecasts, accuracy and schedules."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from leadtime.client import frames, shapes
from leadtime.client.connection import Ref, model_path, segment
from leadtime.client.errors import LeadtimeError
from leadtime.client.frames import Table
from leadtime.client.jobs import Jobs
from leadtime.client.registry import Registry
from leadtime.client.shapes import Job, ReadOptions

if TYPE_CHECKING:
    import httpx
    import pandas as pd

Json = dict[str, Any]
_TABLES = ("history", "future", "lead_times")


def _once() -> dict[str, str]:
    """Every retry carries the same key, so the service acts once."""
    return {"Idempotency-Key": uuid.uuid4().hex}


def _query(series: Sequence[Any] | None = None, **options: Any) -> Json:
    """An id is a value, or a list of them where there are several id columns."""
    ids = None if series is None else frames.to_json(list(series))
    return {name: value for name, value in {"series": ids, **options}.items() if value is not None}


class Operations(Jobs, Registry):
    def post_actuals(
        self,
        model: str,
        table: Table,
        *,
        mode: Literal["replace", "append"] | None = None,
        through: Any = None,
        read: ReadOptions | None = None,
    ) -> shapes.Posted:
        """Add rows shaped like the training table. The next forecast starts after them."""
        path, query = (
            f"{model_path(model)}/actuals",
            _query(mode=mode, through=through and str(through), **read or {}),
        )
        posted: shapes.Posted = self._api.json(
            "POST", path, params=query, **frames.table_body(table, _once())
        )
        frames.warn(posted["warnings"])
        return posted

    def actuals(self, model: str, series: Sequence[Any] | None = None) -> pd.DataFrame:
        """The posted rows, without the training table."""
        return frames.frame_from_reply(self._table(f"{model_path(model)}/actuals", frames.ARROW, series))

    def revisions(self, model: str, limit: int | None = None) -> list[Json]:
        return list(self._api.items(f"{model_path(model)}/actuals/revisions", limit))

    def take_back(self, model: str, revision: int) -> None:
        self._api.send(
            "DELETE", f"{model_path(model)}/actuals/revisions/{segment(revision)}", repeatable=False
        )

    def set_plan(self, model: str, table: Table, read: ReadOptions | None = None) -> Json:
        """The `future` of every forecast that sends none."""
        stored: Json = self._api.json(
            "PUT", f"{model_path(model)}/plan", params=read, **frames.table_body(table)
        )
        frames.warn(stored["warnings"])
        return stored

    def plan(self, model: str) -> pd.DataFrame:
        return frames.frame_from_reply(self._table(f"{model_path(model)}/plan", frames.ARROW))

    def delete_plan(self, model: str) -> None:
        self._api.send("DELETE", f"{model_path(model)}/plan", repeatable=False)

    def retrain(self, model: str, **overrides: Any) -> shapes.TrainedVersion:
        """Train the champion's spec on the model's data, and wait. None removes a member of that spec."""
        job = self.wait(self.submit_retrain(model, **overrides))
        version = self.version(model, job["version"])
        frames.warn(version["warnings"])
        return {**version, "job": job}

    def submit_retrain(self, model: str, **overrides: Any) -> Job:
        path, headers = f"{model_path(model)}/retrain", _once() | {"Content-Type": "application/json"}
        return cast(Job, self._api.json("POST", path, content=frames.to_json(overrides), headers=headers))

    def issue(self, model: str, read: ReadOptions | None = None, **members: Any) -> str:
        """Issue a forecast with the options of `forecast`, wait until it is stored, and return its id."""
        issued = str((self.wait(self.submit_issue(model, read, **members))["result"] or {})["forecast"])
        self.warn_of(model, issued)
        return issued

    def warn_of(self, model: str, id: str = "latest") -> None:
        """Raise an issued forecast's warnings, without reading its rows."""
        path = f"{model_path(model)}/forecasts/{segment(id)}"
        frames.warn(self._api.json("GET", path, params={"limit": 1})["warnings"])

    def submit_issue(self, model: str, read: ReadOptions | None = None, **members: Any) -> Job:
        tables = {name: members.pop(name, None) for name in _TABLES}
        path, body = f"{model_path(model)}/forecasts", frames.spec_body(members, **tables)
        return cast(Job, self._api.json("POST", path, params=read, headers=_once(), **body))

    def issued_forecasts(self, model: str, limit: int | None = None) -> list[shapes.IssuedForecast]:
        return list(self._api.items(f"{model_path(model)}/forecasts", limit))

    def issued_forecast(
        self,
        model: str,
        id: str = "latest",
        *,
        series: Sequence[Any] | None = None,
        limit: int | None = None,
        offset: int | None = None,
        totals: bool = False,
    ) -> pd.DataFrame:
        """As it was issued or, with `totals`, the totals that it was issued with."""
        path, accept = (
            f"{model_path(model)}/forecasts/{segment(id)}",
            "application/json" if totals else frames.ARROW,
        )
        reply = self._table(path, accept, series, limit=limit, offset=offset)
        if not totals:
            return frames.frame_from_reply(reply)
        if "totals" not in (body := reply.json()):
            raise LeadtimeError("This forecast was issued without totals.", 422)
        return frames.frame_from_json(body, "totals")

    def save_issued_forecast(self, path: Path | str, model: str, id: str = "latest", **options: Any) -> int:
        """As `issued_forecast`, into a .csv, .parquet or .arrow file. Returns its version's number."""
        route = f"{model_path(model)}/forecasts/{segment(id)}"
        return frames.save_reply(self._table(route, frames.media_type_of(path), **options), path)

    def delete_forecast(self, model: str, id: str) -> None:
        self._api.send("DELETE", f"{model_path(model)}/forecasts/{segment(id)}", repeatable=False)

    def accuracy(self, model: str, by: str | Sequence[str] = (), **options: Any) -> Json:
        """As `accuracy_json`, with a DataFrame as its `table`."""
        import pandas as pd

        report = self.accuracy_json(model, by, **options)
        return report | {"table": pd.DataFrame(report["table"]["data"], columns=report["table"]["columns"])}

    def accuracy_json(
        self,
        model: str,
        by: str | Sequence[str] = (),
        *,
        level: Sequence[str] | None = None,
        since: Any = None,
        series: Sequence[Any] | None = None,
        sort: str | None = None,
        limit: int | None = None,
    ) -> Json:
        """How the issued forecasts did, or those issued by `level`."""
        groups = by if isinstance(by, str) else ",".join(by)
        options = {"by": groups, "since": None if since is None else str(since), "sort": sort, "limit": limit}
        options["level"] = level if level is None or isinstance(level, str) else ",".join(level)
        report: Json = self._table(
            f"{model_path(model)}/accuracy", "application/json", series, **options
        ).json()
        frames.warn(report["warnings"])
        return report

    def drift(
        self, model: str, table: Table, *, version: Ref | None = None, read: ReadOptions | None = None
    ) -> list[Json]:
        """How far each feature of rows with no actual values is from training."""
        reply = self._api.json(
            "POST", f"{model_path(model, version)}/drift", params=read, **frames.table_body(table)
        )
        frames.warn(reply["warnings"])
        return cast(list[Json], reply["drift"])

    def set_schedule(self, model: str, cron: str, **members: Any) -> Json:
        """Members are `timezone`, `actuals`, `plan`, `retrain` and `forecast`."""
        body, headers = frames.to_json({"cron": cron, **members}), {"Content-Type": "application/json"}
        return cast(
            Json, self._api.json("PUT", f"{model_path(model)}/schedule", content=body, headers=headers)
        )

    def schedule(self, model: str) -> Json:
        return cast(Json, self._api.json("GET", f"{model_path(model)}/schedule"))

    def delete_schedule(self, model: str) -> None:
        self._api.send("DELETE", f"{model_path(model)}/schedule", repeatable=False)

    def run_schedule(self, model: str) -> Job:
        """Start a run now, and wait for it."""
        job = self.wait(self._api.json("POST", f"{model_path(model)}/schedule/run", headers=_once()))
        frames.warn((job["result"] or {})["warnings"])
        return job

    def prune(self, model: str, keep: int, *, jobs: bool = False, dry_run: bool = False) -> Json:
        """Delete all but the newest versions, sparing aliases and their rollbacks."""
        body = {"keep": keep, "jobs": jobs, "dry_run": dry_run}
        return cast(Json, self._api.json("POST", f"{model_path(model)}/prune", json=body))

    def _table(
        self, path: str, accept: str, series: Sequence[Any] | None = None, **options: Any
    ) -> httpx.Response:
        return self._api.send("GET", path, params=_query(series, **options), headers={"Accept": accept})
