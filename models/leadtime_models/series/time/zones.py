"""Between instants and what the wall clock of a time zone reads. Both are microseconds since 1970."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import numpy as np

from leadtime_models.errors import InputError
from leadtime_models.series.arrays import Indexes, distinct

if TYPE_CHECKING:
    import pandas as pd

_QUARTER_HOUR = 900_000_000  # clocks change only at such instants
NEVER = np.iinfo(np.int64).min  # NaT: a reading that the clock skipped
# Tried first: many zones agree over a few years, and the populous one is the best guess for the years ahead.
_LIKELY = [
    *("Europe/Berlin", "Europe/London", "Europe/Helsinki", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "America/Halifax", "America/Sao_Paulo", "Australia/Sydney"),
    *("Australia/Adelaide", "Pacific/Auckland"),
]

known_zones = cache(available_timezones)  # each call would open every zone's file


def likeliest_zones() -> list[str]:
    return _LIKELY + sorted(name for name in known_zones() if "/" in name and name not in _LIKELY)


def zone_showing(readings: Indexes, repeated: Indexes) -> str | None:
    """A zone whose clocks show all these, and the `repeated` twice. Any such zone counts them alike."""
    twice = distinct(repeated)[0].view("datetime64[us]").tolist()
    for name in likeliest_zones():
        times = (time.replace(tzinfo=ZoneInfo(name)) for time in twice)
        goes_back = all(time.timestamp() < time.replace(fold=1).timestamp() for time in times)
        if goes_back and NEVER not in to_instants(readings, name, skipped_is_never=True):
            return name
    return None


def check_zone(zone: str) -> None:
    if re.fullmatch(r"[+-]([01]\d|2[0-3]):[0-5]\d", zone):
        return
    try:
        ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        message = f"`timezone` {zone[:80]!r} is not a time zone. Use an IANA name such as Europe/Berlin."
        raise InputError(message, ("timezone",)) from None


def to_wall(instants: Indexes, zone: str) -> Indexes:
    quarters, places = distinct(instants // _QUARTER_HOUR)
    found = quarters * _QUARTER_HOUR
    readings = _index(found).tz_localize("UTC").tz_convert(zone).tz_localize(None)
    return instants + (readings.to_numpy().view(np.int64) - found)[places]


def to_instants(readings: Indexes, zone: str, first: bool = True, skipped_is_never: bool = False) -> Indexes:
    """Of a reading that the clock showed twice, the first or the second time."""
    found, places = distinct(readings)
    instants = _index(found).tz_localize(
        zone, ambiguous=np.full(len(found), first), nonexistent="NaT" if skipped_is_never else "shift_forward"
    )
    return instants.tz_convert(None).to_numpy().view(np.int64)[places]


def to_instants_in_order(readings: Indexes, zone: str, series: Indexes) -> Indexes:
    """A reading that one series has twice at a clock change is both instants, in the rows' own direction."""
    instants = to_instants(readings, zone, skipped_is_never=True)
    later = to_instants(readings, zone, first=False, skipped_is_never=True)
    rows = np.flatnonzero(instants != later)
    if len(rows):
        rows = rows[::-1] if readings[0] > readings[-1] else rows
        rows = rows[np.lexsort((readings[rows], series[rows]))]
        repeats = rows[1:][(np.diff(readings[rows]) == 0) & (np.diff(series[rows]) == 0)]
        instants[repeats] = later[repeats]
    return instants


def _index(times: Indexes) -> pd.DatetimeIndex:
    import pandas as pd

    return pd.DatetimeIndex(times.view("datetime64[us]"))
