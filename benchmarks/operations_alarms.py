"""How often `accuracy.degraded` fires on healthy models, and how soon after a break.

Each simulated year issues a forecast every week, from a version that was trained on the three years before.
A break moves every series by two of the version's validation standard errors, up or down, in week 27.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.markdown import print_table
from leadtime_models import SeriesModel, train
from leadtime_models.operating import issued
from leadtime_models.operating.degradation import FORECAST, degradation
from leadtime_models.operating.promise import Promise
from leadtime_models.operating.scoring import MODEL, sum_column
from leadtime_models.series.data.placing import sort_rows

TRAINED, YEAR, HORIZON, BREAK = 156, 52, 4, 26
Draw = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]


def normal(random: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    return random.normal(size=shape)


def shared_shocks(random: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    return (random.normal(size=shape) + random.normal(size=(shape[0], 1))) / np.sqrt(2)


def heavy_tails(random: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    return (random.standard_t(3, shape) + random.standard_t(3, (shape[0], 1)) / 2) / 2


@dataclass(frozen=True)
class World:
    series: int
    noise: Draw = normal
    wander: float = 0.0  # a random walk's step, in units of the noise
    counts: bool = False

    def values(self, past_seed: int, year_seed: int) -> np.ndarray:
        """[weeks, series]. Years of one `past_seed` share their past."""
        past, year = np.random.default_rng(past_seed), np.random.default_rng([past_seed, year_seed + 1])
        level = past.uniform(60, 140, self.series)
        level = level * (1 + 0.1 * np.sin(2 * np.pi * np.arange(TRAINED + YEAR) / YEAR))[:, None]
        if self.counts:
            return np.vstack([past.poisson(level[:TRAINED] / 50), year.poisson(level[TRAINED:] / 50)]) * 1.0
        noise, steps = (
            np.vstack([self.noise(past, (TRAINED, self.series)), self.noise(year, (YEAR, self.series))])
            for _ in range(2)
        )
        return level + 5 * (noise + self.wander * steps.cumsum(0)) + 200 * self.wander


WORLDS = {
    "1 series": World(1),
    "5 series": World(5),
    "30 series": World(30),
    "30 series, half of the noise shared": World(30, shared_shocks),
    "30 series, heavy tails": World(30, heavy_tails),
    "30 wandering series": World(30, wander=0.5),
    "30 series of counts near 2": World(30, counts=True),
}


def as_table(values: np.ndarray, first_week: int) -> pa.Table:
    weeks, series = np.indices(values.shape).reshape(2, -1)
    times = pd.Timestamp("2023-01-02") + pd.to_timedelta(7 * (weeks + first_week), "D")
    return pa.table({"week": times.date, "item": series, "y": values.ravel()})


def first_alarm(model: SeriesModel, year: np.ndarray, since: int) -> int | None:
    """The first week from `since` on whose actuals leave the model degraded."""
    layout, table = model.layout, as_table(year, TRAINED)
    rows = sort_rows(table, layout.id_columns, layout.clock)
    panel = model.stored.overlay(table, rows, model.forecaster.context, whole=True).frame.panel()
    origin, series = np.indices(year.shape).reshape(2, -1)
    means = model.forecaster.predict(
        panel, series, panel.lengths[series] - YEAR + origin, (0.5,), HORIZON
    ).mean
    forecast, step = np.indices((YEAR, HORIZON)).reshape(2, -1)
    actual = year[np.minimum(forecast + step, YEAR - 1)]
    errors = means.reshape(YEAR, -1, HORIZON).swapaxes(1, 2).reshape(actual.shape) - actual
    terms = {"rows": np.ones_like(errors), "error": errors, "absolute": abs(errors), "size": abs(actual)}
    sums = pa.table(
        {FORECAST: forecast, issued.TIME: forecast + step, issued.STEP: step + 1}
        | {sum_column(MODEL, name): term.sum(1) for name, term in terms.items()}
    )
    promise = Promise.of(model.report)
    assert promise is not None
    promises = dict.fromkeys(range(YEAR), promise)
    weeks = range(since, BREAK + 4 if since else YEAR)
    return next(
        (week for week in weeks if degradation(sums.filter(forecast + step <= week), promises, 1)), None
    )


def simulate(world: World, kind: str, versions: int, years: int) -> tuple[float, float]:
    """The share of healthy years with an alarm, and of breaks with one within four weeks."""
    false, caught = [], []
    spec = {"target": "y", "time": "week", "series": "item", "horizon": HORIZON, "estimator": {"kind": kind}}
    for seed in range(versions):
        model = train(as_table(world.values(seed, 0)[:TRAINED], 0), spec, threads=1).model
        assert isinstance(model, SeriesModel)
        for number in range(years):
            year = world.values(seed, number)[TRAINED:]
            false.append(first_alarm(model, year, 0) is not None)
            sign = 1 if number % 2 or world.counts else -1
            year[BREAK:] += sign * 2 * model.report.metrics["validation"]["rmse"]
            caught.append(first_alarm(model, year, BREAK) is not None)
    return float(np.mean(false)), float(np.mean(caught))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", default="ensemble")
    parser.add_argument("--versions", type=int, default=20, help="each trained on a past of its own")
    parser.add_argument("--years", type=int, default=10, help="for each version")
    options = parser.parse_args()
    results = (
        (name, simulate(world, options.kind, options.versions, options.years))
        for name, world in WORLDS.items()
    )
    rows = ([name, *(f"{share:.1%}" for share in shares)] for name, shares in results)
    print_table(["Data", "Healthy years with an alarm", "Breaks caught within four weeks"], rows)


if __name__ == "__main__":
    main()
