"""Forecasts of series models."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leadtime.client import frames
from leadtime.client.connection import Connection, Ref, model_path
from leadtime.client.frames import Table
from leadtime.client.shapes import ReadOptions

if TYPE_CHECKING:
    import httpx
    import pandas as pd


class Forecasts(Connection):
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
        revision: int | None = None,
        read: ReadOptions | None = None,
    ) -> pd.DataFrame:
        """A row for each series and step or, with `totals`, for each series' sum over the horizon."""
        options: dict[str, Any] = {
            "horizon": horizon,
            "series": series,
            "quantiles": quantiles,
            "totals": totals,
            "revision": revision,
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
            f"{model_path(model, version)}/forecast",
            frames.spec_body(options, history=history, future=future),
        )
        return self._api.send("POST", path, params=read, headers={"Accept": accept}, **body)
