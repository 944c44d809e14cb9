"""Order lines and fine readings become steps. Pandas' `resample` is the reference."""

import numpy as np
import pandas as pd
import pytest

import leadtime_models
from leadtime_models.data.rows import as_table
from leadtime_models.errors import InputError
from leadtime_models.series.time.bins import bins_of
from leadtime_models.spec import Spec
from leadtime_models.workflows.search.stretches import plan_stretches
from leadtime_models.workflows.search.trial import TrialSpec, run_trial
from tests.models.series.data.exports import SPEC, as_lines, daily, notice, prepared, steps
from tests.models.series.made_up import QUICK, fit

WEEKLY = {"aggregate": "sum", "frequency": "W-SUN"}
ALIASES = [
    "15min",
    "5h",
    "D",
    "3D",
    "B",
    "W",
    "W-WED",
    "2W-MON",
    "MS",
    "ME",
    "2MS",
    "2ME",
    "BMS",
    "BME",
    "QS",
    "QE",
    "QS-FEB",
    "QE-JAN",
    "YS",
    "YE-JUN",
    "SMS",
    "SME",
]


@pytest.mark.parametrize("alias", ALIASES)
@pytest.mark.parametrize("first", ["2023-01-01", "2023-02-14 07:30", "2023-04-30 12:00"])
def test_steps_are_cut_and_named_as_pandas_does(alias, first):
    hours = np.sort(np.random.default_rng(0).integers(0, 24 * 800, 300))
    times = (pd.Timestamp(first) + pd.to_timedelta([0, *hours], "h")).as_unit("us")
    expected = pd.Series(1, times).resample(alias).sum()
    bins = bins_of(alias, times[0].normalize().asm8.astype(np.int64).item())

    names = pd.Series(bins.names(bins.ticks(times.asi8)).view("datetime64[us]")).value_counts()

    assert names.to_dict() == expected[expected > 0].to_dict()


@pytest.fixture(scope="module")
def clean():
    return daily([0.1, 0.5, 3, 8], days=170)  # it ends on a Tuesday


@pytest.fixture(scope="module")
def model(clean):
    return fit(as_lines(clean[clean.t < "2024-05-06"]), series="id", **WEEKLY)


def test_lines_with_returns_become_weekly_sums_without_the_broken_week(clean):
    lines = pd.concat([as_lines(clean), clean[::40].assign(y=-1)])
    expected = lines.groupby(["id", pd.Grouper(key="t", freq="W-SUN")]).y.sum().unstack(fill_value=0)

    made = prepared(lines, **WEEKLY)

    table = made.table.to_pandas().pivot(index="id", columns="t", values="y")
    np.testing.assert_array_equal(table, expected.iloc[:, :-1])
    assert list(table) == list(expected)[:-1]
    assert "2024-06-23" in notice(made, "partial_period").message
    assert (made.spec.missing_rows, made.spec.bounds) == ("zero", (0, None))
    assert leadtime_models.resolve(made.spec.model_dump(), lines).model_dump() == made.spec.model_dump()


def test_a_period_is_broken_only_if_rows_were_to_be_expected(clean):
    def ends(lines, **spec):
        times = steps(lines, **WEEKLY | spec).t
        return str(times.min().date()), str(times.max().date())

    lines = as_lines(clean[clean.t <= "2024-06-15"])  # a Saturday
    assert ends(lines) == ("2024-01-07", "2024-06-09")
    assert ends(lines[lines.t >= "2024-01-02"])[0] == "2024-01-14"
    assert ends(lines[lines.t.dt.day_of_week < 6])[1] == "2024-06-16"
    assert ends(lines, through="2024-06-16")[1] == "2024-06-16"
    assert ends(lines, through="2024-06-25")[1] == "2024-06-23"
    assert ends(lines[lines.t <= "2024-05-30"], frequency="MS") == ("2024-01-01", "2024-04-01")
    with pytest.raises(InputError, match="rows go on to 2024-06-15"):
        ends(lines, through="2024-06-01")


def test_months_make_whole_quarters():
    for alias in ("MS", "ME"):
        months = pd.DataFrame({"id": "a", "t": pd.date_range("2019-02-01", periods=43, freq=alias), "y": 5.0})
        assert steps(months, aggregate="sum", frequency="QS").y.tolist() == [15] * 13


def test_order_times_need_a_frequency_and_a_day_cut_at_noon_is_broken(clean):
    lines = as_lines(clean)
    lines["t"] += pd.to_timedelta(np.random.default_rng(0).integers(9 * 3600, 20 * 3600, len(lines)), "s")

    with pytest.raises(InputError, match='"frequency": "D"'):
        prepared(lines, aggregate="sum")
    assert steps(lines, aggregate="sum", frequency="D").y.tolist() == clean.y.tolist()
    cut = steps(lines[lines.t < "2024-06-18 12:00"], aggregate="sum", frequency="D")
    assert str(cut.t.max()) == "2024-06-17"
    assert len(steps(lines[lines.t < "2024-01-20"], aggregate="sum", frequency="h").t.dt.hour.unique()) == 24


def test_days_follow_the_zone():
    hours = pd.date_range("2024-03-01", "2024-11-01", freq="h", tz="Europe/Berlin", inclusive="left")
    readings = pd.DataFrame({"id": "a", "t": hours.tz_convert("UTC"), "y": 1.5}).drop(index=range(100, 106))

    made = prepared(readings, aggregate="sum", frequency="D", timezone="Europe/Berlin")

    sums = made.table["y"].to_pandas()
    assert sums.value_counts().to_dict() == {36: 242, 34.5: 1, 37.5: 1}
    assert (made.spec.missing_rows, sums.isna().sum()) == ("gap", 1)  # the day with a hole is not a low day


def test_hour_24_belongs_to_its_day():
    days = np.repeat(pd.date_range("2024-01-01", periods=20).date, 24)
    table = pd.DataFrame({"id": "a", "t": days, "hour": np.tile(np.arange(1, 25), 20), "y": 1.5})

    assert steps(table, time=["t", "hour"], aggregate="sum", frequency="D").y.tolist() == [36] * 20


def test_each_column_has_its_own_way():
    lines = pd.DataFrame({"id": "a", "t": np.arange(40) // 2, "y": 1.0, "old": 2.0, "price": [4, 6] * 20})
    lines = lines.assign(low=lines.price, channel=["web", "shop"] * 20, note=["x", None] * 20)
    lines.loc[:1, "y"] = np.nan

    rows = steps(lines, aggregate={"y": "sum", "low": "min"}, benchmark="old")

    assert rows.iloc[1].to_dict() == {
        "id": "a",
        "t": 1,
        "y": 2,
        "old": 4,
        "price": 5,
        "low": 4,
        "channel": "shop",
        "note": "x",
    }
    assert np.isnan(rows.y[0])
    for aggregate, complaint in [({"low": "min"}, '"y": "sum"'), ({"y": "sum", "note": "max"}, '"last"')]:
        with pytest.raises(InputError, match=complaint):
            prepared(lines, aggregate=aggregate)


def test_a_step_with_no_line_has_no_revenue_and_no_price(clean):
    lines = as_lines(clean).assign(revenue=2.5, price=2.5)

    rows = steps(lines, target=["y", "price"], aggregate={"y": "sum", "price": "mean", "revenue": "sum"})

    assert rows.y.tolist() == clean.y.tolist()
    assert (rows.revenue == 2.5 * rows.y).all()
    assert (rows.price.isna() == (rows.y == 0)).all()


def test_a_search_scores_lines_as_it_does_their_sums(clean):
    def score(table, **members):
        spec, table = Spec.model_validate(SPEC | QUICK | members), as_table(table)
        trial = TrialSpec(number=0, spec=spec.model_dump(mode="json", exclude_unset=True))
        return run_trial(table, trial, plan_stretches(table, spec, most=1), 1, None).score

    assert score(as_lines(clean), aggregate="sum") == score(clean)


def test_order_numbers_are_no_feature(clean):
    lines = as_lines(clean)
    made = prepared(lines.assign(order=[f"o{k}" for k in range(len(lines))]), **WEEKLY)
    assert made.spec.features == ["id"]


def test_history_and_evaluate_take_lines_or_their_sums(model, clean):
    later = clean[clean.t >= "2024-05-06"]
    sums = later[later.t <= "2024-06-16"].groupby(["id", pd.Grouper(key="t", freq="W")]).y.sum().reset_index()
    model = leadtime_models.loads(leadtime_models.dumps(model))

    from_lines, from_sums = model.forecast(as_lines(later)), model.forecast(sums)

    assert from_lines.table == from_sums.table
    assert notice(from_lines, "partial_period")
    assert not from_sums.warnings
    assert model.evaluate(as_lines(later)).metrics == model.evaluate(sums).metrics


def test_two_days_of_history_do_not_pass_for_a_week(model, clean):
    made = model.forecast(as_lines(clean[clean.t.between("2024-05-06", "2024-05-07")]))

    assert made.table == model.forecast().table
    assert "2024-05-12" in notice(made, "partial_period").message


def test_a_broken_or_forgotten_week_of_history_is_no_week_of_zeros(model, clean):
    for start in ("2024-05-08", "2024-05-13"):
        made = model.forecast(as_lines(clean[clean.t >= start]))
        assert "first at 2024-05-12" in notice(made, "gaps").message


def test_days_that_no_series_has_are_named_and_several_make_their_week_a_gap():
    days = daily([3] * 12)
    lines = as_lines(days[(days.t != "2024-02-14") & ~days.t.between("2024-03-11", "2024-03-14")])

    made = prepared(lines, **WEEKLY)

    weeks = made.table.to_pandas()
    assert set(weeks.t[weeks.y.isna()]) == {pd.Timestamp("2024-03-17")}
    assert "2024-02-14" in notice(made, "missing_steps").message


def test_a_daily_plan_is_averaged(clean):
    clean = clean.assign(price=10.0 + clean.t.dt.day % 3)
    model = fit(as_lines(clean[clean.t < "2024-05-06"]), **SPEC | WEEKLY, known_future=["price"])
    plan = clean[clean.t >= "2024-05-06"].drop(columns="y")
    weekly = plan.groupby(["id", pd.Grouper(key="t", freq="W")]).price.mean().reset_index()

    made = model.forecast(future=plan)

    assert made == model.forecast(future=weekly)
    assert notice(model.forecast(future=plan[plan.t > "2024-05-07"]), "partial_period")
