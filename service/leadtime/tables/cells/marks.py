"""Settles a column's decimal mark and date order, where its own cells leave them open.

In order of authority: the request's option, the column's own cells, the file's other columns, the training
file if it was saved the same way, and what the file's delimiter implies. With none of these, the column is
refused as ambiguous.
"""

from dataclasses import dataclass, field

from leadtime.tables.cells.date_forms import DOTTED
from leadtime.tables.cells.dates import WrittenTimes
from leadtime.tables.cells.faults import Ambiguous
from leadtime.tables.cells.numbers import WrittenNumbers
from leadtime.tables.options import DateOrder, Decimal, ReadOptions


@dataclass
class Marks:
    options: ReadOptions
    delimiter: str | None
    pointed: set[str]  # columns that hold the format's own numbers, which were spelt with a point
    decimals_seen: set[Decimal] = field(default_factory=set)
    orders_seen: set[DateOrder] = field(default_factory=set)
    dotted_dates: bool = False  # as the countries that write decimal commas have them
    has_flags: bool = False  # as statistics offices put beside figures
    all_columns_seen: bool = False

    def decimal(self, name: str, written: WrittenNumbers) -> Decimal | None:
        if name in self.pointed:
            return "point"
        if decimal := self.options.query.decimal or written.shown_decimal():
            self.decimals_seen.add(decimal)
            return decimal
        if not self.all_columns_seen:
            return None
        if self.decimals_seen:
            return next(iter(self.decimals_seen)) if len(self.decimals_seen) == 1 else None
        conventions = self.options.expected.conventions
        trained: Decimal | None = self.options.expected.convention(name).get("decimal") or conventions.get(
            "decimal"
        )
        if trained and conventions.get("delimiter") == self.delimiter:
            return trained
        if self.delimiter == ";" or (self.delimiter == "\t" and self.dotted_dates):
            return "comma" if trained == "comma" else None
        # A file with decimal commas is seldom split by commas, and would write 999 as 999,000 beside 1,234.
        if written.uses_only_points() or (self.delimiter == "," and written.has_bare_integers()):
            return "point"
        return None

    def date_order(self, name: str, written: WrittenTimes) -> DateOrder | None:
        self.dotted_dates |= written.form == DOTTED
        trained: DateOrder | None = self.options.expected.convention(name).get("date_order")
        if not (self.options.query.date_order or trained) and written.seems_year_first():
            complaint = "may have the year first. Write years in four digits, or add date_order=dmy|mdy"
            raise Ambiguous(written.fits, complaint, "date_order")
        if order := self.options.query.date_order or written.shown_order():
            self.orders_seen.add(order)
            return order
        if written.form == DOTTED:
            return "dmy"
        if not self.all_columns_seen:
            return None
        return next(iter(self.orders_seen)) if len(self.orders_seen) == 1 else trained
