"""`leadtime serve`"""

import click

from leadtime.cli.startup import configured, leave_blocks_on_signals


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs keys.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option("--processes", type=click.IntRange(min=1), default=1, show_default=True, help="API processes.")
@click.option(
    "--workers",
    type=click.IntRange(min=0),
    default=1,
    show_default=True,
    help="Training workers. 0 runs the API alone.",
)
def serve(host: str, port: int, processes: int, workers: int) -> None:
    """Migrate, then run the API and its training workers.

    Settings are LEADTIME_* variables. LEADTIME_DATABASE_URL defaults to sqlite:///leadtime.db.
    """
    leave_blocks_on_signals()
    from leadtime.server import run_service

    with configured() as settings:
        run_service(settings, host, port, processes, workers)
