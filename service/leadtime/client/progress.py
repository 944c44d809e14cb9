"""A job's progress bar, on standard error or in a notebook."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from leadtime.client.shapes import Job


@contextmanager
def progress_bar(enabled: bool) -> Iterator[Callable[[Job], None]]:
    """Gives the function that shows a job's state. Draws nothing into a pipe or a log file."""
    console = Console(stderr=True)
    hidden = not (enabled and (console.is_terminal or console.is_jupyter))
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("", total=None)

        def show(job: Job) -> None:
            step = job["progress"] or {"stage": job["status"], "done": None, "total": None}
            count = f" {step['done']}/{step['total']}" if step["total"] and step["done"] else ""
            description = f"{job['model']}: {step['stage']}{count}"
            bar.update(task, description=description, completed=step["done"] or 0, total=step["total"])

        yield show
