"""The trading losses on ten US industry portfolios (Kenneth French's data library), out of sample.

    python -m benchmarks.trading --data DIR

Each decade from 1980 is traded by a model trained only on the months before it. Nothing here was tuned.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.markdown import print_table
from benchmarks.service import Service, reply, serve

COST = 0.1  # percent of each unit traded
SHARPE_AFTER_COSTS = {"kind": "sharpe", "turnover_cost": COST}
TRAININGS = {
    "mse (forecasts as positions)": {"loss": "mse"},
    "correlation": {"loss": "correlation"},
    "sharpe": {"loss": "sharpe"},
    "sharpe with turnover_cost": {"loss": SHARPE_AFTER_COSTS},
    "the same with concentration": {
        "loss": SHARPE_AFTER_COSTS,
        "penalties": [{"kind": "concentration", "strength": 1}],
    },
}


def monthly_table(folder: Path) -> tuple[pd.DataFrame, list[str]]:
    """Excess returns in percent, beside features known at the end of the month before."""
    rows = pd.read_csv(folder / "ff_industries.csv.gz", parse_dates=["time"])
    factors = rows.groupby("time")[["mkt_rf", "smb", "hml", "rf"]].first()
    returns = rows.pivot(index="time", columns="series", values="y").sub(factors["rf"], axis=0)
    known = pd.concat(
        [
            returns.add_suffix("_last"),
            returns.rolling(12).mean().add_suffix("_year"),
            factors,
            factors["mkt_rf"].rolling(12).std().rename("volatility"),
        ],
        axis=1,
    )
    return returns.join(known.shift()).dropna().reset_index(), list(returns.columns)


def walk_forward(
    service: Service, table: pd.DataFrame, spec: dict[str, Any], starts: list[int]
) -> np.ndarray:
    """Positions from the first start on, each decade's scaled by its model's gross size on earlier months."""
    years, positions = table["time"].dt.year, []
    features = table.drop(columns=["time", *spec["target"]])
    body = {"columns": list(features.columns), "data": features.to_numpy().tolist()}
    for start in starts:
        service.train("trading", table[years < start], spec)
        answer = reply(service.http.post("/v1/models/trading/versions/latest/predict", json=body))
        outputs = np.array(answer["predictions"])
        gross = abs(outputs[years < start]).sum(1).mean()
        positions.append(outputs[(years >= start) & (years < start + 10)] / gross)
    return np.concatenate(positions)


def scores(positions: np.ndarray, returns: np.ndarray) -> list[float]:
    gains, traded = positions * returns, abs(np.diff(positions, axis=0, prepend=positions[:1])).sum(1)
    gross, net = gains.sum(1), gains.sum(1) - COST * traded
    sharpes = [float(np.sqrt(12) * series.mean() / series.std()) for series in (gross, net)]
    return [*sharpes, float((gains > 0).mean()), float(traded.sum() / abs(positions).sum())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="The folder with ff_industries.csv.gz.")
    parser.add_argument("--kinds", nargs="+", default=["ensemble", "mlp"])
    arguments = parser.parse_args()
    (table, assets), starts = monthly_table(arguments.data), [1980, 1990, 2000, 2010]
    returns = table.loc[table["time"].dt.year >= starts[0], assets].to_numpy()
    rows = [["equal weights", "", *scores(np.full(returns.shape, 1 / len(assets)), returns)]]
    with serve() as service:
        for kind in arguments.kinds:
            for name, training in TRAININGS.items():
                spec = {"target": assets, "estimator": {"kind": kind}, "training": training}
                rows.append([name, kind, *scores(walk_forward(service, table, spec, starts), returns)])
    print_table(
        ["Loss", "Kind", "Sharpe a year", f"After {COST}% costs", "Hit rate", "Turnover a month"], rows
    )
    print(
        f"{len(returns)} months. A Sharpe ratio's standard error is about {np.sqrt(12 / len(returns)):.2f}."
    )


if __name__ == "__main__":
    main()
