"""Run hierarchicalforecast on one thread, and print a line of JSON for each origin and method.

    python -m benchmarks.groups_peer SHARED_DIR HIERARCHY

AutoETS forecasts every series and group, and each method reconciles them, with bootstrapped intervals.
Needs hierarchicalforecast and statsforecast. Keep them out of the project's venv.
"""

import json
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from hierarchicalforecast.core import HierarchicalReconciliation
from hierarchicalforecast.methods import BottomUp, MinTrace
from hierarchicalforecast.utils import aggregate
from statsforecast import StatsForecast
from statsforecast.models import AutoETS

from benchmarks.groups_sets import HIERARCHIES, Hierarchy, level_scores

_WIDTHS = list(range(10, 100, 10))
_METHODS = {"bottom_up": BottomUp()} | {
    method: MinTrace(method) for method in ("ols", "wls_struct", "wls_var", "mint_shrink")
}


def _aggregated(hierarchy: Hierarchy, rows: pd.DataFrame) -> Any:
    levels = [["all", *columns] for columns in (*hierarchy.groups, [*hierarchy.static, *hierarchy.ids])]
    return aggregate(rows.rename(columns={"time": "ds"}).assign(all="all"), levels)


def _results(hierarchy: Hierarchy, past: pd.DataFrame, future: pd.DataFrame) -> Iterator[dict[str, Any]]:
    actual, started = _aggregated(hierarchy, future)[0], time.process_time()
    history, summing, tags = _aggregated(hierarchy, past)
    engine = StatsForecast([AutoETS(season_length=hierarchy.season)], freq=hierarchy.freq)
    base = engine.forecast(hierarchy.horizon, history, fitted=True)
    fitted, fitting = engine.forecast_fitted_values(), time.process_time() - started
    for name, method in _METHODS.items():
        started = time.process_time()
        made = HierarchicalReconciliation([method]).reconcile(
            Y_hat_df=base, Y_df=fitted, S_df=summing, tags=tags, level=_WIDTHS, intervals_method="bootstrap"
        )
        seconds, made = fitting + time.process_time() - started, made.merge(actual)
        middle = next(column for column in made if column.startswith("AutoETS/"))
        columns = [middle, *(f"{middle}-{side}-{width}" for side in ("lo", "hi") for width in _WIDTHS)]
        levels = (made[made["unique_id"].isin(ids)] for ids in tags.values())
        scores = [level_scores(own["y"].to_numpy(), np.sort(own[columns].to_numpy())) for own in levels]
        yield {"method": name, "seconds": seconds, "levels": scores}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    chosen = HIERARCHIES[sys.argv[2]]
    for window in chosen.windows(chosen.load(Path(sys.argv[1]))):
        for result in _results(chosen, *window):
            print(json.dumps(result), flush=True)
