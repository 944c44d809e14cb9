"""Hierarchies to forecast, and their scores. It needs only pandas, so the peer can import it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

QUANTILES = [round(0.05 * step, 2) for step in range(1, 20)]


@dataclass
class Hierarchy:
    path: str
    ids: list[str]
    groups: list[list[str]]
    freq: str
    season: int
    horizon: int
    origins: int
    stride: int
    static: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)
    last_steps: int | None = None

    @property
    def levels(self) -> list[list[str]]:
        return [*self.groups, self.ids]

    def load(self, shared: Path) -> pd.DataFrame:
        """Series that span all the times, with gaps carried forward: the peer takes nothing else."""
        rows = pd.read_csv(shared / self.path, parse_dates=["time"], dtype=dict.fromkeys(self.ids, str))
        times = pd.date_range(rows["time"].min(), rows["time"].max(), freq=self.freq, name="time")
        times = times[-(self.last_steps or 0) :]
        filled = (
            own.set_index("time").reindex(times).ffill(limit=8).bfill(limit=8).reset_index()
            for _, own in rows[["time", "y", *self.ids, *self.static, *self.known]].groupby(self.ids)
        )
        return pd.concat([own for own in filled if own["y"].notna().all()], ignore_index=True)

    def windows(self, rows: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """The rows before each origin, and those of the horizon after it."""
        times = np.sort(rows["time"].unique())
        for back in range(self.origins):
            stop = len(times) - back * self.stride
            ahead = times[stop - self.horizon : stop]
            yield rows[rows["time"] < ahead[0]], rows[rows["time"].isin(ahead)]


def _crossed(*columns: str) -> list[list[str]]:
    return [[], *([name] for name in columns)]


HIERARCHIES = {
    "labour": Hierarchy(
        "hierarchies/labour.csv.gz",
        ["state", "sex", "employment"],
        [[], ["state"], ["state", "sex"]],
        *("MS", 12, 8, 4, 16),
    ),
    "wiki": Hierarchy(
        "hierarchies/wiki.csv.gz",
        ["language", "access", "agent", "article"],
        [[], ["language"], ["language", "access"], ["language", "access", "agent"]],
        *("D", 7, 7, 3, 28),
    ),
    "tourism_quarterly": Hierarchy(
        "data/tourism_quarterly.csv.gz",
        ["series"],
        [*_crossed("state", "purpose", "region"), ["state", "purpose"]],
        *("QS", 4, 8, 3, 8),
        static=["state", "region", "purpose"],
    ),
    "m5_store_weekly": Hierarchy(
        "data/m5_store_weekly.csv.gz",
        ["series"],
        _crossed("state"),
        *("W-MON", 52, 13, 4, 13),
        static=["state"],
        known=["snap_days", "event_days"],
    ),
    "aus_retail": Hierarchy(
        "data/aus_retail.csv.gz",
        ["series"],
        _crossed("state", "industry"),
        *("MS", 12, 24, 2, 24),
        static=["state", "industry"],
        last_steps=168,
    ),
    "orange_juice": Hierarchy(
        "data/orange_juice.csv.gz",
        ["series"],
        _crossed("store", "brand"),
        *("W-THU", 52, 6, 2, 6),
        static=["store", "brand"],
        known=["price", "competitor_price", "deal", "feat"],
    ),
}


def level_scores(actual: np.ndarray, quantiles: np.ndarray) -> dict[str, float]:
    """Scaled CRPS as hierarchicalforecast defines it, and the share inside the 80% band.

    Takes one level's values [cells] and their quantiles [cells, QUANTILES].
    """
    shortfall = actual[:, None] - quantiles
    pinball = np.maximum(shortfall * QUANTILES, shortfall * (np.array(QUANTILES) - 1))
    low, high = (quantiles[:, QUANTILES.index(level)] for level in (0.1, 0.9))
    return {
        "crps": float(2 * pinball.mean(1).sum() / np.abs(actual).sum()),
        "coverage": float(np.mean((low <= actual) & (actual <= high))),
    }
