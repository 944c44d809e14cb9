"""Order sheets: the stock that covers each series' lead time with a chosen probability."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from leadtime.client import frames
from leadtime.client.connection import Ref, segment
from leadtime.client.errors import LeadtimeError
from leadtime.client.forecasts import Forecasts, totals_of
from leadtime.client.frames import Table
from leadtime.client.planning import Planning
from leadtime.client.registry import Registry
from leadtime.client.shapes import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

_STOCK_COLUMNS = {"lead_time": "steps|lead.?time", "on_hand": "on.?hand|stock", "on_order": "on.?order"}
_PAGE_ROWS = 100_000


class Orders(Planning, Forecasts, Registry):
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
        import numpy as np

        described = self.version(model, version)
        spec, version, target = described["spec"], described["version"], target or described["targets"][0]
        if not spec.get("horizon") or target not in described["targets"]:
            raise LeadtimeError(f"{model} is no series model with the target {target!r}.", 422)
        named, steps = spec.get("series") or [], lead_time or spec["horizon"]
        ids = [named] if isinstance(named, str) else list(named)
        reach: dict[str, Any] = {"horizon": steps}
        if stock is not None:
            held = _stock_columns(self._rows(model, stock, version, read), ids)
            held["lead_time"] = held["lead_time"].fillna(steps)
            reach = {"lead_times": held[ids].assign(steps=held["lead_time"])}

        members = {"totals": True, "quantiles": [service_level], **reach}
        reply = self._forecast("application/json", model, future, None, version, read, **members).json()
        beside = () if stock is None else ("missing_lead_time", "ended_series")  # of series not in the stock
        reply["warnings"] = [notice for notice in reply["warnings"] if notice["code"] not in beside]
        totals = totals_of(reply)
        expected, needed = totals[target], totals[f"{target}_q{np.format_float_positional(service_level)}"]
        sheet = totals[ids].assign(
            covers_until=totals["last_step"],
            expected=expected,
            safety_stock=needed - expected,
            stock_needed=needed,
        )
        if stock is None:
            sheet = sheet.assign(lead_time=steps, on_hand=np.nan, on_order=np.nan)
        else:
            sheet = _with_stock(sheet, held, ids)
        short = sheet["stock_needed"] - sheet[["on_hand", "on_order"]].sum(axis=1)
        sheet = sheet.assign(order=np.ceil(short).clip(lower=0)).astype({"order": int, "lead_time": int})
        figures = ["covers_until", "expected", "safety_stock", "stock_needed", "on_hand", "on_order", "order"]
        sheet = sheet[[*ids, "lead_time", *figures]]
        sheet.attrs = totals.attrs
        return sheet

    def _rows(self, model: str, table: Table, version: Ref, read: ReadOptions | None) -> pd.DataFrame:
        """The service reads a file, as it read the version's own."""
        import pandas as pd

        if isinstance(table, pd.DataFrame):
            return table
        dataset = (frames.reference(table) or {}).get("dataset")
        path = f"/v1/datasets/{segment(dataset or self.upload_for(model, table, version, read)['id'])}/rows"
        pages: list[pd.DataFrame] = []
        while not pages or len(pages[-1]) == _PAGE_ROWS:
            query = {"limit": _PAGE_ROWS, "offset": _PAGE_ROWS * len(pages)}
            reply = self._api.send("GET", path, params=query, headers={"Accept": frames.ARROW})
            pages.append(frames.frame_from_reply(reply))
        return pd.concat(pages, ignore_index=True)


def _stock_columns(rows: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    """The ids and the three amounts, under their own names."""
    import pandas as pd

    patterns = {name: re.escape(name) for name in ids} | _STOCK_COLUMNS
    found = {
        name: rows[column]
        for name, pattern in patterns.items()
        for column in rows.columns[::-1]
        if re.fullmatch(pattern, str(column).strip(), re.IGNORECASE)
    }
    if not found.keys() > set(ids):
        raise LeadtimeError(
            f"The stock needs the columns {', '.join([*ids, 'and any of lead_time, on_hand and on_order'])}. "
            f"It has {', '.join(map(str, rows.columns))}.",
            422,
        )
    held = pd.DataFrame(found).reindex(columns=list(patterns)).reset_index(drop=True)
    for name in _STOCK_COLUMNS:
        numbers = pd.to_numeric(held[name].astype(object), errors="coerce")
        if len(words := held[name][numbers.isna() & held[name].notna()]):
            raise LeadtimeError(f"In the stock, {name} holds {words.iloc[0]!r}, which is no number.", 422)
        held[name] = numbers
    return held


def _with_stock(sheet: pd.DataFrame, held: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    """In the stock's order. Several rows of one series, as of its batches, are added up."""
    import pandas as pd

    def keys(rows: pd.DataFrame) -> pd.Series[str]:
        spelt = rows[ids].convert_dtypes().astype(object).fillna("").astype(str)
        return pd.Series([", ".join(row) for row in spelt.to_numpy().tolist()], rows.index, dtype=str)

    rows = held.groupby(keys(held), sort=False)
    amounts = rows[["on_hand", "on_order"]].sum(min_count=1).assign(lead_time=rows["lead_time"].first())
    sheet = sheet.set_index(keys(sheet))
    if lacking := list(amounts.index[~amounts.index.isin(sheet.index)]):
        names = "; ".join(lacking[:5]) + f" and {len(lacking) - 5:,} more" * (len(lacking) > 5)
        message = f"The sheet leaves out {names}: such a series has ended, or the model does not know it."
        frames.warn([{"code": "series_left_out", "message": message}])
    return amounts.join(sheet, how="inner").reset_index(drop=True)
