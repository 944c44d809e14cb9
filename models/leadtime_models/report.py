"""What a model says about itself. Everything here can be written as JSON: NaN becomes null."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator

from leadtime_models.notices import Notice


def plain(value: Any) -> Any:
    """The same value in Python's own types, with None for numbers that are not finite."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


Score = Annotated[float | None, BeforeValidator(plain)]
Metrics = Annotated[dict[str, Any], BeforeValidator(plain)]  # scores by name, and `by_target`
Finding = Literal["better", "unclear", "no_better", "too_few_rows", "overlap"]
Weights = Literal["best_epoch", "refit", "blend"]


class Epoch(BaseModel):
    epoch: int
    train_loss: Score
    validation_loss: Score


class Standing(BaseModel):
    """How a model compares with one rival, on the rows that both have."""

    finding: Finding
    ratio: Score
    rows: int


class Verdict(BaseModel):
    """`ratio` is the model's `metric` over the best baseline's. Versions of 0.1.0 have no `finding`."""

    beats_baselines: bool
    finding: Finding | None = None
    best_baseline: str | None
    metric: str | None = None
    ratio: Score
    benchmark: Standing | None = None
    summary: str


class PartScore(BaseModel):
    """One member of a blend. A part of weight 0 was dropped."""

    name: str
    weight: float
    validation_error: Score


class Importance(BaseModel):
    feature: str
    importance: float


class SamplePoint(BaseModel):
    """One validation row, for plots of predicted against actual."""

    target: str
    time: str | int | None
    actual: float
    predicted: float


class Overlap(BaseModel):
    """What training found of targets that cover several times each."""

    span: int
    leaks: bool  # whether the scores may rest on values that are not known in time


class LevelScores(BaseModel):
    """Of the sums at one level of a spec's `groups`."""

    by: list[str]
    metrics: Metrics
    baselines: dict[str, Metrics]


class Report(BaseModel):
    """Scores come from weights that never trained on the validation rows."""

    n_parameters: int
    best_epoch: int
    weights: Weights
    metrics: dict[str, Metrics]  # by part of the data: "validation"
    baselines: dict[str, Metrics]
    verdict: Verdict
    warnings: list[Notice] = []
    parts: list[PartScore] = []
    by_level: list[LevelScores] = []
    details: Metrics = {}  # particular to the kind or the spec: coefficients, penalties
    epochs: list[Epoch] = []
    importance: list[Importance] = []
    data_end: str | int | None = None  # the last time in the dataset
    data_hash: str | None = None  # a digest of its rows, and the release that trained it: the service's
    release: str | None = None
    validation_sample: list[SamplePoint] = []
    overlap: Overlap | None = None
    given_options: list[str] = []  # the `training` options that the spec set; the rest were defaults


class Drift(BaseModel):
    feature: str
    score: float
    drifted: bool


class Evaluation(BaseModel):
    """A model's scores on rows with actual values."""

    metrics: Metrics
    baselines: dict[str, Metrics]
    verdict: Verdict
    drift: list[Drift]
    warnings: list[Notice]


class Comparison(BaseModel):
    """Whether a new model should replace the champion, and both losses on the same rows."""

    promote: bool
    reason: str
    challenger: Score = None
    champion: Score = None
