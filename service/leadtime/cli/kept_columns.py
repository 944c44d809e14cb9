"""Columns of an input file, put beside its predictions."""

from pathlib import Path

import click
import pandas as pd

from leadtime.client.shapes import ReadOptions
from leadtime.errors import Problem
from leadtime.limits import Limits
from leadtime.tables import options
from leadtime.tables.expected import Expected
from leadtime.tables.reading import UNKNOWN, read_table
from leadtime_models.errors import InputError


def with_kept_columns(
    answers: pd.DataFrame, file: Path, names: tuple[str, ...], read: ReadOptions
) -> pd.DataFrame:
    """The file goes through the service's own reader, so that the same rows are skipped."""
    kept = list(dict.fromkeys(names))
    expected = Expected(dict.fromkeys(kept, "id"), ignore_others=True)
    how = options.ReadOptions(options.ReadQuery(**read), expected)
    try:
        table = read_table(file.read_bytes(), UNKNOWN, how, Limits()).table
    except (InputError, Problem) as error:
        raise _refusal(str(error)) from error
    for name in kept:
        if name not in table.column_names:
            raise _refusal(f"{file} has no column {name!r}.")
        if name in answers:
            raise _refusal(f"the predictions have a column {name!r} too.")
    if len(table) != len(answers):
        raise _refusal(f"{file} has {len(table):,} rows here, but the service read {len(answers):,}.")
    joined: pd.DataFrame = table.select(kept).to_pandas().join(answers)
    joined.attrs = answers.attrs
    return joined


def _refusal(message: str) -> click.BadParameter:
    return click.BadParameter(message, param_hint="--keep")
