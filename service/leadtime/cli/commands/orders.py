"""`leadtime orders`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import FILE, output_option, read_options, version_option

if TYPE_CHECKING:
    from leadtime.client import Client


@click.command()
@click.argument("model")
@click.argument("stock", type=FILE, required=False)
@click.option(
    "--service-level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    help="The chance that the stock lasts.",
)
@click.option("--lead-time", type=int, help="Steps to cover, unless STOCK says.  [default: the horizon]")
@click.option("--target", help="Which of the model's targets.  [default: the first]")
@click.option("--future", type=FILE, help="The columns known in advance.  [default: the model's plan]")
@version_option
@output_option
@read_options
@connected
def orders(client: Client, model: str, output: Path | None, as_json: bool, **options: Any) -> None:
    """Make an order sheet.

    STOCK has the id columns, and any of lead_time (in steps), on_hand and on_order.
    """
    from leadtime.cli import show

    if output and not as_json:
        show.saved(output, client.save_orders(output, model, **options))
        return
    from leadtime.cli.output import emit

    emit(client.orders(model, **options), output, as_json)
