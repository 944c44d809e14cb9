"""The usual spellings of a missing value and of a boolean."""

import pyarrow as pa
import pyarrow.compute as pc

from leadtime.tables.cells.distinct import every


def _in_any_case(*words: str) -> list[str]:
    return list(dict.fromkeys(form for w in words for form in (w, w.lower(), w.upper(), w.capitalize())))


# Nobody's id, so they are missing among words too.
MISSING_TEXT = [*_in_any_case("N/A", "#N/A", "NULL", "<NA>", "(null)", "(blank)"), "NaN", "nan", "\\N"]
# `NA` is Namibia, `Nan` a province and `None` a promotion: missing only among numbers, times and booleans.
MISSING_VALUE = [
    "",
    *MISSING_TEXT,
    *_in_any_case(
        "NA", "Nan", "n.a.", "n.a", "None", "nil", "NaT", "-NaN", "missing", "#NA", "#NV", "k.A.", "n/d"
    ),
    *("-", "--", "---", "–", "—", ".", "..", "...", "…", "?", ":", "$-", "$ -", "0000-00-00"),
    *("#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
]
BOOLEANS = [
    ("true", "false"),
    ("yes", "no"),
    ("y", "n"),
    ("t", "f"),
    ("wahr", "falsch"),
    ("vrai", "faux"),
    ("verdadero", "falso"),
    ("ja", "nein"),
]
BOOLEAN_WORDS = {
    spelling: word == pair[0] for pair in BOOLEANS for word in pair for spelling in _in_any_case(word)
}
NOT_BOOLEAN = "is neither true nor false, as this column was in training. Correct it"
_TRUE = [true for true, _ in BOOLEANS] + ["1", "1.0"]
_FALSE = [false for _, false in BOOLEANS] + ["0", "0.0"]


def as_booleans(values: pa.Array) -> pa.Array:
    """True or false where a cell spells one, else null."""
    lower = pc.utf8_lower(values)
    truth = pc.is_in(lower, pa.array(_TRUE))
    return pc.if_else(pc.or_(truth, pc.is_in(lower, pa.array(_FALSE))), truth, None)


def spells_booleans(values: pa.Array) -> bool:
    """Whether the cells are booleans beyond doubt: a column of `F` alone may well be something else."""
    filled = values.drop_null()
    if not every(as_booleans(filled.slice(0, 20)).is_valid()):
        return False
    words = set(pc.unique(pc.utf8_lower(filled)).to_pylist())
    if words <= {*_TRUE, *_FALSE} and words & {"true", "false", "yes"}:
        return True
    return any(
        words == set(pair) or (words < set(pair) and len(min(words, key=len)) > 2) for pair in BOOLEANS
    )
