"""Finding columns by name."""

import difflib
from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa

from leadtime_models.errors import InputError, listing


def bind_names(wanted: Sequence[str], given: Sequence[str], loc: Sequence[str | int] = ()) -> list[int]:
    """Where each wanted name is among the given ones: exactly, or else but for case and outer spaces."""
    found = find_names(wanted, given, loc)
    missing = [name for name, place in zip(wanted, found, strict=True) if place is None]
    if missing:
        unused = (
            [name for place, name in enumerate(given) if place not in set(found)] if len(given) < 500 else []
        )
        raise InputError(_missing_message(missing, unused, given), loc)
    return [place for place in found if place is not None]


def find_names(
    wanted: Sequence[str], given: Sequence[str], loc: Sequence[str | int] = ()
) -> list[int | None]:
    """As `bind_names`, with None for a name that is absent."""
    exact: dict[str, list[int]] = defaultdict(list)
    loose: dict[str, list[int]] = defaultdict(list)
    spoken_for = set(wanted)
    for place, name in enumerate(given):
        exact[name].append(place)
        if name not in spoken_for:
            loose[name_key(name)].append(place)
    found: list[int | None] = []
    for name in wanted:
        places = exact.get(name) or loose.pop(name_key(name), [])
        if len(places) > 1:
            repeats = listing(given[place] for place in places)
            raise InputError(f"Column {name!r} is given more than once ({repeats}). Keep one of them.", loc)
        found.append(places[0] if places else None)
    return found


def select(table: pa.Table, wanted: Sequence[str]) -> pa.Table:
    """The wanted columns, in that order and under those names."""
    return table.select(bind_names(wanted, table.column_names)).rename_columns(list(wanted))


def name_key(name: str) -> str:
    """Equal for names that differ only in case and outer spaces."""
    return name.strip().casefold()


def _missing_message(missing: list[str], unused: list[str], given: Sequence[str]) -> str:
    subject = f"Column {listing(missing)} is" if len(missing) == 1 else f"Columns {listing(missing)} are"
    close = difflib.get_close_matches(missing[0][:80], [name[:80] for name in unused], n=1)
    hint = f" Is {close[0]!r} a misspelling of {missing[0]!r}?" if close else ""
    return f"{subject} missing. The table has {listing(given, 12) or 'no columns'}.{hint}"
