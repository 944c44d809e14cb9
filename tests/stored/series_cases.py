"""A series model for each branch that a checkpoint can take, and the calls to make on it."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa

LEVELS = [0.001, 0.03, 0.1, 0.5, 0.77, 0.9, 0.999]
# A network gives every input some weight, so a small one shows a change to any of them.
SMALL = {"estimator": {"kind": "mlp", "n_latent": [8]}, "training": {"epochs": 6}}
COVARIATES = {"known_future": ["price", "promo", "event"], "static": ["region", "area"]}


def dates(frequency, steps, start="2021-01-04", zone=None):
    return pd.date_range(start, periods=steps, freq=frequency, tz=zone)


def opening_hours(steps):
    times = dates("h", 5 * steps)
    return times[(times.weekday < 6) & (times.hour >= 9) & (times.hour < 17)][:steps]


def moved(times, days):
    """Some first or last days of a month, moved to another weekday as holidays move them."""
    shifted = times + pd.Timedelta(days=days)
    at_the_edge = times.is_month_end | times.is_month_start
    return shifted.where(at_the_edge & (shifted.weekday < 5) & (times.month % 2 == 0), times)


def values_of(shape, signal, size, random):
    noise, walk = random.normal(size=len(signal)), random.normal(size=len(signal)).cumsum()
    growth = np.linspace(0, 1, len(signal))
    return {
        "straight": lambda: size * (2 * signal + 0.5 * noise + 0.15 * walk),
        "positive": lambda: size * (10 + 2 * signal + 0.5 * noise + 0.1 * walk),
        "root": lambda: size * (4 + 4 * growth + signal + 0.1 * noise + 0.05 * walk) ** 2,
        "log": lambda: size * np.exp(4 * growth + 0.7 * signal + 0.05 * noise + 0.03 * walk),
        "spiky": lambda: size * (signal + 0.3 * noise + 40 * noise * (random.random(len(signal)) < 0.05)),
        "counts": lambda: random.poisson(0.05 * size * np.exp(signal)).astype(float),
        "amounts": lambda: size * np.maximum(signal + noise - 0.3, 0),
        "constant": lambda: np.full(len(signal), 7.0),
    }[shape]()


@dataclass
class SeriesCase:
    times: object
    horizon: int
    seasons: tuple = ()
    spec: dict = field(default_factory=dict)
    shapes: tuple = ("positive",)  # one for each target
    count: int = 3
    covariates: bool = False
    gaps: bool = False
    hour_column: bool = False
    respell: object = None  # turns a frame's times or ids into another form
    slow_effects: bool = False
    presets: dict = field(default_factory=dict)  # to reach with few rows a branch that needs very many

    @property
    def targets(self):
        return [f"y{place}" for place in range(len(self.shapes))]

    @property
    def full_spec(self):
        roles = {"target": self.targets, "time": ["time", "hour"] if self.hour_column else "time"}
        roles |= {"series": "id"} if self.count > 1 else {}
        return roles | {"horizon": self.horizon} | (COVARIATES if self.covariates else {}) | self.spec

    def one_series(self, number):
        random, step = np.random.default_rng(number), np.arange(len(self.times))
        signal = sum((np.sin(2 * np.pi * step / season + number) for season in self.seasons), 0.0 * step)
        frame = pd.DataFrame({"id": f"s{number}", "time": self.times, "step": step})
        if self.hour_column:
            frame = frame.assign(time=frame.time.dt.date, hour=frame.time.dt.hour)
        if self.covariates:
            frame = frame.assign(
                price=(5 + number + random.normal(size=len(step))).round(2),
                promo=random.random(len(step)) < 0.15,
                event=random.choice(["none", "none", "fair", "match"], len(step)),
                visits=(50 + random.normal(size=len(step)).cumsum()).round(1),
                weather=random.choice(["sun", "rain"], len(step)),
                region=["north", "south"][number % 2],
                area=100.0 + 30 * number,
            )
            signal += 0.8 * frame.promo - 0.4 * (frame.price - 5 - number) + 0.6 * (frame.event == "fair")
            if self.slow_effects:
                move = frame.price - 5 - number
                signal += 3 * np.hypot(1, move) + 9 * move.rolling(12, 1).mean() - 3 * np.roll(frame.promo, 1)
            frame.loc[random.random(len(step)) < 0.03, ["price", "visits"]] = np.nan
        for name, shape in zip(self.targets, self.shapes, strict=True):
            frame[name] = values_of(shape, np.asarray(signal), 3.0 + 5 * (number % 4), random).round(3)
        if "weight" in self.spec:
            frame["weight"] = random.integers(0, 4, len(step)).astype(float)
        if self.gaps:
            frame.loc[random.random(len(step)) < 0.05, self.targets[0]] = np.nan
            late = step < number % 3 * len(step) // 4
            frame = frame[~late & ((random.random(len(step)) > 0.04) | (step > len(step) - 4 * self.horizon))]
        return frame

    def table(self, frame):
        unused = ["step"] if self.count > 1 else ["step", "id"]
        frame = self.respell(frame) if self.respell else frame
        return pa.Table.from_pandas(frame.drop(columns=unused), preserve_index=False)

    def build(self):
        """The training rows, and the calls. The last two horizons are kept from training."""
        horizon, end = self.horizon, len(self.times) - 2 * self.horizon
        frame = pd.concat(map(self.one_series, range(self.count)))
        asked = frame[frame.id.isin(["s0", "s1"])]
        new = self.one_series(self.count) if self.count > 1 else asked
        new = new.assign(region="east") if self.covariates else new

        def forecast(rows, first, origin, **arguments):
            if first is not None:
                arguments["history"] = self.table(rows[(rows.step >= first) & (rows.step < origin)])
            if self.covariates:
                ahead = (
                    self.one_series(int(rows.id.iloc[0][1:]))
                    if rows is new
                    else pd.concat(map(self.one_series, range(min(self.count, 2))))
                )
                ahead = ahead[(ahead.step >= origin) & (ahead.step < origin + horizon)]
                ahead = ahead.drop(columns=[*self.targets, "visits", "weather", "region", "area"])
                arguments["future"] = self.table(ahead.drop(columns="weight", errors="ignore"))
            return "forecast", {"totals": True} | arguments

        wanted = {"series": ["s0", "s1"]} if self.count > 1 else {}
        shorter = max(horizon // 2, 1)
        calls = {
            "stored": forecast(asked, None, end, quantiles=LEVELS, **wanted),
            "shorter": forecast(asked, None, end, horizon=shorter, quantiles=[0.2], **wanted),
            "newer": forecast(asked, end, end + shorter),
            "earlier": forecast(asked, max(end - 3 * shorter, 0), max(end - shorter, 1), quantiles=[0.8]),
            "unseen": forecast(new, max(end - 200, 0), end, quantiles=[0.1]),
            "unseen-short": forecast(new, end - 2, end, quantiles=[0.9]),
            "evaluate": ("evaluate", {"rows": self.table(asked[asked.step >= end])}),
        }
        return self.table(frame[frame.step < end]), calls


class OddHistories(SeriesCase):
    """Calls with histories that reach the limits and fallbacks of the scales."""

    def build(self):
        table, calls = super().build()
        _, arguments = calls["unseen"]
        rows = arguments["history"].to_pandas()
        values, last = rows[self.targets], (rows.index >= len(rows) - 1)
        histories = {
            "flat": 0 * values + 5,
            "zero": 0 * values,
            "jump": values.mul(np.where(last, 300, 1), axis=0),
            "long-gap": values.mul(np.where(rows.index < len(rows) - 12, 1, np.nan), axis=0),
            "one-value": values.mul(np.where(last, 1, np.nan), axis=0),
            "first-target-empty": values.assign(y0=np.nan),
            "tiny": values * 1e-7,
            "huge": values + 1e6,
            "last-target-huge": values.assign(**{self.targets[-1]: values[self.targets[-1]] + 4e6}),
            "negative": -values,
        }
        for name, changed in histories.items():
            history = pa.Table.from_pandas(rows.assign(**changed), preserve_index=False)
            calls[name] = "forecast", arguments | {"history": history, "totals": False}
        future = arguments["future"].to_pandas()
        future = pa.Table.from_pandas(future.assign(price=future.price + 100, event="new"))
        calls["far-covariates"] = "forecast", arguments | {"future": future}
        calls["private"] = "forecast", calls["earlier"][1] | {"private": True}
        calls["default-quantiles"] = (
            "forecast",
            {"future": arguments["future"], "history": arguments["history"]},
        )
        return table, calls


class TwoIds(SeriesCase):
    def table(self, frame):
        return super().table(frame.assign(lane=frame.id.str[1:].astype(int) % 2))

    def build(self):
        table, calls = super().build()
        for name in ("stored", "shorter"):
            calls[name][1]["series"] = [["s0", 0], ["s1", 1]]
        return table, calls


class Reshaped(SeriesCase):
    """`respell` changes each series' values, and the plain forecast is asked for again in other ways."""

    def one_series(self, number):
        return self.respell(super().one_series(number))

    def table(self, frame):
        return SeriesCase.table(replace(self, respell=None), frame)

    def build(self):
        table, calls = super().build()
        arguments = calls["stored"][1]
        calls["explained"] = "forecast", arguments | {"explain": True}
        if "groups" in self.spec:
            calls |= {f"by {by}": ("forecast", {"by": by, "totals": True}) for by in self.spec["groups"]}
        return table, calls


def scaled(factor):
    return lambda frame: frame.assign(y0=frame.y0 * factor(frame))


def events(frame):
    date = frame.time.dt
    return (1 + date.is_month_end) * (1 - 0.6 * ((date.month == 12) & (date.day == 25)))


def two_clocks(frame):
    return 1 + 3 * frame.time.dt.hour.between(7, 17) + (frame.time.dt.tz_convert("UTC").dt.hour == 22)


def with_leader(frame):
    return frame.assign(early=frame.y0.shift(-3) + 0.5 * frame.y0.shift(-4))


def clock(times, season, respell, **spec):
    spec = {"estimator": {"kind": "linear", "l1_ratio": 0.0, "alpha": 0.1}} | spec
    return SeriesCase(times, 4, (season,), spec, count=1, respell=respell)


def times_as(convert):
    return lambda frame: frame.assign(time=convert(frame.time.dt))


def digits(pattern):
    return times_as(lambda times: times.strftime(pattern).astype(int))


def epoch(unit):
    return times_as(lambda times: times.as_unit(unit).astype("int64"))


def time_of_day(frame):
    return frame.assign(time=frame.time.dt.date, hour=frame.time.dt.time)


def hour_ending(frame):
    return frame.assign(time=frame.time.dt.date, hour=frame.time.dt.hour + 1)


def daily(spec, **options):
    return SeriesCase(dates("D", 240), 7, (7,), spec, **options)


def kind(name, **options):
    return daily({"estimator": {"kind": name} | options}, covariates=True, shapes=("positive", "counts"))


def network(name, **options):
    spec = {"estimator": {"kind": name} | options, "training": {"epochs": 3}}
    return daily(spec, covariates=True)


def regular(frequency, steps, horizon, *seasons, start="2021-01-04", **options):
    return SeriesCase(dates(frequency, steps, start), horizon, seasons, SMALL, **options)


CASES = {
    "covariates": daily({"holidays": "US", "weight": "weight"}, covariates=True, gaps=True),
    "many-series": SeriesCase(dates("MS", 72, "2015"), 6, (12,), shapes=("log",), count=24, gaps=True),
    "lean": SeriesCase(
        dates("D", 200),
        7,
        (7,),
        count=12,
        covariates=True,
        presets={"Lookback.many_series": 2, "LeanModel.fewest_steps": 1, "Blending.least_gain": -1},
    ),
    "sparse-counts": daily({}, shapes=("counts",), count=5),
    "long-season": SeriesCase(dates("D", 1200), 14, (7, 365.25), {"holidays": "DE-BY"}, count=2),
    "time-zone": SeriesCase(
        dates("h", 1000, "2024-02-19 04:00", "Europe/Berlin"), 12, (24, 168), {"timezone": "Europe/Berlin"}
    ),
    "scales": SeriesCase(dates("MS", 130, "2010"), 6, (12,), shapes=("straight", "root", "log", "spiky")),
    "too-short": SeriesCase(dates("D", 12), 3, count=2),
    "too-short-with-season": SeriesCase(dates("QS", 13), 4, (4,), count=1),
    "scales-small": regular("D", 200, 5, 7, shapes=("straight", "root", "log", "spiky", "constant")),
    "sparse-amounts": daily(SMALL, shapes=("amounts", "counts"), gaps=True),
    "bounds": daily(SMALL | {"bounds": [25.0, 85.0]}),
    "half-months": regular("SMS", 130, 4, 24),
    "half-month-ends": regular("SME", 100, 4, 24, count=1),
    "business-days": SeriesCase(dates("B", 300), 5, (5,), SMALL | {"holidays": "GB"}),
    "opening-hours": SeriesCase(opening_hours(500), 8, (8, 48), SMALL),
    "date-and-hour": regular("h", 400, 6, 24, hour_column=True),
    "quarter-hours": regular("15min", 2200, 8, 96, 672, count=1),
    "minutes": regular("min", 3100, 10, 60, 1440, count=1),
    "weeks": SeriesCase(dates("W-SUN", 230), 6, (52.18,), SMALL | {"holidays": "US"}, covariates=True),
    "month-ends": SeriesCase(dates("ME", 80, "2015"), 3, (12,), SMALL | {"holidays": "US"}),
    "business-month-ends": regular("BME", 60, 3, 12, start="2015"),
    "quarters": regular("QS", 60, 4, 4, start="2005", count=21, gaps=True),
    "years": regular("YS", 45, 3, start="1975", shapes=("log",)),
    "years-with-cycle": regular("YE", 120, 4, 11, start="1900"),
    "steps": SeriesCase(np.arange(200), 5, (9,), SMALL),
    "steps-without-season": SeriesCase(10 * np.arange(120), 1, (), SMALL, ("straight",), covariates=True),
    "long-horizon": regular("h", 1500, 200, 24, 168, count=1),
    "one-flag": daily(SMALL | {"known_future": ["promo"]}, covariates=True),
    "slow-effects": daily(SMALL, covariates=True, slow_effects=True),
    "edge-scales": OddHistories(
        dates("MS", 130, "2010"), 3, (12,), SMALL, ("straight", "root", "log", "spiky"), covariates=True
    ),
    "edge-sparse": OddHistories(
        dates("D", 120), 3, (7,), SMALL, ("amounts", "positive"), 21, covariates=True
    ),
    "two-id-columns": TwoIds(dates("D", 60), 3, (7,), SMALL | {"series": ["id", "lane"]}),
    "clock-dates": clock(dates("D", 90), 7, times_as(lambda times: times.date)),
    "clock-epoch-seconds": clock(dates("h", 150), 24, epoch("s")),
    "clock-epoch-zoned": clock(
        dates("D", 90, zone="America/New_York"), 7, epoch("ms"), timezone="America/New_York"
    ),
    "clock-month-digits": clock(dates("MS", 60), 12, digits("%Y%m")),
    "clock-week-digits": clock(dates("W-MON", 120), 52, digits("%G%V")),
    "clock-day-digits": clock(dates("D", 90), 7, digits("%Y%m%d")),
    "clock-hour-digits": clock(dates("h", 150), 24, digits("%Y%m%d%H")),
    "clock-time-of-day": clock(dates("30min", 196), 48, time_of_day, time=["time", "hour"]),
    "clock-hour-ending": clock(dates("h", 150), 24, hour_ending, time=["time", "hour"]),
    "clock-wall-times": clock(
        dates("h", 176, "2024-03-24", "Europe/Berlin"),
        24,
        times_as(lambda times: times.tz_localize(None)),
        timezone="Europe/Berlin",
    ),
    "clock-business-month-starts": clock(dates("BMS", 60), 12, None),
    "clock-mid-month": clock(dates("MS", 60) + pd.Timedelta(days=14), 12, None),
    "clock-fortnights": clock(dates("2W-FRI", 90), 26, None, holidays="US"),
    "linear": kind("linear"),
    "ridge": kind("linear", l1_ratio=0.0, alpha=0.1),
    "boosting": kind("boosting", n_leaves=6),
    "forest": kind("forest", n_trees=5, n_leaves=16),
    "mlp": network("mlp", n_latent=[8, 8, 6], encoder_activation="tanh", skip_connections=True),
    "mlp-bare": network(
        "mlp", n_latent=6, encoder_activation="sigmoid", fit_encoder_intercept=False, fit_head_intercept=False
    ),
    "lstm": network("lstm", width=6, layers=2),
    "edge-two-targets": OddHistories(dates("D", 90), 2, (7,), SMALL, ("positive",) * 2, covariates=True),
    "edge-lstm": SeriesCase(dates("h", 300), 4, (24,), network("lstm", width=4).spec, count=1),
    "edge-wild-network": OddHistories(
        dates("D", 120),
        3,
        (7,),
        SMALL | {"training": {"epochs": 2, "learning_rate": 1.0}},
        ("positive", "straight"),
        covariates=True,
    ),
    "edge-moved-month-ends": clock(moved(dates("BME", 60), -5), 12, None),
    "edge-moved-month-starts": clock(moved(dates("BMS", 60), 5), 12, None),
    "leaders": Reshaped(
        dates("D", 300), 6, (7,), SMALL | {"features": ["early"]}, respell=with_leader, gaps=True
    ),
    "two-clocks": Reshaped(
        dates("h", 5424, "2024-03-16", "Europe/Berlin"),
        12,
        (24,),
        SMALL | {"timezone": "Europe/Berlin"},
        count=1,
        respell=scaled(two_clocks),
    ),
    "cnn": network("cnn", width=6, kernel_size=2),
    "events": Reshaped(dates("D", 1120), 14, (7, 365.25), SMALL | {"holidays": "US"}, respell=scaled(events)),
    "signed-events": Reshaped(
        dates("D", 430),
        14,
        (7,),
        SMALL,
        ("straight",),
        respell=lambda d: d.assign(y0=d.y0 + 40 * (d.time.dt.day == 15)),
    ),
    "closures": Reshaped(
        dates("D", 200), 7, (7,), SMALL, covariates=True, respell=scaled(lambda d: d.event != "fair")
    ),
    "new-level": Reshaped(dates("D", 200), 7, (7,), SMALL, respell=scaled(lambda d: 1 + 2 * (d.step > 170))),
    "certain-zeros": Reshaped(
        dates("D", 220),
        7,
        (7,),
        SMALL,
        respell=scaled(lambda d: (d.step % 7 > 0) & ((d.id != "s1") | (d.step < 90))),
    ),
    "running-total": Reshaped(dates("D", 120), 7, (7,), SMALL, respell=lambda d: d.assign(y0=d.y0.cumsum())),
    "groups": Reshaped(
        dates("MS", 72, "2015"),
        4,
        (12,),
        SMALL | {"static": ["region"], "groups": [["region"], []]},
        count=6,
        respell=lambda d: d.assign(region=["north", "south"][int(d.id[0][1:]) % 2]),
    ),
}
