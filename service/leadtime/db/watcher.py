"""Keeps this process's in-memory copies (keys, aliases, version numbers) in step with the database."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import structlog
from sqlalchemy.orm import Session

from leadtime.db.engine import Database
from leadtime.errors import Problem
from leadtime.settings import Settings

POLL_SECONDS = 0.2
PATIENCE_SECONDS = 5.0
_REST_SECONDS = 0.005  # so that a flood of unknown keys or names cannot keep the thread busy


class Watcher:
    """One thread does all the reading, on a connection of its own. Callers who miss share its next read."""

    def __init__(self, settings: Settings) -> None:
        self._database = Database(settings)
        self._loaders: list[Callable[[Session], None]] = []
        self._next_read = _uncancellable_future()
        self._wake = threading.Event()
        self._stopping = False
        self._reading_since: float | None = None
        self._answering = True

    def add(self, loader: Callable[[Session], None]) -> None:
        self._loaders.append(loader)

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, name="watcher", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping = True
            self._wake.set()
            thread.join(1)
            self._database.close()

    def refresh(self) -> bool:
        """Wait for a read that starts after this call. False if the database does not answer."""
        try:
            return not self.is_frozen() and self._ask().result(PATIENCE_SECONDS)
        except TimeoutError:
            return False

    async def catch_up(self) -> bool:
        """`refresh`, for the event loop."""
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                return not self.is_frozen() and await asyncio.wrap_future(self._ask())
        except TimeoutError:
            return False

    def is_frozen(self) -> bool:
        since = self._reading_since
        return since is not None and time.monotonic() - since > PATIENCE_SECONDS

    def _ask(self) -> Future[bool]:
        read = self._next_read
        self._wake.set()
        return read

    def _run(self) -> None:
        while not self._stopping:
            self._wake.clear()
            read, self._next_read = self._next_read, _uncancellable_future()
            read.set_result(self._try_to_load())
            time.sleep(_REST_SECONDS)
            self._wake.wait(POLL_SECONDS)

    def _try_to_load(self) -> bool:
        log = structlog.get_logger()
        self._reading_since = time.monotonic()
        try:
            with self._database.read() as session:
                for loader in self._loaders:
                    loader(session)
        except Exception as error:
            if self._answering:
                log.warning("database away", exc_info=not isinstance(error, Problem))
            self._answering = False
        else:
            if not self._answering:
                log.info("database back")
            self._answering = True
        self._reading_since = None
        return self._answering


def _uncancellable_future() -> Future[bool]:
    """Many callers wait on one read, and one who gives up must not cancel it for the rest."""
    future: Future[bool] = Future()
    future.set_running_or_notify_cancel()
    return future
