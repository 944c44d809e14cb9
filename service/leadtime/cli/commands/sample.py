"""`leadtime sample`."""

from importlib import import_module
from pathlib import Path

import click

SAMPLES = ("sales", "orders", "load", "returns")  # each is a file of samples/ with `tables()`


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option(
    "--of",
    "name",
    type=click.Choice(SAMPLES),
    default="sales",
    show_default=True,
    help="Weekly sales, order lines, hourly load or monthly returns.",
)
def sample(folder: Path, name: str) -> None:
    """Write generated CSV files to try things on."""
    tables = import_module(f"leadtime.cli.samples.{name}").tables()
    files = {folder / f"{stem}.csv": frame for stem, frame in tables.items()}
    contents = {path: frame.to_csv(index=False).encode() for path, frame in files.items()}
    if taken := [path for path in files if path.exists() and path.read_bytes() != contents[path]]:
        raise click.UsageError(f"{taken[0]} exists already, with other rows. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, frame in files.items():
        path.write_bytes(contents[path])
        click.echo(f"{path}: {len(frame):,} rows of {', '.join(frame.columns)}")
