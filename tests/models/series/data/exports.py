"""Exports whose clean tables are known."""

import numpy as np
import pandas as pd

from leadtime_models.data.rows import as_table
from leadtime_models.workflows.resolve import resolve_with_panel

SPEC = {"target": "y", "time": "t", "series": "id", "horizon": 2}


def daily(rates, days=140, start="2024-01-01", seed=0):
    """Counts, with a row for each day. It begins on a Monday, and every series with a sale."""
    values = np.random.default_rng(seed).poisson(np.array(rates)[:, None], (len(rates), days))
    values[:, 0] += 1
    times = pd.date_range(start, periods=days)
    return pd.concat(
        [pd.DataFrame({"id": f"i{k:02}", "t": times, "y": y}) for k, y in enumerate(values)],
        ignore_index=True,
    )


def as_lines(clean):
    """A line for each unit, in no order."""
    return clean.loc[clean.index.repeat(clean.y)].assign(y=1).sample(frac=1, random_state=0)


def prepared(frame, **spec):
    return resolve_with_panel(SPEC | spec, as_table(frame))[1]


def steps(frame, **spec):
    table = prepared(frame, **spec).table.to_pandas()
    return table.astype({"id": str}) if "id" in table else table


def notice(result, code):
    notices = getattr(result, "notices", None) or getattr(result, "warnings", [])
    return next((one for one in notices if one.code == code), None)
