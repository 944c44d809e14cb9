"""Where a backtest's folds lie: rolling origins (Tashman 2000), each trained only on its past."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field

from leadtime_models.arrays import Integers
from leadtime_models.data.times import key_of
from leadtime_models.errors import InputError
from leadtime_models.notices import Notice
from leadtime_models.series.data.frame import SeriesFrame
from leadtime_models.spec import Spec
from leadtime_models.workflows.folds import Fold, TimedTable, settled_members
from leadtime_models.workflows.resolve import resolve, resolve_with_panel

DEFAULT_FOLDS = 3


class FoldOptions(BaseModel):
    """The members that a backtest adds to a spec."""

    folds: int | None = Field(None, ge=1, description="How many origins: 3, or as many as `start` calls for.")
    step: int | None = Field(
        None,
        ge=1,
        description="Times between origins. By default the horizon, or for tables so that the folds cover "
        "the later half. With `start` and `folds`, so that they reach the end.",
    )
    start: int | str | None = Field(
        None,
        description="The first time that is scored, or row if there is no time. The folds then run to the "
        "table's end.",
    )
    window: int | None = Field(None, ge=2, description="Train on only this many of the latest times.")


class FoldPlan(BaseModel):
    spec: Spec  # resolved for the whole table
    folds: list[Fold]  # oldest first
    warnings: list[Notice]  # on how a raw export became steps


def plan_folds(table: pa.Table, spec: Spec, options: FoldOptions) -> FoldPlan:
    """Raises InputError if the first fold could not train.

    A series fold forecasts one horizon. A table fold predicts the next `step` times.
    """
    whole = TimedTable.of(table, spec)
    resolved, prepared = resolve_with_panel(spec, table)
    edges = whole.times if prepared is None else _steps(prepared.frame, whole.end)
    gap = resolved.validation.gap if prepared is None else 0
    starts, step = _starts(whole, edges, options, resolved.horizon)
    length, mend = (
        resolved.horizon or step,
        "a later start" if options.start is not None else "fewer folds or a shorter step",
    )
    blamed = "folds" if options.start is None else "start"
    if starts[0] - gap < 2:
        raise InputError(
            f"{len(starts):,} folds, {step:,} apart and {length:,} long, leave nothing to train on: the "
            f"table has {len(edges):,} times. Use {mend}.",
            (blamed,),
        )
    keys, members, folds = np.append(edges, whole.end), settled_members(resolved), list[Fold]()
    if gap:  # a fold's fewer rows may not show the overlap that calls for it
        members["validation"] = spec.validation.model_dump(by_alias=True) | {"gap": gap}
    for at in starts:
        start, stop = keys[at], keys[min(at + length, len(edges))]
        if np.searchsorted(whole.times, start) < np.searchsorted(whole.times, stop):  # it has rows to score
            first = None if options.window is None else keys[max(at - gap - options.window, 0)]
            bounds = {"train_start": first, "train_stop": keys[at - gap], "start": start, "stop": stop}
            folds.append(Fold.model_validate(bounds | {"fold": len(folds) + 1, "members": members}))
    if not folds:
        raise InputError("No fold has an actual value to score. Use a shorter step.", ("step",))
    past = whole.past(folds[0])
    try:
        resolve(past.spec, past.table)
    except InputError as error:
        if options.window is not None and options.window < starts[0] - gap:
            mend, blamed = "a longer window", "window"
        message = f"The first fold has {past.table.num_rows:,} rows to train on, so use {mend}."
        raise InputError(f"{message} {error.message}", (blamed,)) from error
    return FoldPlan(spec=resolved, folds=folds, warnings=[] if prepared is None else prepared.notices)


def _starts(
    whole: TimedTable, edges: Integers, options: FoldOptions, horizon: int | None
) -> tuple[range, int]:
    """Each fold's first place among the `edges`, and the step."""
    count, folds = len(edges), options.folds or DEFAULT_FOLDS
    if options.start is None:
        step = options.step or horizon or max(count // (2 * folds), 1)
        last = count - (horizon or step)
        return range(last - (folds - 1) * step, last + 1, step), step
    key = key_of(options.start, whole.roles.time_type, ("start",))
    first = int(np.searchsorted(edges, key - (whole.roles.times is None)))  # rows count from 1
    if first >= count:
        raise InputError(
            f"No row with a target is at or after {options.start!r}. Give an earlier start.", ("start",)
        )
    step = options.step or (None if options.folds else horizon) or -((first - count) // folds)
    starts = range(first, count, step)
    if options.step and options.folds not in (None, len(starts)):
        raise InputError(
            f"From this start, a step of {step:,} makes {len(starts):,} folds. Leave folds out.",
            ("folds",),
        )
    return starts, step


def _steps(frame: SeriesFrame, end: int) -> Integers:
    """The time key at which each step of the grid begins."""
    ticks, keys = frame.layout.grid.ticks(frame.timeline[0]), frame.keys()
    edges: Integers = keys[np.r_[True, np.diff(ticks) > 0] & (keys < end)]
    return edges
