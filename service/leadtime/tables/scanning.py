"""Passes over a body in steps short enough that other threads get their turn."""

import io
from collections.abc import Iterator

import numpy as np

_STEP_BYTES = 256 * 1024


def occurrences(data: bytes, part: bytes) -> int:
    if len(part) == 1 and part in data:  # NumPy counts several times faster
        steps_of_bytes = np.array_split(np.frombuffer(data, np.uint8), len(data) // _STEP_BYTES + 1)
        return sum(int(np.count_nonzero(step == part[0])) for step in steps_of_bytes)
    steps = ((start, start + _STEP_BYTES + len(part) - 1) for start in range(0, len(data), _STEP_BYTES))
    return sum(data.count(part, start, end) for start, end in steps if data.find(part, start, end) >= 0)


def blocks_of_lines(data: bytes) -> Iterator[bytes]:
    file = io.BytesIO(data)
    while block := file.read(_STEP_BYTES) + file.readline(_STEP_BYTES):
        yield block
