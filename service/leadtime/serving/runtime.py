"""Interpreter settings that keep small requests quick while large ones run beside them."""

import gc
import sys

from threadpoolctl import threadpool_limits

_SWITCH_SECONDS = 0.0002


def tune_process() -> None:
    """Call once in each API process, when it has started."""
    # The event loop gives up the GIL at each system call and matrix product. With the default
    # interval it would wait 5 ms to get it back from a busy thread, several times a request.
    sys.setswitchinterval(_SWITCH_SECONDS)
    # A full collection would otherwise stop every request to walk the imported libraries.
    gc.freeze()
    # Cores are for more processes. BLAS threads would spin against those, and against training.
    threadpool_limits(1, user_api="blas")
