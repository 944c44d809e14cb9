import pandas as pd
import pytest

from leadtime_models import InputError
from leadtime_models.series.time.frequency import parse_alias


@pytest.mark.parametrize(
    "alias", ["1h30min", "1h 30min", "1.5h", "1D12h", "2min30s", "0.5s", "90min", "2W-THU"]
)
def test_a_step_is_as_long_as_in_pandas(alias):
    first, second = pd.date_range("2024-01-04", periods=2, freq=alias)
    assert parse_alias(alias).step == (second - first) / pd.Timedelta(microseconds=1)


@pytest.mark.parametrize("alias", ["0h", "1h30", "1h2MS", "0.5us", "h-MON", "", "1" * 30 + "h"])
def test_what_is_no_step_is_refused(alias):
    with pytest.raises(InputError, match="pandas alias"):
        parse_alias(alias)
