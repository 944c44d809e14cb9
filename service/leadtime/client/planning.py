"""Help with setting up a training or a plan."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from leadtime.client import frames
from leadtime.client.connection import CHAMPION, Ref, model_path, segment
from leadtime.client.datasets import Datasets
from leadtime.client.frames import Table
from leadtime.client.shapes import Dataset, ReadOptions

if TYPE_CHECKING:
    import pandas as pd


class Planning(Datasets):
    def propose(self, table: Table, read: ReadOptions | None = None) -> dict[str, Any]:
        """A spec guessed from the table's names and values, to check and then give to `train`."""
        spec: dict[str, Any] = self._api.json("GET", f"{self._stored(table, read)}/proposal")["spec"]
        return spec

    def preview(self, table: Table, read: ReadOptions | None = None, **spec: Any) -> dict[str, Any]:
        """The spec with its defaults, and the largest series as training would see them."""
        path, headers = f"{self._stored(table, read)}/preview", {"Content-Type": "application/json"}
        seen: dict[str, Any] = self._api.json("POST", path, content=frames.to_json(spec), headers=headers)
        frames.warn(seen["warnings"])
        return seen

    def plan_template(
        self,
        model: str,
        *,
        future: Table | None = None,
        changes: Table | None = None,
        series: Sequence[Any] | None = None,
        version: Ref | None = None,
        read: ReadOptions | None = None,
    ) -> pd.DataFrame:
        """The rows that a forecast's `future` needs: the plan's values, or else each series' usual ones."""
        body = frames.spec_body({"series": series}, future=future, changes=changes)
        path = f"{model_path(model, version or CHAMPION)}/plan-template"
        reply = self._api.send("POST", path, params=read, headers={"Accept": frames.ARROW}, **body)
        return frames.frame_from_reply(reply)

    def upload_for(
        self, model: str, table: Table, version: Ref | None = None, read: ReadOptions | None = None
    ) -> Dataset:
        """Store a table for a week, read as the version's training file was."""
        path = f"{model_path(model, version or CHAMPION)}/datasets"
        dataset: Dataset = self._api.json(
            "POST", path, params=read, repeatable=False, **frames.table_body(table)
        )
        frames.warn(dataset["warnings"])
        return dataset

    def _stored(self, table: Table, read: ReadOptions | None) -> str:
        dataset = (frames.reference(table) or {}).get("dataset") or self.upload(table, read, True)["id"]
        return f"/v1/datasets/{segment(dataset)}"
