import asyncio

import numpy as np
import pytest
from numpy.testing import assert_allclose

from leadtime.serving.batching import Batches
from leadtime_models import RawRows, TableModel


def rows(*prices, store="north"):
    return RawRows(np.array([[price, 1.0, 1.0] for price in prices]), [[store] * len(prices)])


@pytest.fixture
def passes(monkeypatch):
    """The number of rows in each pass through a model."""
    sizes, predict = [], TableModel.predict

    def counted(model, rows, levels):
        sizes.append(len(rows.numbers))
        return predict(model, rows, levels)

    monkeypatch.setattr(TableModel, "predict", counted)
    return sizes


def ask_at_once(model, questions, give_up=None):
    async def crowd():
        batches = Batches()
        callers = [asyncio.create_task(batches.predict(model, *question)) for question in questions]
        await asyncio.sleep(0)
        if give_up is not None:
            callers.pop(give_up).cancel()
        return await asyncio.gather(*callers)

    return asyncio.run(crowd())


def test_callers_of_the_same_quantiles_share_a_pass_and_get_their_own_rows(shop_model, passes):
    questions = [(rows(6), [0.9]), (rows(7, 8, store="7"), [0.9]), (rows(9), []), (rows(10), [0.9])]
    answers = ask_at_once(shop_model, questions)
    assert passes == [4, 1]
    for answer, question in zip(answers, questions, strict=True):
        alone = shop_model.predict(*question)
        assert_allclose(
            [answer.values, *answer.quantiles.values()], [alone.values, *alone.quantiles.values()], 1e-6
        )


def test_a_warning_goes_only_to_the_caller_whose_row_it_quotes(shop_model):
    answers = ask_at_once(shop_model, [(rows(6, store=store), []) for store in ("north", "Oslo", "7")])
    assert [[warning.code for warning in answer.warnings] for answer in answers] == [
        [],
        ["unseen_category"],
        [],
    ]


@pytest.mark.parametrize("give_up", [0, 1])
def test_a_caller_who_gives_up_strands_no_other(shop_model, give_up):
    *_, last = ask_at_once(shop_model, [(rows(price), []) for price in (6, 7, 8)], give_up)
    assert_allclose(last.values, shop_model.predict(rows(8)).values, 1e-6)
