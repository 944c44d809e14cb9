"""Training on a large table through a running server, beside LightGBM: time, memory and error.

    python -m benchmarks.large_table [--rows 1000000] [--kind ensemble]

The table is synthetic: 46 features, of which half matter, through lines, curves and products. It is sent as
Parquet in float64. Both sides get one thread, choose their length on the last fifth, and refit on all rows.
"""

from __future__ import annotations

import argparse

import numpy as np
import pandas as pd

from benchmarks.markdown import print_table
from benchmarks.service import serve
from benchmarks.table_peers import lightgbm, run_peer
from benchmarks.tables import run_kind, warm_up
from benchmarks.tasks import TableTask

FEATURES, TEST_ROWS, NOISE = 46, 20_000, 2.0


def make_task(rows: int) -> TableTask:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows + TEST_ROWS, FEATURES)).round(4)
    signal = (
        x[:, :16] @ random.normal(0, 0.3, 16)
        + np.sin(2 * x[:, 16])
        + abs(x[:, 17])
        + x[:, 18] * x[:, 19]
        + (x[:, 20] > 0.5) * x[:, 21]
        + np.tanh(x[:, 22] + x[:, 0])
    )
    features = [f"x{number}" for number in range(FEATURES)]
    table = pd.DataFrame(x, columns=features)
    table = table.assign(time=np.arange(len(x)), y=signal + NOISE * random.normal(size=len(x)))
    return TableTask("large", table[:rows], table[rows:], features, [])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--kind", default="ensemble")
    args = parser.parse_args()
    task = make_task(args.rows)
    with serve() as service:
        warm_up(service, [args.kind])
        ours, memory = run_kind(service, task, args.kind), service.peak_memory()
    rmse, seconds = run_peer(lightgbm, task)
    print_table(
        [f"{args.rows:,} × {FEATURES}", f"RMSE (the noise is {NOISE})", "seconds", "largest process, GB"],
        [
            [f"`{args.kind}`", ours["rmse"], f"{ours['seconds']:.1f}", f"{memory / 1e9:.2f}"],
            ["LightGBM", rmse, f"{seconds:.1f}", ""],
        ],
    )
    print(f"Time over LightGBM's: {ours['seconds'] / seconds:.2f}")


if __name__ == "__main__":
    main()
