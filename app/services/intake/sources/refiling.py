"""Mends what a folder or URL source stored while its options, such as `timezone` or `dayfirst`, were others.

Each file that is still there is read again in the old way, and those values are taken back, so that it can be imported
afresh. If the new options move all times alike, the values of files that have gone are moved in the same way.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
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
from app.services.intake.sources.moving import Move, move_values, own_values
from app.services.intake.sources.tracks import Track, locked_tracks

MOVED_ALIKE = 0.9
"""The share of a file's times that a move must explain. The others lie around a clock change."""
LONGEST_SHIFT = timedelta(days=2)
_STILL = Move("UTC", "UTC")


@dataclass
class _Comparison:
    """What the files that are still there show about one earlier set of options."""

    filenames: set[str] = field(default_factory=set)
    misread: list[tuple[str, pd.Series]] = field(default_factory=list)
    """Values as they were stored, with the id of their meter or signal."""
    moves: dict[str, set[Move | None]] = field(default_factory=lambda: defaultdict(set))
    """By id, how each file's times have moved. None where not all alike, or where the values differ too."""


def mend_misread_files(service: Service, name: str, source: FileSource) -> int:
    """Mends the imports that were made with other options. Returns how many values could not be mended."""
    with service.engine.connect() as db:
        by_options: dict[str, list[Row[Any]]] = defaultdict(list)
        for one in records.read_otherwise(db, name, source.options):
            by_options[ReadOptions.model_validate(one.options).model_dump_json()].append(one)
    files, left = source.every_file(service.now()) if by_options else [], 0
    for options, earlier in by_options.items():
        filenames = {one.filename for one in earlier}
        still_there = [file for file in files if file.filename in filenames]
        comparison = _compare(service, still_there, ReadOptions.model_validate_json(options))
        if comparison.filenames:
            with service.engine.begin() as db:
                left += _mend(db, earlier, still_there, comparison, service.now())
    return left


def _compare(service: Service, files: list[IncomingFile], options: ReadOptions) -> _Comparison:
    """Reads each file in both ways. One that either way refuses shows nothing."""
    comparison = _Comparison()
    for file in files:
        with service.engine.connect() as db:
            _, site_zone, owners = owners_of(db, file.to)
        try:
            old, new = (
                {part.owner.id: part for part in found_files.parts_of(each, owners, service.now())[0]}
                for each in (replace(file, options=options), file)
            )
        except (Invalid, TooLarge):
            continue
        rezoned = Move(options.timezone or site_zone, file.options.timezone or site_zone)
        for id in old.keys() & new.keys():
            before, after = old[id].samples["value"], new[id].samples["value"]
            with service.engine.connect() as db:
                track = Track(old[id].owner)
                as_old, as_new = (_stands(db, track, values).sum() for values in (before, after))
            # Otherwise it is the file that has changed, with the options, and what is stored is right.
            if as_old and as_old >= as_new:
                comparison.filenames.add(str(file.filename))
                comparison.moves[id].add(_STILL if before.equals(after) else _move_between(before, after, rezoned))
                comparison.misread += [] if before.equals(after) else [(id, before)]
    return comparison


def _stands(db: Connection, track: Track, values: pd.Series) -> np.ndarray:
    return np.isclose(pieces.stored_at(db, track.owner, pd.DatetimeIndex(values.index))[0], values)


def _move_between(before: pd.Series, after: pd.Series, rezoned: Move) -> Move | None:
    move = replace(rezoned, shift=after.index[0] - rezoned.of(before.index[:1])[0])
    agree = np.isclose(after.reindex(move.of(before.index)), before)
    # Swapping day and month shifts a file of one day too, but every other file by something else.
    return move if agree.mean() >= MOVED_ALIKE and abs(move.shift) <= LONGEST_SHIFT else None


def _mend(
    db: Connection, earlier: list[Row[Any]], files: list[IncomingFile], comparison: _Comparison, now: datetime
) -> int:
    ids = [one.id for one in earlier]
    tracks = {track.name: track for track in locked_tracks(db, sorted({id for id, _ in comparison.misread}))}
    # Undoing also puts back what the misplaced values replaced. It would lose rows that a file has dropped since.
    contents = {(file.filename, _content(file.version)) for file in files if file.filename in comparison.filenames}
    unchanged = [one.id for one in earlier if (one.filename, _content(one.version)) in contents]
    for track in tracks.values():
        pieces.undo_what_stands(db, track.owner, unchanged, now)
    for id, values in comparison.misread:
        tracks[id].remove(db, values.index[_stands(db, tracks[id], values)], now)
    left = 0
    for id, track in tracks.items():
        spans = records.spans_by_file(db, track.owner, [each for each in ids if each not in unchanged])
        move = next(iter(comparison.moves[id])) if len(comparison.moves[id]) == 1 else None
        if spans:
            gone = pd.concat([own_values(db, track, first, last, ids) for first, last in spans])
            gone = gone[~gone.index.duplicated()].sort_index()
            if move:
                move_values(db, track, gone, move, now, ids)
            else:
                left += len(gone)
        if move:
            pieces.move_spans(db, track.owner, ids, move.of)
    settled = [one.id for one in earlier if not left or one.filename in comparison.filenames]
    records.note_options(db, settled, files[0].options)
    records.note_mended(db, settled if tracks else [])
    return left


def _content(version: str | None) -> str:
    """The part of a file's version that does not depend on the options."""
    return (version or "").rpartition(" ")[0]
