"""A time zone for a column whose cells give only offsets, so that replies carry the same offsets.

Zones come from `zoneinfo`, which has the tzdata package behind it. Arrow's functions know only the system's.
"""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from leadtime_models.series.time.zones import known_zones, likeliest_zones

_PROBES = 50
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def zone_for(instants: NDArray[np.int64], offsets: NDArray[np.int64]) -> str:
    """The zone in which each instant (µs) has its offset (s). UTC where there is none."""
    if (offsets == offsets[0]).all():
        return _fixed(int(offsets[0]))
    import pandas as pd

    order = np.argsort(instants, kind="stable")
    instants, offsets = instants[order], offsets[order]
    changes = np.flatnonzero(np.diff(offsets))[-_PROBES:]
    probes = [
        (_EPOCH + timedelta(microseconds=int(instants[row])), timedelta(seconds=int(offsets[row])))
        for row in (0, *changes, *(changes + 1), -1)
    ]
    for name in likeliest_zones():
        zone = ZoneInfo(name)
        if all(instant.astimezone(zone).utcoffset() == offset for instant, offset in probes):
            local = pd.to_datetime(instants, unit="us", utc=True).tz_convert(zone).tz_localize(None)
            if np.array_equal(local.as_unit("us").to_numpy().view(np.int64), instants + offsets * 1_000_000):
                return name
    return "UTC"


def _fixed(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return "UTC" if seconds == 0 else f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}"


def zone_named(name: str) -> str | None:
    """The zone as every library spells it: `Z` is UTC, and `+0100` is +01:00. None if there is no such."""
    if offset := re.fullmatch(r"([-+][01]\d):?([0-5]\d)?", name):
        return f"{offset[1]}:{offset[2] or '00'}"
    return "UTC" if name.upper() in ("Z", "UTC") else name if name in known_zones() else None
