"""The warnings that a careful colleague would give about a table model. Ordinary data raises none."""

from collections.abc import Iterator

import numpy as np

from leadtime_models.arrays import Floats, spaced
from leadtime_models.data.ordering import Roles
from leadtime_models.errors import listing
from leadtime_models.metrics.leaks import leak_notices
from leadtime_models.notices import Notice
from leadtime_models.table.problem import Fit, TableProblem

_FEWEST_VALIDATION_ROWS = 20


def advise(problem: TableProblem, roles: Roles, fit: Fit) -> list[Notice]:
    return [
        *leak_notices(problem.train, problem.layout),
        *_row_ids(problem),
        *_constant_columns(problem),
        *_about_rows(problem, roles),
        *_about_epochs(problem, fit),
        *problem.time_limit.notices(),
        *fit.warnings,
    ]


def missing_target_notices(targets: list[str], roles: Roles) -> Iterator[Notice]:
    counts = np.isnan(roles.targets).sum(0)
    found = [f"{count:,} of {name!r}" for name, count in zip(targets, counts, strict=True) if count]
    if found:
        message = f"Empty target cells were left out of the loss and the metrics: {', '.join(found[:20])}."
        yield Notice(code="missing_targets", message=message)


def _about_rows(problem: TableProblem, roles: Roles) -> Iterator[Notice]:
    if roles.times is None:
        message = "No column orders the rows, so they were taken as oldest first. Set time if they are not."
        yield Notice(code="no_time", message=message)
    yield from missing_target_notices(problem.layout.targets, roles)
    counts = (~np.isnan(problem.validation.targets)).sum(0)
    if counts.min() < _FEWEST_VALIDATION_ROWS:
        message = (
            f"Only {counts.min()} validation rows have {problem.layout.targets[counts.argmin()]!r}, "
            "so its metrics and intervals are rough. Add rows, or hold out more."
        )
        yield Notice(code="few_validation_rows", message=message)


def _constant_columns(problem: TableProblem) -> Iterator[Notice]:
    layout, rows = problem.layout, problem.train
    flat = [
        *_is_constant(rows.inputs.numbers),
        *(np.ptp(rows.inputs.codes, 0) == 0),
        *_is_constant(rows.targets),
    ]
    names = [*layout.numbers, *layout.categories, *layout.targets]
    constant = [name for name, is_flat in zip(names, flat, strict=True) if is_flat]
    if constant := [name for name in constant if name not in problem.spec.series_columns]:
        message = (
            f"Constant in the training rows, so nothing was learnt from them there: {listing(constant, 20)}."
        )
        yield Notice(code="constant_column", message=message)


def _is_constant(columns: Floats) -> list[bool]:
    return list(~(np.fmax.reduce(columns, 0) > np.fmin.reduce(columns, 0)))


def _row_ids(problem: TableProblem) -> Iterator[Notice]:
    layout, inputs = problem.layout, problem.everything.inputs
    if len(inputs) < 20:
        return
    sample = inputs.numbers[spaced(len(inputs), 200)]
    whole = np.flatnonzero((sample == np.floor(sample)).all(0))
    ids = [
        layout.numbers[place]
        for place in whole
        if _counts_rows(layout.numbers[place], inputs.numbers[:, place])
    ]
    ids += [
        name
        for name, levels in zip(layout.categories, layout.levels, strict=True)
        if len(levels) > 0.95 * len(inputs)
    ]
    if ids := [name for name in ids if name not in problem.spec.time_columns]:
        message = (
            f"{listing(ids)} has a different value in each row, like a row id. "
            "A model can only memorise an id: leave it out of features."
        )
        yield Notice(code="row_id", message=message)


def _counts_rows(name: str, values: Floats) -> bool:
    span = np.ptp(values) + 1
    if span < len(values) or not (span <= 1.5 * len(values) or name.casefold().split("_")[-1] == "id"):
        return False
    return len(np.unique(values)) == len(values)


def _about_epochs(problem: TableProblem, fit: Fit) -> Iterator[Notice]:
    if problem.spec.training.epochs is None or not 1 <= fit.best_epoch <= len(fit.epochs):
        return
    train, held = (
        np.array([getattr(e, name) for e in fit.epochs], float) for name in ("train_loss", "validation_loss")
    )
    best = fit.best_epoch - 1
    if fit.best_epoch == len(held):
        earlier = held[: len(held) - max(1, len(held) // 10)]
        if not held[best] > 0 or not np.fmin.reduce(earlier, initial=np.inf) < 1.002 * held[best]:
            message = (
                "The best epoch was the last, so the model was still improving. Allow more epochs or seconds."
            )
            yield Notice(code="best_epoch_is_last", message=message)
    elif _is_oversized(problem, fit) and _gap_widens(train[best:], held[best:]):
        message = (
            f"With {fit.n_parameters:,} parameters for {len(problem.train):,} rows, the model went on to "
            "memorise them: its validation loss rose as its training loss fell. "
            "Try a smaller model, or more rows."
        )
        yield Notice(code="overfitting", message=message)


def _is_oversized(problem: TableProblem, fit: Fit) -> bool:
    """A blend is left out: it weighs its parts by validation, and the user has no size to mend."""
    return not fit.parts and fit.n_parameters > 20 * len(problem.train)


def _gap_widens(train: Floats, held: Floats) -> bool:
    """From the best epoch on."""
    last_train, last_held = train[-3:].mean(), held[-3:].min()
    rose = last_held - held[0] > 0.1 * abs(held[0])
    return bool(rose and train[0] - last_train > 0.25 * abs(train[0]) and last_train < 0.6 * last_held)
