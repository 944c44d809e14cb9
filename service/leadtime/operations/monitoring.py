"""Noticing that a model has degraded. Workers check each model after every change to it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta

import pyarrow as pa
from prometheus_client.core import GaugeMetricFamily, Metric
from sqlalchemy import func, or_, select, update
from sqlalchemy.orm import Session

from leadtime.actuals.data import ModelData
from leadtime.actuals.state import read_state
from leadtime.db.base import utc_now
from leadtime.db.engine import Database
from leadtime.errors import DiskFull, NotFound
from leadtime.operations.records import AccuracyCheck, ForecastRecord
from leadtime.operations.scores import Issued, Scores
from leadtime.registry.records import ModelRecord
from leadtime.webhooks.outbox import announce
from leadtime_models.operating import issued
from leadtime_models.operating.accuracy import judge
from leadtime_models.operating.degradation import FORECAST, degradation
from leadtime_models.operating.scoring import BY_TIME, added_up
from leadtime_models.series.time.grid import DAY

_CLAIM = timedelta(minutes=2)  # after which another worker takes over a check that died or failed
_FORECASTS_TESTED = 200


def check_accuracy(data: ModelData, sums: Sequence[tuple[Issued, pa.Table]]) -> str | None:
    """What is wrong with the model, if anything. The first check to find it degraded announces that."""
    state, recent = data.state, [each for each in sums[-_FORECASTS_TESTED:] if each[0].origins is not None]
    tables = [
        table.append_column(FORECAST, pa.repeat(place, len(table))) for place, (_, table) in enumerate(recent)
    ]
    promises = {place: each.summary.promise for place, (each, _) in enumerate(recent) if each.summary.promise}
    by_step = added_up(tables, [FORECAST, issued.TIME, issued.STEP])
    found = None if by_step is None else degradation(by_step, promises, DAY if data.keys.is_dated else 1)
    judged = judge(added_up([table for _, table in sums], BY_TIME))
    metrics = {name: judged.metrics[name] for name in ("mae", "wape", "bias", "coverage_80", "rows")}
    metrics["ratio"] = judged.verdict.ratio
    with data.database.read() as session:
        check = session.get(AccuracyCheck, state.name)
    if check is not None and check.checked < state.model_revision:
        with suppress(DiskFull), data.database.write() as session:
            check = session.get(AccuracyCheck, state.name, with_for_update=True)
            if check is not None and check.checked < state.model_revision:
                if found and not check.degradation:
                    told = {"model": state.name, "version": state.version.number, "revision": state.revision}
                    announce(session, "accuracy.degraded", told | {"message": found, "metrics": metrics})
                check.checked, check.degradation, check.metrics = state.model_revision, found, metrics
    return found


class AccuracyMonitor:
    """A worker's two chores."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._checked: set[str] = set()

    def check_changed_models(self) -> None:
        is_free = or_(AccuracyCheck.claimed_until.is_(None), AccuracyCheck.claimed_until < utc_now())
        changed = (
            select(AccuracyCheck.model).join(ModelRecord).where(AccuracyCheck.checked < ModelRecord.revision)
        )
        with self._database.read() as session:
            names = session.scalars(changed.where(is_free, ModelRecord.latest.is_not(None))).all()
        for name in names:
            own = update(AccuracyCheck).filter_by(model=name)
            with self._database.write() as session:
                claim = own.where(is_free).values(claimed_until=utc_now() + _CLAIM)
                if session.scalar(claim.returning(AccuracyCheck.model)) is None:
                    continue
            with suppress(NotFound):  # something was deleted meanwhile, which makes another check due
                data = self._load(name)
                check_accuracy(data, Scores(data).by_time())
                self._checked.add(name)
            with self._database.write() as session:
                session.execute(own.values(claimed_until=None))

    def score_by_series(self) -> None:
        """It takes longer than a check, so it is done less often, and once for a run of changes."""
        while self._checked:
            with suppress(NotFound):
                Scores(self._load(self._checked.pop())).keep_by_series()

    def _load(self, name: str) -> ModelData:
        with self._database.read() as session:
            state = read_state(session, name)
        return ModelData.load(self._database, state)


def accuracy_metrics(session: Session) -> Iterator[Metric]:
    """For /metrics: what the last check of each model found."""
    checks = session.scalars(select(AccuracyCheck)).all()
    degraded = GaugeMetricFamily(
        "leadtime_accuracy_degraded", "1 while a model is degraded.", labels=["model"]
    )
    for check in checks:
        degraded.add_metric([check.model], check.degradation is not None)
    yield degraded
    for name in ("mae", "wape", "bias", "coverage_80", "ratio"):
        gauge = GaugeMetricFamily(f"leadtime_accuracy_{name}", "Of all issued forecasts.", labels=["model"])
        for check in checks:
            if (value := (check.metrics or {}).get(name)) is not None:
                gauge.add_metric([check.model], value)
        yield gauge
    last = GaugeMetricFamily(
        "leadtime_forecast_issued_timestamp_seconds", "Of the last one.", labels=["model"]
    )
    latest = select(ForecastRecord.model, func.max(ForecastRecord.created_at)).group_by(ForecastRecord.model)
    for name, moment in session.execute(latest):
        last.add_metric([name], moment.timestamp())
    yield last
