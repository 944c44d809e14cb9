"""Keeps a number of worker processes running."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

import orjson
import structlog

from leadtime.jobs.records import new_id
from leadtime.settings import Settings

STOP_SECONDS = 8
RETRY_SECONDS = 5  # after a worker that gave up by itself, as its successor may well do too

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
            worker_id = new_id()
            try:
                gave_up = self._watch(self._start(worker_id, dead)) > 0
            except OSError as error:
                log.error("worker could not start", cause=str(error))
                gave_up = True
            dead = [*dead[-9:], worker_id]
            self._stopping.wait(RETRY_SECONDS if gave_up else 0.2)

    def _start(self, worker_id: str, dead: list[str]) -> subprocess.Popen[bytes]:
        # The settings hold a password, so they stay off the command line. The pipe stays open: its
        # closing is how the worker learns that it should stop, even if this process is killed.
        command = [sys.executable, "-P", "-m", "leadtime.worker.main"]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0)
        assert process.stdin is not None
        orders = {"id": worker_id, "replaces": dead, "settings": self._settings.model_dump(mode="json")}
        with suppress(BrokenPipeError):
            process.stdin.write(orjson.dumps(orders) + b"\n")
        return process

    def _watch(self, process: subprocess.Popen[bytes]) -> int:
        """Its exit code, once it has died or been stopped."""
        while process.poll() is None and not self._stopping.wait(0.2):
            pass
        assert process.stdin is not None
        process.stdin.close()
        try:
            if exit_code := process.wait(STOP_SECONDS):
                log.warning("worker died", pid=process.pid, exit_code=exit_code)
        except subprocess.TimeoutExpired:
            process.kill()
        return process.wait()


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # A container sees all its host's cores, whatever its quota. With no quota, the first word is "max".
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, max(1, quota // period))
    return cores
