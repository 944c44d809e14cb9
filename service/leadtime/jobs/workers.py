"""Keeps a number of worker processes running."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Self

import orjson
import structlog

from leadtime.jobs.records import new_id
from leadtime.settings import Settings

STOP_SECONDS = 8
SHORTEST_LIFE_SECONDS = 2  # a worker that cannot start is retried no faster than this

log = structlog.get_logger()


class Workers:
    """A context manager. A worker that dies is replaced; on leaving, running jobs go back to the queue."""

    def __init__(self, settings: Settings, count: int) -> None:
        threads = settings.train_threads or max(1, _cores() // max(1, count))
        self._settings = settings.model_copy(update={"train_threads": threads, "admin_key": None})
        self._stopping = threading.Event()
        self._keepers = [threading.Thread(target=self._keep_one, daemon=True) for _ in range(count)]

    def __enter__(self) -> Self:
        for keeper in self._keepers:
            keeper.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._stopping.set()
        for keeper in self._keepers:
            keeper.join()

    def _keep_one(self) -> None:
        dead: list[str] = []
        while not self._stopping.is_set():
            worker_id, started = new_id(), time.monotonic()
            try:
                self._watch(self._start(worker_id, dead))
            except OSError as error:
                log.error("worker could not start", cause=str(error))
            dead = [*dead[-9:], worker_id]
            self._stopping.wait(started + SHORTEST_LIFE_SECONDS - time.monotonic())

    def _start(self, worker_id: str, dead: list[str]) -> subprocess.Popen[bytes]:
        # The settings hold a password, so they stay off the command line. The pipe stays open: its
        # closing is how the worker learns that it should stop, even if this process is killed.
        command = [sys.executable, "-P", "-m", "leadtime.jobs.worker_main"]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0)
        assert process.stdin is not None
        orders = {"id": worker_id, "replaces": dead, "settings": self._settings.model_dump(mode="json")}
        with suppress(BrokenPipeError):
            process.stdin.write(orjson.dumps(orders) + b"\n")
        return process

    def _watch(self, process: subprocess.Popen[bytes]) -> None:
        while process.poll() is None and not self._stopping.wait(0.2):
            pass
        assert process.stdin is not None
        process.stdin.close()
        try:
            if exit_code := process.wait(STOP_SECONDS):
                log.warning("worker died", pid=process.pid, exit_code=exit_code)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
