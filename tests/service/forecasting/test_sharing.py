import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from leadtime.forecasting.schemas import ForecastRequest
from leadtime.forecasting.sharing import shared_forecast
from leadtime.serving.batching import Batches
from leadtime.serving.cache import Loaded
from leadtime.tables.replies import named_table
from leadtime_models import dumps, train
from tests.models.series.made_up import QUICK, shops, weeks

SALES = shops(44, stores=("a", "b", "c", "gappy"))[["store", "week", "promo", "units"]]
SALES.loc[(SALES.store == "gappy") & (SALES.week == SALES.week[37]), "units"] = None
PLAN = weeks(SALES, 40, 44).drop(columns="units")


@pytest.fixture(scope="module")
def model():
    spec = {"target": "units", "series": "store", "horizon": 4, "known_future": ["promo"]}
    return train(weeks(SALES, 0, 40), spec | QUICK, threads=1).model


def ask_at_once(model, bodies, plan=PLAN):
    """Each caller's share, and the number of series in each shared pass."""
    loaded, batches, passes = Loaded("sales", 1, model, None, 0), Batches(), []

    def ask(body):
        def forecast(series):
            passes.append(len(series))
            return model.forecast(future=plan, **body | {"series": series})

        return shared_forecast(batches, loaded, model, ForecastRequest(**body), forecast)

    async def crowd():
        return await asyncio.gather(*map(ask, bodies))

    return asyncio.run(crowd()), passes


def assert_same_rows(found, wanted):
    pd.testing.assert_frame_equal(pd.DataFrame(**found), pd.DataFrame(**wanted), rtol=1e-5)


def test_callers_of_the_same_members_share_a_pass_and_get_their_own_rows(model):
    bodies = [{"series": ["c", "a"]}, {"series": ["a", ["a"]]}, {"series": ["b"], "start": None}]
    bodies += [{"series": [store], "horizon": 2, "quantiles": []} for store in "ba"]
    shares, passes = ask_at_once(model, bodies)
    assert passes == [3, 2]
    for share, body in zip(shares, bodies, strict=True):
        assert_same_rows(share, named_table(model.forecast(future=PLAN, **body).table))


@pytest.mark.parametrize(
    "odd", [{"series": ["gappy"]}, {"series": ["z"]}, {"series": ["a"], "end": "2022-10-20"}]
)
def test_a_caller_with_a_warning_an_unknown_series_or_a_window_goes_alone(model, odd):
    shares, _ = ask_at_once(model, [odd, {"series": ["a"]}, {"series": ["b"]}])
    assert [share is None for share in shares] == [True, False, False]


def test_all_go_alone_after_a_refusal_or_a_warning_that_names_no_series(model):
    for plan in (PLAN[PLAN.store != "b"], PLAN.assign(promo=PLAN.promo.mask(PLAN.store == "b"))):
        assert ask_at_once(model, [{"series": ["a"]}, {"series": ["b"]}], plan) == ([None, None], [2])


def test_a_crowd_gets_the_replies_that_each_gets_alone(sqlite_service, model):
    http, path = sqlite_service.http, sqlite_service.add_versions(dumps(model))
    plan = json.loads(PLAN.astype({"week": str}).to_json(orient="split", index=False))
    http.put(f"{path}/plan", json=plan).raise_for_status()

    def ask(store):
        return http.post(f"{path}/forecast", json={"series": [store]})

    alone = {store: ask(store) for store in ("a", "b", "c", "gappy", "z")}
    assert [reply.status_code for reply in alone.values()] == [200, 200, 200, 200, 422]
    with ThreadPoolExecutor(10) as pool:
        for store, reply in zip([*alone] * 6, pool.map(ask, [*alone] * 6), strict=True):
            found, wanted = reply.json(), alone[store].json()
            assert reply.status_code == alone[store].status_code
            if reply.is_success:
                assert_same_rows(found.pop("forecast"), wanted.pop("forecast"))
                assert found == wanted
