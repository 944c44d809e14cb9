"""Keeps a SQLite database usable on a full disk.

SQLite needs room even to open a file or to delete a row. So a write that would take the last of it is
refused, and a reserve file beside the database is given up, a part at a time, when others have taken it.
"""

import os
import resource
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from leadtime.db.failures import disk_full

_LARGEST_RESERVE_BYTES = 16 * 2**20
_RESERVE_PARTS = 4
SMALL_BYTES = 64 * 2**10  # a few rows: a job's end, a moved alias
_INCREMENTAL = 2  # PRAGMA auto_vacuum


def used_bytes(connection: sqlite3.Connection) -> int:
    """Inside a transaction, this counts its own changes too."""
    pages = _pragma(connection, "page_count") - _pragma(connection, "freelist_count")
    return pages * _pragma(connection, "page_size")


class SqliteDisk:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._reserve = Path(f"{database}.reserve")

    def is_full(self) -> bool:
        return self._room() < 2 * self._reserve_bytes()

    def make_room(self) -> None:
        """Before what must work on a full disk."""
        part = self._reserve_bytes() // _RESERVE_PARTS
        if self._free() < part:
            with suppress(OSError):
                os.truncate(self._reserve, max(_size(self._reserve) - part, 0))

    def refill_reserve(self) -> None:
        wanted = self._reserve_bytes()
        missing = min(wanted - _size(self._reserve), self._free() - wanted // _RESERVE_PARTS)
        if missing > 0:
            with suppress(OSError), self._reserve.open("ab") as file:
                file.write(os.urandom(missing))  # a file system that compresses would keep no room for zeros

    def check_growth(self, connection: sqlite3.Connection, grown: int) -> None:
        """Before a commit. What is written goes to the log, and from there into the file."""
        if grown > 0:
            past_the_end = max(used_bytes(connection) - _size(self._database), 0)
            part = self._reserve_bytes() // _RESERVE_PARTS
            # Once tables are refused, there is still room to say that a job has failed.
            if self._room() < grown + past_the_end + (part if grown > SMALL_BYTES else part // 2):
                raise disk_full()

    def settle(self, connection: sqlite3.Connection, grown: int) -> None:
        """After a commit. The log is kept short, since emptying it takes room, and freed pages go back."""
        with suppress(sqlite3.OperationalError):  # the commit stands, and the next one goes on from here
            if grown > SMALL_BYTES or (grown > 0 and self.is_full()):
                _pragma(connection, "wal_checkpoint(PASSIVE)")
                self.refill_reserve()
            elif grown < 0 and _size(self._database) - used_bytes(connection) > SMALL_BYTES:
                self._shrink(connection)

    def empty_log(self, connection: sqlite3.Connection) -> None:
        """A write that failed leaves its pages in the log's file."""
        patience = _pragma(connection, "busy_timeout")
        try:
            _pragma(connection, "busy_timeout = 200")  # it holds writers up while it waits for readers
            with suppress(sqlite3.OperationalError):
                _pragma(connection, "wal_checkpoint(TRUNCATE)")
        finally:
            _pragma(connection, f"busy_timeout = {patience}")

    def prepare(self, connection: sqlite3.Connection) -> None:
        """A file can shrink only once it has been rewritten so, which takes twice its size."""
        if _pragma(connection, "auto_vacuum") != _INCREMENTAL and self._room() > 3 * _size(self._database):
            with suppress(sqlite3.OperationalError):
                connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
            self.empty_log(connection)
        self.refill_reserve()

    def _shrink(self, connection: sqlite3.Connection) -> None:
        can_shrink = _pragma(connection, "auto_vacuum") == _INCREMENTAL
        step = max(self._reserve_bytes() // _RESERVE_PARTS // 2 // _pragma(connection, "page_size"), 1)
        for _ in range(0, _pragma(connection, "freelist_count") if can_shrink else 0, step):
            if self.is_full():
                self.make_room()
                self.empty_log(connection)
            connection.executescript(f"PRAGMA incremental_vacuum({step})")  # `execute` frees one page only
        self.empty_log(connection)
        self.refill_reserve()

    def _reserve_bytes(self) -> int:
        return min(_LARGEST_RESERVE_BYTES, shutil.disk_usage(self._database.parent).total // 16)

    def _free(self) -> int:
        return shutil.disk_usage(self._database.parent).free

    def _room(self) -> int:
        """How far the database may grow."""
        room = self._free() - max(self._reserve_bytes() - _size(self._reserve), 0)
        largest_file = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
        if largest_file == resource.RLIM_INFINITY:
            return room
        return min(room, largest_file - _size(self._database))


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _pragma(connection: sqlite3.Connection, pragma: str) -> int:
    return int(connection.execute(f"PRAGMA {pragma}").fetchone()[0])
