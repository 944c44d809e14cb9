"""The budget's rules, on real threads. test_limits.py puts a whole server under it."""

import asyncio
import random
import threading
import time

import pytest

from leadtime.budget import CLAIM, Budget, Claim, in_thread, release, reserve
from leadtime.errors import Busy, HungUp, TooLarge
from tests.support.waiting import wait_until

MEBIBYTE = 2**20


def request(budget, work, hung_up=bool, stores_nothing=True):
    async def serve():
        CLAIM.set(claim := Claim(budget, hung_up))
        claim.stores_nothing = stores_nothing
        try:
            return await in_thread(work)
        finally:
            release()

    return asyncio.create_task(serve())


def needing(*mebibytes, then=lambda: None):
    def work():
        for each in mebibytes:
            reserve(each * MEBIBYTE, "It")
            then()
        return "done"

    return work


async def until(condition):
    await asyncio.to_thread(wait_until, condition)


def test_nothing_is_counted_outside_a_request():
    assert needing(10**9)() == "done"


def test_what_can_never_fit_is_refused_at_once():
    async def run():
        with pytest.raises(TooLarge, match="LEADTIME_MAX_WORK_BYTES"):
            await request(Budget(800 * MEBIBYTE), needing(400, 400))

    asyncio.run(run())


def test_light_work_passes_heavy_work_and_those_who_hang_up_are_dropped():
    async def run():
        budget, go, gone = Budget(800 * MEBIBYTE), threading.Event(), threading.Event()
        running = [request(budget, needing(350, then=go.wait)) for _ in range(2)]
        await until(lambda: budget.held == 700 * MEBIBYTE)
        leaving = [request(budget, needing(20), gone.is_set) for _ in range(8)]
        storing = request(budget, needing(20), gone.is_set, stores_nothing=False)
        await until(lambda: len(budget.waits) == 9)
        assert await request(budget, needing(10)) == "done"
        gone.set()
        assert {type(end) for end in await asyncio.gather(*leaving, return_exceptions=True)} == {HungUp}
        go.set()
        assert await asyncio.gather(*running, storing) == ["done"] * 3

    asyncio.run(run())


def test_of_two_who_wait_for_each_other_the_younger_gives_way():
    async def run():
        budget, both_hold = Budget(800 * MEBIBYTE), threading.Barrier(2)

        def work():
            needing(300, then=both_hold.wait)()
            return needing(300)()

        older, younger = request(budget, work), request(budget, work)
        assert await older == "done"
        with pytest.raises(Busy):
            await younger

    asyncio.run(run())


@pytest.mark.parametrize("seed", range(5))
def test_any_mix_stays_within_the_budget_and_ends(seed):
    async def run():
        budget, chance, seen = Budget(400 * MEBIBYTE), random.Random(seed), []

        def look():
            seen.append(budget.held)
            time.sleep(0.001)

        sizes = [chance.choices([1, 10, 60, 170], k=chance.randint(1, 3)) for _ in range(60)]
        tasks = [request(budget, needing(*each, then=look)) for each in sizes]
        ends = await asyncio.gather(*tasks, return_exceptions=True)
        assert max(seen) <= budget.nbytes
        assert all(end == "done" or isinstance(end, Busy | TooLarge) for end in ends)
        assert ends.count("done") > 30
        assert (budget.held, budget.free_turns, budget.waits) == (0, 2, [])

    asyncio.run(run())
