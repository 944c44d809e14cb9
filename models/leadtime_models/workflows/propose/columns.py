"""Guessing each column's role from its name and from how its values go with the others."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from leadtime_models.data.types import column_type, one_array
from leadtime_models.series.arrays import Indexes

# Each is searched for among a name's words. Targets are in order of preference.
_TIMES = "date|datetime|timestamp|time|ds|day|week|month|quarter|year|period|step|t"
_HOURS = "hour|hr|he"
_TARGETS = (
    "target|y",
    "units|quantity|qty|demand|sold|menge",
    "sales|load|consumption|volume|orders|visits|count|cnt",
    "revenue|turnover|amount|value|close",
)
_PLACES = "store|shop|branch|outlet|location|site|plant|warehouse|depot"
_PLACES_AND_THINGS = f"{_PLACES}|sku|item|product|article|part|material|ean|upc|gtin|brand|meter|series"
_EVENTS = "order|invoice|receipt|transaction|line|customer|row"
_IDS = "id|code|no|nr|number|key"
_OFFERS = "promo|promotion|price|discount|markdown|coupon|offer|deal|feat|display|ad|advert|campaign"
_PLANNED = f"{_OFFERS}|holiday|event|open|planned|forecast"
_LEVELS = "price|temp|temperature|load|rate|level|close|mw|kw"
_WEATHER = "temp|temperature|rain|precipitation|wind|windspeed|humidity|weather"
_RIVALS = "forecast|fcst|vendor|budget|predicted|prediction|benchmark|baseline"
_IN_STOCK = "in ?stock|available|availability"
_SHORTEST_GLUED = 5  # letters of a word that is also found inside another, as in TOTALDEMAND
_MOST_RIVALS_ERROR = 0.75  # of the mean's

LEAST_ROWS_A_SERIES = 4
LEAST_FILLED = 0.3  # of series × times, for columns whose names do not show them to be ids


def is_named(name: str, words: str) -> bool:
    spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name)
    return re.search(rf"\b({words})s?\b", spaced, re.IGNORECASE) is not None


class Survey:
    """A table's columns, and how many distinct rows any set of them has."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self.types = {field.name: field.type for field in table.schema}
        self._codes: dict[tuple[str, ...], Indexes] = {(): np.zeros(table.num_rows, np.int64)}

    def codes(self, names: Sequence[str]) -> Indexes:
        """Rows that agree in these columns share a code, counted from 0."""
        key = tuple(names)
        if key not in self._codes:
            if len(key) == 1:
                indices = one_array(self.table[key[0]]).dictionary_encode().indices
                both = indices.cast(pa.int64()).fill_null(-1).to_numpy()
            else:
                both = self.codes(key[:-1]) * self.table.num_rows + self.codes(key[-1:])
            self._codes[key] = pd.factorize(both)[0]
        return self._codes[key]

    def distinct(self, *names: str) -> int:
        return int(self.codes(names).max()) + 1

    def of_type(self, *types: str) -> list[str]:
        return [name for name, type_ in self.types.items() if column_type(type_) in types]

    @cached_property
    def time(self) -> list[str]:
        full = {name: type_ for name, type_ in self.types.items() if not self.table[name].null_count}
        dates = [name for name, type_ in full.items() if pa.types.is_date(type_)]
        dated = [name for name, type_ in full.items() if name in dates or pa.types.is_timestamp(type_)]
        whole = [name for name, type_ in full.items() if pa.types.is_integer(type_)]
        candidates = dated or [name for name in whole if is_named(name, _TIMES)]
        if not candidates:
            return []
        first = dated[0] if dated else max(candidates, key=self.distinct)
        clocks = [name for name, type_ in full.items() if pa.types.is_time(type_)]
        clocks += [name for name in whole if is_named(name, _HOURS) and 1 < self.distinct(name) <= 25]
        return [first, *clocks[:1]] if first in dates else [first]

    @cached_property
    def target(self) -> str | None:
        numbers = [name for name in self.of_type("number") if name not in self.time]
        amounts = [name for name in numbers if not self._is_whole_id(name)]
        unplanned = [name for name in amounts if not is_named(name, _PLANNED)]
        # A name is enough, since order lines whose quantity is always 1 still add up.
        named = [name for words in _TARGETS for name in unplanned if is_named(name, words)]
        words = [word for word in "|".join(_TARGETS).split("|") if len(word) >= _SHORTEST_GLUED]
        named += [name for word in words for name in unplanned if word in name.lower()]
        # With no time nothing is planned, and a price may well be what to predict.
        guesses = [*reversed(unplanned if self.time else amounts), *reversed(numbers)]
        guesses.sort(key=lambda name: is_named(name, f"{_WEATHER}|{_IN_STOCK}"))
        return next(iter(named or (name for name in guesses if self.distinct(name) > 1)), None)

    @cached_property
    def series(self) -> list[str]:
        """The fewest columns that tell apart the rows of one time, short of making each row a series."""
        labels = [*self.of_type("category"), *filter(self._is_whole_id, self.of_type("number"))]
        labels = [n for n in labels if n not in (*self.time, self.target) and not self.table[n].null_count]
        chosen = self._telling_apart(labels)
        rows, times = self.table.num_rows, self.distinct(*self.time)
        is_panel = rows >= LEAST_FILLED * times * self.distinct(*chosen)
        if not (is_panel and self.distinct(*self.time, *chosen) == rows):
            lasting = [name for name in labels if not is_named(name, _EVENTS)]
            chosen = self._telling_apart([n for n in lasting if is_named(n, _PLACES_AND_THINGS)] or lasting)
        return [name for name in self.types if name in chosen]

    @cached_property
    def benchmark(self) -> str | None:
        """A forecast of the target itself, and not of something that drives it."""
        names = [name for name in self.of_type("number") if name != self.target and is_named(name, _RIVALS)]
        for name in names if self.target else ():
            actual, rival = (self.table[each].to_pandas().astype(float) for each in (self.target, name))
            if (actual - rival).abs().mean() < _MOST_RIVALS_ERROR * (actual - actual.mean()).abs().mean():
                return name
        return None

    @cached_property
    def weight(self) -> str | None:
        """A flag that is off in a stock-out."""
        for name in self.of_type("number", "boolean"):
            is_flag = is_named(name, _IN_STOCK) and name != self.target
            if is_flag and set(self.table[name].unique().to_pylist()) == {0, 1}:
                return name
        return None

    @cached_property
    def inputs(self) -> list[str]:
        taken = {*self.time, *self.series, self.target, self.benchmark, self.weight}
        others = [name for name in self.of_type("number", "boolean", "category") if name not in taken]
        return [name for name in others if self.distinct(name) > 1 and not self._is_row_id(name)]

    @cached_property
    def static(self) -> list[str]:
        count = self.distinct(*self.series)
        return [name for name in self.inputs if self.distinct(*self.series, name) == count]

    @property
    def planned(self) -> list[str]:
        return [name for name in self.inputs if name not in self.static and is_named(name, _PLANNED)]

    @property
    def repeats(self) -> float:
        """The share of the rows that have another's series and time."""
        return 1 - self.distinct(*self.time, *self.series) / len(self.codes([]))

    @property
    def target_adds_up(self) -> bool:
        return not is_named(self.target or "", _LEVELS)

    def _telling_apart(self, labels: list[str]) -> list[str]:
        chosen: list[str] = []
        most_series = max(self.table.num_rows // LEAST_ROWS_A_SERIES, 1)
        for name in sorted(labels, key=lambda n: (not is_named(n, _PLACES_AND_THINGS), -self.distinct(n))):
            # Events may each have a time of their own, and then only a name shows what their series are.
            keys = chosen if is_named(name, _PLACES_AND_THINGS) else [*self.time, *chosen]
            parts_rows = self.distinct(*keys, name) > self.distinct(*keys)
            if parts_rows and self.distinct(*chosen, name) <= most_series:
                chosen.append(name)
        for name in list(chosen):
            others = [other for other in chosen if other != name]
            if self.distinct(*others) == self.distinct(*chosen):
                chosen = others
        return chosen

    def _is_whole_id(self, name: str) -> bool:
        is_id = is_named(name, _IDS) or re.fullmatch(_PLACES_AND_THINGS, name, re.IGNORECASE) is not None
        return is_id and pa.types.is_integer(self.types[name])

    def _is_row_id(self, name: str) -> bool:
        is_label = name in self.of_type("category") or self._is_whole_id(name)
        return is_label and (is_named(name, _EVENTS) or self.distinct(name) > self.table.num_rows / 2)
