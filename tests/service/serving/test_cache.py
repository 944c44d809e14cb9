import asyncio
from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy import update

from leadtime.db.engine import Database
from leadtime.db.migrate import migrate
from leadtime.db.watcher import Watcher
from leadtime.registry.catalog import Catalog
from leadtime.registry.records import VersionPartRecord
from leadtime.registry.versions import add_version, describe
from leadtime.serving.cache import Predictors
from leadtime.settings import Settings
from leadtime_models import dumps, train
from tests.service.serving.shop import named, predictions, refusal
from tests.support.sales import QUICK_SPEC, sales


@pytest.fixture
def stored(sqlite_url, shop_model, shop_checkpoint):
    """Versions 1 to 8 of `shop`. `cache(bound)` gives a cache over them, and its size after each load."""
    settings = Settings(database_url=sqlite_url)
    migrate(settings)
    watcher = Watcher(settings)
    catalog = Catalog(watcher)

    def cache(bound):
        sizes = []
        return Predictors(
            database, catalog, settings.model_copy(update={"cache_bytes": bound}), sizes.append
        ), sizes

    with closing(Database(settings)) as database:
        with database.write() as session:
            for _ in range(8):
                add_version(session, "shop", describe(shop_model), shop_checkpoint, None)
        with watcher.running():
            yield SimpleNamespace(cache=cache)


def test_a_cold_version_loads_once_however_many_wait_or_give_up(stored):
    predictors, sizes = stored.cache(2**30)

    async def crowd():
        callers = [asyncio.create_task(predictors.get("shop", ref)) for ref in ["8", "latest"] * 25]
        await asyncio.sleep(0)
        callers[0].cancel()
        return await asyncio.gather(*callers[1:])

    assert len(set(asyncio.run(crowd()))) == 1 and len(sizes) == 1


def test_the_least_recently_used_version_makes_room(stored):
    size = asyncio.run(stored.cache(1)[0].get("shop", "1")).nbytes
    predictors, sizes = stored.cache(3 * size)
    for number in "1213141516171":
        asyncio.run(predictors.get("shop", number))
    assert len(sizes) == 7 and max(sizes) == 3 * size
    asyncio.run(predictors.get("shop", "2"))
    assert len(sizes) == 8


def test_a_version_larger_than_the_bound_is_kept_alone(stored):
    predictors, sizes = stored.cache(1)
    for number in "1122":
        loaded = asyncio.run(predictors.get("shop", number))
    assert sizes == [loaded.nbytes] * 2


def test_a_checkpoint_cut_short_is_a_clear_error_for_that_version_alone(service, shop_checkpoint, rows):
    for _ in range(2):
        service.http.post("/v1/models/cut/versions", content=shop_checkpoint).raise_for_status()

    def store(data):
        with (
            closing(Database(Settings(database_url=service.database_url))) as database,
            database.write() as session,
        ):
            session.execute(
                update(VersionPartRecord)
                .filter_by(model="cut", number=1, part="checkpoint")
                .values(data=data)
            )

    def ask(number):
        return service.http.post(f"/v1/models/cut/versions/{number}/predict", json=named(rows))

    store(shop_checkpoint[: len(shop_checkpoint) // 2])
    detail = refusal(ask(1), 409)
    assert "'cut' version 1" in detail and "cut short" in detail
    intact = predictions(ask(2))
    store(shop_checkpoint)
    assert (predictions(ask(1)) == intact).all()


def test_a_versions_trees_count_toward_its_size():
    model = train(
        sales(), QUICK_SPEC | {"estimator": {"kind": "forest", "n_trees": 500}, "training": {}}, threads=1
    ).model
    assert model.nbytes > 2 * len(dumps(model))
