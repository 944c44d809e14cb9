"""Help with setting up a training or a plan, and order sheets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leadtime.client import frames
from leadtime.client.connection import CHAMPION, Ref, model_path, segment
from leadtime.client.datasets import Datasets
from leadtime.client.forecasts import Time
from leadtime.client.frames import Table
from leadtime.client.shapes import Dataset, ReadOptions

if TYPE_CHECKING:
    import httpx
    import pandas as pd

_WHOLE_PAGE = {"limit": 1000}


def _level(by: Sequence[str] | None) -> dict[str, Any]:
    return {} if by is None else {"by": list(by) or [""]}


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
        end: Time | None = None,
        version: Ref | None = None,
        read: ReadOptions | None = None,
    ) -> pd.DataFrame:
        """The rows that a forecast's `future` needs: the plan's values, or else each series' usual ones."""
        body = frames.spec_body({"series": series, "end": end}, future=future, changes=changes)
        path = f"{model_path(model, version or CHAMPION)}/plan-template"
        reply = self._api.send("POST", path, params=read, headers={"Accept": frames.ARROW}, **body)
        return frames.frame_from_reply(reply)

    def orders(
        self,
        model: str,
        stock: Table | None = None,
        *,
        service_level: float = 0.95,
        lead_time: int | None = None,
        target: str | None = None,
        future: Table | None = None,
        version: Ref | None = None,
        read: ReadOptions | None = None,
    ) -> pd.DataFrame:
        """What to order of each live series, so that it lasts its lead time with the chance `service_level`.

        `stock` has the id columns and any of `lead_time` (in steps), `on_hand` and `on_order`, and narrows
        the sheet to its series. Where it gives no lead time, `lead_time` does, or else the horizon.
        """
        members = {"service_level": service_level, "lead_time": lead_time, "target": target}
        reply = self._orders(frames.ARROW, model, stock, future, version, read, **members)
        return frames.frame_from_reply(reply)

    def save_orders(self, path: Path | str, model: str, **options: Any) -> int:
        """As `orders`, into a file as `save_predictions` writes it."""
        return frames.save_reply(self._orders(frames.media_type_of(path), model, **options), path)

    def _orders(
        self,
        accept: str,
        model: str,
        stock: Table | None = None,
        future: Table | None = None,
        version: Ref | None = None,
        read: ReadOptions | None = None,
        **members: Any,
    ) -> httpx.Response:
        path, body = (
            f"{model_path(model, version)}/orders",
            frames.spec_body(members, stock=stock, future=future),
        )
        return self._api.send("POST", path, params=read, headers={"Accept": accept}, **body)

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

    def series(
        self,
        model: str,
        *,
        search: str = "",
        by: Sequence[str] | None = None,
        within: Mapping[str, Any] | None = None,
        version: Ref | None = None,
    ) -> pd.DataFrame:
        """The ids of the series, or with `by` of the groups, that hold each word and have those values."""
        import pandas as pd

        path, ids = model_path(model, version or CHAMPION), []
        cursor: dict[str, Any] = {}
        query = {"search": search, "within": [f"{name}:{value}" for name, value in (within or {}).items()]}
        while True:
            page = self._api.json("GET", f"{path}/series", params=query | _level(by) | cursor | _WHOLE_PAGE)
            ids += [item["id"] for item in page["items"]]
            if page["next"] is None:
                break
            cursor = {"cursor": page["next"]}
        names = self._api.json("GET", path)["spec"]["series"] if by is None else by
        return pd.DataFrame(ids, columns=[names] if isinstance(names, str) else list(names or ()))

    def history(
        self,
        model: str,
        id: Sequence[Any] = (),
        *,
        by: Sequence[str] | None = None,
        version: Ref | None = None,
    ) -> pd.DataFrame:
        """The last rows of one series or, with `by`, the sums of one group. `id` has a value a column."""
        query = {"series": [id] if isinstance(id, str) else list(id)} | _level(by)
        path = f"{model_path(model, version or CHAMPION)}/history"
        return frames.frame_from_reply(
            self._api.send("GET", path, params=query, headers={"Accept": frames.ARROW})
        )

    def _stored(self, table: Table, read: ReadOptions | None) -> str:
        dataset = (frames.reference(table) or {}).get("dataset") or self.upload(table, read, True)["id"]
        return f"/v1/datasets/{segment(dataset)}"
