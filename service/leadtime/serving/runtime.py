"""Interpreter settings that keep small requests quick while large ones run beside them."""

import gc
import importlib
import resource
import sys
from contextlib import suppress
from pathlib import Path

from threadpoolctl import threadpool_limits

from leadtime.allocator import KEPT_BYTES, return_freed_memory

_SWITCH_SECONDS = 0.0002
_OBJECTS_A_COLLECTION = 10_000  # more than the requests in flight hold, which the default 700 is not


def tune_process() -> None:
    """Call once in each API process, when it has started."""
    # The event loop gives up the GIL at each system call and matrix product. With the default
    # interval it would wait 5 ms to get it back from a busy thread, several times a request.
    sys.setswitchinterval(_SWITCH_SECONDS)
    # Otherwise the first request to need one would wait for its import. pyarrow is what needs pandas.
    for library in ("lightgbm", "pandas"):
        importlib.import_module(library)
    # A full collection would otherwise stop every request to walk the imported libraries.
    gc.freeze()
    # Full collections must not become rarer by as much: only they free the schemas of dropped versions.
    gc.set_threshold(_OBJECTS_A_COLLECTION, 2, 2)
    # Cores are for more processes. BLAS threads would spin against those, and against training.
    threadpool_limits(1, user_api="blas")


class FreedMemory:
    """What heavy requests free may not suit the next ones, and would then take memory beyond the budget."""

    def __init__(self) -> None:
        self._at_rest = _resident_bytes()

    def give_back(self, held: int) -> None:
        """If more is kept than the next batch gains from. `held` is what requests hold now."""
        if _resident_bytes() - held - self._at_rest > KEPT_BYTES:
            return_freed_memory()
            self._at_rest = _resident_bytes() - held  # the cache of versions may have grown


def _resident_bytes() -> int:
    """0 except on Linux."""
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    return 0
