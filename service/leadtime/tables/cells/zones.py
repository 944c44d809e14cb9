"""A time zone for a column whose cells give only offsets, so that replies carry the same offsets."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# Tried first: many zones agree over a few years, and the populous one is the best guess for the years ahead.
_LIKELY = [
    *("Europe/Berlin", "Europe/London", "Europe/Helsinki", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "America/Halifax", "America/Sao_Paulo", "Australia/Sydney"),
    *("Australia/Adelaide", "Pacific/Auckland"),
]
_PROBES = 50
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def zone_for(instants: NDArray[np.int64], offsets: NDArray[np.int64]) -> str:
    """The zone in which each instant (µs) has its offset (s). UTC where there is none."""
    if (offsets == offsets[0]).all():
        return _fixed(int(offsets[0]))
    order = np.argsort(instants, kind="stable")
    instants, offsets = instants[order], offsets[order]
    changes = np.flatnonzero(np.diff(offsets))[-_PROBES:]
    probes = [
        (_EPOCH + timedelta(microseconds=int(instants[row])), timedelta(seconds=int(offsets[row])))
        for row in (0, *changes, *(changes + 1), -1)
    ]
    for name in _zone_names():
        zone = ZoneInfo(name)
        if all(instant.astimezone(zone).utcoffset() == offset for instant, offset in probes):
            local = pc.local_timestamp(pa.array(instants, pa.timestamp("us", name))).cast(pa.int64())
            if np.array_equal(local.to_numpy(), instants + offsets * 1_000_000):
                return name
    return "UTC"


def _fixed(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return "UTC" if seconds == 0 else f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}"


def is_zone(name: str) -> bool:
    return name == "UTC" or bool(re.fullmatch(r"[-+][01]\d:[0-5]\d", name)) or name in _known_zones()


_known_zones = cache(available_timezones)  # each call would open every zone's file


def _zone_names() -> list[str]:
    return _LIKELY + sorted(name for name in _known_zones() if "/" in name and name not in _LIKELY)
