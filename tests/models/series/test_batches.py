"""A forecast that is made in batches is the forecast that one pass gives, warnings and refusals included."""

import numpy as np
import pandas as pd
import pytest

from leadtime_models import InputError, train
from leadtime_models.series import batches
from tests.service.operations.support import SPEC, plan, weeks


@pytest.fixture(scope="module")
def model():
    ended = weeks(0, 20).query("store < 's07'").assign(store=lambda rows: rows.store + " closed")
    return train(pd.concat([weeks(0, 40), ended]), SPEC, threads=1).model


def both_ways(monkeypatch, forecast):
    whole = forecast()
    monkeypatch.setattr(batches, "_BATCH_STEPS", 100)
    return whole, forecast()


@pytest.mark.parametrize("threads", [1, 2])
def test_rows_totals_warnings_and_size_are_those_of_one_pass(model, monkeypatch, threads):
    future, sizes = plan().sample(frac=1, random_state=0), []
    whole, batched = both_ways(
        monkeypatch,
        lambda: model.forecast(future=future, totals=True, check_cells=sizes.append, threads=threads),
    )

    assert batched.table["units"].num_chunks > 3
    for part in ("table", "totals"):
        pd.testing.assert_frame_equal(
            *(getattr(each, part).to_pandas() for each in (whole, batched)), rtol=1e-4
        )
    assert batched.warnings == whole.warnings
    assert [each.count for each in whole.warnings if each.code == "ended_series"] == [7]
    assert sizes == [whole.table.num_rows * 4] * 2


def test_a_refusal_counts_the_missing_rows_of_every_batch(model, monkeypatch):
    future = plan()

    def refusal():
        with pytest.raises(InputError, match="more") as raised:
            model.forecast(future=future[np.arange(len(future)) % 3 > 0])
        return raised.value.message

    whole, batched = both_ways(monkeypatch, refusal)
    assert batched == whole
