import datetime

import numpy as np
import pyarrow as pa
import pytest

from leadtime_models import InputError
from leadtime_models.data.names import bind_names
from leadtime_models.data.types import label, labels


@pytest.mark.parametrize(
    ("cells", "spelt"),
    [
        ([7, None], ["7", None]),
        ([7.0, 1e15, 0.5, np.nan], ["7", "1000000000000000", "0.5", None]),
        (np.float32([0.1]), ["0.1"]),
        (["007", "NA"], ["007", "NA"]),
        ([True], ["true"]),
        ([datetime.date(2024, 3, 1)], ["2024-03-01"]),
    ],
)
def test_an_id_has_one_spelling(cells, spelt):
    assert (
        labels(pa.array(cells)).to_pylist()
        == labels(pa.array(cells).dictionary_encode()).to_pylist()
        == spelt
    )
    assert label(cells[0]) == spelt[0]


def test_an_exact_name_is_never_taken_for_another():
    assert bind_names(["Price", "price"], ["price", " PRICE"]) == [1, 0]
    with pytest.raises(InputError, match="'Price' is missing"):
        bind_names(["Price", "price"], ["price"])
    with pytest.raises(InputError, match="more than once"):
        bind_names(["price"], ["Price", "PRICE"])
