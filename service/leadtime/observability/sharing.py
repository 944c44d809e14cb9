"""Lets several API processes add up their metrics. Imports nothing of prometheus_client, which reads
the variable once, when a process first imports it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

DIRECTORY_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


@contextmanager
def shared_metrics() -> Iterator[None]:
    """Processes started inside this block count into one temporary folder."""
    with tempfile.TemporaryDirectory(prefix="leadtime-metrics-") as directory:
        os.environ[DIRECTORY_VARIABLE] = directory
        try:
            yield
        finally:
            del os.environ[DIRECTORY_VARIABLE]
