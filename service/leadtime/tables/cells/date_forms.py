"""The ways in which dates and times of day are written, as patterns over lower-case text for `re` and RE2."""

import re
from collections.abc import Iterable

_MONTHS = [
    "jan january januar jän janv janvier ene enero gen gennaio janeiro januari",
    "feb february februar fév févr février febrero febbraio fev fevereiro februari",
    "mar march mär märz mrz mars marzo março mrt maart",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio maio mei",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juil juillet julio lug luglio julho",
    "aug august août ago agosto augustus",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre dic diciembre dicembre dezembro",
]
MONTH_NUMBERS = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}

_YEAR = r"(?P<year>(?:1[6-9]|2[0-2])\d\d)"
_SHORT_YEAR = r"'?(?P<year>(?:1[6-9]|2[0-2])?\d\d)"
_MONTH = r"(?P<month>\d\d?)"
_UP_TO_31 = r"0?[1-9]|[12]\d|3[01]"  # tighter than _DAY, so that the time 18.00.00 is no date
_DAY = r"(?P<day>\d\d?)"
_NAME = rf"(?P<name>{'|'.join(MONTH_NUMBERS)})\.?"
# With no day and a short year, SET-01 and OUT-10 are more likely codes than months.
_UNMISTAKABLE_NAME = re.sub(r"\|(set|out|gen|mag|ago)(?=\|)", "", _NAME)
_WEEKDAYS = "mon|tue|wed|thu|fri|sat|sun"
_WEEKDAY = rf"(?:(?:{_WEEKDAYS})[a-z]*\.?,? )?"
_ORDINAL = r"(?:st|nd|rd|th|\.)?"
_OFFSET = r"(?: ?(?P<offset>z|utc|gmt|(?:utc|gmt)?[-+]\d\d(?::?\d\d)?))?"
_CLOCK = r"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
_HALF = r"(?: ?(?P<half>[ap])\.?m\.?)?"
_TIME = rf"(?:(?:t|,? +|_){_CLOCK}{_HALF})?{_OFFSET}"

# No country writes the month first with dots.
DOTTED = rf"{_WEEKDAY}(?P<day>{_UP_TO_31})\. ?(?P<month>{_UP_TO_31})\. ?{_SHORT_YEAR}{_TIME}"
EITHER_ORDER = rf"{_WEEKDAY}(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/]{_SHORT_YEAR}{_TIME}"
TIME_OF_DAY = (
    rf"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{{1,9}}))?)?{_HALF}"
)
TIMES_OF_DAY = [TIME_OF_DAY, r"(?P<hour>\d\d?)\.(?P<minute>\d\d)\.(?P<second>\d\d)"]
# How every form starts, which rules out most names and ids at once.
_MONTH_STARTS = "|".join(sorted({name[:3] for name in MONTH_NUMBERS}))
START = rf"(?:\d|q|w|kw|{_MONTH_STARTS}|{_WEEKDAYS}).*\d\d"

# The first of those that fit most cells is the column's form.
FORMS = [
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}{_TIME}",
    rf"{_YEAR}-{_MONTH}-{_DAY}[t ](?P<hour>\d\d){_OFFSET}",
    rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)[t ](?P<hour>\d\d):?(?P<minute>\d\d):?(?P<second>\d\d)?{_OFFSET}",
    rf"{_YEAR}[年년] ?{_MONTH}[月월] ?(?:{_DAY}[日일])?{_TIME}",
    DOTTED,
    EITHER_ORDER,
    rf"{_WEEKDAY}{_DAY}{_ORDINAL}[-/ ]?(?:of |de )?{_NAME},?[-/ ]?(?:de )?{_SHORT_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_NAME}[-/ ]{_DAY}{_ORDINAL}(?:, ?|[-/ ]){_SHORT_YEAR}{_TIME}",
    rf"{_YEAR}[-/ ]?{_NAME}(?:[-/ ]{_DAY}{_TIME})?",
    rf"{_NAME},?[-/ ]?{_YEAR}",
    rf"{_UNMISTAKABLE_NAME}[-/ ]{_SHORT_YEAR}",
    rf"{_YEAR}(?:[-/]|[- ]?m){_MONTH}",
    rf"{_MONTH}[-/]{_YEAR}",
    rf"{_YEAR}[-/ ]?q(?P<quarter>[1-4])",
    rf"q(?P<quarter>[1-4])[-/ ]?{_SHORT_YEAR}",
    rf"(?P<quarter>[1-4])q[-/ ]?{_SHORT_YEAR}",
    rf"{_YEAR}[-/ ]?w(?P<week>\d\d?)(?:-?(?P<weekday>[1-7]))?",
    rf"(?:w|week |kw ?)(?P<week>\d\d?)[-/ ]{_YEAR}",
    *TIMES_OF_DAY,
]

# These are numbers too, so they are times only in a column that is known or named to hold times.
COMPACT_DATE = r"(?P<year>(?:19|20)\d\d)(?P<month>0[1-9]|1[0-2])(?P<day>0[1-9]|[12]\d|3[01])"
COMPACT_TIME = rf"{COMPACT_DATE}(?P<hour>[01]\d|2[0-3])(?:(?P<minute>[0-5]\d)(?P<second>[0-5]\d)?)?"
COMPACT_MONTH = r"(?P<year>(?:19|20)\d\d)(?P<month>0[1-9]|1[0-2])"
DOTTED_MONTH = rf"{_MONTH}\.{_YEAR}"
BARE_YEAR = _YEAR
EPOCH_MILLISECONDS = r"\d{12,13}"  # as pandas writes a time in JSON
_NUMERIC_TIME = re.compile(rf"{_YEAR}(?:(?:0[1-9]|1[0-2])(?:[0-3]\d)?)?|{EPOCH_MILLISECONDS}", re.ASCII)

# Over text in its own case. The first group is the interval's start.
INTERVALS = [
    r"^(.*?\S)(?: \([A-Z]{3,4}\))?(?: - | ?– ?|--| to | bis ).*\d.*$",
    r"^(\d{4}-\d\d-\d\d[^/]*)/\d{4}-\d\d-\d\d.*$",
    r"^(\d\d?\.\d\d?\.\d{4})-\d\d?\.\d\d?\.\d{4}$",
]
_LONGEST, LONGEST_INTERVAL = 64, 128


def best_form(cells: Iterable[str], candidates: list[str] = FORMS) -> str | None:
    """The form that most of a sample of cells have, if any has one."""
    starts = re.compile(START).match
    sample = [lower for cell in cells if len(cell) <= _LONGEST and starts(lower := cell.lower())]
    best, most = None, 0
    for form in candidates:
        if most == len(sample):
            break
        pattern = re.compile(form, re.ASCII)
        if (fitting := sum(bool(pattern.fullmatch(cell)) for cell in sample)) > most:
            best, most = form, fitting
    return best


def form_of(cell: str) -> str | None:
    """The form of a time, or of an interval's start."""
    patterns = INTERVALS if 12 < len(cell) < LONGEST_INTERVAL else []
    return best_form([cell, *(found[1] for pattern in patterns if (found := re.match(pattern, cell)))])


def names_a_time(name: str) -> bool:
    """Whether a column's name is a date, a period or a year, as in a table with a column a date."""
    return bool(_NUMERIC_TIME.fullmatch(name)) or form_of(name) not in (None, *TIMES_OF_DAY)
