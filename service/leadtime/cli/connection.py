"""What every command that calls the service shares: its address, its key, and the exit codes."""

import functools
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

EXIT_JOB_FAILED = 1
EXIT_REFUSED = 3  # click uses 2 for a wrong command line
EXIT_UNAVAILABLE = 4

Command = Callable[..., None]


@contextmanager
def printed_warnings() -> Iterator[None]:
    """Shows the service's warnings as plain lines, with no Python file and line number."""
    from leadtime.cli import show
    from leadtime.client import LeadtimeWarning

    with warnings.catch_warnings():
        warnings.simplefilter("always", LeadtimeWarning)
        warnings.showwarning = lambda message, *_, **__: show.warning(str(message))
        yield


def connected(command: Command) -> Command:
    """Passes a `Client` as the command's first argument, and turns its errors into exit codes."""

    @click.option("--url", help="The service's address.  [default: LEADTIME_URL, or http://127.0.0.1:8000]")
    @click.option("--json", "as_json", is_flag=True, help="Print JSON in place of tables.")
    @functools.wraps(command)
    def run(url: str | None, **arguments: Any) -> None:
        from leadtime.cli import show
        from leadtime.client import Client, JobError, LeadtimeError

        try:
            with Client(url, retries=3) as client, printed_warnings():
                command(client, **arguments)
        except JobError as error:
            show.error(error.detail)
            raise SystemExit(EXIT_JOB_FAILED) from error
        except LeadtimeError as error:
            show.error(error.detail + (" Put the key in LEADTIME_API_KEY." if error.status == 401 else ""))
            is_down = error.status is None or error.status == 429 or error.status >= 500
            raise SystemExit(EXIT_UNAVAILABLE if is_down else EXIT_REFUSED) from error

    return run
