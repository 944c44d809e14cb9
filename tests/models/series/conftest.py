import pytest

import leadtime_models
from tests.models.series.made_up import SHOPS, shops, weeks


@pytest.fixture(scope="session")
def sales():
    return shops()


@pytest.fixture(scope="session")
def trained(sales):
    """At default settings, on the first 100 of the 120 weeks."""
    return leadtime_models.train(weeks(sales, 0, 100), SHOPS, threads=1)


@pytest.fixture(scope="session")
def model(trained):
    return trained.model
