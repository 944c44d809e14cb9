"""The JSON that the client sends and gets, for type checkers. The service validates it."""

from datetime import date
from typing import Any, Literal, NotRequired, TypedDict

Metrics = dict[str, Any]


class ReadOptions(TypedDict, total=False):
    """Settles what a file leaves ambiguous."""

    date_order: Literal["dmy", "mdy"]
    decimal: Literal["comma", "point"]
    sheet: str
    header_row: int
    encoding: str
    missing: list[str]
    type: list[str]


class Spec(TypedDict):
    target: str | list[str]
    time: NotRequired[str | list[str] | None]
    series: NotRequired[str | list[str] | None]
    features: NotRequired[list[str]]
    categorical: NotRequired[list[str]]
    weight: NotRequired[str | None]
    benchmark: NotRequired[str | list[str] | None]
    target_span: NotRequired[int | None]
    horizon: NotRequired[int | None]
    known_future: NotRequired[list[str]]
    static: NotRequired[list[str]]
    groups: NotRequired[list[list[str]]]
    frequency: NotRequired[str | None]
    timezone: NotRequired[str | None]
    holidays: NotRequired[str | None]
    aggregate: NotRequired[Literal["sum", "mean"] | dict[str, str] | None]
    missing_rows: NotRequired[Literal["zero", "gap"] | None]
    through: NotRequired[str | int | date | None]
    bounds: NotRequired[list[float | None] | None]
    validation: NotRequired[dict[str, Any]]
    estimator: NotRequired[dict[str, Any]]
    training: NotRequired[dict[str, Any]]


class TrainSpec(Spec, total=False):
    promote: Literal["first", "always", "never", "if_better"]


class BacktestSpec(Spec, total=False):
    folds: int
    step: int
    start: str | int
    window: int


class SearchSpec(TrainSpec, total=False):
    kinds: list[str]
    trials: int
    max_seconds: float


class Notice(TypedDict):
    code: str
    message: str
    series: NotRequired[list[list[Any]]]
    count: NotRequired[int]


class Column(TypedDict):
    name: str
    type: Literal["number", "boolean", "category", "time"]


class Dataset(TypedDict):
    id: str
    rows: int
    columns: list[Column]
    encoding: str | None
    options: ReadOptions
    warnings: list[Notice]


class Progress(TypedDict):
    stage: str
    done: int | None
    total: int | None


class Job(TypedDict):
    id: str
    kind: str
    model: str
    spec: dict[str, Any] | None
    dataset: str | None
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    attempts: int
    progress: Progress | None
    version: int | None
    result: dict[str, Any] | None
    error: Notice | None
    created_at: str
    started_at: str | None
    finished_at: str | None


class Verdict(TypedDict):
    beats_baselines: bool
    finding: NotRequired[Literal["better", "unclear", "no_better", "too_few_rows", "overlap"] | None]
    best_baseline: str | None
    metric: NotRequired[str | None]
    ratio: float | None
    benchmark: NotRequired[dict[str, Any] | None]
    summary: str


class Model(TypedDict):
    name: str
    aliases: dict[str, int]
    latest_version: int | None


class _Version(TypedDict):
    model: str
    version: int
    aliases: list[str]
    created_at: str
    dataset: str | None
    revision: int
    release: str | None
    data_end: str | int | None
    data_hash: str | None
    spec: dict[str, Any]
    features: list[Column]
    targets: list[str]
    n_parameters: int
    best_epoch: int | None
    weights: str
    metrics: dict[str, Metrics]
    baselines: dict[str, Metrics]
    by_level: NotRequired[list[Any]]
    verdict: Verdict
    warnings: list[Notice]


class Version(_Version):
    job: str | None


class TrainedVersion(_Version):
    job: Job


class AliasMove(TypedDict):
    alias: str
    version: int | None
    previous: int | None
    moved_at: str
    moved_by: str | None


class Scores(TypedDict):
    metrics: Metrics
    baselines: dict[str, Metrics]
    verdict: Verdict


class Evaluation(Scores):
    drift: list[dict[str, Any]]
    warnings: list[Notice]


class Backtest(Scores):
    folds: list[dict[str, Any]]
    by_step: Any
    by_series: Any
    by_level: Any
    warnings: list[Notice]
    job: str


class Posted(TypedDict):
    revision: int
    added: int
    changed: int
    data_end: str | int | None
    warnings: list[Notice]


class IssuedForecast(TypedDict):
    id: str
    version: int
    revision: int
    origin: str | int | None
    by: list[str] | None
    plan: str | None
    created_at: str
    rows: int
