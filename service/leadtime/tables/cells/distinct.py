"""A text column as its distinct spellings, so that each is parsed once however often it occurs."""

import unicodedata
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

PADDING = " \t\r\n\x00\u00a0\u202f\u3000\ufeff"
_SAMPLE = 100


@dataclass(frozen=True)
class Cells:
    values: pa.Array  # null where the cell is empty
    indices: pa.ChunkedArray  # each row's place in `values`

    @classmethod
    def of(cls, column: pa.ChunkedArray) -> "Cells":
        """`column` has at least one row."""
        was_encoded = pa.types.is_dictionary(column.type)
        chunks = (column if was_encoded else column.dictionary_encode()).chunks
        # pandas repeats all its categories in each row group, and comparing is quicker than uniting.
        if was_encoded and not all(chunk.dictionary.equals(chunks[0].dictionary) for chunk in chunks):
            chunks = column.unify_dictionaries().chunks
        indices = pa.chunked_array([chunk.indices for chunk in chunks]).cast(pa.int32())
        cells = cls(chunks[0].dictionary.cast(pa.string()), indices)
        if not was_encoded:
            return cells
        # A dictionary made by others may hold spellings that no row uses.
        return cells.where(pc.is_in(pa.arange(0, len(cells.values)).cast(pa.int32()), pc.unique(indices)))

    def with_values(self, values: pa.Array) -> "Cells":
        return Cells(values, self.indices)

    def trimmed(self) -> "Cells":
        return self.with_values(pc.utf8_trim(self.values, PADDING))

    def composed(self) -> "Cells":
        """With each accent and its letter as one character, where macOS may have saved two."""
        if every(pc.string_is_ascii(self.values)):
            return self
        composed = [text and unicodedata.normalize("NFC", text) for text in self.values.to_pylist()]
        return self.with_values(pa.array(composed, pa.string()))

    def narrowed(self) -> "Cells":
        """With the full-width digits and signs of East Asian keyboards as plain ones."""
        if not some(pc.match_substring_regex(self.values, r"[\x{ff10}-\x{ff19}]")):
            return self
        return self.with_values(pc.utf8_normalize(self.values, "NFKC"))

    def without(self, spellings: list[str]) -> "Cells":
        return self.where(pc.invert(pc.is_in(self.values, pa.array(spellings, pa.string()))))

    def where(self, keep: pa.Array) -> "Cells":
        return self if every(keep) else self.with_values(pc.if_else(keep, self.values, None))

    def sample(self) -> list[str]:
        """Spellings from all over the column."""
        filled = self.values.drop_null()
        spellings: list[str] = filled[:: len(filled) // _SAMPLE + 1].to_pylist()
        return spellings

    @property
    def spellings(self) -> int:
        return int(len(self.values) - self.values.null_count)

    def spread(self, parsed: pa.Array) -> pa.ChunkedArray:
        """One result for each spelling -> one for each row."""
        return parsed.take(self.indices)

    def as_categories(self) -> pa.ChunkedArray:
        encoded = self.values.dictionary_encode()
        are_distinct = len(encoded.dictionary) == len(self.values)
        chunks = (self.indices if are_distinct else self.spread(encoded.indices)).chunks
        arrays = [pa.DictionaryArray.from_arrays(chunk, encoded.dictionary, safe=False) for chunk in chunks]
        return pa.chunked_array(arrays, encoded.type)

    def first(self, mask: pa.Array) -> tuple[int, str]:
        """The first row whose spelling is in `mask`, and that spelling."""
        row: int = pc.index(self.spread(mask), True).as_py()
        return row, self.values[self.indices[row].as_py()].as_py()


def every(mask: pa.Array) -> bool:
    """Whether `mask` holds wherever it is not null."""
    return bool(pc.all(mask, min_count=0).as_py())


def some(mask: pa.Array) -> bool:
    return bool(pc.any(mask, min_count=0).as_py())


def count(mask: pa.Array) -> int:
    return int(pc.sum(mask, min_count=0).as_py())


def matches(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, f"^(?:{pattern})$")


def cast_or_none(values: pa.Array, arrow_type: pa.DataType) -> pa.Array | None:
    """Arrow's own strict parse. A failing cast is slow, so the first cells are tried alone."""
    try:
        if len(values) > 100:
            values.slice(0, 100).cast(arrow_type)
        return values.cast(arrow_type)
    except pa.ArrowInvalid:
        return None
