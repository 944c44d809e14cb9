"""The one path from a table as it was exported to a table with a row for each series and step.

It unpivots, aggregates, and adds the rows that were left out. Training reads the rules from the rows, and
a version applies the same ones to every later table.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Generic

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadtime_models.data.file_facts import shown_zone
from leadtime_models.data.ordering import Roles, number_columns, weightless_rows
from leadtime_models.data.roles import AnySpec, assign_roles
from leadtime_models.data.spec import DataSpec, MissingRows
from leadtime_models.data.types import column_type
from leadtime_models.errors import InputError, listing
from leadtime_models.notices import Notice
from leadtime_models.series.data.absence import absence_means
from leadtime_models.series.data.aggregating import Aggregation
from leadtime_models.series.data.completing import Completion
from leadtime_models.series.data.filling import FilledColumns
from leadtime_models.series.data.history import StoredHistory
from leadtime_models.series.data.ids import Ids
from leadtime_models.series.data.layout import SeriesLayout
from leadtime_models.series.data.lines import study_lines
from leadtime_models.series.data.placing import Placed, place_training_rows, sort_rows
from leadtime_models.series.data.wide import date_columns, unpivot, with_wide_roles
from leadtime_models.series.time.clock import Clock
from leadtime_models.series.time.grid import DAY, Grid
from leadtime_models.series.time.zones import check_zone

_MOST_LEVELS_OF_A_LINE = 1000  # a text column with more names orders or customers, which no step has


@dataclass(frozen=True)
class LaterSteps:
    table: pa.Table
    notices: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class TrainingSteps(Generic[AnySpec]):
    table: pa.Table
    notices: list[Notice]
    spec: AnySpec  # with its roles and `missing_rows` filled in
    given: pa.Table  # no rows, but the columns as they came, in long form
    aggregation: Aggregation | None
    clock: Clock
    grid: Grid
    placed: Placed


def training_steps(table: pa.Table, spec: AnySpec) -> TrainingSteps[AnySpec]:
    spec = spec.model_copy(update={"timezone": spec.timezone or shown_zone(table)})
    if spec.timezone is not None:
        check_zone(spec.timezone)
    table, spec, notices, was_wide = _long_with_roles(table, spec)
    if not table.num_rows:
        raise InputError("The table has no rows.", ("table",))
    given, aggregation, end = table.slice(0, 0), None, None
    if spec.aggregate is not None:
        if spec.weight is not None:
            Roles.read(table, spec)  # refuses bad weights while their rows can still be named
        aggregation, lines, frequency, missing_rows = study_lines(table, spec)
        spec = spec.model_copy(update={"frequency": frequency, "missing_rows": missing_rows})
        through = _through(spec.through, aggregation.line_clock, lines.times)
        made = aggregation.apply(lines, spec.series_columns, through)
        table, end = made.table, made.end
        notices += made.notices(aggregation.step_clock)
        if not table.num_rows:
            message = f"The rows cover no whole step of {frequency!r}. Give a finer `frequency`."
            raise InputError(message, ("frequency",))
    always_open = aggregation is not None and spec.missing_rows == "zero"
    clock, grid, placed = place_training_rows(table, spec, always_open)
    has_only_days = clock.form == "date" or (clock.form == "digits" and "%H" not in clock.pattern)
    if has_only_days and grid.step < DAY and (aggregation is not None or spec.missing_rows == "zero"):
        message = f"The times are dates, so they cannot make steps of {spec.frequency!r}."
        raise InputError(f'{message} Give `"frequency": "D"`, or a coarser one.', ("frequency",))
    if aggregation is None:
        end = _through(spec.through, clock, placed.times)
    spec = spec.model_copy(update={"missing_rows": spec.missing_rows or _read_absence(table, placed, spec)})

    if spec.missing_rows == "zero" or spec.through is not None or was_wide:
        assert spec.horizon is not None
        known = [name for name in spec.known_future if name not in spec.series_columns]
        zero, empty = _zero_and_empty(
            spec.targets, [*known, *spec.benchmarks], spec.missing_rows, aggregation
        )
        columns = FilledColumns(spec.series_columns, zero, [*empty, *spec.benchmarks], known, spec.weight)
        done = Completion(clock, grid, columns, spec.horizon).apply(table, placed, end)
        table, placed, notices = done.table, done.placed, notices + done.notices(zeros=True)
    return TrainingSteps(table, notices, spec, given, aggregation, clock, grid, placed)


def as_steps(table: pa.Table, spec: AnySpec) -> tuple[pa.Table, AnySpec]:
    """The table of steps, and a spec that takes it as it is, or its rows up to any time."""
    if spec.horizon is None:
        return table, spec
    steps = training_steps(table, spec)
    return steps.table, steps.spec.model_copy(
        update={"aggregate": None, "through": None, "missing_rows": "gap"}
    )


def later_steps(
    stored: StoredHistory,
    table: pa.Table,
    through: str | int | None = None,
    every_series: bool = False,
    private: bool = False,
    benchmarks: list[str] | None = None,
) -> LaterSteps:
    """Rows since training, by the version's rules. None may be left, if they cover no whole step.

    With `every_series`, a stored series that has no row sold nothing. Added zeros never replace stored
    values, except that with `private` no stored row is counted on.
    """
    layout, notices, end, expected = stored.frame.layout, [], None, None
    long = long_rows(layout, table, layout.targets.names)
    was_wide, table, starts_whole = long is not table, long, True
    if layout.aggregation is not None and table.num_rows:
        lines = layout.aggregation.read(table, layout.id_columns)
        made = layout.aggregation.apply(
            lines, layout.id_columns, _through(through, layout.aggregation.line_clock, lines.times)
        )
        table, end, expected = made.table, made.end, made.ids
        notices = made.notices(layout.aggregation.step_clock)
        starts_whole = all(name > made.end for name in made.broken)
    if not table.num_rows or not (layout.missing_rows == "zero" or through is not None or was_wide):
        return LaterSteps(table, notices)

    placed, known = stored.place(sort_rows(table, layout.id_columns, layout.clock)), stored.frame.spans
    if layout.aggregation is None:
        end = _through(through, layout.clock, placed.times)
    plans, benchmarks = layout.known.names, benchmarks or []
    zero, empty = _zero_and_empty(
        layout.targets.names, [*plans, *benchmarks], layout.missing_rows, layout.aggregation
    )
    columns = FilledColumns(layout.id_columns, zero, [*empty, *benchmarks], plans, layout.weight)
    if zero and layout.id_columns:
        placed = _with_silent_series(placed, stored, known.ids if every_series else expected)
    completion = Completion(
        layout.clock,
        layout.grid,
        columns,
        layout.horizon,
        stored,
        counts_on_stored=not private,
        moves_origins=not every_series,
        starts_whole=starts_whole,
    )
    done = completion.apply(table, placed, end)
    return LaterSteps(done.table, notices + done.notices(zeros=False))


def long_rows(layout: SeriesLayout, table: pa.Table, values: list[str]) -> pa.Table:
    """The table itself, unless it has a column for each date."""
    return unpivot(
        table, layout.id_columns, list(layout.clock.columns), values, layout.aggregation is not None
    )


def _long_with_roles(table: pa.Table, spec: AnySpec) -> tuple[pa.Table, AnySpec, list[Notice], bool]:
    notices = []
    if dates := date_columns(table, spec.time_columns, spec.targets):
        spec = with_wide_roles(spec, table, dates)
        table = unpivot(
            table, spec.series_columns, spec.time_columns, spec.targets, spec.aggregate is not None
        )
        message = f"The {len(dates):,} columns named for dates became {spec.time!r} and {spec.targets[0]!r}."
        notices.append(Notice(code="unpivoted", message=message))
    chooses_features, spec = spec.features is None, assign_roles(spec, table)
    if both := [name for name in spec.known_future if name in spec.static]:
        raise InputError(
            f"{listing(both)} is in both known_future and static. Remove it from one.", ("static",)
        )
    if chooses_features and spec.aggregate is not None and (labels := _line_labels(table, spec)):
        spec = spec.model_copy(
            update={"features": [name for name in spec.features or [] if name not in labels]}
        )
        message = f"{listing(labels)} has too many values to describe a step, so it is no feature."
        notices.append(Notice(code="unused_column", message=message))
    return table, spec, notices, bool(dates)


def _line_labels(table: pa.Table, spec: DataSpec) -> list[str]:
    named = {*spec.series_columns, *spec.static, *spec.known_future, *spec.categorical}
    named |= set(spec.aggregate) if isinstance(spec.aggregate, dict) else set()
    texts = [name for name in spec.features or [] if column_type(table[name].type) == "category"]
    return [
        name
        for name in texts
        if name not in named and len(pc.unique(table[name][:200_000])) > _MOST_LEVELS_OF_A_LINE
    ]


def _through(through: str | int | None, clock: Clock, times: np.ndarray) -> int | None:
    if through is None:
        return None
    last = clock.span_of(through, "through")[1]
    if last < times.max():
        raise InputError(
            f"`through` is {through!r}, but the rows go on to {clock.spell_one(times.max())}. "
            "Give that time or a later one, or leave `through` out.",
            ("through",),
        )
    return last


def _read_absence(table: pa.Table, placed: Placed, spec: DataSpec) -> MissingRows:
    absent = int((placed.last_ticks - placed.first_ticks + 1).sum()) - table.num_rows
    if not absent:
        return "gap"
    values = number_columns(table, spec.targets)
    if (weightless := weightless_rows(table, spec.weight)) is not None:
        values[weightless] = np.nan
    values = values if placed.order is None else values[placed.order]
    meanings = {absence_means(column, placed.ticks, placed.offsets) for column in values.T}
    if meanings == {"unclear"}:
        raise InputError(
            f"{absent / (absent + table.num_rows):.0%} of the steps have no row, and nothing shows why. "
            'Give `"missing_rows": "zero"` if nothing happened then, or "gap" if the values are unknown.',
            ("missing_rows",),
        )
    return "gap" if "gap" in meanings else "zero"


def not_summed(targets: list[str], aggregation: Aggregation | None) -> list[str]:
    """Beside units sold, a mean price is unknown in a step that sold nothing."""
    others = [name for name in targets if aggregation and aggregation.reductions[name] != "sum"]
    return others if len(others) < len(targets) else []


def _zero_and_empty(
    targets: list[str], plans: list[str], missing_rows: MissingRows | None, aggregation: Aggregation | None
) -> tuple[list[str], list[str]]:
    """In an added row: the columns that are 0, sums such as revenue included, and the empty targets."""
    if missing_rows != "zero":
        return [], targets
    empty, reductions = not_summed(targets, aggregation), aggregation.reductions if aggregation else {}
    sums = [name for name, how in reductions.items() if how == "sum" and name not in (*targets, *plans)]
    return [name for name in targets if name not in empty] + sums, empty


def _with_silent_series(placed: Placed, stored: StoredHistory, expected: Ids | None) -> Placed:
    """With no rows, for the expected series that are stored and that the table lacks."""
    if expected is None:
        return placed
    known = stored.frame.spans
    places = known.ids.find(expected.keys)
    places = places[(places >= 0) & (placed.ids.find(expected.keys) < 0)]
    if not len(places):
        return placed
    return replace(
        placed,
        ids=placed.ids.then(known.ids.take(places)),
        offsets=np.pad(placed.offsets, (0, len(places)), "edge"),
        alignments=np.concatenate([placed.alignments, known.alignments[places]]),
    )
