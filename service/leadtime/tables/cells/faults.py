"""Why cells cannot be read, and one message for all of a table's faults."""

from collections import defaultdict
from dataclasses import dataclass

import pyarrow as pa

from leadtime.tables.raw import shown
from leadtime_models.errors import InputError, listing

_MOST_KINDS, _MOST_COLUMNS, MOST_SPELLINGS = 3, 5, 20


class BadCells(Exception):
    def __init__(self, mask: pa.Array, complaint: str, may_be_labels: bool = True) -> None:
        super().__init__(complaint)
        self.mask = mask  # over the column's spellings
        self.complaint = complaint  # continues "... holds 'x', which"
        self.may_be_labels = may_be_labels


class Ambiguous(BadCells):
    """The cells read two ways. The other columns or the training file may still settle it."""

    def __init__(self, mask: pa.Array, complaint: str, option: str) -> None:
        super().__init__(mask, complaint, may_be_labels=False)
        self.option = option


@dataclass
class BadColumn(Exception):
    name: str
    complaint: str
    loc: tuple[str | int, ...]
    row: int  # the first with the fault, as the file numbers it
    rows: int
    spellings: list[str]  # the first few
    may_be_labels: bool


def refusal(faults: list[BadColumn]) -> InputError:
    """Faults of one kind are counted, so that the file can be mended in one go."""
    kinds = defaultdict(list)
    for fault in faults:
        kinds[fault.complaint].append(fault)
    message = " ".join(describe(kind) for kind in list(kinds.values())[:_MOST_KINDS])
    if others := [fault.name for kind in list(kinds.values())[_MOST_KINDS:] for fault in kind]:
        message += f" There are other faults in {listing(others)}."
    return InputError(message, faults[0].loc)


def describe(faults: list[BadColumn]) -> str:
    first, *others = faults
    message = f"Column {shown(first.name)}, row {first.row}, holds {shown(first.spellings[0])}, "
    message += f"which {first.complaint}."
    if first.loc[0] != "query" and (cells := sum(fault.rows for fault in faults)) > 1:
        spellings = dict.fromkeys(spelling for fault in faults for spelling in fault.spellings)
        where = f", in the columns {listing(fault.name for fault in faults)}" if others else ""
        message += f" There are {cells:,} such cells{where}. They hold {listing(spellings, MOST_SPELLINGS)}."
    if labelled := [fault.name for fault in faults if fault.may_be_labels][:_MOST_COLUMNS]:
        options = " and ".join(f"type={name[:200]}:category" for name in labelled)
        message += f" If {'the column holds' if len(labelled) == 1 else 'they hold'} labels, add {options}."
    return message
