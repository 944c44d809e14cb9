"""`leadtime demo`: a throwaway service with a model in it."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

HOST = "127.0.0.1"
MODEL = "demand"


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free one."
)
def demo(port: int) -> None:
    """Start a service, train on generated sales and forecast."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="leadtime-demo-") as folder:
        port = _free(port)
        with _service(Path(folder), port) as process:
            _tour(f"http://{HOST}:{port}", Path(folder))
            process.wait()


def _free(port: int) -> int:
    # Checked first, or the demo would train on whichever service holds the port.
    try:
        with socket.create_server((HOST, port)) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        raise click.UsageError(f"Port {port} is not free. Choose another with --port.") from error


@contextmanager
def _service(folder: Path, port: int) -> Iterator[subprocess.Popen[bytes]]:
    # None of the user's settings apply: the demo must not touch a real database.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LEADTIME_")}
    command = [sys.executable, "-m", "leadtime", "serve", "--host", HOST, "--port", str(port)]
    log = folder / "service.log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
    try:
        while not _is_listening(port):
            if process.poll() is not None:
                raise click.ClickException(f"The service did not start:\n{log.read_text()}")
            time.sleep(0.05)
        yield process
    finally:
        process.terminate()
        process.wait()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _tour(url: str, folder: Path) -> None:
    from leadtime.cli import show
    from leadtime.cli.connection import printed_warnings
    from leadtime.cli.output import emit
    from leadtime.cli.samples.sales import HORIZON, STORES, WEEKS, generate_sales
    from leadtime.client import Client

    sales, future = generate_sales()
    future.to_csv(folder / "future.csv", index=False)
    show.line(f"Training on generated sales: {len(STORES)} stores, {WEEKS} weeks, prices and promotions.")
    click.echo()
    with Client(url) as client, printed_warnings():
        version = client.train(
            MODEL, sales, target="units", series="store", horizon=HORIZON, known_future=["promo", "price"]
        )
        show.version(version)
        click.echo()
        emit(client.forecast(MODEL, future=future, series=STORES[:1]), None, as_json=False)
    click.echo()
    show.line(f"Dashboard: {url}/#/models/{MODEL}/versions/1", "bold")
    show.line(f"Its Forecast tab takes the planned promotions: {folder / 'future.csv'}")
    show.line("Ctrl+C stops the service and deletes its data.")
