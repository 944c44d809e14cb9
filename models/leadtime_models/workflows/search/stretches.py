"""The stretches of time that trials are scored on. All lie before the validation part."""

from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from leadtime_models.data.ordering import Roles
from leadtime_models.data.spec import Validation
from leadtime_models.data.splits import split_times
from leadtime_models.errors import InputError
from leadtime_models.spec import Spec
from leadtime_models.workflows.resolve import resolve

STRETCHES = 4


class Stretch(NamedTuple):
    past: pa.Table  # to train on, as any job would: it has a validation part of its own
    spec: Spec
    later: pa.Table  # the stretch; for series the gap too, as history
    start: int  # the time key at which the stretch begins


def stretch_of(table: pa.Table, spec: Spec, back: int) -> Stretch:
    """The latest stretch, or one that many before it. Each is the default validation part of what is left."""
    stretch = _cut(table, spec)
    for _ in range(back + 1):
        stretch = _cut(stretch.past, stretch.spec)
    return stretch._replace(spec=_trainable(stretch.past, stretch.spec))


def _cut(table: pa.Table, spec: Spec) -> Stretch:
    resolved = resolve(spec, table)
    roles, is_series = Roles.read(table, resolved), resolved.horizon is not None
    split = split_times(roles.keys[roles.usable], resolved.validation, roles.time_type)
    earlier = {"validation": Validation(gap=resolved.validation.gap), "frequency": resolved.frequency}
    return Stretch(
        past=table.filter(roles.keys < split.train_stop),
        spec=spec.model_copy(update=earlier),
        later=table.filter(roles.keys >= (split.train_stop if is_series else split.validation_start)),
        start=split.validation_start,
    )


def _trainable(past: pa.Table, spec: Spec) -> Spec:
    """A trial's own validation part only stops its training, so it gives way where the rows are few."""
    no_gap, least = (
        spec.model_copy(update={"validation": each}) for each in (Validation(), Validation(last=1))
    )
    for candidate in (spec, no_gap):
        with suppress(InputError):
            resolve(candidate, past)
            return candidate
    resolve(least, past)
    return least
