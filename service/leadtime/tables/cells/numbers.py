"""Numbers as people write them: either decimal mark, grouped thousands, money, percents and brackets."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from leadtime.tables.cells.distinct import cast_or_none, every, matches, some
from leadtime.tables.cells.faults import Ambiguous, BadCells
from leadtime.tables.options import Decimal

_SPACE = r"[ \x{a0}\x{202f}\x{2009}]"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|ZAR|kr\\.?|zł|Kč"
_MONEY = rf"(?:(?:US|CA|AU|NZ|HK|A|C|R)\$|\p{{Sc}}|(?:{_CODES}))"
_MINUS = r"[-\x{2212}\x{2013}]"
# What may stand around the digits. Each capture is a sign; the digits are the group `digits`.
_DRESSED = (
    rf"^(?P<open>\()?(?P<before>\+|{_MINUS})?(?P<money>{_MONEY}{_SPACE}*)?(?P<inner>\(|{_MINUS})?"
    rf"(?P<digits>[.,]?\d(?:(?:[\d.,'’]|{_SPACE})*[\d.])?(?:[eE][-+]?\d+)?)"
    rf"(?P<after>{_MINUS})?{_SPACE}*(?P<unit>%|{_MONEY})?(?P<close>\))?(?:{_SPACE}*{_MONEY})?$"
)
_GROUP_MARKS = rf"['’]|{_SPACE}"
_NOT_FINITE = r"(?i)[-+]?(inf|infinity|∞)"


def _digits(decimal: str, thousands: str) -> str:
    mark = rf"(?:{thousands}|{_GROUP_MARKS})"
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if thousands == "," else ""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{mark}\d{{3}})+{indian})"
    return rf"(?:{whole}(?:{decimal}\d*)?|{decimal}\d+)(?:[eE][-+]?\d+)?"


_DIGITS: dict[Decimal, str] = {"point": _digits(r"\.", ","), "comma": _digits(",", r"\.")}
LEADING_ZERO = r"0\d+"
PLAIN_INTEGER = r"0|-?[1-9]\d*"
PLAIN_DECIMAL = r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?"


def plain_integers(values: pa.Array) -> pa.Array | None:
    """The cells as int64, if writing them out again gives the same spellings."""
    integers = cast_or_none(values, pa.int64())
    if integers is None:
        return None
    # Arrow also takes 007, +7 and 0x7, which all start with one of these.
    doubtful = values.filter(pc.less(values, "1"))
    doubtful = doubtful.filter(pc.not_equal(doubtful, "0"))
    return integers if every(matches(doubtful, PLAIN_INTEGER)) else None


def proves_decimal_point(sample: list[str]) -> bool:
    """Whether every cell is a plain decimal, and one of them cannot be grouped thousands."""
    if not re.fullmatch(rf"(?: ?{PLAIN_DECIMAL}\n)*", "".join(f"{cell}\n" for cell in sample), re.ASCII):
        return False
    return any("." in cell and not re.fullmatch(r" ?-?[1-9]\d{0,2}\.\d{3}", cell) for cell in sample)


class WrittenNumbers:
    """A column's cells, taken apart into digits and what dresses them."""

    def __init__(self, values: pa.Array, powers: pa.Array | int = 0) -> None:
        self.values = values
        self._powers = powers  # of ten, by which each is multiplied
        self._parts = pc.extract_regex(values, _DRESSED)
        self._digits = self._part("digits")
        opened = pc.or_(pc.equal(self._part("open"), "("), pc.equal(self._part("inner"), "("))
        balanced = pc.equal(opened, pc.equal(self._part("close"), ")"))
        self._reads = {
            decimal: pc.and_(matches(self._digits, pattern), balanced).fill_null(False)
            for decimal, pattern in _DIGITS.items()
        }
        self.is_number = pc.or_(*self._reads.values())

    def shown_decimal(self) -> Decimal | None:
        """The decimal mark that the cells themselves prove, by the first one that reads only one way."""
        one_way = pc.xor(*self._reads.values())
        if some(one_way):
            return "point" if self._reads["point"][pc.index(one_way, True).as_py()].as_py() else "comma"
        return "point" if some(matches(self._part("money"), r"(US)?[$£¥₹] ?")) else None

    def parse(self, decimal: Decimal | None) -> pa.Array:
        """Raises Ambiguous when `decimal` is needed and None."""
        marked = pc.match_substring_regex(self._digits, "[.,]")
        if decimal is None and some(marked):
            complaint = "may have decimals or grouped thousands. Add decimal=comma or decimal=point"
            raise Ambiguous(marked, complaint, "decimal")
        decimal = decimal or "point"
        unread = pc.and_(self.values.is_valid(), pc.invert(self._reads[decimal]))
        if some(unread):
            complaint = f"is not a number with a decimal {decimal}. Write the whole column one way"
            raise BadCells(unread, f"{complaint}, and check the option decimal=comma|point")
        numbers = self._undressed(decimal)
        refuse_infinite(numbers)
        return numbers

    def has_bare_integers(self) -> bool:
        return some(matches(self._digits, r"\d{1,3}"))

    def uses_only_points(self) -> bool:
        return not some(pc.match_substring(self._digits, ","))

    def _part(self, name: str) -> pa.Array:
        return pc.struct_field(self._parts, name)

    def _undressed(self, decimal: Decimal) -> pa.Array:
        thousands = "," if decimal == "point" else r"\."
        text = pc.replace_substring_regex(self._digits, f"{thousands}|{_GROUP_MARKS}", "")
        text = pc.replace_substring(text, ",", ".")
        signs = pc.binary_join_element_wise(*map(self._part, ("open", "before", "inner", "after")), "")
        text = pc.binary_join_element_wise(pc.if_else(matches(signs, r"\+?"), "", "-"), text, "")
        powers = pc.if_else(pc.equal(self._part("unit"), "%"), -2, self._powers)
        if not some(pc.not_equal(powers, 0)):
            integers = cast_or_none(text, pa.int64())
            return text.cast(pa.float64()) if integers is None else integers
        # Moving the exponent gives the very float that 0.073 does, where 7.3 / 100 would not.
        has_exponent = pc.match_substring_regex(text, "[eE]")
        exponents = pc.if_else(
            has_exponent, "", pc.binary_join_element_wise("e", powers.cast(pa.string()), "")
        )
        numbers = pc.binary_join_element_wise(text, exponents, "").cast(pa.float64())
        return pc.if_else(has_exponent, pc.divide(numbers, pc.power(10.0, pc.negate(powers))), numbers)


def spells_infinity(values: pa.Array) -> pa.Array:
    return matches(values, _NOT_FINITE).fill_null(False)


INFINITE = "is not a finite number. Leave the cell empty, or add missing= with this spelling"


def refuse_infinite(numbers: pa.Array) -> None:
    if pa.types.is_floating(numbers.type) and some(infinite := pc.is_inf(numbers)):
        raise BadCells(infinite, INFINITE)
