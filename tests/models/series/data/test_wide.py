"""Tables with a column for each date."""

import numpy as np
import pandas as pd
import pytest

import leadtime_models
from leadtime_models.errors import InputError
from tests.models.series.data.exports import notice
from tests.models.series.made_up import fit

MONTHS = pd.date_range("2021-01-31", periods=36, freq="ME").strftime("%Y-%m-%d")


@pytest.fixture(scope="module")
def wide():
    values = pd.DataFrame(np.random.default_rng(0).normal(100, 5, (4, 36)), columns=MONTHS)
    values.iloc[1, :10] = np.nan
    return pd.concat([pd.DataFrame({"id": list("abcd"), "kind": list("xxyy")}), values], axis=1)


def test_it_gives_the_forecast_of_the_long_table(wide):
    long = wide.melt(["id", "kind"], var_name="time", value_name="y").dropna()
    model = fit(wide.iloc[:, :-2].assign(total=1.0))
    same = fit(long[long.time < MONTHS[-2]], time="time", series="id", static=["kind"])

    assert (model.spec.time, model.spec.series, model.spec.features) == ("time", "id", ["id", "kind"])
    assert notice(model.report, "unpivoted")
    assert model.forecast().table == same.forecast().table
    assert model.forecast(wide[["id", *MONTHS[-2:]]]).table == same.forecast(long).table
    assert leadtime_models.resolve(model.spec, wide.iloc[:, :-2]) == model.spec


def test_years_take_the_name_in_time_and_a_late_last_value_moves_no_origin():
    table = pd.DataFrame(np.random.default_rng(0).normal(9, 1, (3, 20)), columns=range(2000, 2020))
    table.iloc[0, -1] = np.nan
    made = fit(table.assign(geo=["AT", "BE", "CZ"]), time="year").forecast(horizon=1)
    assert made.table["year"].to_pylist() == [2020] * 3


def test_faults_name_the_wide_rows(wide):
    with pytest.raises(InputError, match=r"Rows 1 and 2 both hold series .x.\. The same goes for 1 more row"):
        fit(wide, series="kind")
    with pytest.raises(InputError, match="one name for its values"):
        fit(wide, target=["y", "z"])
