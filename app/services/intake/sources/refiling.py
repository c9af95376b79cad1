"""What becomes of a folder's or URL's stored files when an option such as `timezone` or `dayfirst` changes.

Either the option was wrong, or the files have changed and the earlier ones were read rightly. Only a person knows. So
a file that now reads differently is held back, unless the source has `replace = true`. Then what the file stored is
taken back, and it is imported afresh.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Row

from app.connectors.sources.files import FileSource
from app.core.errors import Invalid, TooLarge
from app.ingest.exports.options import ReadOptions
from app.ingest.request import IncomingFile
from app.services.context.service import Service
from app.services.intake.imports import found_files, pieces, records
from app.services.intake.imports.importing import owners_of
from app.services.intake.imports.planning import Owner
from app.services.intake.sources.tracks import locked_tracks

LEFT_BEHIND = "files that were read with other options have gone or dropped rows, so their values were left as they are"
READS_DIFFERENTLY = (
    "it was stored with other options, and these read it differently. If those were wrong, set replace = true. "
    "If they were right for it, keep it out of the source"
)


@dataclass
class _Misreading:
    """What one file gave one meter or signal under earlier options, where today's give something else."""

    owner: Owner
    values: pd.Series
    imports: list[int]
    """Those of the file that were made with these options."""
    of_same_content: list[int]
    """Those among them since which the file has not changed."""


class EarlierImports:
    """A source's stored imports that were made with other options than it has now."""

    def __init__(self, service: Service, name: str, source: FileSource) -> None:
        self.service, self.source = service, source
        self.by_filename: dict[str | None, list[Row[Any]]] = defaultdict(list)
        with service.engine.connect() as db:
            for one in records.read_otherwise(db, name, source.options):
                self.by_filename[one.filename].append(one)

    def objection_to(self, file: IncomingFile) -> str | None:
        """Why the file is not to be imported again, if it is not. One that has changed is checked as any import is."""
        earlier = self.by_filename.get(file.filename, [])
        has_changed = all(_content(one.version) != _content(file.version) for one in earlier)
        return None if self.source.replace or has_changed or not self._misreadings(file) else READS_DIFFERENTLY

    def take_back(self) -> int:
        """Takes back what the files that are still there were misread as. Returns how many files keep some values."""
        files = self.source.every_file(self.service.now()) if self.by_filename else []
        by_owner: dict[str, list[_Misreading]] = defaultdict(list)
        for file in files:
            for misreading in self._misreadings(file):
                by_owner[misreading.owner.id].append(misreading)
        if not by_owner:
            return 0
        earlier = {one.id: one for ones in self.by_filename.values() for one in ones}
        with self.service.engine.begin() as db:
            whole: set[int] = set()
            for track in locked_tracks(db, sorted(by_owner)):
                whole |= _take_back(db, track.owner, by_owner[track.name], list(earlier), self.service.now())
            records.note_taken_back(db, sorted(whole))
        misread = {id for found in by_owner.values() for misreading in found for id in misreading.imports}
        partly = {earlier[id].filename for id in misread - whole}
        return len(partly | (self.by_filename.keys() - {file.filename for file in files}))

    def _misreadings(self, file: IncomingFile) -> list[_Misreading]:
        by_options: dict[str, list[Row[Any]]] = defaultdict(list)
        for one in self.by_filename.get(file.filename, []):
            by_options[ReadOptions.model_validate(one.options).model_dump_json()].append(one)
        found = []
        for options, earlier in by_options.items():
            ids = [one.id for one in earlier]
            same = [one.id for one in earlier if _content(one.version) == _content(file.version)]
            differing = _stored_otherwise(self.service, file, ReadOptions.model_validate_json(options))
            found += [_Misreading(owner, values, ids, same) for owner, values in differing]
        return found


def _stored_otherwise(service: Service, file: IncomingFile, options: ReadOptions) -> list[tuple[Owner, pd.Series]]:
    """The values that `options` read from the file, where those are stored and its own options read others."""
    with service.engine.connect() as db:
        owners = owners_of(db, file.to)[2]
    try:
        old, new = (
            {part.owner.id: part for part in found_files.parts_of(each, owners, service.now())[0]}
            for each in (replace(file, options=options), file)
        )
    except (Invalid, TooLarge):
        return []
    differing = []
    with service.engine.connect() as db:
        for id in old.keys() & new.keys():
            owner, before, after = old[id].owner, old[id].samples["value"], new[id].samples["value"]
            as_old, as_new = (_stands(db, owner, values).sum() for values in (before, after))
            if as_old and as_old >= as_new and not before.equals(after):
                differing.append((owner, before))
    return differing


def _take_back(db: Connection, owner: Owner, found: list[_Misreading], earlier: list[int], now: datetime) -> set[int]:
    """Returns the imports of which nothing is left. The others had rows that their file has dropped since."""
    whole, not_undone = set(), []
    for misreading in found:
        first, last = misreading.values.index[[0, -1]]
        extents = pieces.extents(db, owner, misreading.imports)
        whole |= {one.id for one in extents if first <= one.first and one.last <= last} | {*misreading.of_same_content}
        if not all(one.id in whole and one.is_undoable for one in extents):
            not_undone.append(misreading.values)
    # Undoing is exact: it puts back what was replaced, and leaves what a push has sent too.
    pieces.undo_what_stands(db, owner, whole, now)
    for values in not_undone:
        is_own = _stands(db, owner, values) & ~pieces.within_imports(db, owner, values.index, apart_from=earlier)
        if is_own.any():
            pieces.remove_at(db, owner, pd.DatetimeIndex(values.index[is_own]), now)
    return whole


def _stands(db: Connection, owner: Owner, values: pd.Series) -> np.ndarray:
    return np.isclose(pieces.stored_at(db, owner, pd.DatetimeIndex(values.index))[0], values, rtol=1e-9, atol=0)


def _content(version: str | None) -> str:
    """The part of a file's version that does not depend on the options."""
    return (version or "").rpartition(" ")[0]
