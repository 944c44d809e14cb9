"""One budget of memory for all the work in flight in an API process.

Feature code needs three functions: `in_thread`, `reserve` and `release`. Outside a request, as in a worker
or a command, they count nothing.
"""

import asyncio
import threading
from bisect import insort
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from time import monotonic
from typing import ParamSpec, TypeVar

from leadtime.errors import Busy, HungUp, TooLarge

UNCOUNTED_BYTES = 256 * 2**10  # so a small request never waits; the cap on connections bounds their sum
HEAVY_BYTES = 16 * 2**20
_HEAVY_SHARE = 7 / 8  # the rest is kept for light requests
# More threads would finish no sooner, and would take the GIL from the event loop.
_LIGHT_THREADS, _HEAVY_THREADS = 4, 2
_MOST_WAITING_THREADS = 64
_PATIENCE_SECONDS = 120
_LOOK_SECONDS = 0.1

P = ParamSpec("P")
T = TypeVar("T")

CLAIM: ContextVar["Claim | None"] = ContextVar("claim", default=None)


def reserve(nbytes: int, subject: str) -> None:
    """Call before making something whose size the caller decides, with its size at its peak.

    Calls add up, and are held until the reply is written. In a thread it waits for room. It raises TooLarge
    (413) for what can never fit, Busy (429), or HungUp if nobody waits for the result any more.
    `subject` starts the sentence "... needs about N bytes of memory".
    """
    if claim := CLAIM.get():
        claim.reserve(nbytes, subject)


def release() -> None:
    """Give back all that this request holds. Call on the event loop, before a long wait."""
    if claim := CLAIM.get():
        claim.keep(0)


async def in_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run work whose cost the caller decides. Heavy requests take turns, and light ones pass them."""
    if claim := CLAIM.get():
        return await claim.run(lambda: work(*args, **kwargs))
    return await asyncio.to_thread(work, *args, **kwargs)


@dataclass(slots=True, eq=False)
class _Wait:
    claim: "Claim"
    total: int
    needs_turn: bool
    granted: asyncio.Future[None]


class Budget:
    """Its state changes only on the event loop, so it needs no lock."""

    def __init__(self, nbytes: int, return_memory: Callable[[int], None] = lambda _: None) -> None:
        """`return_memory` is called in a thread after heavy work, with the bytes that are still held."""
        self.nbytes = nbytes
        self._return_memory = return_memory
        self.largest = int(nbytes * _HEAVY_SHARE)
        self.held = 0
        self.free_turns = _HEAVY_THREADS
        self.light_threads = asyncio.Semaphore(_LIGHT_THREADS)
        self.waiting_threads = 0
        self.waits: list[_Wait] = []  # oldest request first
        self.threads = ThreadPoolExecutor(_LIGHT_THREADS + _HEAVY_THREADS + _MOST_WAITING_THREADS, "work")

    def fits(self, claim: "Claim", total: int) -> bool:
        room = self.largest if total > HEAVY_BYTES else self.nbytes
        return total <= claim.held or self.held - claim.held + total <= room

    def freed(self, nbytes: int) -> None:
        if nbytes > HEAVY_BYTES:
            self.threads.submit(self._return_memory, self.held)
        self.serve()

    def serve(self) -> None:
        """Grant what can be granted. No heavy request takes memory that an older one waits for."""
        older_is_short = False
        for wait in list(self.waits):
            claim, takes_more = wait.claim, wait.total > max(wait.claim.held, HEAVY_BYTES)
            if wait.granted.done() or (older_is_short and takes_more):
                continue
            if not self.fits(claim, wait.total):
                if not older_is_short:
                    self._break_deadlock(wait)
                older_is_short = True
            elif self.free_turns or not wait.needs_turn:
                self.waits.remove(wait)
                claim.hold(wait.total)
                if wait.needs_turn:
                    self.free_turns -= 1
                    claim.has_turn = True
                wait.granted.set_result(None)

    def _break_deadlock(self, oldest: _Wait) -> None:
        """Where those who wait hold what the oldest lacks, the youngest of them give way."""
        others = [wait for wait in self.waits if wait is not oldest and wait.claim.held]
        others.sort(key=lambda wait: wait.claim.held > HEAVY_BYTES)  # refusing a light one frees little
        while others and oldest.total + sum(wait.claim.held for wait in others) > self.largest:
            self.waits.remove(youngest := others.pop())
            youngest.granted.set_exception(_busy())


class Claim:
    """What one request holds of the budget."""

    needed = 0
    held = 0
    has_turn = False
    stores_nothing = False  # only then may the work of a caller who has hung up be dropped
    _has_light_thread = False
    _is_working = False

    def __init__(self, budget: Budget, hung_up: Callable[[], bool]) -> None:
        self._budget = budget
        self._hung_up = hung_up
        self._loop = asyncio.get_running_loop()
        self._loop_thread = threading.get_ident()
        self._arrived = monotonic()
        self.is_open = True

    def reserve(self, nbytes: int, subject: str) -> None:
        if not self.is_open or not self._needs_more(nbytes, subject):
            return
        if threading.get_ident() != self._loop_thread:
            asyncio.run_coroutine_threadsafe(self._grow_for_thread(), self._loop).result()
        elif self._budget.fits(self, self.needed):
            self.hold(self.needed)
        else:
            raise _busy()

    async def reserve_when_free(self, nbytes: int, subject: str) -> None:
        """`reserve`, for the event loop."""
        if self._needs_more(nbytes, subject):
            await self._wait_for(self._ask(needs_turn=False))

    async def run(self, work: Callable[[], T]) -> T:
        try:
            if self.needed > HEAVY_BYTES:
                await self._wait_for(self._ask(needs_turn=True))
            else:
                await self._budget.light_threads.acquire()
                self._has_light_thread = True
            self._check_caller()
            self._is_working = True
            return await self._loop.run_in_executor(self._budget.threads, copy_context().run, work)
        finally:
            self._is_working = False
            self._leave_lane()

    def hold(self, total: int) -> None:
        total = total if self.is_open else 0  # a thread may outlive its request
        self._budget.held += total - self.held
        self.held = total

    def keep(self, nbytes: int) -> None:
        """Hold just this much from now on, whether or not there is room: it exists already."""
        self.needed = nbytes
        if freed := self.held - nbytes:
            self.hold(nbytes)
            self._budget.freed(freed)

    def _needs_more(self, nbytes: int, subject: str) -> bool:
        self._check_caller()
        if (needed := self.needed + nbytes) > self._budget.largest:
            raise TooLarge(
                f"{subject} needs about {needed:,} bytes of memory, and one request may take "
                f"{self._budget.largest:,}. Send or ask for less at a time, or raise LEADTIME_MAX_WORK_BYTES."
            )
        self.needed = needed
        return needed > max(self.held, UNCOUNTED_BYTES)

    def _check_caller(self) -> None:
        if self.stores_nothing and self._hung_up():
            raise HungUp("The caller hung up before the reply was made.")

    async def _grow_for_thread(self) -> None:
        budget = self._budget
        if self.has_turn:  # asked for again, with its place in line; one who waits must not keep it
            self.has_turn = False
            budget.free_turns += 1
        is_heavy = self._is_working and self.needed > HEAVY_BYTES
        wait = self._ask(needs_turn=is_heavy)
        if is_heavy or not wait.granted.done():
            self._leave_light_lane()
        budget.waiting_threads += 1
        try:
            await self._wait_for(wait, patient=budget.waiting_threads <= _MOST_WAITING_THREADS)
        finally:
            budget.waiting_threads -= 1

    def _ask(self, needs_turn: bool) -> _Wait:
        wait = _Wait(self, max(self.needed, self.held), needs_turn, self._loop.create_future())
        insort(self._budget.waits, wait, key=lambda each: each.claim._arrived)
        self._budget.serve()
        return wait

    async def _wait_for(self, wait: _Wait, patient: bool = True) -> None:
        deadline = monotonic() + (_PATIENCE_SECONDS if patient else 0)
        try:
            while not wait.granted.done():
                self._check_caller()
                if monotonic() >= deadline or not self.is_open:
                    raise _busy()
                await asyncio.wait([wait.granted], timeout=_LOOK_SECONDS)
        finally:
            if not wait.granted.done():
                self._budget.waits.remove(wait)
                self._budget.serve()
        wait.granted.result()

    def _leave_lane(self) -> None:
        self._leave_light_lane()
        if self.has_turn:
            self.has_turn = False
            self._budget.free_turns += 1
            self._budget.serve()

    def _leave_light_lane(self) -> None:
        if self._has_light_thread:
            self._has_light_thread = False
            self._budget.light_threads.release()


def _busy() -> Busy:
    return Busy("Other requests hold the memory that this one needs. Try again shortly.")
