"""Writes options.md from the schemas. Run `python docs/write_options.py` after changing one."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from leadtime.forecasting.schemas import ForecastRequest
from leadtime.jobs.kind import JobRequest
from leadtime.jobs.kinds.search import SearchRequest
from leadtime.limits import Limits
from leadtime.settings import Settings
from leadtime.tables.options import ReadQuery
from leadtime_models.data.spec import Validation
from leadtime_models.learners.spec import Training
from leadtime_models.workflows.backtest.plan import FoldOptions

PAGE = Path(__file__).with_name("options.md")
TEMPLATE = """\
<!-- Written by docs/write_options.py from the schemas. -->
# Options and settings

## The spec

The body of `train`, beside its `table` and the [`estimator`](kinds.md). Only `target` is required.

{spec}

### `validation`

The latest rows are held out. Give one of the first three.

{validation}

### `training`

Defaults depend on the [kind](kinds.md), and a version's `spec` shows them.

{training}

### A backtest also takes

{backtest}

### A search also takes

{search}

## A forecast

Beside the tables [`history`, `future` and `lead_times`](series.md#forecasts):

{forecast}

## Reading a file

Query parameters, or `read` in the client.

{reading}

## Settings

{settings}

### Limits

Too much data is a 413, an option that asks for too much is a 422, and a full queue is a 429.

{limits}
"""


def page() -> str:
    return TEMPLATE.format(
        spec=_table(JobRequest, without=("estimator", "training", "validation")),
        validation=_table(Validation),
        training=_table(Training),
        backtest=_table(FoldOptions),
        search=_table(SearchRequest, without=JobRequest.model_fields),
        forecast=_table(ForecastRequest),
        reading=_table(ReadQuery),
        settings=_table(Settings, without=("limits",), variables=True),
        limits=_table(Limits, variables=True),
    )


def _table(schema: type[BaseModel], without: Collection[str] = (), variables: bool = False) -> str:
    """Members with nothing to say but their name share the last row."""
    meanings = {
        f"`LEADTIME_{name.upper()}`" if variables else f"`{field.alias or name}`": _meaning(field)
        for name, field in schema.model_fields.items()
        if name not in without
    }
    rows = [f"| {name} | {meaning} |" for name, meaning in meanings.items() if meaning]
    if plain := [name for name, meaning in meanings.items() if not meaning]:
        rows.append(f"| {', '.join(plain)} | |")
    return "\n".join(["| Name | Meaning |", "|---|---|", *rows])


def _meaning(field: FieldInfo) -> str:
    description = field.description or ""
    choices = [f"`{choice}`" for choice in _choices(field.annotation)]
    sentences = [description]
    if not all(choice in description for choice in choices):
        sentences.insert(0, f"{', '.join(choices[:-1])} or {choices[-1]}.")
    if isinstance(field.default, str | int | float) and field.default:
        sentences.append(f"Default: {_spelt(field.default)}.")
    return " ".join(filter(None, sentences))


def _choices(annotation: Any) -> list[str]:
    options = (annotation, *get_args(annotation))
    return [choice for option in options if get_origin(option) is Literal for choice in get_args(option)]


def _spelt(default: str | float) -> str:
    if isinstance(default, str):
        return f"`{default}`"
    return f"{default / 2**20:,.0f} MiB" if default % 2**20 == 0 else f"{default:,.12g}"


if __name__ == "__main__":
    PAGE.write_text(page())
