"""The sums of errors of a model's issued forecasts.

Each forecast's sums are kept by time and by series, with a digest of the actuals that they come from. So a
post costs only the forecasts that cover its times, however many there are in all.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from leadtime.actuals.data import ModelData
from leadtime.budget import reserve
from leadtime.errors import DiskFull
from leadtime.operations.forecasts import all_forecasts, read_chunks
from leadtime.operations.records import ForecastRecord, ForecastScores
from leadtime_models.notices import Notice
from leadtime_models.operating import issued, scoring
from leadtime_models.operating.accuracy import for_tables
from leadtime_models.operating.columns import find_series, id_texts, places_in
from leadtime_models.operating.issued import ForecastSummary
from leadtime_models.operating.scoring import BY_TIME, ActualValues

_TIMES, _SERIES = "time", "series"
_SCORING_BYTES = 256 * 2**20
_BYTES_A_ROW = 400


@dataclass(frozen=True)
class Issued:
    record: ForecastRecord
    summary: ForecastSummary
    actuals: str | None  # the digest; None if the model's rows have another shape now


class Scores:
    def __init__(self, data: ModelData) -> None:
        self._data, self._database = data, data.database
        with self._database.read() as session:
            records = all_forecasts(session, data.state.name)
            kept = select(ForecastScores.forecast_id, ForecastScores.actuals, ForecastScores.sums)
            kept = kept.join(ForecastRecord).where(ForecastRecord.model == data.state.name)
            self._kept = {
                row[0]: row[1:] for row in session.execute(kept.where(ForecastScores.grouping == _TIMES))
            }
        self.forecasts = [self._describe(record) for record in records]

    def _describe(self, record: ForecastRecord) -> Issued:
        summary, data = ForecastSummary.model_validate(record.summary), self._data
        if summary.shape != data.keys.shape:
            return Issued(record, summary, None)
        origins = data.origins(summary.first_time, summary.last_time)
        return Issued(record, summary, hashlib.sha256(repr(origins).encode()).hexdigest()[:32])

    @property
    def warnings(self) -> list[Notice]:
        notices = []
        if count := sum(each.actuals is None and each.record.id not in self._kept for each in self.forecasts):
            message = (
                f"{count:,} of the forecasts cannot be scored: they are of groups, have no time column, "
                "or have other columns or another frequency than the champion."
            )
            notices.append(Notice(code="not_scored", message=message))
        return notices + self._data.warnings

    def by_time(self) -> Iterator[tuple[Issued, pa.Table]]:
        """For each forecast that has actuals. This brings what is kept up to date."""
        stale = [
            each
            for each in self.forecasts
            if each.actuals and each.actuals != self._kept.get(each.record.id, [None])[0]
        ]
        for forecast, actuals in self._with_actuals(stale):
            summary = forecast.summary
            groupings = (BY_TIME, [issued.ID, *summary.id_columns, *summary.static])
            by_time, by_series = self._score(forecast, actuals, groupings)
            self._keep(
                forecast, {_TIMES: by_time, _SERIES: None if by_series is None else for_tables(by_series)}
            )
        for forecast in self.forecasts:
            if sums := self._kept.get(forecast.record.id, [None, None])[1]:
                yield forecast, issued.from_parquet(sums)

    def by_series(self, forecast: Issued) -> pa.Table | None:
        """As `by_time` left them. None where they could not be kept."""
        with self._database.read() as session:
            kept = session.get(ForecastScores, (forecast.record.id, _SERIES))
        is_current = kept is not None and kept.sums and forecast.actuals in (kept.actuals, None)
        return issued.from_parquet(kept.sums) if kept and is_current else None

    def afresh(
        self,
        forecasts: Sequence[Issued],
        groupings: Sequence[Sequence[str]],
        ids: Sequence[str] | None,
        since: str | None,
    ) -> Iterator[tuple[Issued, list[pa.Table | None]]]:
        """For the groupings and the rows that nothing kept can give."""
        for forecast, actuals in self._with_actuals([each for each in forecasts if each.actuals], ids, since):
            yield forecast, self._score(forecast, actuals, groupings, ids)

    def _with_actuals(
        self, forecasts: Sequence[Issued], ids: Sequence[str] | None = None, since: str | None = None
    ) -> Iterator[tuple[Issued, ActualValues | None]]:
        if not forecasts:
            return
        reserve(min(_BYTES_A_ROW * max(each.record.rows for each in forecasts), _SCORING_BYTES), "Scoring")
        first = min(each.summary.first_time for each in forecasts)
        last = max(each.summary.last_time for each in forecasts)
        actuals = self._actual_values(first, last, ids, since)
        for forecast in forecasts:
            yield forecast, actuals

    def _actual_values(
        self, first: int, last: int, ids: Sequence[str] | None, since: str | None
    ) -> ActualValues | None:
        keys, rows = self._data.keys, self._data.rows(first, last)
        if rows is None:
            return None
        wanted = keys.not_before(rows.times, since)
        if ids is not None:
            firsts, series = find_series(rows.table, keys.id_columns)
            wanted &= (places_in(id_texts(firsts, keys.id_columns), pa.array(ids)) >= 0)[series]
        return ActualValues.of(keys, rows.where(wanted)) if wanted.any() else None

    def _score(
        self,
        forecast: Issued,
        actuals: ActualValues | None,
        groupings: Sequence[Sequence[str]],
        ids: Sequence[str] | None = None,
    ) -> list[pa.Table | None]:
        summary = forecast.summary
        if actuals is None or summary.first_time > actuals.times[-1] or summary.last_time < actuals.times[0]:
            return [None] * len(groupings)
        chunks = read_chunks(self._database, forecast.record.id, ids, scoring.scored_columns(summary))
        return scoring.score(chunks, summary, actuals, groupings)

    def _keep(self, forecast: Issued, tables: dict[str, pa.Table | None]) -> None:
        sums = {
            grouping: b"" if table is None else issued.to_parquet(table) for grouping, table in tables.items()
        }
        self._kept[forecast.record.id] = (str(forecast.actuals), sums[_TIMES])
        # Another process may have kept the same, or the forecast may have been deleted.
        with suppress(IntegrityError, DiskFull), self._database.write() as session:
            for grouping, data in sums.items():
                session.merge(
                    ForecastScores(
                        forecast_id=forecast.record.id, grouping=grouping, actuals=forecast.actuals, sums=data
                    )
                )
