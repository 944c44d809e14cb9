"""Covariates as scaled numbers. Every statistic comes from training steps."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from leadtime_models import presets
from leadtime_models.presets import FeatureSettings
from leadtime_models.series.arrays import Floats, Indexes, runs
from leadtime_models.series.panel import Panel, PanelColumns


@dataclass(frozen=True)
class CovariateScaler:
    """The columns of one role: numbers on their own series' scale, then a flag for each common category."""

    centres: Floats  # [series codes, numbers]; code 0 has those of all series together
    scales: Floats
    flag_columns: Indexes
    flag_codes: Indexes
    farthest: float

    @classmethod
    def fit(cls, inputs: PanelColumns, rows: Indexes, codes: Indexes, n_codes: int) -> CovariateScaler:
        """From the given rows, and the series code of each."""
        centres = np.zeros((n_codes, inputs.numbers.shape[1]), np.float32)
        scales = np.ones_like(centres)
        for column, values in enumerate(inputs.numbers.T):
            centres[:, column], scales[:, column] = _centre_and_scale(values[rows], codes, n_codes)
        flags = [
            (column, code) for column, values in enumerate(inputs.codes.T) for code in _common(values[rows])
        ]
        columns, flag_codes = np.array(flags, np.int64).reshape(-1, 2).T
        return cls(centres, scales, columns, flag_codes, FeatureSettings.farthest_covariate)

    @property
    def width(self) -> int:
        return int(self.centres.shape[1]) + len(self.flag_codes)

    def extremes(self, inputs: PanelColumns, rows: Indexes, codes: Indexes) -> tuple[Floats, Floats]:
        """[numbers] each: the lowest and the highest scaled value in these rows."""
        scaled = self.read(inputs, rows[:, None], codes)[:, 0, : self.centres.shape[1]]
        return scaled.min(0), scaled.max(0)

    def names(self, inputs: PanelColumns) -> list[str]:
        flags = zip(self.flag_columns, self.flag_codes, strict=True)
        return [*inputs.number_names, *(f"{inputs.code_names[column]} #{code}" for column, code in flags)]

    def read(self, inputs: PanelColumns, rows: Indexes, codes: Indexes, empty: float = 0.0) -> Floats:
        """[windows, steps, width] for rows [windows, steps]. 0 is a series' usual number."""
        if not self.width:
            return np.zeros((*rows.shape, 0), np.float32)
        numbers = inputs.numbers.take(rows, 0)
        numbers -= self.centres[codes, None]
        numbers /= self.scales[codes, None]
        numbers[np.isnan(numbers)] = empty
        numbers.clip(-self.farthest, self.farthest, out=numbers)
        if not len(self.flag_codes):
            return np.asarray(numbers)
        flags = inputs.codes.take(rows, 0)[..., self.flag_columns] == self.flag_codes
        return np.concatenate([numbers, flags], 2, dtype=np.float32)


def _centre_and_scale(values: Floats, codes: Indexes, n_codes: int) -> tuple[Floats | float, Floats | float]:
    seen = ~np.isnan(values)
    values, codes = values[seen].astype(np.float64), codes[seen]
    if not len(values):
        return 0.0, 1.0
    low, high = values.min(), values.max()
    if np.all((values == low) | (values == high)):
        return low, high - low or max(abs(low), 1.0)
    counts = np.bincount(codes, minlength=n_codes)
    centres = np.bincount(codes, values, n_codes) / np.maximum(counts, 1)
    scales = np.sqrt(np.bincount(codes, (values - centres[codes]) ** 2, n_codes) / np.maximum(counts, 1))
    varied = scales > 1e-6 * np.abs(centres)
    usual = np.median(scales[varied]) if varied.any() else values.std()
    scales = np.where(varied & (counts > 8), np.maximum(scales, 0.1 * usual), usual)
    centres[counts == 0], scales[counts == 0] = values.mean(), values.std()
    return centres, scales


def _common(codes: NDArray[np.int32]) -> Indexes:
    counts = np.bincount(codes, minlength=1)
    counts[0] = 0
    return np.sort(
        np.argsort(-counts, kind="stable")[: min(presets.Covariates.most_flags, np.count_nonzero(counts))]
    )


def training_rows(panel: Panel, ends: Indexes) -> tuple[Indexes, Indexes]:
    """The rows below `ends` and their series codes; none where there is no covariate to read."""
    ends = ends * any(role.number_names or role.code_names for role in (panel.known, panel.past))
    return runs(panel.offsets[:-1], ends), np.repeat(panel.series_codes.astype(np.int64), ends)


def _repeated_cycles(panel: Panel, ends: Indexes) -> tuple[list[bool], list[bool]]:
    """Which calendar numbers and categories came round again in training. The others merely tell the date."""
    longest, calendar = int(ends.argmax()), panel.calendar
    times = panel.time_index[panel.offsets[longest] : panel.offsets[longest] + ends[longest]]
    crossings = np.diff(calendar.numbers[times] > 1e-3, axis=0).sum(0)
    turns = dict(zip(calendar.number_names, crossings, strict=True))

    def cycles(name: str) -> float:
        """A harmonic counts the cycles of its first one, whose sine and cosine each cross 0 twice a cycle."""
        cycle = name.rpartition("_")[0]
        return float(sum(turns.get(f"{cycle}_{wave}1", turns[name]) for wave in ("sin", "cos")) / 4)

    waves = [
        not name.startswith("holiday") and cycles(name) >= presets.Covariates.fewest_cycles for name in turns
    ]
    rounds = [np.count_nonzero(np.diff(codes)) / len(np.unique(codes)) for codes in calendar.codes[times].T]
    return waves, [bool(count >= presets.Covariates.fewest_cycles) for count in rounds]


@dataclass(frozen=True)
class Covariates:
    known: CovariateScaler
    past: CovariateScaler
    static: CovariateScaler  # its numbers only: static categories are embedded
    holidays: Indexes  # calendar numbers that act as known covariates: holidays change the shape of a day
    waves: Indexes  # calendar numbers that the learners see
    slow_waves: Indexes  # those of them that the smoother may regress on
    dates: Indexes  # calendar categories that they see

    @classmethod
    def fit(cls, panel: Panel, ends: Indexes) -> Covariates:
        rows, codes = training_rows(panel, ends)
        n_codes = panel.n_known_series + 1
        trained = np.flatnonzero(ends)
        static = CovariateScaler.fit(panel.static, trained, np.zeros_like(trained), 1)
        holidays = [name.startswith("holiday") for name in panel.calendar.number_names]
        waves, dates = _repeated_cycles(panel, ends)
        names = panel.calendar.number_names
        slow = [name.startswith(("month", "year")) and "day_sin1" not in names for name in names]
        slow_waves = np.flatnonzero(np.logical_and(waves, slow))
        if (
            "week_sin1" in names
            and "day_sin1" not in names
            and ends.max() < presets.Covariates.days_for_dates
        ):
            # The annual profile has what repeats. By the date, the parts would learn only the shocks.
            waves = [kept and not name.startswith("year") for kept, name in zip(waves, names, strict=True)]
            dates = [
                kept and name != "month" for kept, name in zip(dates, panel.calendar.code_names, strict=True)
            ]
        return cls(
            known=CovariateScaler.fit(panel.known, rows, codes, n_codes),
            past=CovariateScaler.fit(panel.past, rows, codes, n_codes),
            static=replace(static, flag_columns=static.flag_columns[:0], flag_codes=static.flag_codes[:0]),
            holidays=np.flatnonzero(np.logical_and(holidays, "day_sin1" in names)),
            waves=np.flatnonzero(waves),
            slow_waves=slow_waves,
            dates=np.flatnonzero(dates),
        )

    def known_names(self, panel: Panel) -> list[str]:
        return [*self.known.names(panel.known), *(panel.calendar.number_names[i] for i in self.holidays)]

    def read_known(self, panel: Panel, series: Indexes, rows: Indexes) -> Floats:
        known = self.known.read(panel.known, rows, panel.series_codes[series].astype(np.int64))
        if not len(self.holidays):
            return known
        return np.concatenate([known, panel.calendar.numbers[panel.time_index[rows, None], self.holidays]], 2)

    def read_slow_waves(self, panel: Panel, rows: Indexes) -> Floats:
        return panel.calendar.numbers[:, self.slow_waves].take(panel.time_index[rows], 0)

    def read_past(self, panel: Panel, series: Indexes, rows: Indexes, empty: float = 0.0) -> Floats:
        return self.past.read(panel.past, rows, panel.series_codes[series].astype(np.int64), empty)

    def read_static(self, panel: Panel, series: Indexes) -> Floats:
        return self.static.read(panel.static, series[:, None], np.zeros_like(series))[:, 0]
