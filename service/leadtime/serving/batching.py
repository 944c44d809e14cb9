"""Small requests that arrive together share one pass through the model, which costs little more for
twenty rows than for one. None waits for others to arrive. Used only from the event loop."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, chain, pairwise
from weakref import WeakKeyDictionary

import numpy as np

from leadtime_models import RawRows, TableModel
from leadtime_models.errors import InputError
from leadtime_models.table.model import Prediction

_Key = tuple[TableModel, tuple[float, ...]]
_Waiting = list[tuple[RawRows, asyncio.Future[Prediction | None]]]


class Batches:
    def __init__(self) -> None:
        self._waiting: dict[_Key, _Waiting] = {}
        self._turns: WeakKeyDictionary[TableModel, asyncio.Lock] = WeakKeyDictionary()

    def turn(self, model: TableModel) -> asyncio.Lock:
        """For work of a few milliseconds. Side by side, its threads would lose a third passing the GIL."""
        return self._turns.setdefault(model, asyncio.Lock())

    async def predict(self, model: TableModel, rows: RawRows, levels: Sequence[float]) -> Prediction:
        """The first request gives the event loop one turn, and then predicts for those that joined it."""
        key = (model, tuple(levels))
        if (others := self._waiting.get(key)) is not None:
            others.append((rows, share := asyncio.get_running_loop().create_future()))
            return await share or model.predict(rows, levels)
        self._waiting[key] = others = []
        shares: list[Prediction] = []
        try:
            await asyncio.sleep(0)
            if others:
                shares = _predict_together(model, [rows, *(theirs for theirs, _ in others)], levels)
        finally:
            del self._waiting[key]
            for place, (_, share) in enumerate(others, 1):
                if not share.cancelled():
                    share.set_result(shares[place] if shares else None)
        return shares[0] if shares else model.predict(rows, levels)


def _predict_together(model: TableModel, parts: list[RawRows], levels: Sequence[float]) -> list[Prediction]:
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
