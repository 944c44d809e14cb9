"""`leadtime schedule`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leadtime.cli.connection import connected
from leadtime.cli.options import (
    FILE,
    parse_object,
)
from leadtime.cli.training import with_members

if TYPE_CHECKING:
    from leadtime.client import Client


@click.command()
@click.argument("model")
@click.option("--cron", help="Sets the whole schedule, such as '0 6 * * MON'.")
@click.option("--timezone", help="The zone whose clock it follows.  [default: UTC]")
@click.option("--actuals", type=FILE, metavar="source:NAME:SQL", help="Where each run gets its actuals.")
@click.option("--plan", type=FILE, metavar="source:NAME:SQL", help="Where each run gets its plan.")
@click.option("--retrain", is_flag=True, default=None, help="Retrain whenever there are new actuals.")
@click.option(
    "--forecast", callback=parse_object, help="The members of the forecast to issue, as JSON or @FILE."
)
@click.option("--no-forecast", is_flag=True, help="Issue none.")
@click.option("--run", is_flag=True, help="Start a run now, and wait for it.")
@click.option("--delete", is_flag=True, help="Delete the schedule.")
@connected
def schedule(
    client: Client,
    model: str,
    cron: str | None,
    no_forecast: bool,
    run: bool,
    delete: bool,
    as_json: bool,
    **members: Any,
) -> None:
    """Set, show, run or delete MODEL's schedule."""
    from leadtime.cli import show

    members = with_members({"forecast": None} if no_forecast else {}, **members)
    if any(isinstance(value, Path) for value in members.values()):
        raise click.UsageError("A schedule reads sources, not files. Give source:NAME:SQL.")
    if (members and not cron) or (delete and (cron or run)):
        raise click.UsageError("Give --cron with all of the schedule's options, or --delete alone.")
    if delete:
        client.delete_schedule(model)
        show.outcome({}, f"{model} has no schedule now.", as_json)
        return
    state = client.set_schedule(model, cron, **members) if cron else client.schedule(model)
    if run:
        job = client.run_schedule(model)
        show.outcome(job, f"Run {job['id']} succeeded. {_describe(job['result'] or {})}", as_json)
        return
    last = f" The last, job {state['last_job']}: {state['last_status']}." if state["last_job"] else ""
    show.outcome(state, f"{model} runs at '{state['cron']}', next at {state['next_run']}.{last}", as_json)


def _describe(result: dict[str, Any]) -> str:
    actuals, retrain, forecast = result["actuals"], result["retrain"], result["forecast"]
    sentences = [
        actuals and f"{actuals['added']:,} rows added, {actuals['changed']:,} changed.",
        retrain and f"Retrained, and {'promoted' if retrain['promoted'] else 'not promoted'}.",
        forecast and f"Issued forecast {forecast}.",
    ]
    return " ".join(filter(None, sentences))
