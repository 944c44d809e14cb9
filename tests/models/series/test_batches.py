"""A forecast that is made in batches is the forecast that one pass gives, warnings and refusals included."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from leadtime_models import InputError, train
from leadtime_models.series import batches
from leadtime_models.series.data.warnings import merged_warnings, unseen_categories
from tests.service.operations.support import SPEC, plan, weeks


@pytest.fixture(scope="module")
def model():
    ended = weeks(0, 20).query("store < 's07'").assign(store=lambda rows: rows.store + " closed")
    live = weeks(0, 40)
    live = live.assign(units=live.units.mask(np.arange(len(live)) % 23 == 0))
    return train(pd.concat([live, ended]), SPEC, threads=1).model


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
    assert set(batched.warnings) == set(whole.warnings)
    assert [each.count > 5 for each in whole.warnings if each.code == "gaps"] == [True]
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


def test_each_column_keeps_its_warning_of_unseen_values():
    table = weeks(0, 30).assign(deal=lambda rows: np.resize(["on", "off"], len(rows)), sky="sun")
    known = train(table, SPEC | {"known_future": ["deal", "sky"]}, threads=1).model.layout.known
    plans = [{"deal": ["two for one"], "sky": ["sun"]}, {"deal": ["half off"], "sky": ["hail"]}]

    deal, sky = merged_warnings([w for each in plans for w in unseen_categories(pa.table(each), [known], [])])

    assert "'two for one' in 'deal'" in deal.message and "for others" in deal.message
    assert "'hail' in 'sky'" in sky.message
