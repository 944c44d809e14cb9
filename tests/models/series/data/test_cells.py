from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from leadtime_models import dumps, loads
from leadtime_models.checkpoint.codec import Decoder, encode
from leadtime_models.series.arrays import arcsinh, runs, sinh
from leadtime_models.series.data.cells import Bits, Cells, Counts
from tests.models.series.made_up import fit, shops


def cells_of(numbers):
    return Cells(numbers, np.arange(len(numbers), dtype=np.int32)[:, None])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_packed_counts_give_back_every_value_whole_or_by_runs(dtype):
    random = np.random.default_rng(0)
    numbers = random.poisson(5, (300, 2)).astype(dtype)
    odd = [np.nan, -1, 0.5, 254, 255, 256, 511, 1e30]
    numbers.flat[random.choice(numbers.size, len(odd), replace=False)] = odd
    packed, copy = cells_of(numbers).packed(), cells_of(np.zeros_like(numbers))
    starts, sources = np.arange(0, 300, 50), np.array([250, 0, 3, 190, 60, 120])
    copy.copy_runs(starts, packed, sources, 50)

    assert isinstance(packed.held, Counts)
    rows = runs(sources, np.full(6, 50))
    assert_array_equal(copy.numbers, numbers[rows], strict=True)
    assert_array_equal(copy.codes[:, 0], rows)
    assert_array_equal(packed.numbers, numbers, strict=True)
    assert isinstance(cells_of(numbers + 0.5).packed().held, np.ndarray)


def test_packed_flags_give_back_every_value_from_any_bit_of_a_byte():
    numbers = np.random.default_rng(0).integers(0, 2, (101, 3)).astype(np.float32)
    packed = Decoder({}).decode(Cells, encode(cells_of(numbers).packed()))
    copy, sources = cells_of(np.zeros((40, 3), np.float32)), np.array([91, 3, 46, 13])
    copy.copy_runs(np.arange(0, 40, 10), packed, sources, 10)

    assert isinstance(packed.held, Bits)
    assert_array_equal(copy.numbers, numbers[runs(sources, np.full(4, 10))], strict=True)
    assert_array_equal(packed.numbers, numbers, strict=True)
    with pytest.raises(ValueError, match="flags"):
        replace(packed.held, rows=10**12).verify()
    numbers[7, 1] = np.nan
    assert isinstance(cells_of(numbers).packed().held, Counts)


def test_a_version_of_counts_keeps_its_rows_and_forecasts_alike_in_threads(monkeypatch):
    sales = shops(40)[["store", "week", "units"]].assign(units=lambda rows: rows.units // 2)
    model = loads(dumps(fit(sales, target="units", series="store")))
    assert isinstance(model.stored.frame.steps["targets"].held, Counts)
    assert model.history(["f"])["units"].to_pylist() == sales.units[-40:].tolist()
    monkeypatch.setattr(type(model.forecaster.featurizer), "chunk", 2)
    assert model.forecast(threads=3).table == model.forecast().table


def test_the_quick_functions_agree_with_numpy():
    values = np.array([-1e15, -30, -1, -1e-3, 0, 1e-9, 0.3, 50, np.nan])
    for dtype, rounding in ((np.float32, 3e-7), (np.float64, 1e-15)):
        some = values.astype(dtype)
        assert_allclose(arcsinh(some), np.arcsinh(some), rounding, rounding, strict=True)
        assert_allclose(sinh(some[1:]), np.sinh(some[1:]), rounding, rounding, strict=True)
