"""What a backtest and each of its folds give."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pydantic import BaseModel

from leadtime_models.notices import Notice
from leadtime_models.report import LevelScores, Metrics, Overlap, Verdict


class Scores(BaseModel):
    metrics: Metrics
    baselines: dict[str, Metrics]


class FoldScores(Scores):
    fold: int
    start: str | int  # the first and last time scored; row numbers if the table has no time
    end: str | int
    train_rows: int
    verdict: Verdict


class FoldSummary(FoldScores):
    overlap: Overlap | None
    warnings: list[Notice]  # those that cast doubt on its scores


@dataclass(frozen=True)
class FoldResult:
    summary: FoldSummary
    for_pooling: bytes  # a series fold's scorecard, or a table fold's predictions beside its baselines'
    predictions: pa.Table


class StepScores(Scores):
    step: int


class SeriesScores(Scores):
    series: Any


class BacktestResult(Scores):
    verdict: Verdict
    folds: list[FoldScores]
    by_step: list[StepScores]
    by_series: list[SeriesScores]
    by_level: list[LevelScores] = []  # for a spec with `groups`
    warnings: list[Notice]
