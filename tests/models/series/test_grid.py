"""The time grid, seen through the panel's times. Nothing here trains."""

import datetime

import numpy as np
import pandas as pd
import pytest

from leadtime_models import resolve
from leadtime_models.data.rows import as_table
from leadtime_models.errors import InputError
from leadtime_models.series.data.prepare import prepare
from tests.models.series.made_up import along


def prepared(frame, **spec):
    table = as_table(frame)
    resolved = resolve({"target": "y", "time": "t", "horizon": 3} | spec, table)
    assert resolve(resolved.model_dump(mode="json"), table) == resolved
    return prepare(table, resolved)


def next_times(frame, **spec):
    """Of each series, as replies spell them."""
    made = prepared(frame, **spec)
    panel, frame = made.panel, made.frame
    rows = panel.rows_ahead(np.arange(panel.n_series), panel.lengths, panel.horizon)
    return frame.layout.clock.spell(frame.timeline[0][panel.time_index[rows.ravel()]])


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize(
    ("alias", "season"),
    [
        *[
            ("10s", 6),
            ("min", 60),
            ("15min", 96),
            ("h", 24),
            ("D", 7),
            ("B", 5),
            ("W-MON", 52),
            ("W-SAT", 52),
        ],
        *[("2W-THU", 26), ("4W-MON", 13), ("MS", 12), ("ME", 12), ("BME", 12), ("BMS", 12), ("2MS", 6)],
        *[("QS", 4), ("QE", 4), ("QS-FEB", 4), ("YS", 1), ("YE", 1), ("YE-JUN", 1)],
        *[("SMS-15", 24), ("SMS-16", 24), ("SME-15", 24), ("SME-10", 24)],
    ],
)
def test_each_frequency_goes_on_as_pandas_does(alias, season, zone):
    times = pd.date_range("2001-03-24", periods=63, freq=alias, tz=zone)
    frame = along(times[:60]).drop(index=[7, 8, 20])

    made = prepared(frame)

    assert (made.spec.frequency, made.panel.season) == (alias, season)
    assert np.flatnonzero(np.isnan(made.panel.targets[:60])).tolist() == [7, 8, 20]
    assert next_times(frame) == [time.isoformat() for time in times[60:]]


def test_a_missing_week_is_a_gap_and_a_repeated_one_is_refused():
    days = [datetime.date(2025, 1, day) for day in (6, 13, 13, 27)]
    frame = pd.DataFrame({"t": days, "y": [1.0, 2, 3, 4]})

    with pytest.raises(InputError, match=r"2025-01-13 is repeated .* rows 2 and 3"):
        prepared(frame)
    np.testing.assert_array_equal(prepared(frame.drop(index=2)).panel.targets[:4, 0], [1, 2, np.nan, 4])


def test_half_months_take_their_alias_and_name_a_stray_row():
    days = list(pd.date_range("2023-01-01", periods=40, freq="SME").date)
    assert prepared(along(days), frequency="SME").panel.season == 24
    with pytest.raises(InputError, match="off its grid"):
        prepared(along(days), frequency="SMS")
    days[4] = datetime.date(2023, 3, 17)
    with pytest.raises(InputError, match=r"Row 5 .* 2023-03-17, .*SME-15, such as 2023-03-15"):
        prepared(along(days))


@pytest.mark.parametrize("kept", [1.0, 0.45])
@pytest.mark.parametrize(
    ("days", "alias"), [((5, 20), "SM-5-20"), ((15, 30), "SM-15-30"), ((1, 16), "SMS-16")]
)
def test_any_two_days_of_the_month_are_half_months(days, alias, kept):
    months = pd.date_range("2018-03-01", periods=60, freq="MS")
    times = [month.replace(day=min(day, month.days_in_month)) for month in months for day in days]
    frame = along(times[:-3])[(np.random.default_rng(0).random(117) < kept) | (np.arange(117) == 116)]
    assert prepared(frame).spec.frequency == alias
    assert prepared(frame, frequency=alias).panel.season == 24
    assert next_times(frame) == [time.isoformat() for time in times[-3:]]


def test_a_stray_row_does_not_make_half_months_of_months():
    days = [*pd.date_range("2020-01-01", periods=30, freq="MS").date, datetime.date(2020, 6, 15)]
    with pytest.raises(InputError, match="2020-06-15, which is off its grid"):
        prepared(along(days))


def test_series_keep_their_own_anchors_and_ends():
    starts = along(pd.date_range(end="2025-03-01", periods=30, freq="MS").date, id="a")
    ends = along(pd.date_range(end="2025-03-31", periods=30, freq="ME").date, id="b")
    thirtieths = along([day.replace(day=min(day.day, 30)) for day in ends.t[:-2]], id="c")

    assert next_times(pd.concat([starts, ends, thirtieths]), series="id", horizon=2) == [
        *("2025-04-01", "2025-05-01", "2025-04-30", "2025-05-31", "2025-02-28", "2025-03-30"),
    ]


def test_weeks_from_different_weekdays_share_a_model():
    parts = [
        along(pd.date_range("2024-01-01", periods=30, freq=f"W-{day}").date, id=day) for day in ("MON", "THU")
    ]

    assert next_times(pd.concat(parts), series="id", horizon=1) == ["2024-07-29", "2024-08-01"]


def test_both_hours_of_a_clock_change_are_steps():
    times = pd.date_range(end="2024-10-27 01:00", periods=100, freq="h", tz="Europe/Berlin")

    assert next_times(along(times)) == [
        f"2024-10-27T{t}" for t in ("02:00:00+02:00", "02:00:00+01:00", "03:00:00+01:00")
    ]


@pytest.mark.parametrize("newest_first", [False, True])
def test_times_without_offsets_need_the_zone_to_repeat_an_hour(newest_first):
    frame = along(pd.date_range("2024-10-25", periods=100, freq="h", tz="Europe/Berlin").tz_localize(None))
    given = frame[::-1] if newest_first else frame

    with pytest.raises(InputError, match=r"2024-10-27T02:00:00 is repeated.*`timezone`"):
        prepared(given)
    np.testing.assert_allclose(
        prepared(given, timezone="Europe/Berlin").panel.targets[:100, 0], frame.y, rtol=1e-6
    )


def test_a_time_that_the_zone_skipped_is_refused():
    clock = prepared(
        along(pd.date_range("2024-01-01", periods=100, freq="h")), timezone="Europe/Berlin"
    ).frame.layout.clock

    with pytest.raises(InputError, match="2024-03-31T02:00:00, which the clocks of Europe/Berlin skipped"):
        clock.read(as_table(along([pd.Timestamp("2024-03-31 02:00")])), np.zeros(1, int))


def test_a_table_with_24_rows_every_day_stays_on_the_wall_clock():
    frame = along(pd.date_range("2024-03-29", periods=96, freq="h"))

    assert next_times(frame, timezone="Europe/Berlin", horizon=1) == ["2024-04-02T00:00:00"]


def test_six_hourly_readings_follow_the_wall_clock():
    times = pd.date_range("2024-10-20", periods=63, freq="6h").tz_localize("Europe/Berlin")

    assert next_times(along(times[:60])) == [time.isoformat() for time in times[60:]]


def test_local_midnights_written_in_utc_are_days_of_their_zone():
    times = pd.date_range("2024-10-01", periods=63, freq="D", tz="Europe/Berlin")
    frame = along(times[:60].tz_convert("UTC"))

    assert next_times(frame, timezone="Europe/Berlin") == [time.isoformat() for time in times[60:]]


def test_closed_days_and_hours_are_not_forecast():
    days = pd.date_range("2024-01-01", "2024-02-10")
    hours = pd.date_range("2024-01-01", "2024-01-26 16:00", freq="h")
    open_hours = hours[(hours.hour >= 9) & (hours.hour < 17) & (hours.day_of_week < 5)]

    assert next_times(along(days[days.day_of_week < 6].date), horizon=1) == ["2024-02-12"]
    assert next_times(along(days[days.day_of_week < 6].date), horizon=1, frequency="D") == ["2024-02-11"]
    assert next_times(along(open_hours), horizon=1) == ["2024-01-29T09:00:00"]
    assert next_times(along(days), horizon=1, frequency="h") == ["2024-02-10T01:00:00"]
    assert prepared(along(open_hours)).panel.seasons == (8, 40)


def test_rare_sales_are_daily_with_gaps():
    days = pd.date_range("2024-01-01", periods=700)
    kept = np.random.default_rng(0).random(700) < 0.12

    assert prepared(along(days[kept])).spec.frequency == "D"


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (range(1990, 2018), [2018, 2019]),
        (range(-50, 100, 5), [100, 105]),
        ([202300 + month for month in range(1, 13)], [202401, 202402]),
        ([202300 + week for week in range(1, 53)], [202401, 202402]),
        ([20240100 + day for day in range(1, 32)], [20240201, 20240202]),
        (
            pd.date_range(end="2024-01-01", periods=20, freq="MS", unit="ms").asi8,
            [1706745600000, 1709251200000],
        ),
        (pd.date_range(end="2024-01-01", periods=20, freq="h", unit="s").asi8, [1704070800, 1704074400]),
    ],
)
def test_whole_numbers_come_back_as_whole_numbers(times, following):
    assert next_times(along(list(times)), horizon=2) == following


@pytest.mark.parametrize("season", [4, 7, 12, 24, 52])
def test_the_season_of_step_numbers_is_found(season):
    steps = np.arange(400)
    frame = along(steps).assign(y=lambda rows: rows.y + steps / 20 + 4 * np.sin(2 * np.pi * steps / season))

    assert prepared(frame).panel.seasons == (season,)


@pytest.mark.parametrize("length", [12, 40, 400])
def test_noise_and_random_walks_have_no_season(length):
    for seed in range(5):
        noise = np.random.default_rng(seed).normal(size=length)
        for values in (noise, noise.cumsum(), 0 * noise):
            assert prepared(along(range(length)).assign(y=values)).panel.seasons == (1,)


def test_step_numbers_take_their_season_from_the_frequency():
    assert prepared(along(range(60)), frequency="MS").panel.seasons == (12,)


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ({"frequency": "fortnightly"}, "not one that series models know"),
        ({"frequency": "W-SUN"}, "follow 'W-MON'"),
        ({"frequency": "MS"}, "most rows lie between"),
        ({"timezone": "Mars/Olympus"}, "not a time zone"),
        ({"timezone": "../../etc"}, "not a time zone"),
        ({"holidays": "XX"}, "not a known country"),
        ({"holidays": "US-XX"}, "not a known country"),
        ({"validation": {"last": 40}}, "no rows to train on"),
        ({"static": ["x"]}, "'x' has several values"),
        ({"static": ["x"], "known_future": ["x"]}, "both known_future and static"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(spec, complaint):
    with pytest.raises(InputError, match=complaint):
        prepared(along(pd.date_range("2024-01-01", periods=40, freq="W-MON"), x=range(40)), **spec)


def test_a_stray_time_is_named():
    frame = along(pd.date_range("2024-01-01", periods=40, freq="W-MON"))
    frame.loc[5, "t"] += pd.Timedelta(days=1)

    with pytest.raises(InputError, match=r"Row 6 .* 2024-02-06T00:00:00, which is off its grid"):
        prepared(frame)


def test_a_mistyped_year_is_refused_before_it_fills_the_memory():
    frame = along(pd.date_range("2024-01-01", periods=3000, freq="min"))
    frame.loc[0, "t"] = pd.Timestamp("1024-01-01")

    with pytest.raises(InputError, match="runs from 1024-01-01"):
        prepared(frame)


def test_holidays_are_calendar_inputs():
    days = pd.date_range("2024-06-20", periods=13)

    calendar = prepared(along(days), holidays="US").panel.calendar

    holiday = calendar.numbers[:, calendar.number_names.index("holiday")]
    assert np.flatnonzero(holiday).tolist() == [14]  # the 4th of July, two steps ahead


def test_the_split_is_one_cut_in_time():
    long = along(pd.date_range("2024-01-01", periods=100), id="long")
    ended = along(pd.date_range("2024-01-01", periods=50), id="ended")
    late = along(pd.date_range("2024-04-05", periods=5), id="late")

    split = prepared(pd.concat([long, ended, late]), series="id", validation={"last": 10, "gap": 2}).split

    assert split.train_ends.tolist() == [50, 0, 88]
    assert split.validation_starts.tolist() == [50, 0, 90]
    assert list(zip(split.series, split.origins, strict=True)) == [
        (1, 1),
        (1, 4),
        (2, 90),
        (2, 93),
        (2, 96),
        (2, 99),
    ]
