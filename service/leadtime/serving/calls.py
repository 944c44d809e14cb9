"""The steps that every route which runs a model shares."""

import os
import re
from collections.abc import Callable
from typing import TypeVar

from fastapi import Request

from leadtime.budget import in_thread
from leadtime.errors import Invalid
from leadtime.names import CHAMPION, NAME_PATTERN, NAME_RULE
from leadtime.observability.layer import MODEL_KEY, ROWS_KEY
from leadtime.serving.cache import Loaded, Predictors
from leadtime.tables.rows.reader import RowReader
from leadtime_models import TableModel

THREADS = min(os.cpu_count() or 1, 4)  # for one large request
_NAME = re.compile(NAME_PATTERN)

T = TypeVar("T")


async def loaded_version(request: Request, as_trained: bool = False) -> Loaded:
    """The version that the path names: the champion, if it names only a model."""
    scope = request.scope
    parameters = scope["path_params"]
    for part, value in parameters.items():
        if not _NAME.fullmatch(value):
            raise Invalid(f"The {part} in the path must be {NAME_RULE}.", ("path", part))
    predictors: Predictors = scope["app"].state.predictors
    find = predictors.as_trained if as_trained else predictors.get
    loaded = await find(parameters["name"], parameters.get("ref", CHAMPION))
    scope[MODEL_KEY] = loaded.name
    return loaded


async def table_version(request: Request) -> tuple[Loaded, TableModel, RowReader]:
    loaded = await loaded_version(request, as_trained=True)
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
    return work() if small else await in_thread(work)
