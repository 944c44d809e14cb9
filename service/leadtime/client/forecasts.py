"""Forecasts of series models."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leadtime.client import frames
from leadtime.client.connection import Connection, Ref, model_path
from leadtime.client.frames import Table
from leadtime.client.shapes import ReadOptions

if TYPE_CHECKING:
    import httpx
    import pandas as pd

Time = str | int | date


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
        lead_times: Table | None = None,
        start: Time | None = None,
        end: Time | None = None,
        through: Time | None = None,
        by: Sequence[str] | None = None,
        explain: bool = False,
        revision: int | None = None,
        read: ReadOptions | None = None,
    ) -> pd.DataFrame:
        """A row for each series and step or, with `totals`, for each series' sum over its steps.

        `by` is one of the spec's `groups`, and [] the total. `explain` adds the parts of each mean.
        """
        options: dict[str, Any] = {
            "horizon": horizon,
            "series": series,
            "quantiles": quantiles,
            "totals": totals,
            "lead_times": lead_times,
            "start": start,
            "end": end,
            "through": through,
            "by": by,
            "explain": explain or None,
            "revision": revision,
        }
        accept = "application/json" if totals else frames.ARROW
        reply = self._forecast(accept, model, future, history, version, read, **options)
        return _totals_of(reply.json()) if totals else frames.frame_from_reply(reply)

    def forecast_with_totals(self, model: str, **options: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The steps and the totals, from one call with the options of `forecast`."""
        options["totals"] = True
        reply = self._forecast("application/json", model, **options).json()
        totals, steps = _totals_of(reply), frames.frame_from_json(reply | {"warnings": []}, "forecast")
        steps.attrs = totals.attrs
        return _with_times(steps, [name for name in steps if name not in totals][:1]), totals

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
        lead_times: Table | None = None,
        **options: Any,
    ) -> httpx.Response:
        path, body = (
            f"{model_path(model, version)}/forecast",
            frames.spec_body(options, history=history, future=future, lead_times=lead_times),
        )
        return self._api.send("POST", path, params=read, headers={"Accept": accept}, **body)


def _totals_of(reply: dict[str, Any]) -> pd.DataFrame:
    return _with_times(frames.frame_from_json(reply, "totals"), ["first_step", "last_step"])


def _with_times(frame: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    """JSON spells times as text. Those whose offset changes come back in UTC."""
    import pandas as pd

    for name in names:
        if len(frame) and isinstance(first := frame[name].iloc[0], str):
            try:
                times = pd.to_datetime(frame[name], format="ISO8601")
            except ValueError:
                times = pd.to_datetime(frame[name], format="ISO8601", utc=True)
            frame[name] = times.dt.as_unit("us" if "T" in first else "ms")  # as Arrow gives times and dates
    return frame
