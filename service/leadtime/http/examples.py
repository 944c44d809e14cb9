"""The data behind the examples at /docs: a table model named `sales`, and a series model named `demand`."""

from datetime import date, timedelta
from typing import Any


def _weekly_sales(weeks: range) -> dict[str, Any]:
    rows = []
    for week in weeks:
        for store, level in (("north", 120), ("south", 80)):
            price, promo = 9 + week * 7 % 5 / 2, int(week % 6 == 0)
            units = round(level + week / 2 - 6 * (price - 10) + 25 * promo + week * 5 % 7)
            rows.append([str(date(2026, 1, 5) + timedelta(weeks=week)), store, price, promo, units])
    return {"columns": ["week", "store", "price", "promo", "units"], "data": rows}


SALES = _weekly_sales(range(40))
ACTUALS = _weekly_sales(range(40, 44))
_DEMAND = {
    "columns": ["week", "store", "units"],
    "data": [[week, store, units] for week, store, _, _, units in _weekly_sales(range(28, 40))["data"]],
}
ROWS = {"columns": ["price", "promo", "store"], "data": [[9.5, 1, "north"], [10.0, 0, "south"]]}
TRAIN_TABLE = {"target": "units", "features": ["price", "promo", "store"], "table": SALES}
TRAIN_SERIES = {"target": "units", "series": "store", "horizon": 4, "table": _DEMAND}
PLAN = {"columns": SALES["columns"][:-1], "data": [row[:-1] for row in _weekly_sales(range(44, 48))["data"]]}
