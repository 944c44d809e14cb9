"""The steps that every route which runs a model shares."""

import asyncio
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from fastapi import Request

from leadtime.errors import Invalid
from leadtime.names import CHAMPION, NAME_PATTERN, NAME_RULE
from leadtime.observability.layer import MODEL_KEY, ROWS_KEY
from leadtime.serving.cache import Loaded, Predictors
from leadtime.serving.rows.reader import RowReader
from leadtime_models import TableModel

_NAME = re.compile(NAME_PATTERN)

_BULK_BYTES = 2 * 2**20

T = TypeVar("T")


class Threads:
    """Few, which bounds the memory that work takes and its share of the GIL. Large bodies have their own,
    so that other requests never wait behind them."""

    def __init__(self) -> None:
        self.ordinary = ThreadPoolExecutor(4, thread_name_prefix="predict")
        self.bulk = ThreadPoolExecutor(2, thread_name_prefix="predict-bulk")


async def loaded_version(request: Request) -> Loaded:
    """The version that the path names: the champion, if it names only a model."""
    scope = request.scope
    parameters = scope["path_params"]
    for part, value in parameters.items():
        if not _NAME.fullmatch(value):
            raise Invalid(f"The {part} in the path must be {NAME_RULE}.", ("path", part))
    predictors: Predictors = scope["app"].state.predictors
    loaded = await predictors.get(parameters["name"], parameters.get("ref", CHAMPION))
    scope[MODEL_KEY] = loaded.name
    return loaded


async def table_version(request: Request) -> tuple[Loaded, TableModel, RowReader]:
    loaded = await loaded_version(request)
    if loaded.reader is None or not isinstance(loaded.model, TableModel):
        raise Invalid(
            f"Version {loaded.number} of {loaded.name!r} is a series model: it has a horizon. "
            f"Call POST /v1/models/{loaded.name}/versions/{loaded.number}/forecast.",
            ("path", "name"),
        )
    return loaded, loaded.model, loaded.reader


def count_rows(request: Request, rows: int) -> None:
    request.scope[ROWS_KEY] = rows


async def run(request: Request, small: bool, work: Callable[[], T]) -> T:
    """Do small work on the event loop, since a thread hop would cost more than the work."""
    if small:
        return work()
    threads: Threads = request.scope["app"].state.threads
    length = request.headers.get("content-length", "0")
    is_bulk = int(length) > _BULK_BYTES or "transfer-encoding" in request.headers
    pool = threads.bulk if is_bulk else threads.ordinary
    return await asyncio.get_running_loop().run_in_executor(pool, copy_context().run, work)
