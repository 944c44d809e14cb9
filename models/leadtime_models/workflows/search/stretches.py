"""The stretches of time that trials are scored on. All lie before the validation part."""

from contextlib import suppress

import pyarrow as pa

from leadtime_models.errors import InputError
from leadtime_models.spec import Spec
from leadtime_models.workflows.folds import Fold, TimedTable, settled_members
from leadtime_models.workflows.resolve import resolve

STRETCHES = 4


def plan_stretches(table: pa.Table, spec: Spec, most: int = STRETCHES) -> list[Fold]:
    """Latest first, as many as the rows allow. Each is the default validation part of what is left."""
    whole = TimedTable.of(table, spec)
    stretches = [_validation_part(whole)]
    gap = stretches[0].members["validation"]["gap"]

    def earlier() -> Fold:
        return whole.trainable(_validation_part(whole.past(stretches[-1])), gap)

    stretches.append(earlier())
    with suppress(InputError):
        while len(stretches) <= most:
            stretches.append(earlier())
    return stretches[1:]


def _validation_part(rows: TimedTable) -> Fold:
    resolved = resolve(rows.spec, rows.table)
    train_stop, start = rows.split(resolved.validation)
    members = settled_members(resolved) | {"validation": {"gap": resolved.validation.gap}}
    return Fold(train_stop=train_stop, start=start, stop=rows.end, members=members)
