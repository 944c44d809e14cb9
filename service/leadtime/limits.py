"""What the service refuses as too large. Each limit is a LEADTIME_MAX_* setting."""

import os
from contextlib import suppress
from pathlib import Path

from pydantic import Field, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from leadtime.errors import TooLarge
from leadtime_models.errors import InputError

MEBIBYTE = 2**20
_MOST_WORK_BYTES = 4096 * MEBIBYTE  # enough to read the largest body
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def default_work_bytes(processes: int = 1) -> int:
    """The API processes share at most half of the machine's memory, or of the container's."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or "max"
            memory = min(memory, int(Path(path).read_text()))
    return min(_MOST_WORK_BYTES, memory // 2 // processes)


class Limits(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LEADTIME_", env_ignore_empty=True, frozen=True)

    max_work_bytes: PositiveInt = Field(
        default_factory=default_work_bytes,
        description="Memory for requests in flight, in each API process. By default 4 GiB, or less so that "
        "the processes take half of the machine's or container's memory.",
    )
    max_body_bytes: PositiveInt = Field(
        1024 * MEBIBYTE, description="A body, as sent and again once decompressed."
    )
    # Parsed JSON takes several times its size.
    max_json_bytes: PositiveInt = Field(
        256 * MEBIBYTE,
        description="A JSON body with a table; others take 1 MiB. Outside the rows, a list or object counts"
        " as 128 bytes.",
    )
    max_json_depth: PositiveInt = Field(32, description="Nesting in a body that holds tables.")
    max_rows: PositiveInt = 50_000_000
    max_columns: PositiveInt = 5_000
    max_cells: PositiveInt = 250_000_000
    # A workbook's cells pass through Python one by one.
    max_sheet_cells: PositiveInt = Field(
        25_000_000, description="A workbook's sheet, from A1 to its last filled row and column."
    )
    # What an Excel cell holds.
    max_cell_length: PositiveInt = Field(32_767, description="Characters in a cell or a name.")
    max_categories: PositiveInt = Field(
        1_000_000, description="Distinct values of a feature or series column."
    )
    max_parameters: PositiveInt = Field(50_000_000, description="In a network.")
    max_layers: PositiveInt = 64
    max_horizon: PositiveInt = 10_000
    max_quantiles: PositiveInt = 100
    max_folds: PositiveInt = 1000
    max_trials: PositiveInt = 1_000
    max_queued_jobs: PositiveInt = 1_000
    max_query_seconds: PositiveInt = Field(60, description="On a source.")

    def excess(self, limit: str, amount: int, subject: str) -> str | None:
        """Why `amount` is refused, or None where the limit of that name allows it."""
        allowed = getattr(self, limit)
        if amount <= allowed:
            return None
        return f"{subject} is over the limit of {allowed:,}. Send less, or raise LEADTIME_{limit.upper()}."

    def check_size(self, limit: str, amount: int, subject: str) -> None:
        """Refuse too much data, with a 413."""
        if reason := self.excess(limit, amount, subject):
            raise TooLarge(reason)

    def check_option(self, limit: str, amount: int, *loc: str) -> None:
        """Refuse an option that asks for too much, with a 422: `check_option("max_folds", 9, "folds")`."""
        if reason := self.excess(limit, amount, f"{'.'.join(loc)} ({amount:,})"):
            raise InputError(reason, loc)

    def check_shape(self, rows: int, columns: int) -> None:
        self.check_size("max_columns", columns, f"The number of columns ({columns:,})")
        self.check_size("max_rows", rows, f"The number of rows (at least {rows:,})")
        self.check_size("max_cells", rows * columns, f"The number of cells (at least {rows * columns:,})")
