"""Opens another program's SQLite file. Unless it is in WAL mode, that program cannot write while we read."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from app.connectors.sources.source import Unreadable

PAGES_A_STEP = 1_000
_STEPS_A_CHECK = 100_000


class _StartedOver(Exception):
    """The file was written to while it was being copied."""


def open_file(path: Path, seconds: int, overdue: Callable[[], bool]) -> sqlite3.Connection:
    """Opens it read-only. A query is given up once `overdue` says so."""
    if not path.is_file():
        raise Unreadable(f"there is no SQLite file at {path}")
    connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=seconds)
    connection.set_progress_handler(overdue, _STEPS_A_CHECK)
    return connection


def open_copy(path: Path, seconds: int, overdue: Callable[[], bool]) -> sqlite3.Connection:
    """Opens a temporary copy, which is made in steps between which the file can be written."""
    copy, pages = sqlite3.connect(""), PAGES_A_STEP
    with closing(open_file(path, seconds, overdue)) as original:
        while not _copied(original, copy, pages, overdue):
            pages *= 4  # or a file that is written to all the time would never be copied
    copy.execute("PRAGMA query_only = true")
    copy.set_progress_handler(overdue, _STEPS_A_CHECK)
    return copy


def _copied(original: sqlite3.Connection, copy: sqlite3.Connection, pages: int, overdue: Callable[[], bool]) -> bool:
    least_left = float("inf")

    def check(status: int, left: int, total: int) -> None:
        nonlocal least_left
        if overdue():
            raise sqlite3.OperationalError("the file could not be copied")
        if status == sqlite3.SQLITE_OK:
            if left >= least_left:
                raise _StartedOver
            least_left = left

    with suppress(_StartedOver):
        original.backup(copy, pages=pages, progress=check)
        return True
    return False


def blocks_its_writer(path: Path, seconds: int) -> bool:
    """Whether reading the file keeps its program from writing."""
    with closing(open_file(path, seconds, lambda: False)) as connection:
        return bool(connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal")
