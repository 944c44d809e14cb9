import numpy as np
import pandas as pd
import pytest

from leadtime_models import loads
from tests.service.serving.shop import FEATURES, QUICK, SHOP_SPEC, shop_rows


@pytest.fixture(scope="session")
def http(sqlite_service):
    return sqlite_service.http


@pytest.fixture(scope="session")
def shop(sqlite_service):
    """The path of a model on a number, a 0/1 number, a boolean and a category."""
    return sqlite_service.train(shop_rows(300), SHOP_SPEC)


@pytest.fixture(scope="session")
def shop_checkpoint(http, shop):
    return http.get(f"{shop}/versions/1/checkpoint").raise_for_status().content


@pytest.fixture(scope="session")
def shop_model(shop_checkpoint):
    return loads(shop_checkpoint)


@pytest.fixture(scope="session")
def plain(sqlite_service):
    """The path of a model on the numbers a, b and c, with the targets y and z."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "b", "c"])
    return sqlite_service.train(frame.assign(y=frame.a, z=frame.b - frame.c), {"target": ["y", "z"], **QUICK})


@pytest.fixture
def rows():
    return shop_rows(5, seed=1)[FEATURES]
