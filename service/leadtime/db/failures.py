"""Tell the storage's own troubles (away, busy, out of disk) from faults in our code."""

import errno
import sqlite3

from sqlalchemy import exc

from leadtime.errors import DiskFull, Problem, Unavailable

_POSTGRES_DISK_FULL = "53100"
# Connection lost, transaction rolled back by the server, out of resources, shutting down.
_POSTGRES_AWAY = ("08", "40", "53", "57", "25P03", "25006", "55P03")
_SQLITE_AWAY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_CANTOPEN)
# A quota or a file-size limit shows as a failed write, not as SQLITE_FULL.
_SQLITE_DISK_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)


def explain_failure(error: BaseException) -> Problem | None:
    """The Problem that a caller should see, or None if the error is not the storage's doing."""
    if isinstance(error, exc.TimeoutError):
        return Unavailable("Every connection to the database is busy. Try again shortly.")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return DiskFull("The service's disk is full, so the upload could not be received. Free some space.")
    if not isinstance(error, exc.DBAPIError):
        return None
    sqlite_code = getattr(error.orig, "sqlite_errorcode", None)
    postgres_code = getattr(error.orig, "sqlstate", None)
    if sqlite_code in _SQLITE_DISK_FULL or postgres_code == _POSTGRES_DISK_FULL:
        return disk_full()
    if sqlite_code is not None:
        away = sqlite_code & 0xFF in _SQLITE_AWAY
    elif postgres_code is not None:
        away = postgres_code.startswith(_POSTGRES_AWAY)
    else:
        away = isinstance(error, exc.OperationalError | exc.InterfaceError)
    return database_away() if away or error.connection_invalidated else None


def disk_full() -> DiskFull:
    return DiskFull(
        "The database's disk is full or cannot be written, so this was not stored. What was stored "
        "before is intact. Delete datasets or versions, or free some space, and try again."
    )


def database_away() -> Unavailable:
    return Unavailable("The database is not answering. Try again shortly.")
