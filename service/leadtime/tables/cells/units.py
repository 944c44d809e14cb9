"""Numbers with a unit typed beside them, which must not pass for categories."""

import pyarrow as pa
import pyarrow.compute as pc

from leadtime.tables.cells.distinct import Cells, count, some
from leadtime.tables.cells.faults import BadCells

_WITH_UNIT = r"^(?P<number>[-+]?\d(?:[\d.,]*\d)?)(?P<unit>[ \x{a0}]?[\pL°][\pL°/²³.]{0,9})?$"
_FEW = 10  # a few whole sizes, such as 12 oz and 16 oz, are categories


def without_unit(cells: Cells) -> tuple[pa.Array, str] | None:
    """The numbers and their one unit, if the cells are quantities. Several units are refused."""
    parts = pc.extract_regex(cells.values, _WITH_UNIT)
    if count(parts.is_valid()) < cells.spellings:
        return None
    numbers, units = pc.struct_field(parts, "number"), pc.struct_field(parts, "unit")
    fractional = some(pc.match_substring_regex(numbers, "[.,]"))
    spaced = some(pc.match_substring_regex(units, r"^[ \x{a0}°]"))
    if not fractional and not (spaced and cells.spellings > _FEW):
        return None
    first, *others = pc.unique(units.drop_null()).to_pylist()
    if not others:
        return numbers, first.strip()
    if cells.spellings <= _FEW:
        return None
    raise BadCells(pc.not_equal(units, first), "has another unit than other rows. Write plain numbers")
