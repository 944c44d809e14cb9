"""Filling in a series spec, and refusing early whatever is bound to fail."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from leadtime_models.data.names import find_names
from leadtime_models.errors import InputError, listing
from leadtime_models.metrics.overlap import span_ahead
from leadtime_models.notices import Notice
from leadtime_models.series.arrays import has_target, runs
from leadtime_models.series.data.prepare import Prepared, prepare
from leadtime_models.spec import Spec


def resolve_series(spec: Spec, table: pa.Table) -> Prepared:
    prepared = prepare(table, _with_training_defaults(_with_groups_bound(spec)))
    _check_targets(prepared)
    return replace(prepared, notices=prepared.notices + _looks_ahead(prepared))


def _looks_ahead(prepared: Prepared) -> list[Notice]:
    panel = prepared.panel
    if has_target(panel.targets[panel.offsets[:-1] + panel.lengths - 1]).any():
        return []
    if (span := span_ahead(prepared.table, prepared.spec, prepared.spec.known_future)) == 1:
        return []
    message = (
        f"The target seems to cover the next {span} steps. A series model reads it before it is known, so "
        f'its scores flatter it. Leave out `horizon`, and give `"target_span": {span}`.'
    )
    return [Notice(code="overlap", message=message)]


def _with_groups_bound(spec: Spec) -> Spec:
    """A level that is listed twice, in any order of its columns, counts once."""
    usable, levels = (
        list(dict.fromkeys([*spec.series_columns, *spec.static])),
        dict[frozenset[str], list[str]](),
    )
    for given in spec.groups:
        names = list(dict.fromkeys(given))
        places = find_names(names, usable)
        if None in places:
            raise InputError(
                f"`groups` names {names[places.index(None)]!r}, which is not in `series` or `static`. "
                "If it is constant in each series, add it to `static`.",
                ("groups",),
            )
        columns = [usable[place] for place in places if place is not None]
        levels.setdefault(frozenset(columns), columns)
    return spec.model_copy(update={"groups": list(levels.values())})


def _check_targets(prepared: Prepared) -> None:
    panel, split = prepared.panel, prepared.split
    rows = runs(panel.offsets[:-1], split.train_ends)
    counted = ~np.isnan(panel.targets[rows])
    for name, cells in zip(prepared.spec.targets, counted.T, strict=True):
        if not cells.any():
            raise InputError(
                f"Target {name!r} has no value in any training row that counts. "
                "Hold out fewer rows, or leave it out.",
                ("target",),
            )


def _with_training_defaults(spec: Spec) -> Spec:
    """Also refuses what the kind cannot honour on series."""
    kind = spec.estimator
    if spec.training.penalties:
        raise InputError(
            "A series model cannot honour penalties. Leave them out, or leave out `horizon` to train a "
            "table model.",
            ("training", "penalties"),
        )
    if kind.output_range is not None:
        raise InputError(
            "A series model's head_activation must be 'identity'. Use `bounds` to confine its forecasts.",
            ("estimator", "head_activation"),
        )
    spec = spec.model_copy(
        update={"training": spec.training.with_defaults(kind.series_defaults(spec), kind.kind)}
    )
    _check_loss(spec)
    return spec


def _check_loss(spec: Spec) -> None:
    kind, loss, name = spec.estimator.kind, spec.loss, spec.loss.model_dump()["kind"]
    honoured = spec.estimator.series_losses
    if name in honoured and loss.level in (None, 0.5):
        return
    problem = f"On series, kind {kind!r} cannot honour this {name!r} loss. It takes {listing(honoured)}"
    if loss.level is None:
        raise InputError(f"{problem}. Leave `loss` out.", ("training", "loss"))
    raise InputError(
        f"{problem}, and learns every quantile at once. Leave `loss` out, and ask the forecast for the "
        f"quantile {loss.level:.4g}.",
        ("training", "loss"),
    )
