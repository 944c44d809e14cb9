"""How fast a job trains beside the textbook loop, how soon a small one ends, and what a large one holds.

python -m benchmarks.training [--epochs 100] [--large-rows 1000000]
"""

import argparse
import statistics
import time

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from benchmarks.markdown import print_table
from benchmarks.service import Service, serve

WIDTH = 46
TURNS = 3


def planted(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, WIDTH))
    frame = pd.DataFrame(x, columns=[f"x{column}" for column in range(WIDTH)])
    signal = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.5 * x[:, 3]
    return frame.assign(step=np.arange(rows), y=signal + 0.3 * random.normal(size=rows))


def mlp_spec(**training: int) -> dict[str, object]:
    return {"target": "y", "time": "step", "estimator": {"kind": "mlp"}, "training": training}


def textbook(frame: pd.DataFrame, epochs: int) -> float:
    """The same network, split, batch size and optimiser, as tutorials write them. Returns its best RMSE."""
    torch.manual_seed(0)
    x = torch.tensor(frame.filter(like="x").to_numpy("float32"))
    y = torch.tensor(frame[["y"]].to_numpy("float32"))
    cut = int(0.8 * len(frame))
    x, spread = (x - x[:cut].mean(0)) / x[:cut].std(0), y[:cut].std()
    y = (y - y[:cut].mean()) / spread
    hidden = [part for n in (WIDTH, 128) for part in (nn.Linear(n, 128), nn.ReLU(), nn.Dropout(0.3))]
    network = nn.Sequential(*hidden, nn.Linear(128, 1))
    adam = torch.optim.Adam(network.parameters(), lr=1e-3, weight_decay=1e-4)
    batches, losses = DataLoader(TensorDataset(x[:cut], y[:cut]), batch_size=64, shuffle=True), []
    for _ in range(epochs):
        network.train()
        for inputs, targets in batches:
            adam.zero_grad()
            nn.functional.mse_loss(network(inputs), targets).backward()
            adam.step()
        with torch.no_grad():
            losses.append(nn.functional.mse_loss(network.eval()(x[cut:]), y[cut:]).item())
    return float(min(losses) ** 0.5 * spread)


def against_textbook(service: Service, epochs: int) -> None:
    frame, ours, theirs = planted(5000), [], []
    textbook(frame, 1)  # its imports are not timed
    for _ in range(TURNS):
        ours.append(service.train("speed", frame, mlp_spec(epochs=epochs, patience=epochs))[1])
        start = time.perf_counter()
        their_error = textbook(frame, epochs)
        theirs.append(time.perf_counter() - start)
    our_error = service.http.get("/v1/models/speed/versions/latest").json()["metrics"]["validation"]["rmse"]
    job, loop = statistics.median(ours), statistics.median(theirs)
    print_table(
        [f"{epochs} epochs, 5,000 × {WIDTH}, one thread", f"Seconds (median of {TURNS})", "Speed", "RMSE"],
        [
            ["Textbook DataLoader loop", loop, "1.0×", their_error],
            ["Leadtime, from submitting to success", job, f"{loop / job:.1f}×", our_error],
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=100)
    parser.add_argument("--large-rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with serve() as service:
        small = planted(300)
        first, *later = (service.train("small", small, mlp_spec())[1] for _ in range(6))
        against_textbook(service, arguments.epochs)
        _, large = service.train("large", planted(arguments.large_rows), mlp_spec(epochs=2))
        rows = [
            ["Ready after starting", f"{service.ready_seconds:.2f} s"],
            ["A small job (300 rows), sent the moment the service is ready", f"{first:.2f} s"],
            ["The same on an idle service (median of 5)", f"{statistics.median(later):.2f} s"],
            [f"{arguments.large_rows:,} × {WIDTH}: upload and 2 epochs", f"{large:.1f} s"],
            ["Peak memory of the largest process", f"{service.peak_memory() / 1e9:.2f} GB"],
        ]
    print_table(["Measure", "Result"], rows)


if __name__ == "__main__":
    main()
