"""Predictions of table models, and scores on fresh rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leadtime.client import frames, shapes
from leadtime.client.connection import Connection, Ref, model_path
from leadtime.client.frames import Table
from leadtime.client.shapes import ReadOptions

if TYPE_CHECKING:
    import httpx
    import pandas as pd


class Predictions(Connection):
    def predict(
        self,
        model: str,
        table: Table,
        *,
        version: Ref | None = None,
        quantiles: Sequence[float] = (),
        explain: bool = False,
        keep: str | Sequence[str] = (),
        read: ReadOptions | None = None,
    ) -> pd.DataFrame:
        """A column for each target and quantile, on the DataFrame's own index.

        `explain` adds `TARGET:base` and `TARGET:FEATURE`, which add up to the prediction. `keep` puts those
        columns of the table first, or all of them for "*".
        """
        reply = self._predict(frames.ARROW, model, table, version, quantiles, explain, keep, read)
        frame = frames.frame_from_reply(reply)
        if not isinstance(table, str | Path | Mapping):
            frame.index = table.index
        return frame

    def save_predictions(self, path: Path | str, model: str, table: Table, **options: Any) -> int:
        """As `predict`, into a .csv, .parquet or .arrow file. Returns the version's number."""
        return frames.save_reply(self._predict(frames.media_type_of(path), model, table, **options), path)

    def _predict(
        self,
        accept: str,
        model: str,
        table: Table,
        version: Ref | None = None,
        quantiles: Sequence[float] = (),
        explain: bool = False,
        keep: str | Sequence[str] = (),
        read: ReadOptions | None = None,
    ) -> httpx.Response:
        query = {**(read or {})} | ({"quantiles": ",".join(map(str, quantiles))} if len(quantiles) else {})
        query |= ({"explain": True} if explain else {}) | ({"keep": keep} if keep else {})
        body = frames.table_body(table, {"Accept": accept})
        return self._api.send("POST", f"{model_path(model, version)}/predict", params=query, **body)

    def evaluate(
        self, model: str, table: Table, *, version: Ref | None = None, read: ReadOptions | None = None
    ) -> shapes.Evaluation:
        """Score a version on fresh actual values, and see which features have drifted."""
        path, body = f"{model_path(model, version)}/evaluate", frames.table_body(table)
        evaluation: shapes.Evaluation = self._api.json("POST", path, params=read, **body)
        frames.warn(evaluation["warnings"])
        return evaluation
