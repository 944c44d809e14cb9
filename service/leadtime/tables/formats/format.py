"""What a file format provides."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from leadtime.limits import Limits
from leadtime.tables.options import ReadOptions
from leadtime.tables.raw import RawTable


@dataclass(frozen=True)
class TableFormat:
    name: str
    media_types: tuple[str, ...]  # the first is the one that replies carry
    signatures: tuple[bytes, ...]  # what a file of this format starts with
    read: Callable[[bytes, ReadOptions, Limits], RawTable]
    write: Callable[[pa.Table], bytes] | None = None
    options: tuple[str, ...] = ()  # which of the query options about the file's shape it honours
