"""Why a column's cells cannot be read. `tables.columns` adds the column's name and the row."""

import pyarrow as pa


class BadCells(Exception):
    def __init__(self, mask: pa.Array, complaint: str) -> None:
        super().__init__(complaint)
        self.mask = mask  # over the column's spellings
        self.complaint = complaint  # continues "... holds 'x', which"


class Ambiguous(BadCells):
    """The cells read two ways. The other columns or the training file may still settle it."""

    def __init__(self, mask: pa.Array, complaint: str, option: str) -> None:
        super().__init__(mask, complaint)
        self.option = option
