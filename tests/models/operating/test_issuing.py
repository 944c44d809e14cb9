"""A forecast that is issued in shares, batches and chunks is the forecast that one call gives."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from leadtime_models import train
from leadtime_models.data.rows import as_table
from leadtime_models.operating import issued, issuing
from leadtime_models.operating.issued import IssuedRows
from leadtime_models.series.data.warnings import merged_warnings
from tests.service.operations.support import SPEC, plan, weeks


@pytest.fixture(scope="module")
def model():
    ended = weeks(0, 20).query("store == 's00'").assign(store="s05 closed")
    return train(pd.concat([weeks(0, 40), ended]), SPEC, threads=1).model


@pytest.mark.parametrize(("shares", "batch_cells"), [(1, 10**6), (1, 60), (3, 60), (20, 10**6)])
def test_the_pieces_make_up_the_whole(model, monkeypatch, shares, batch_cells):
    monkeypatch.setattr(issuing, "_BATCH_CELLS", batch_cells)
    monkeypatch.setattr(issued, "CHUNK_CELLS", 70)
    launch = plan().query("store == 's00'").assign(store="launch", region="north")
    members = {"future": as_table(pd.concat([plan(), launch])), "totals": True}
    whole = model.forecast(**members)

    batches = [
        b for share in range(shares) for b in issuing.issue_series(model, model, members, share, shares)
    ]
    chunks = [
        IssuedRows.from_slices([data for *_, data in chunk.slices()])
        for batch in batches
        for chunk in batch.rows.chunks()
    ]
    rows, totals = (pa.concat_tables(getattr(chunk, part) for chunk in chunks) for part in ("rows", "totals"))
    assert rows.select(["store", "week"]) == whole.table.select(["store", "week"])
    assert totals["store"].to_pylist() == whole.totals["store"].to_pylist()
    np.testing.assert_allclose(rows["units"], whole.table["units"], rtol=1e-5)
    assert {"launch", "s11"} <= set(rows["store"].to_pylist())
    warnings = merged_warnings([warning for batch in batches for warning in batch.warnings])
    assert {each.code: each.series for each in warnings} == {
        each.code: each.series for each in whole.warnings
    }
