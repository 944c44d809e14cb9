"""The fitted encoder: the one way from a caller's rows to an estimator's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leadtime_models import presets
from leadtime_models.arrays import Flags, Floats, Integers
from leadtime_models.data.rows import Inputs, RawRows
from leadtime_models.data.types import Feature, labels
from leadtime_models.errors import InputError, listing
from leadtime_models.notices import Notice

Cells: TypeAlias = Sequence[str | None] | pa.Array | pa.ChunkedArray


class Vocabulary:
    """A category's values. Code k is `levels[k - 1]`, and 0 is empty or unknown."""

    def __init__(self, levels: list[str]) -> None:
        self.levels = levels

    @classmethod
    def fit(cls, cells: pa.Array, training_rows: int) -> tuple["Vocabulary", int]:
        """Values in the first `training_rows` come first. Also returns one more than their highest code."""
        early, late = (
            set(labels(pc.unique(part)).drop_null().to_pylist())
            for part in (cells[:training_rows], cells[training_rows:])
        )
        return cls(sorted(early) + sorted(late - early)), len(early) + 1

    @cached_property
    def _by_label(self) -> dict[str | None, int]:
        return {level: code for code, level in enumerate(self.levels, 1)}

    @cached_property
    def _as_arrow(self) -> pa.Array:
        return pa.array(self.levels, pa.string())

    def codes(self, cells: Cells) -> Integers:
        if isinstance(cells, pa.Array | pa.ChunkedArray):
            places: Integers = pc.index_in(labels(cells), self._as_arrow).fill_null(-1).to_numpy()
            return places + 1
        return np.fromiter(map(self._by_label.get, cells, repeat(0)), np.int32, len(cells))


class Oddities:
    """What the rows of one request hold that training never saw, by feature."""

    def __init__(self) -> None:
        self.empty: dict[str, None] = {}
        self.far: dict[str, float] = {}
        self.unseen: dict[str, list[str]] = {}

    def add_later(self, later: "Oddities") -> None:
        """Takes in what `inspect` found in later rows."""
        self.empty |= later.empty
        for name, value in later.far.items():
            self.far.setdefault(name, value)

    def notices(self) -> list[Notice]:
        found = []
        if self.empty:
            message = f"Empty cells in {listing(self.empty)} were filled. Training had none there."
            found.append(Notice(code="missing_value", message=message))
        for name, values in list(self.unseen.items())[:8]:
            message = f"Column {name!r} has values that training never saw: {listing(values, 5)}."
            found.append(Notice(code="unseen_category", message=f"{message} They are treated as unknown."))
        if self.far:
            name, value = next(iter(self.far.items()))
            message = f"Inputs in {listing(self.far)} are far outside the training range"
            found.append(
                Notice(code="out_of_range", message=f"{message} ({name!r} is {value:g}). Check their units.")
            )
        return found


@dataclass(eq=False)
class Encoder:
    """Gives categories their codes, and notices inputs unlike the training rows. Kinds do the scaling."""

    features: list[Feature]
    levels: list[list[str]]  # of each category
    usual: Floats  # [2, numbers]: beyond these an input is far outside
    had_gaps: Flags  # [numbers + categories]

    def __post_init__(self) -> None:
        self.numbers = [feature.name for feature in self.features if feature.type != "category"]
        self.categories = [feature.name for feature in self.features if feature.type == "category"]
        self.vocabularies = [Vocabulary(each) for each in self.levels]
        self._low, self._high = self.usual

    @classmethod
    def fit(cls, features: list[Feature], levels: list[list[str]], inputs: Inputs) -> "Encoder":
        low, high = np.fmin.reduce(inputs.numbers, 0), np.fmax.reduce(inputs.numbers, 0)
        margin = presets.DriftLimits.far_ranges * (high - low)
        usual = np.array([low - margin, high + margin])
        free = np.isnan(low) | np.array(
            [type_ == "time" for _, type_ in features if type_ != "category"], bool
        )
        usual[:, free] = [[-np.inf], [np.inf]]
        gaps = np.r_[np.isnan(inputs.numbers.min(0)), (inputs.codes == 0).any(0)]
        return cls(features, levels, usual, gaps)

    def encode(self, rows: RawRows, oddities: Oddities) -> Inputs:
        numbers = np.asarray(rows.numbers, np.float64)
        if numbers.shape[1:] != self._low.shape or len(rows.categories) != len(self.categories):
            raise InputError(
                f"The model takes {len(self.numbers)} numbers and {len(self.categories)} categories a row, "
                f"but got numbers of shape {numbers.shape} and {len(rows.categories)} categories."
            )
        self.inspect(numbers, oddities)
        return Inputs(numbers, self.codes(rows.categories, len(numbers), oddities))

    def inspect(self, numbers: Floats, oddities: Oddities) -> None:
        usual = (numbers >= self._low) & (numbers <= self._high)  # false for NaN too
        if np.count_nonzero(usual) == usual.size:
            return
        empty = np.isnan(numbers)
        for place in (empty.any(0) > self.had_gaps[: len(self.numbers)]).nonzero()[0]:
            oddities.empty[self.numbers[place]] = None
        far = ~(usual | empty)
        for place in far.any(0).nonzero()[0]:
            oddities.far.setdefault(self.numbers[place], float(numbers[far[:, place].argmax(), place]))

    def codes(self, categories: Sequence[Cells], rows: int, oddities: Oddities) -> Integers:
        codes = np.empty((rows, len(categories)), np.int32)
        for place, cells in enumerate(categories):
            column = codes[:, place] = self.vocabularies[place].codes(cells)
            if 0 in column:
                self._explain_unknown(place, cells, np.flatnonzero(codes[:, place] == 0), oddities)
        return codes

    def _explain_unknown(self, place: int, cells: Cells, rows: Integers, oddities: Oddities) -> None:
        if isinstance(cells, pa.Array | pa.ChunkedArray):
            values = pc.unique(labels(cells.take(rows))).to_pylist()
        else:
            values = list(dict.fromkeys(cells[row] for row in rows))
        name = self.categories[place]
        if None in values and not self.had_gaps[len(self.numbers) + place]:
            oddities.empty[name] = None
        if unseen := [value for value in values if value is not None]:
            oddities.unseen[name] = unseen
