"""Small requests that arrive together share one pass through the model, which costs little more for
twenty rows than for one. None waits for others to arrive. Used only from the event loop."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from leadtime_models import RawRows, TableModel
from leadtime_models.errors import InputError
from leadtime_models.table.model import Prediction

Part = TypeVar("Part")
Share = TypeVar("Share")

_MOST_TURNS = 8  # so that a steady stream of newcomers cannot hold the first one up


class Batches:
    def __init__(self) -> None:
        self._waiting: dict[Hashable, list[tuple[Any, asyncio.Future[Any]]]] = {}
        self._turns: WeakKeyDictionary[TableModel, asyncio.Lock] = WeakKeyDictionary()
        self.seconds_a_row: WeakKeyDictionary[TableModel, float] = WeakKeyDictionary()  # in the last turn

    def turn(self, model: TableModel) -> asyncio.Lock:
        """For work of a few milliseconds. Side by side, its threads would lose a third passing the GIL."""
        return self._turns.setdefault(model, asyncio.Lock())

    async def predict(self, model: TableModel, rows: RawRows, levels: Sequence[float]) -> Prediction:
        share = await self.share((model, tuple(levels)), rows, partial(_predict_together, model, levels))
        return share or model.predict(rows, levels)

    async def share(
        self,
        alike: Hashable,
        part: Part,
        together: Callable[[list[Part]], Sequence[Share | None]],
        quiet_turns: int = 0,
    ) -> Share | None:
        """The first request gives the event loop one turn, and then works for those that joined it.

        Before a costly pass it goes on until `quiet_turns` have brought nobody. A caller who gets None, as
        all do if `together` gives nothing, works alone.
        """
        if (others := self._waiting.get(alike)) is not None:
            others.append((part, share := asyncio.get_running_loop().create_future()))
            given: Share | None = await share
            return given
        self._waiting[alike] = others = []
        shares: Sequence[Share | None] = []
        try:
            counts = [0]
            for turn in range(1, _MOST_TURNS + 1):
                await asyncio.sleep(0)
                counts.append(len(others))
                if turn >= quiet_turns and counts[turn - quiet_turns] == len(others):
                    break
            if others:
                shares = together([part, *(theirs for theirs, _ in others)])
        finally:
            del self._waiting[alike]
            for place, (_, share) in enumerate(others, 1):
                if not share.cancelled():
                    share.set_result(shares[place] if shares else None)
        return shares[0] if shares else None


def _predict_together(model: TableModel, levels: Sequence[float], parts: list[RawRows]) -> list[Prediction]:
    """Nothing where there is a warning or a refusal: those quote rows, so each caller must get its own."""
    categories = [list(chain(*columns)) for columns in zip(*(part.categories for part in parts), strict=True)]
    with suppress(InputError):
        whole = model.predict(RawRows(np.concatenate([part.numbers for part in parts]), categories), levels)
        if not whole.warnings:
            ends = pairwise(accumulate((len(part.numbers) for part in parts), initial=0))
            return [_rows_of(whole, slice(start, stop)) for start, stop in ends]
    return []


def _rows_of(whole: Prediction, rows: slice) -> Prediction:
    return Prediction(whole.values[rows], {level: each[rows] for level, each in whole.quantiles.items()}, [])
