"""Whose public holidays a table's values follow."""

import numpy as np
import pandas as pd

from leadtime_models.series.time.calendar import dated_calendar
from leadtime_models.series.time.grid import DAY

# The larger economies. More would cost time, and would tie more often.
_COUNTRIES = (
    "AR AT AU BE BR CA CH CL CN CO CZ DE DK ES FI FR GB GR HU ID IE IL IN IT JP KR MX NL NO NZ PL PT RO SE "
    "SG TR US ZA"
)
# Unusual nearly everywhere, so they would speak for whichever country has the most holidays among them.
_SHARED_DAYS = ("12-24", "12-25", "12-26", "12-31", "01-01", "01-02")
_WEEKS_COMPARED = 7
_LAST_DAYS = 4 * 365
_UNUSUAL_SPREADS = 4.5  # median absolute deviations: about three standard ones
_HOLIDAYS_THAT_SHOW = 0.7
_LEAST_EVIDENCE, _LEAST_LEAD = 10, 3  # in logs of the likelihood ratio


def find_country(daily: "pd.Series[float]") -> str | None:
    """`daily` is indexed by days since 1970. None unless one country's holidays clearly fit best.

    A day is unusual if it lies far from its weekday in the weeks around. Each holiday that is unusual
    speaks for its country, and each that is not speaks against it.
    """
    daily = daily.sort_index().tail(_LAST_DAYS)
    days = daily.index.to_numpy()
    usual = daily.groupby(days % 7).transform(lambda v: v.rolling(_WEEKS_COMPARED, 3, center=True).median())
    distance = (daily - usual).abs()
    unusual = (distance > _UNUSUAL_SPREADS * distance.quantile(0.6)).to_numpy()
    if not 0 < unusual.mean() < _HOLIDAYS_THAT_SHOW / 2:
        return None
    share = max(unusual.mean(), 0.02)
    evidence = np.log(np.where(unusual, _HOLIDAYS_THAT_SHOW / share, (1 - _HOLIDAYS_THAT_SHOW) / (1 - share)))
    dates = pd.DatetimeIndex(days.astype("datetime64[D]"))
    evidence[dates.strftime("%m-%d").isin(_SHARED_DAYS)] = 0

    def support(country: str) -> float:
        calendar = dated_calendar(days * DAY, DAY, country)
        return float(evidence @ calendar.numbers[:, calendar.number_names.index("holiday")])

    *_, (second, _), (best, country) = sorted((support(country), country) for country in _COUNTRIES.split())
    return country if best >= max(_LEAST_EVIDENCE, second + _LEAST_LEAD) else None
