"""From a request's body to a reply, for every protocol that asks a table model to predict."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
from fastapi import Request, Response

from leadtime.budget import in_thread, reserve
from leadtime.errors import TooLarge
from leadtime.limits import Limits
from leadtime.serving.batching import Batches
from leadtime.serving.calls import THREADS, count_rows
from leadtime.tables import reading
from leadtime.tables.requests import limits_of
from leadtime.tables.rows.reader import RowReader
from leadtime_models import RawRows, TableModel
from leadtime_models.notices import Notice
from leadtime_models.table.explaining import Explanation
from leadtime_models.table.model import Prediction

# Work within these takes a few milliseconds at most, so it stays on the event loop: in a thread it
# would take half as long again, and parsing holds the GIL wherever it is done.
_SMALL_BODY_BYTES = 256 * 1024
_SMALL_NUMBERS_BYTES = 512 * 1024  # plain numbers parse that much faster
_SHARED_ROWS = 32
_SHARED_WEIGHT_BYTES = 64 * 2**20  # rows times the model's size
_SMALL_SECONDS = 0.015  # at the model's last pace: its size says too little, as deep trees are far slower
_BRIEF_LEVELS = 9

_ROWS_FOR_THREADS = 16_384

# An explained row costs hundreds of predictions, so these take a minute or two.
_MOST_EXPLAINED_ROWS, _MOST_EXPLAINED_INPUTS = 100_000, 10_000_000
_EXPLAINING_BYTES_A_ROW, _ROWS_EXPLAINED_AT_ONCE = 32 * 1024, 1024

_BYTES_AN_INPUT = 8
# A cell's peak: its number in the answer, and its text or bytes in each copy made on the way out.
TEXT_CELL_BYTES, BINARY_CELL_BYTES = 80, 40


@dataclass(slots=True)
class Question:
    """What a request asks, and how to word the answer."""

    rows: RawRows | pa.Table
    reply: Callable[[Prediction], Response]
    levels: Sequence[float] = ()
    warnings: list[Notice] = field(default_factory=list)  # from reading
    cell_bytes: int = TEXT_CELL_BYTES

    def __len__(self) -> int:
        return _count(self.rows)


def _count(rows: RawRows | pa.Table) -> int:
    return len(rows.numbers) if isinstance(rows, RawRows) else len(rows)


def explained(model: TableModel, rows: RawRows | pa.Table, limits: Limits, cell_bytes: int) -> Explanation:
    count, features = _count(rows), len(model.features)
    if count > (most := min(_MOST_EXPLAINED_ROWS, _MOST_EXPLAINED_INPUTS // features)):
        raise TooLarge(
            f"This version explains up to {most:,} rows a call, not {count:,}. Send them in parts."
        )
    cells = count * len(model.targets) * (1 + features)
    limits.check_size("max_cells", cells, "The number of cells in the reply")
    working_bytes = min(count, _ROWS_EXPLAINED_AT_ONCE) * _EXPLAINING_BYTES_A_ROW
    reserve(working_bytes + cells * cell_bytes, f"An explanation of {cells:,} cells")
    return model.explain(rows, partial(reserve, 0, ""))  # which stops it if the caller has hung up


def is_small(body: bytes, reader: RowReader) -> bool:
    most = _SMALL_NUMBERS_BYTES if reader.only_numbers else _SMALL_BODY_BYTES
    return len(body) <= most and not reading.is_compressed(body)


def is_brief(body: bytes, levels: Sequence[float]) -> bool:
    """For a body of text."""
    return (
        len(body) <= _SMALL_NUMBERS_BYTES and len(levels) <= _BRIEF_LEVELS and not reading.is_compressed(body)
    )


async def answer(
    request: Request, model: TableModel, read: Callable[[], Question], small: bool, brief: bool = False
) -> Response:
    """`small` says whether `read` is quick, and `brief` that all of the work takes milliseconds."""
    batches: Batches = request.scope["app"].state.batches
    question = read() if small else None
    if question is not None and len(question) <= min(_SHARED_ROWS, _SHARED_WEIGHT_BYTES / model.nbytes):
        if not isinstance(question.rows, RawRows):
            return _predict(request, model, question)
        return _reply(request, question, await batches.predict(model, question.rows, question.levels))

    def timed() -> tuple[Response, float]:
        asked, start = read() if question is None else question, time.thread_time()
        return _predict(request, model, asked), (time.thread_time() - start) / max(len(asked), 1)

    if not brief:
        return (await in_thread(timed))[0]
    async with batches.turn(model):
        if question and len(question) * batches.seconds_a_row.get(model, math.inf) <= _SMALL_SECONDS:
            await asyncio.sleep(0)  # with the turn, so that other requests pass between two of these
            response, batches.seconds_a_row[model] = timed()
        else:
            response, batches.seconds_a_row[model] = await in_thread(timed)
        return response


def _predict(request: Request, model: TableModel, question: Question) -> Response:
    cells = len(question) * len(model.targets) * (1 + len(question.levels))
    if question.levels:
        limits_of(request).check_size("max_cells", cells, "The number of cells in the reply")
    inputs = len(question) * len(model.features)
    reserve(inputs * _BYTES_AN_INPUT + cells * question.cell_bytes, f"A reply of {cells:,} cells")
    threads = THREADS if len(question) >= _ROWS_FOR_THREADS else 1
    return _reply(request, question, model.predict(question.rows, question.levels, threads))


def _reply(request: Request, question: Question, prediction: Prediction) -> Response:
    prediction.warnings[:0] = question.warnings
    count_rows(request, len(question))
    return question.reply(prediction)
