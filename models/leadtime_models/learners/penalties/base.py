"""What a penalty is. It sees only outputs, so it shapes any network, whatever its insides."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from leadtime_models.arrays import Floats, Integers, Numeric
from leadtime_models.data.examples import Examples, TableLayout
from leadtime_models.data.rows import Inputs
from leadtime_models.data.spec import DataSpec
from leadtime_models.data.types import Feature
from leadtime_models.errors import InputError, listing
from leadtime_models.learners.losses.base import Outcome
from leadtime_models.learners.units import Units
from leadtime_models.options import Options

# Takes a batch's outcome, the predictions at each of the penalty's views, and the batch's row numbers.
Term = Callable[[Outcome, list[Numeric], Numeric], Numeric]


@dataclass
class Setting:
    """The rows that a penalty is prepared on."""

    rows: Examples
    layout: TableLayout
    units: Units
    spreads: Floats  # each number feature's standard deviation in training rows
    constant: Callable[[Floats], Numeric]  # brings an array to where the predictions are: NumPy or torch

    def nudged(self, feature: str, steps: Floats) -> tuple[Inputs, Floats]:
        """The rows with a feature moved `steps` standard deviations, and [rows, 1] of 1 where it moved."""
        place, inputs = self.layout.numbers.index(feature), self.rows.inputs
        numbers = inputs.numbers.copy()
        numbers[:, place] += steps * self.spreads[place]
        return Inputs(numbers, inputs.codes), 1.0 - np.isnan(numbers[:, [place]])

    def places(self, target: str | None) -> list[int]:
        """The output that a penalty names, or all of them."""
        targets = self.layout.targets
        return list(range(len(targets))) if target is None else [targets.index(target)]


@dataclass
class Prepared:
    """A view gives each row a companion that is predicted too: another of the rows, or an altered copy."""

    term: Term
    views: tuple[Integers | Inputs, ...] = ()


class BasePenalty(Options):
    """A subclass implements `prepare`. One that is no plug-in also fixes its `kind`."""

    kind: str
    strength: float = Field(
        ge=0, le=1e9, description="Multiplies the penalty before it is added to the loss."
    )
    by_time: ClassVar[bool] = False  # needs batches of whole, consecutive times
    pairs_times: ClassVar[bool] = False  # compares a row with the one before it in its series

    @property
    def columns(self) -> list[str]:
        """Columns that training must read for it, which need not be features."""
        return []

    def check(self, spec: DataSpec, features: list[Feature]) -> None:
        """Raise InputError if it does not fit the spec."""

    def prepare(self, setting: Setting) -> Prepared:
        raise NotImplementedError


def require_among(names: list[str | None], allowed: list[str], what: str, kind: str) -> None:
    unknown = [name for name in names if name is not None and name not in allowed]
    if unknown:
        raise InputError(
            f"The {kind} penalty names {listing(unknown)}, but the {what} are {listing(allowed) or 'none'}.",
            ("training", "penalties"),
        )


def require_numbers(names: list[str], features: list[Feature], kind: str) -> None:
    numbers = [feature.name for feature in features if feature.type != "category"]
    require_among([*names], numbers, "number features", kind)
