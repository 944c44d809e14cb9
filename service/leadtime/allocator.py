"""When freed memory goes back to the system, in the API's processes and in training."""

import ctypes
import gc
import platform

import pyarrow as pa

KEPT_BYTES = 384 * 2**20
_LARGEST_KEPT_BUFFER = 64 * 2**20
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -2, -3, -8  # from glibc's malloc.h


def keep_freed_memory() -> None:
    """glibc hands a batch's buffers back to the system as soon as they are free, and faulting them in
    again for the next batch is a third of its time. Call before any thread starts: an arena outlives
    its thread, and the limit on them holds only for new ones."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, KEPT_BYTES)
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BUFFER)
        mallopt(_M_TOP_PAD, _LARGEST_KEPT_BUFFER)  # or a thread's heaps are unmapped whenever they are empty
        mallopt(_M_ARENA_MAX, 2)  # or each thread would keep that much
        pa.set_memory_pool(pa.system_memory_pool())  # what NumPy frees then serves Arrow, and the reverse


def return_freed_memory() -> None:
    gc.collect()  # an error's traceback holds what the work had made
    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
