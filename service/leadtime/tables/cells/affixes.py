"""Numbers with a multiple, a flag or a unit typed beside them, which must not pass for categories."""

import pyarrow as pa
import pyarrow.compute as pc

from leadtime.tables.cells.distinct import Cells, count, every, matches, some
from leadtime.tables.cells.faults import BadCells

_POWERS = {"k": 3, "K": 3, "M": 6, "mn": 6, "B": 9, "bn": 9, "T": 12}
_WITH_MULTIPLE = rf"^(?P<number>.*\d)(?P<space> ?)(?P<multiple>{'|'.join(_POWERS)})(?P<rest>\)?|\s?\p{{Sc}})$"
# As Eurostat, the OECD and national offices mark provisional, estimated or unreliable figures.
_FLAG = r"([\d%])(?: [bcdefinprsuz]{1,3}| [EPR]| ?[(\[][a-z]{1,3}[)\]]| ?[*†‡]+)$"
_FLAGGED_GAP = r": ?[@|(]?[a-zA-Z]{1,3}\)?"
_WITH_UNIT = r"^(?P<number>[-+]?\d(?:[\d.,]*\d)?)(?P<unit>[ \x{a0}]?[\pL°][\pL°/²³.]{0,9})?$"
_FEW = 10  # a few whole sizes, such as 12 oz and 16 oz, or 4K and 8K, are categories


def without_multiples(cells: Cells, are_numbers: bool, as_trained: bool) -> tuple[pa.Array, pa.Array] | None:
    """The numbers and their powers of ten, if the cells are such as 60.58K and 1.2M."""
    values = pc.replace_substring_regex(cells.values, r"^(.*\p{Sc}.*\d)m$", r"\1M")  # or else metres
    parts = pc.extract_regex(values, _WITH_MULTIPLE)
    number, space, multiple, rest = parts.flatten()
    multiples = set(pc.unique(multiple.drop_null()).to_pylist())
    has_bare = count(parts.is_valid()) < cells.spellings
    is_unit = len(multiples) == 1 and not has_bare and (multiples == {"T"} or every(pc.equal(space, " ")))
    are_common = multiples <= {"k", "K", "M"} and (has_bare or cells.spellings > _FEW)
    if not multiples or not (
        as_trained or (not is_unit and (are_numbers or are_common or _has_decimals(number)))
    ):
        return None
    powers = pa.array(_POWERS.values()).take(pc.index_in(multiple, pa.array(list(_POWERS)))).fill_null(0)
    return pc.coalesce(pc.binary_join_element_wise(number, rest, ""), values), powers


def without_flags(cells: Cells, are_numbers: bool) -> tuple[pa.Array, bool] | None:
    """The cells less their flags, and whether they show beyond doubt that these are flags and not units."""
    gaps = matches(cells.values, _FLAGGED_GAP)
    bare = pc.if_else(gaps, None, pc.replace_substring_regex(cells.values, _FLAG, r"\1"))
    bare = pc.if_else(pc.ends_with(cells.values, " bn"), cells.values, bare)
    unflagged = count(pc.equal(bare, cells.values))
    if unflagged == cells.spellings:
        return None
    are_numbers = are_numbers or 2 * unflagged >= cells.spellings > 2 or cells.spellings > _FEW
    return bare, some(gaps) or (unflagged > 0 and (are_numbers or _has_decimals(bare)))


def without_unit(cells: Cells) -> tuple[pa.Array, str] | None:
    """The numbers and their one unit, if the cells are quantities. Several units are refused."""
    parts = pc.extract_regex(cells.values, _WITH_UNIT)
    if count(parts.is_valid()) < cells.spellings:
        return None
    numbers, units = parts.flatten()
    spaced = some(pc.match_substring_regex(units, r"^[ \x{a0}°]"))
    if not _has_decimals(numbers) and not (spaced and cells.spellings > _FEW):
        return None
    first, *others = pc.unique(units.drop_null()).to_pylist()
    if not others:
        return numbers, first.strip()
    if cells.spellings <= _FEW:
        return None
    raise BadCells(pc.not_equal(units, first), "has another unit than other rows. Write plain numbers")


def _has_decimals(numbers: pa.Array) -> bool:
    return some(pc.match_substring_regex(numbers, r"\d[.,]\d"))
