"""`leadtime predict`, `forecast` and `evaluate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.terminal.connection import connected
from leadtime.terminal.options import FILE, answer_options, names_option, read_options, version_option

if TYPE_CHECKING:
    from leadtime.client import Client
    from leadtime.client.shapes import ReadOptions

EXIT_NO_SKILL = 5


@click.command()
@click.argument("model")
@click.argument("file", type=FILE)
@names_option("--keep", help="Columns of FILE to put beside the predictions, such as its ids.")
@answer_options
@read_options
@connected
def predict(
    client: Client,
    model: str,
    file: Path,
    keep: tuple[str, ...],
    quantiles: list[float] | None,
    output: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Predict each row of FILE with a table model."""
    from leadtime.terminal import show

    if output and not (keep or as_json):  # the service writes the file, which saves importing pandas
        show.saved(output, client.save_predictions(output, model, file, quantiles=quantiles or (), **options))
        return
    from leadtime.terminal.output import emit

    answers = client.predict(model, file, quantiles=quantiles or (), **options)
    if keep:
        from leadtime.terminal.kept_columns import with_kept_columns

        answers = with_kept_columns(answers, file, keep, options["read"])
    emit(answers, output, as_json)


@click.command()
@click.argument("model")
@click.option("--future", type=FILE, help="The columns known in advance, for the steps ahead.")
@click.option("--history", type=FILE, help="Rows since the training data ended.")
@click.option("--horizon", type=int, help="Fewer steps than the model was trained for.")
@click.option("--series", multiple=True, help="Only this series; commas join several id columns. Repeatable.")
@click.option("--totals", is_flag=True, help="Give each series' sum over the horizon.")
@answer_options
@read_options
@connected
def forecast(
    client: Client, model: str, series: tuple[str, ...], output: Path | None, as_json: bool, **options: Any
) -> None:
    """Forecast with a series model."""
    from leadtime.terminal import show

    ids: list[Any] = list(series)
    if ids:
        columns = client.version(model, options["version"])["spec"]["series"]
        if isinstance(columns, list) and len(columns) > 1:
            ids = [text.split(",", len(columns) - 1) for text in series]
    if output and not (options["totals"] or as_json):
        show.saved(output, client.save_forecast(output, model, series=ids or None, **options))
        return
    from leadtime.terminal.output import emit

    emit(client.forecast(model, series=ids or None, **options), output, as_json)


@click.command()
@click.argument("model")
@click.argument("file", type=FILE)
@version_option
@read_options
@connected
def evaluate(
    client: Client, model: str, file: Path, version: str | None, read: ReadOptions, as_json: bool
) -> None:
    """Score a version on the actual values in FILE."""
    from leadtime.terminal import show

    result = client.evaluate(model, file, version=version, read=read)
    if as_json:
        show.as_json(result)
    else:
        show.scores(result["verdict"], result["metrics"], result["baselines"])
        drifted = [item["feature"] for item in result["drift"] if item["drifted"]]
        click.echo()
        show.line(f"Drifted from training: {', '.join(drifted)}." if drifted else "No feature has drifted.")
    if not result["verdict"]["beats_baselines"]:
        raise SystemExit(EXIT_NO_SKILL)
