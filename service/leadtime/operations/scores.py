"""The sums of errors of a model's issued forecasts.

Each forecast's sums are kept by time and by series, with a note of the actuals that they come from. So a post
costs only the rows of its own times, however many forecasts there are.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson
import pyarrow as pa
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from leadtime.actuals.data import ModelData, Origin
from leadtime.budget import reserve
from leadtime.errors import DiskFull
from leadtime.operations.forecasts import all_forecasts, read_chunks
from leadtime.operations.records import ForecastRecord, ForecastScores
from leadtime_models.notices import Notice
from leadtime_models.operating import issued, scoring
from leadtime_models.operating.accuracy import for_tables
from leadtime_models.operating.groups import summed_actuals
from leadtime_models.operating.issued import ForecastSummary
from leadtime_models.operating.scoring import BY_TIME, ActualValues

_TIMES, _SERIES = "time", "series"
_SCORING_BYTES, _BYTES_A_ROW = 256 * 2**20, 400
_ACTUALS_AT_ONCE = 3  # in spans of the longest forecast, which bounds the memory that scoring years takes

Span = tuple[int, int]


@dataclass(frozen=True)
class Issued:
    record: ForecastRecord
    summary: ForecastSummary
    origins: list[Origin] | None  # of its actuals; None if the model's rows have another shape now

    @property
    def span(self) -> Span:
        return self.summary.first_time, self.summary.last_time

    @property
    def level(self) -> tuple[str, ...] | None:
        return tuple(sorted(self.summary.id_columns)) if self.summary.of_groups else None

    def changed_since(self, noted: str | None) -> Span | None:
        """The times whose actuals may differ from those of the note."""
        if self.origins is None:
            return None
        if noted is None:
            return self.span
        changed = set(self.origins) ^ set(map(tuple, orjson.loads(noted)))
        return (min(each[1] for each in changed), max(each[2] for each in changed)) if changed else None


class Scores:
    """Of the forecasts of one level, since the errors of stores and of their total do not add up."""

    def __init__(self, data: ModelData, level: Sequence[str] | None = None) -> None:
        """By default that of the series or, where only groups were forecast, the latest forecast's."""
        self._data, self._database = data, data.database
        with self._database.read() as session:
            every = [self._describe(record) for record in all_forecasts(session, data.state.name)]
        self.levels = [
            None if one is None else list(one) for one in dict.fromkeys(one.level for one in every)
        ]
        usual = every[-1].level if every and None not in self.levels else None
        is_series = level is not None and set(level) == set(data.keys.id_columns)
        wanted = usual if level is None else None if is_series else tuple(sorted(set(level)))
        self.level, self.is_usual = None if wanted is None else list(wanted), wanted == usual
        self.forecasts = [each for each in every if each.level == wanted]
        self._unscored = 0

    def _describe(self, record: ForecastRecord) -> Issued:
        summary = ForecastSummary.model_validate(record.summary)
        fits = summary.shape == self._data.keys.step_shape
        return Issued(
            record, summary, self._data.origins(summary.first_time, summary.last_time) if fits else None
        )

    @property
    def warnings(self) -> list[Notice]:
        message = (
            f"{self._unscored:,} of the forecasts cannot be scored: they have no time column, "
            "or have other columns or another frequency than the champion."
        )
        return ([Notice(code="not_scored", message=message)] if self._unscored else []) + self._data.warnings

    def by_time(self) -> list[tuple[Issued, pa.Table]]:
        """For each forecast that has actuals. This brings what is kept up to date."""
        kept = self._kept(_TIMES, ForecastScores.sums)
        sums = {forecast_id: issued.from_parquet(row.sums) for forecast_id, row in kept.items() if row.sums}
        self._unscored = sum(each.origins is None and each.record.id not in sums for each in self.forecasts)
        for forecast, (first, last), actuals in self._with_actuals(self._stale(kept)):
            parts = [table for table in self._score(forecast, actuals, [BY_TIME]) if table is not None]
            if (earlier := sums.pop(forecast.record.id, None)) is not None:
                times = earlier[issued.TIME].to_numpy()
                parts.append(earlier.filter((times < first) | (times > last)))
            if (table := scoring.added_up([part for part in parts if part.num_rows], BY_TIME)) is not None:
                sums[forecast.record.id] = table = table.sort_by([(name, "ascending") for name in BY_TIME])
            self._keep(forecast, _TIMES, table)
        return [(each, sums[each.record.id]) for each in self.forecasts if each.record.id in sums]

    def keep_by_series(self) -> None:
        """Workers do this soon after a change, so that a request seldom has to."""
        stale = [(forecast, forecast.span) for forecast, _ in self._stale(self._kept(_SERIES))]
        for forecast, _, actuals in self._with_actuals(stale):
            keys = [issued.ID, *forecast.summary.id_columns, *forecast.summary.static]
            (table,) = self._score(forecast, actuals, [keys])
            self._keep(forecast, _SERIES, None if table is None else for_tables(table.drop([issued.ID])))

    def by_series(self, forecast: Issued) -> pa.Table | None:
        """None where they could not be kept."""
        with self._database.read() as session:
            kept = session.get(ForecastScores, (forecast.record.id, _SERIES))
        return (
            issued.from_parquet(kept.sums)
            if kept and kept.sums and not forecast.changed_since(kept.actuals)
            else None
        )

    def afresh(
        self,
        forecasts: Sequence[Issued],
        groupings: Sequence[Sequence[str]],
        ids: Sequence[str] | None,
        since: str | None,
    ) -> Iterator[tuple[Issued, list[pa.Table | None]]]:
        """For the groupings and the rows that nothing kept can give."""
        whole = [(each, each.span) for each in forecasts if each.origins is not None]
        for forecast, _, actuals in self._with_actuals(whole, since):
            yield forecast, self._score(forecast, actuals, groupings, ids)

    def _kept(self, grouping: str, *columns: Any) -> dict[str, Any]:
        kept = select(ForecastScores.forecast_id, ForecastScores.actuals, *columns).filter_by(
            grouping=grouping
        )
        with self._database.read() as session:
            rows = session.execute(
                kept.join(ForecastRecord).where(ForecastRecord.model == self._data.state.name)
            )
            return {row.forecast_id: row for row in rows}

    def _stale(self, kept: dict[str, Any]) -> list[tuple[Issued, Span]]:
        notes = {forecast_id: row.actuals for forecast_id, row in kept.items()}
        return [
            (each, span) for each in self.forecasts if (span := each.changed_since(notes.get(each.record.id)))
        ]

    def _with_actuals(
        self, wanted: Sequence[tuple[Issued, Span]], since: str | None = None
    ) -> Iterator[tuple[Issued, Span, ActualValues | None]]:
        """Forecasts whose spans lie near each other share one reading of the actuals."""
        if not wanted:
            return
        reserve(min(_BYTES_A_ROW * max(each.record.rows for each, _ in wanted), _SCORING_BYTES), "Scoring")
        reach = _ACTUALS_AT_ONCE * max(last - first for _, (first, last) in wanted)
        held: Span | None = None
        for forecast, (first, last) in sorted(wanted, key=lambda each: each[1]):
            if held is None or last > held[1]:
                held = first, max(stop for _, (_, stop) in wanted if stop <= first + reach)
                actuals = self._actual_values(*held, since)
            yield forecast, (first, last), actuals and actuals.between(first, last)

    def _actual_values(self, first: int, last: int, since: str | None) -> ActualValues | None:
        keys, steps = self._data.keys, self._data.steps(first, last)
        if steps is None or not len((steps := steps.where(keys.not_before(steps.times, since))).times):
            return None
        return ActualValues.of(keys, steps)

    def _score(
        self,
        forecast: Issued,
        actuals: ActualValues | None,
        groupings: Sequence[Sequence[str]],
        ids: Sequence[str] | None = None,
    ) -> list[pa.Table | None]:
        if actuals is None:
            return [None] * len(groupings)
        chunks = read_chunks(
            self._database, forecast.record.id, ids, scoring.scored_columns(forecast.summary), actuals.span
        )
        if forecast.level is None:
            return scoring.score(chunks, forecast.summary, actuals, groupings)
        scored = [
            scoring.score([chunk], forecast.summary, summed_actuals(chunk.series, actuals), groupings)
            for chunk in chunks
        ]
        return [
            scoring.added_up([own[place] for own in scored if own[place] is not None], grouping)
            for place, grouping in enumerate(groupings)
        ]

    def _keep(self, forecast: Issued, grouping: str, sums: pa.Table | None) -> None:
        note, data = orjson.dumps(forecast.origins).decode(), b"" if sums is None else issued.to_parquet(sums)
        # Another process may have kept the same, or the forecast may have been deleted.
        with suppress(IntegrityError, DiskFull), self._database.write() as session:
            session.merge(
                ForecastScores(forecast_id=forecast.record.id, grouping=grouping, actuals=note, sums=data)
            )
