"""`leadtime sample`."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def sample(folder: Path) -> None:
    """Write generated sales.csv and future.csv to try things on."""
    from leadtime.cli.sales import generate_sales

    paths = [folder / "sales.csv", folder / "future.csv"]
    if taken := [path for path in paths if path.exists()]:
        raise click.UsageError(f"{taken[0]} exists already. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, frame in zip(paths, generate_sales(), strict=True):
        frame.to_csv(path, index=False)
        click.echo(f"{path}: {len(frame):,} rows of {', '.join(frame.columns)}")
