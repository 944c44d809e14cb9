"""`leadtime actuals`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import FILE, output_option, read_options

if TYPE_CHECKING:
    from leadtime.client import Client


@click.command()
@click.argument("model")
@click.argument("file", type=FILE, required=False)
@click.option(
    "--mode", type=click.Choice(["replace", "append"]), help="For order lines that share stored times."
)
@click.option("--through", help="The last day that FILE covers, where its last days had no rows.")
@click.option("--take-back", type=int, metavar="REVISION", help="Undo one post.")
@click.option("--rows", is_flag=True, help="Show the posted rows.")
@output_option
@read_options
@connected
def actuals(
    client: Client,
    model: str,
    file: Path | None,
    take_back: int | None,
    rows: bool,
    output: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Post FILE as MODEL's actuals, or list the posts."""
    from leadtime.cli import show

    if sum([file is not None, take_back is not None, bool(rows or output)]) > 1:
        raise click.UsageError("Give only one of FILE, --take-back and --rows.")
    if file is not None:
        posted = client.post_actuals(model, file, **options)
        counts = f"{posted['added']:,} rows added, {posted['changed']:,} changed"
        show.outcome(
            posted, f"Revision {posted['revision']}: {counts}. The data end at {posted['data_end']}.", as_json
        )
    elif rows or output:
        from leadtime.cli.output import emit

        emit(client.actuals(model), output, as_json)
    else:
        if take_back is not None:
            client.take_back(model, take_back)
        show.items(
            client.revisions(model),
            ["revision", "rows", "added", "changed", "data_end", "created_at"],
            as_json,
        )
