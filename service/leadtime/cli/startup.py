"""What every server-side command does first."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from leadtime.errors import Problem, StartupError

if TYPE_CHECKING:
    from leadtime.settings import Settings


@contextmanager
def configured() -> Iterator["Settings"]:
    """The settings, with logging set up. What the operator can mend ends the command in one plain line."""
    from pydantic import ValidationError

    from leadtime.logs import configure_logging
    from leadtime.settings import Settings

    try:
        settings = Settings()
    except ValidationError as error:
        faults = [
            f"LEADTIME_{str(fault['loc'][-1]).upper()}: {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()
        ]
        raise click.ClickException("\n".join(faults)) from None
    configure_logging(settings)
    try:
        yield settings
    except (StartupError, Problem) as error:
        raise click.ClickException(str(error)) from None


def leave_blocks_on_signals() -> None:
    """Make SIGTERM and Ctrl+C end the command well, by way of its `with` blocks."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
