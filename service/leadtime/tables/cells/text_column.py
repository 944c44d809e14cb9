"""Which type a column of text has, and its values in that type."""

import re
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from leadtime.tables.cells import affixes, date_forms, intervals, numbers, words
from leadtime.tables.cells.dates import WrittenTimes, iso_times
from leadtime.tables.cells.distinct import Cells, cast_or_none, count, every, matches, some
from leadtime.tables.cells.faults import Ambiguous, BadCells
from leadtime.tables.cells.marks import Marks
from leadtime.tables.expected import Role
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import shown
from leadtime_models.notices import Notice

# A number that is the same id however it is sent: not 007, 1.10 or 1e3.
_NUMBER_ID = r"(0|-?[1-9]\d{0,14})(\.0|\.\d{0,5}[1-9])?"
_TOO_LONG_FOR_A_QUANTITY = r"\d{19,}"
_ROUGH_NUMBER = r"[<>≤≥~]=? ?[-\d.,]+"


def _are_rough(values: pa.Array, stray: pa.Array) -> bool:
    """Whether plain numbers stand among such as <0.5 or ~12, which are quantities too and not labels."""
    has_numbers = count(stray) < len(values) - values.null_count
    return has_numbers and every(matches(values.filter(stray), _ROUGH_NUMBER))


@dataclass
class TextColumn:
    """Reads one column, and notes in `convention` how it was spelt."""

    name: str
    cells: Cells
    role: Role | None
    options: ReadOptions
    marks: Marks
    quoted_on_purpose: bool  # the format has numbers of its own, so digits in a string are meant as text
    convention: dict[str, Any] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.missing = self.options.missing
        self.trained = self.options.expected.convention(self.name)

    def read(self) -> pa.ChunkedArray:
        """Raises BadCells, with a mask over `cells`."""
        if self.role == "category":
            return self._categories()
        filled = self.cells.trimmed().without([*words.MISSING_VALUE, *self.missing])
        if self.role == "id":
            return self._ids(filled)
        parsed = self._parse(filled if self.quoted_on_purpose else filled.narrowed())
        return self._categories(words.MISSING_TEXT) if parsed is None else filled.spread(parsed)

    def _parse(self, filled: Cells) -> pa.Array | None:
        """The spellings' values, or None where they are categories."""
        if filled.spellings == 0:
            return pa.nulls(len(filled.values), pa.float64())
        if self.role in (None, "time", "order") and (times := self._times(filled)) is not None:
            return times
        if self.role == "time":
            return self._numeric_times(filled)
        if self._holds_booleans(filled.values):
            return words.as_booleans(filled.values)
        return self._numbers(filled)

    def _categories(self, markers: list[str] | None = None) -> pa.ChunkedArray:
        cells = self.cells if self.quoted_on_purpose else self.cells.trimmed().composed()
        if markers and (seen := cells.values.filter(pc.is_in(cells.values, pa.array(markers))).to_pylist()):
            self.convention["missing"] = sorted(set(seen))
        markers = [*self.convention.get("missing", ()), *self.trained.get("missing", ())]
        return cells.without(["", *self.missing, *markers]).as_categories()

    def _ids(self, filled: Cells) -> pa.ChunkedArray:
        trained_as = self.trained.get("type")
        if trained_as == "category" or self.quoted_on_purpose:
            return self._categories()
        # An id such as NA is missing only where the training file's ids were all numbers.
        kept = filled if trained_as else self.cells.trimmed().without(["", *self.missing])
        if (integers := numbers.plain_integers(kept.values)) is not None:
            return kept.spread(integers)
        if every(matches(kept.values, _NUMBER_ID)):
            return kept.spread(kept.values.cast(pa.float64()))
        if every(matches(kept.values, "(?i:true|false)")):
            return kept.spread(words.as_booleans(kept.values))
        if trained_as:  # the ids are those that inference made of the training file
            self.role = None
            try:
                return self.read()
            except BadCells:
                pass
        return self._categories()

    def _holds_booleans(self, values: pa.Array) -> bool:
        if self.role not in ("boolean", "share"):
            return words.spells_booleans(values)
        unread = pc.and_(values.is_valid(), words.as_booleans(values).is_null())
        if some(unread) and self.role == "boolean":
            raise BadCells(unread, words.NOT_BOOLEAN)
        return not some(unread)

    def _times(self, filled: Cells) -> pa.Array | None:
        if starts := intervals.starts(filled, self.role is not None, "interval" in self.trained):
            filled, self.convention["interval"] = filled.with_values(starts), True
        forms = date_forms.TIMES_OF_DAY if self.trained.get("time_of_day") else date_forms.FORMS
        form = date_forms.best_form(filled.sample(), forms)
        if (times := iso_times(filled.values)) is not None or form is None:
            return times
        written = WrittenTimes(filled.values, form)
        unread = pc.and_not(filled.values.is_valid(), written.fits)
        if self.role is None and 2 * count(written.fits) < filled.spellings:
            others = filled.where(unread).sample()
            if 2 * sum(date_forms.form_of(cell) is not None for cell in others) < len(others):
                return None
        if some(unread):
            example = shown(filled.first(written.fits)[1])
            raise BadCells(unread, f"is not a time written like {example}. Write the whole column one way")
        order = self.marks.date_order(self.name, written)
        if order and form in (date_forms.EITHER_ORDER, date_forms.DOTTED):
            self.convention["date_order"] = order
        return written.parse(order)

    def _numeric_times(self, filled: Cells) -> pa.Array:
        """Times that are numbers too. Whole ones are left to `times.from_numbers`."""
        if (integers := numbers.plain_integers(filled.values)) is not None:
            return integers
        if every(matches(filled.values, date_forms.DOTTED_MONTH)):
            return WrittenTimes(filled.values, date_forms.DOTTED_MONTH).parse(None)
        if (serials := cast_or_none(filled.values, pa.float64())) is not None:
            return serials
        raise BadCells(filled.values.is_valid(), "is not a date or a time. Write it like 2024-01-31")

    def _numbers(self, filled: Cells) -> pa.Array | None:
        values = filled.values
        if self.role is None and not any(re.search(r"\d|^:", cell) for cell in filled.sample()):
            return None
        if self.role is None and self._are_codes(values):
            return None
        if (integers := numbers.plain_integers(values)) is not None:
            return integers
        if self.role == "order" and every(matches(values, date_forms.DOTTED_MONTH)):
            return self._numeric_times(filled)
        written = numbers.WrittenNumbers(values)
        if count(written.is_number) < filled.spellings:
            written = self._without_affixes(filled, written)
        values = written.values
        stray = pc.and_not(values.is_valid(), written.is_number)
        if self.role is None and count(written.is_number) < count(stray) and not _are_rough(values, stray):
            self.convention, self.warnings = {}, []
            return None
        if some(stray):
            if every(numbers.spells_infinity(values.filter(stray))):
                raise BadCells(stray, numbers.INFINITE)
            kind = "time or a whole number" if self.role == "order" else "number"
            raise BadCells(stray, f"is not a {kind}. Correct it, or add missing= with this spelling")
        if decimal := self.marks.decimal(self.name, written):
            self.convention["decimal"] = decimal
        return written.parse(decimal)

    def _without_affixes(self, filled: Cells, written: numbers.WrittenNumbers) -> numbers.WrittenNumbers:
        are_numbers, powers = self.role is not None, 0
        if flagged := affixes.without_flags(filled, are_numbers):
            self.marks.has_flags |= flagged[1]
            if self.marks.has_flags or self.trained.get("type") == "number":
                example = filled.first(pc.not_equal(flagged[0].fill_null(""), filled.values))[1]
                self._warn(
                    "flags_dropped", f"was read as numbers, without flags such as in {shown(example)}."
                )
                filled = filled.with_values(flagged[0])
            elif not self.marks.all_columns_seen:
                raise Ambiguous(filled.values.is_valid(), "may have a flag or a unit", "type")
        scaled = affixes.without_multiples(filled, are_numbers, "multiples" in self.trained)
        if scaled and not self.options.expected.is_from_first_release:  # which took K for a unit
            filled, powers, self.convention["multiples"] = filled.with_values(scaled[0]), scaled[1], True
        if filled.values is not written.values:
            written = numbers.WrittenNumbers(filled.values, powers)
        if 2 * count(written.is_number) < filled.spellings and (found := affixes.without_unit(filled)):
            self._warn("unit_dropped", f"was read as numbers, without the {shown(found[1])} beside each.")
            return numbers.WrittenNumbers(found[0])
        return written

    def _are_codes(self, values: pa.Array) -> bool:
        """Digits that a number would spell otherwise, or that were sent as text on purpose."""
        if some(matches(values, rf"{numbers.LEADING_ZERO}|{_TOO_LONG_FOR_A_QUANTITY}")):
            # Among decimals, padded digits are quantities all the same.
            return not some(matches(values, r"-?\d*[.,]\d+"))
        if not self.quoted_on_purpose or some(matches(values, r".*\d[.,]\d.*|.*[\p{Sc}%].*")):
            return False
        if every(matches(values, r"-?\d+")):
            mend = f"If they are quantities, send them as numbers or add type={self.name}:number."
            self._warn("numbers_as_text", f"holds digits as text, so it was read as categories. {mend}")
        return True

    def _warn(self, code: str, message: str) -> None:
        self.warnings.append(Notice(code=code, message=f"Column {shown(self.name)} {message}"))
