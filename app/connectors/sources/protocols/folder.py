"""A folder into which exports are dropped. It is only ever read."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from app.connectors.sources.files import FileSource
from app.connectors.sources.source import Batch, LocalPath, Unreadable
from app.core.durations import Duration
from app.core.fields import storable_text
from app.ingest.request import IncomingFile, opener

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".gz", ".zip", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".xml")
_UNFINISHED = (".tmp", ".part", ".partial", ".filepart", ".crdownload")


class Folder(FileSource):
    type: Literal["folder"]
    path: LocalPath
    pattern: str | None = None
    """Such as `gym-*.csv`. By default, every file with one of the `SUFFIXES`."""
    subfolders: bool = False
    settle: Duration = timedelta(seconds=10)
    """How long a file must have been left alone, so that one still being written is not read."""

    def fetch(self, since: datetime | None, now: datetime) -> Iterator[Batch]:
        """Every file, since a copy may keep its original's age. Oldest first, so that the newest corrects."""
        locked = None
        for changed, path, size in sorted(self._files()):
            if abs(time.time() - changed / 1e9) < self.settle.total_seconds():
                continue
            name = storable_text(path.relative_to(self.path).as_posix())
            if os.access(path, os.R_OK):
                yield self.batch_of(opener(path), name, f"{size} {changed}")
            else:
                locked = name
        if locked:
            raise Unreadable(f"cannot read {locked}: permission denied")

    def sample(self, since: datetime | None, now: datetime) -> Iterator[Batch]:
        yield from list(self.model_copy(update={"settle": timedelta(0)}).fetch(since, now))[-1:]

    def every_file(self, now: datetime) -> list[IncomingFile]:
        return FileSource.every_file(self.model_copy(update={"settle": timedelta(0)}), now)

    def _files(self) -> Iterator[tuple[int, Path, int]]:
        def refuse(error: OSError) -> None:
            if error.filename == str(self.path):
                raise Unreadable(f"cannot read the folder {self.path}: {error.strerror}")

        for folder, inner, names in os.walk(self.path, onerror=refuse):
            inner[:] = [name for name in inner if self.subfolders and not name.startswith(".")]
            for path in (Path(folder, name) for name in names if self._wanted(name.lower())):
                with suppress(FileNotFoundError):
                    # Whoever may drop files here must not be able to point at others on this machine.
                    if path.is_file() and not path.is_symlink():
                        yield path.stat().st_mtime_ns, path, path.stat().st_size

    def _wanted(self, name: str) -> bool:
        if name.startswith((".", "~$")) or name.endswith(_UNFINISHED):
            return False
        return fnmatchcase(name, self.pattern.lower()) if self.pattern else name.endswith(SUFFIXES)
