"""Options that several commands share."""

import functools
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import Command

if TYPE_CHECKING:
    from leadtime.client import Client


class _Table(click.Path):
    """A file, `dataset:ID` or `source:NAME:SQL`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        match str(value).split(":", 2):
            case ["dataset", dataset_id]:
                return {"dataset": dataset_id}
            case ["source", name, query]:
                return {"source": name, "query": query}
        return super().convert(value, param, ctx)


FILE = _Table(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
OUTPUT_SUFFIXES = (".csv", ".parquet", ".arrow")


def _given(arguments: dict[str, Any], *names: str) -> dict[str, Any]:
    """Takes these options out of the arguments, and keeps the ones that were set."""
    values = {name: arguments.pop(name) for name in names}
    return {k: list(v) if isinstance(v, tuple) else v for k, v in values.items() if v not in (None, ())}


def _split_names(
    _context: click.Context, _parameter: click.Parameter, texts: tuple[str, ...]
) -> tuple[str, ...]:
    """A comma before a space is part of a name, as in "Sales, EUR"."""
    return tuple(name for text in texts for name in re.split(r",(?! )", text) if name)


def names_option(*declarations: str, help: str) -> Callable[[Command], Command]:
    """An option that may be repeated, or list its names with commas between."""
    return click.option(*declarations, multiple=True, callback=_split_names, metavar="NAME,...", help=help)


def read_options(command: Command) -> Command:
    """Passes `read`: how to settle what a file leaves ambiguous."""

    @click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2027.")
    @click.option("--decimal", type=click.Choice(["comma", "point"]), help="How to read 1,234.")
    @click.option("--sheet", help="The workbook's sheet.")
    @click.option("--header-row", type=int, help="The row that names the columns.")
    @click.option("--encoding", help="A CSV file's text encoding, such as windows-1250.")
    @click.option("--missing", multiple=True, help="A spelling of an empty cell, such as -200. Repeatable.")
    @click.option(
        "--type", multiple=True, metavar="COLUMN:TYPE", help="category, number or time. Repeatable."
    )
    @functools.wraps(command)
    def run(*positional: Any, **arguments: Any) -> None:
        read = _given(
            arguments, "date_order", "decimal", "sheet", "header_row", "encoding", "missing", "type"
        )
        command(*positional, read=read, **arguments)

    return run


def parse_object(
    _context: click.Context, _parameter: click.Parameter, text: str | None
) -> dict[str, Any] | None:
    if text is None:
        return None
    try:
        spec = json.loads(Path(text[1:]).read_bytes() if text.startswith("@") else text)
    except (OSError, ValueError) as error:
        raise click.BadParameter(str(error)) from error
    if not isinstance(spec, dict):
        raise click.BadParameter("give a JSON object.")
    return spec


def _parse_aggregate(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> str | dict[str, str] | None:
    if text is None or ":" not in text:
        return text
    return {
        name: how
        for name, _, how in (part.rpartition(":") for part in _split_names(context, parameter, (text,)))
    }


def _level(text: str) -> list[str]:
    return [name for name in text.split(",") if name]


def spec_options(command: Command) -> Command:
    """Passes `spec`: the training body, from --spec with the named options laid over it."""

    @names_option("--target", help="The columns to predict.")
    @names_option("--time", help="The column that orders rows, or a date and a time of day.")
    @names_option("--series", help="The columns that name a series.")
    @click.option("--horizon", type=int, help="Steps ahead. Makes a series model, which answers `forecast`.")
    @names_option("--known-future", help="Features known in advance.")
    @names_option("--static", help="Features that are constant per series.")
    @click.option(
        "--group",
        "groups",
        multiple=True,
        metavar="COLUMNS",
        callback=lambda _, __, texts: [_level(text) for text in texts] or None,
        help="A level to forecast by, such as state,category; '' is the total. Repeatable.",
    )
    @names_option("--features", "--feature", "features", help="The input columns.  [default: all]")
    @click.option("--frequency", help="A pandas alias, such as D.  [default: inferred]")
    @click.option(
        "--aggregate",
        callback=_parse_aggregate,
        metavar="sum|mean|COLUMN:HOW,...",
        help="Make the rows of one step into one, as for order lines.",
    )
    @click.option("--missing-rows", type=click.Choice(["zero", "gap"]), help="What a step with no row means.")
    @click.option("--through", help="The last time that the file covers, if its last row is earlier.")
    @click.option("--weight", help="A column of row weights. For series, 0 marks a stock-out.")
    @click.option("--timezone", help="The zone of local times, such as Europe/Paris.")
    @click.option("--holidays", help="A country code, such as GB.")
    @names_option("--benchmark", help="A column with the forecast to beat; one for each target.")
    @click.option("--target-span", type=int, help="How many times a table's target covers, from its row on.")
    @click.option("--kind", help="The kind of model.  [default: ensemble]")
    @click.option("--spec", default="{}", callback=parse_object, help="Any other members, as JSON or @FILE.")
    @functools.wraps(command)
    def run(*positional: Any, spec: dict[str, Any], kind: str | None, **arguments: Any) -> None:
        roles = ("target", "time", "series", "horizon", "known_future", "static", "features")
        spec |= _given(arguments, *roles, "frequency", "timezone", "holidays", "benchmark", "target_span")
        spec |= _given(arguments, "aggregate", "missing_rows", "through", "weight")
        if groups := arguments.pop("groups"):
            spec["groups"] = groups
        if kind:
            spec["estimator"] = {**spec.get("estimator", {}), "kind": kind}
        if "target" not in spec:
            raise click.UsageError("Name the column to predict with --target.")
        command(*positional, spec=spec, **arguments)

    return run


def _parse_levels(
    _context: click.Context, _parameter: click.Parameter, text: str | None
) -> list[float] | None:
    try:
        return None if text is None else [float(level) for level in text.split(",")]
    except ValueError as error:
        raise click.BadParameter("give numbers with commas between, such as 0.1,0.9.") from error


def check_output(_context: click.Context, _parameter: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in OUTPUT_SUFFIXES:
        raise click.BadParameter(f"the name must end in {', '.join(OUTPUT_SUFFIXES)}.")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}.")
    return path


def output_option(command: Command) -> Command:
    help = "A .csv, .parquet or .arrow file."
    return click.option("-o", "--output", type=OUTPUT, callback=check_output, help=help)(command)


def answer_options(command: Command) -> Command:
    """Passes `version`, `quantiles` and `output`."""
    quantiles = click.option(
        "--quantiles", callback=_parse_levels, metavar="0.1,0.9", help="The levels to give."
    )
    return version_option(quantiles(output_option(command)))


def series_option(command: Command) -> Command:
    help = "Only this series; commas join several id columns. Repeatable."
    return click.option("--series", multiple=True, help=help)(command)


def series_ids(
    client: "Client", model: str, given: tuple[str, ...], version: str | None, by: list[str] | None = None
) -> list[Any] | None:
    """The `series` member of a forecast, from --series."""
    columns = client.version(model, version)["spec"]["series"] if given and by is None else by
    if isinstance(columns, list) and len(columns) > 1:
        return [text.split(",", len(columns) - 1) for text in given]
    return list(given) or None


def forecast_options(command: Command) -> Command:
    """Passes the members of a forecast, for `forecast` and `issue` alike."""
    options = (
        click.option(
            "--future", type=FILE, help="The columns known in advance.  [default: the model's plan]"
        ),
        click.option("--history", type=FILE, help="Rows since the data ended, for this forecast alone."),
        click.option("--horizon", type=int, help="Fewer steps than the model was trained for."),
        series_option,
        click.option("--totals", is_flag=True, help="Give each series' sum over its steps."),
        click.option("--lead-times", type=FILE, help="The id columns and `steps`, for each series' total."),
        click.option("--start", help="Only the steps from this time on."),
        click.option("--end", help="Only the steps up to this time. A date lasts all day."),
        click.option("--through", help="The last time that --history covers, if its last row is earlier."),
        click.option(
            "--by",
            metavar="COLUMNS",
            callback=lambda _, __, text: text if text is None else _level(text),
            help="Forecast one level of the model's groups: state,category. For the total, give ''.",
        ),
        click.option("--explain", is_flag=True, help="Add the parts that each forecast is the sum of."),
        click.option("--revision", type=int, help="Use the actuals only up to this one."),
        answer_options,
    )
    for option in reversed(options):
        command = option(command)
    return command


def version_option(command: Command) -> Command:
    return click.option("--version", help="A number, an alias or latest.  [default: champion]")(command)
