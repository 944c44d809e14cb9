"""A fold trains a spec on the rows before some time, to be scored on later ones.

Backtests, searches and promotion all use them. They cross processes as JSON.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from leadtime_models.arrays import Integers
from leadtime_models.data.ordering import Roles
from leadtime_models.data.roles import assign_roles
from leadtime_models.data.spec import DataSpec, Validation
from leadtime_models.data.splits import Split, split_times
from leadtime_models.errors import InputError
from leadtime_models.series.data.steps import as_steps
from leadtime_models.spec import Spec
from leadtime_models.table.model import KnownRows, TableModel
from leadtime_models.workflows.resolve import resolve


class Fold(BaseModel):
    """In time keys: it trains from `train_start` to before `train_stop`, and is scored likewise."""

    fold: int = 1
    train_start: int | None = None
    train_stop: int
    start: int
    stop: int
    members: dict[str, Any] = {}  # of the spec, as this fold has them


@dataclass(frozen=True)
class TimedTable:
    """A table with a spec as it was asked for, so that each fold chooses the defaults from its own rows."""

    table: pa.Table
    spec: Spec

    @classmethod
    def of(cls, table: pa.Table, spec: Spec) -> "TimedTable":
        """A raw export becomes its steps first, so that no cut falls inside one."""
        return cls(*as_steps(table, spec))

    @cached_property
    def roles(self) -> Roles:
        return Roles.read(self.table, assign_roles(self.spec, self.table))

    @cached_property
    def times(self) -> Integers:
        """The distinct keys of the rows that count."""
        return np.unique(self.roles.keys[self.roles.usable])

    @property
    def end(self) -> int:
        """A key just after the last time that counts."""
        return int(self.times[-1]) + 1

    def places(self, start: int | None, stop: int) -> Integers:
        keys = self.roles.keys
        return np.flatnonzero((keys < stop) if start is None else (keys >= start) & (keys < stop))

    def between(self, start: int | None, stop: int) -> pa.Table:
        return self.table.take(self.places(start, stop))

    def split(self, validation: Validation) -> Split:
        return split_times(self.times, validation, self.roles.time_type)

    def past(self, fold: Fold) -> "TimedTable":
        """What the fold trains on."""
        members = fold.members.items()
        spec = self.spec.model_copy(
            update={k: Validation(**v) if k == "validation" else v for k, v in members}
        )
        return TimedTable(self.between(fold.train_start, fold.train_stop), spec)

    def predict_known(self, model: TableModel, fold: Fold) -> KnownRows:
        """For the fold's scored rows. Those of its gap become known, one by one, to `last_value`."""
        places = self.places(fold.train_stop, fold.stop)
        renumbered = fold.train_stop if self.roles.times is None else 0
        known = model.predict_known(self.table.take(places), fold.start - renumbered)
        return known._replace(places=places[known.places])

    def trainable(self, fold: Fold, gap: int) -> Fold:
        """With a validation part that fits the fold's rows. It only stops training, so it may give way."""

        def checked(validation: dict[str, int]) -> Fold:
            candidate = fold.model_copy(update={"members": fold.members | {"validation": validation}})
            past = self.past(candidate)
            resolve(past.spec, past.table)
            return candidate

        for validation in ({"gap": gap}, {"gap": 0}):
            with suppress(InputError):
                return checked(validation)
        return checked({"last": 1, "gap": 0})


def settled_members(resolved: DataSpec) -> dict[str, Any]:
    """What the whole table says of its columns and its grid, which no fold may read otherwise."""
    return resolved.model_dump(mode="json", include={"time", "features", "frequency", "timezone"})
