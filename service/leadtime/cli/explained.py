"""An explained forecast on the screen: each mean as the sum of its parts."""

from collections.abc import Sequence
from itertools import groupby
from math import floor, log10
from typing import Any

from leadtime.cli import show

_DIGITS = 4  # of the largest mean; every part gets as many decimals


def show_explained(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """A table for each target and series. Parts that are 0 in all of its rows are left out."""
    targets = [name for name in columns if f"{name}:base" in columns]
    keys, is_totals = list(columns[: columns.index(targets[0])]), columns[-1] == "last_step"
    ids, labels = ([], keys + list(columns[-2:])) if is_totals else (keys[:-1], keys[-1:])
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    for target in targets:
        parts = columns[columns.index(f"{target}:base") : columns.index(f"{target}:other") + 1]
        for id_, run in groupby(records, lambda record: [f"{name} {record[name]}" for name in ids]):
            own = list(run)
            largest = max(abs(record[target]) for record in own) or 1
            decimals = max(_DIGITS - 1 - floor(log10(largest)), 0)
            shown = [name for name in parts[1:] if any(round(record[name], decimals) for record in own)]
            show.line(", ".join([target, *id_]), "bold")
            show.table(
                [*labels, "forecast", "= base", *(name.removeprefix(f"{target}:") for name in shown)],
                (
                    [*(record[name] for name in labels)]
                    + [show.Figure(f"{record[name]:,.{decimals}f}") for name in (target, parts[0])]
                    + [_signed(record[name], decimals) for name in shown]
                    for record in own
                ),
            )
            show.line("")


def _signed(value: float, decimals: int) -> show.Figure:
    return show.Figure(f"{value:+,.{decimals}f}" if round(value, decimals) else "")
