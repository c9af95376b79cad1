"""Storing an import a piece at a time, keeping what each piece replaced so that it can be put back."""

import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import ARRAY, BigInteger, ColumnElement, Connection, Row, any_, func, insert, literal, select, update

from app.core.grid import from_microseconds, microseconds
from app.services.catalog.states import lock_meters, note_import
from app.services.intake.imports.planning import Owner, Part
from app.services.intake.imports.schemas import Undone
from app.services.series.locks import lock_signals
from app.services.series.readings import TICK, remove_samples, store_samples, stored_samples
from app.services.series.resent_times import forget_resent, resent
from app.services.series.signal_values import remove_values, write_values
from app.store.definitions.meters import Meter
from app.store.series import read_series
from app.store.tables.imports import import_pieces, imports
from app.store.tables.signals import signal_values

ROWS_A_PIECE = 200_000


def lock(db: Connection, owners: Sequence[Owner]) -> None:
    """Locks meters and signals all at once and in order, so that two imports cannot deadlock."""
    lock_meters(db, [owner.key for owner in owners if isinstance(owner, Meter)])
    lock_signals(db, [owner.key for owner in owners if not isinstance(owner, Meter)])


def store_part(
    db: Connection, part: Part, id: int | None, now: datetime, source: str | None, newer: Sequence[int]
) -> Iterator[int]:
    """Counts into the part's report, and yields each piece's size. Without an import's `id` it only counts.

    Where the imports `newer` reach, it only fills gaps and improves on estimates.
    """
    column = "meter" if isinstance(part.owner, Meter) else "signal"
    for start in range(0, len(part.samples), ROWS_A_PIECE):
        piece = part.samples.iloc[start : start + ROWS_A_PIECE]
        old_values, old_estimated = stored_at(db, part.owner, piece.index)
        new = np.isnan(old_values)
        values, estimated = piece["value"].to_numpy(), piece["estimated"].to_numpy()
        # An estimate never displaces a measurement, so files can be imported in any order.
        changed = ((values != old_values) | (estimated != old_estimated)) & (new | old_estimated | ~estimated)
        if part.only_adds:
            changed &= new | old_estimated
        if newer:
            changed &= new | (old_estimated & ~estimated) | ~_within(db, pieces_of(part.owner, newer), piece.index)
        part.report.new += int(new.sum())
        part.report.replaced += int((changed & ~new).sum())
        part.report.unchanged += int((~changed).sum())
        if id is not None:
            write_samples(db, part.owner, piece[changed], now, source)
            columns = (microseconds(piece.index), values, old_values, old_estimated)
            changes = _packed(*(array[changed] for array in columns))
            span = {"first": piece.index[0], "last": piece.index[-1]}
            db.execute(insert(import_pieces).values(import_id=id, changes=changes, **span, **{column: part.owner.key}))
        yield len(piece)
    if id is not None and isinstance(part.owner, Meter):
        note_import(db, part.owner.key, part.samples.index[-1])


def undo_piece(db: Connection, owner: Owner, piece: Row[Any], undone: Undone, now: datetime) -> None:
    """Takes back what a piece wrote, except where something else has sent a value since, even the same one."""
    times, written, old_values, old_estimated = _unpacked(piece.changes)
    if times.empty:
        return
    untouched = (stored_at(db, owner, times)[0] == written) & ~np.isin(microseconds(times), resent(db, piece.id))
    was_new = np.isnan(old_values)
    before = pd.DataFrame({"value": old_values, "estimated": old_estimated}, times)
    write_samples(db, owner, before[untouched & ~was_new], now, None)
    remove_at(db, owner, times[untouched & was_new], now)
    undone.removed += int((untouched & was_new).sum())
    undone.restored += int((untouched & ~was_new).sum())
    undone.kept += int((~untouched).sum())


def undo_what_stands(db: Connection, owner: Owner, ids: Collection[int], now: datetime) -> None:
    """Takes back what these imports wrote to a meter or signal, newest first, as far as that is still known."""
    piece = import_pieces.c
    known = select(piece.id).where(pieces_of(owner, ids), piece.changes.is_not(None))
    for id in db.scalars(known.order_by(piece.id.desc())).all():
        undo_piece(db, owner, db.execute(select(import_pieces).where(piece.id == id)).one(), Undone(), now)


def extents(db: Connection, owner: Owner, ids: Collection[int]) -> Sequence[Any]:
    """For each of these imports that fed it: the `id`, `first` and `last` stamp, and whether it `is_undoable`."""
    piece = import_pieces.c
    about = select(
        piece.import_id.label("id"),
        func.min(piece.first).label("first"),
        func.max(piece.last).label("last"),
        func.bool_and(piece.changes.is_not(None)).label("is_undoable"),
    )
    return db.execute(about.where(pieces_of(owner, ids)).group_by(piece.import_id)).all()


def give_up_undoing(db: Connection, chosen: ColumnElement[bool]) -> None:
    """Frees what undoing these pieces would need."""
    forget_resent(db, select(import_pieces.c.id).where(chosen))
    db.execute(update(import_pieces).where(chosen, import_pieces.c.changes.is_not(None)).values(changes=None))


def rescale_pieces(db: Connection, meter: Meter, rescaled: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
    """Keeps a meter's imports undoable after its stored values were rescaled. `rescaled` takes stamps and values."""
    piece = import_pieces.c
    for id in db.scalars(select(piece.id).where(piece.meter == meter.key, piece.changes.is_not(None))).all():
        times, written, old_values, old_estimated = _unpacked(
            db.scalars(select(piece.changes).where(piece.id == id)).one()
        )
        stamps = microseconds(times)
        changes = _packed(stamps, rescaled(stamps, written), rescaled(stamps, old_values), old_estimated)
        db.execute(update(import_pieces).where(piece.id == id).values(changes=changes))


def changed_span(changes: bytes) -> tuple[datetime, datetime] | None:
    times = _unpacked(changes)[0]
    return (times[0], times[-1]) if len(times) else None


def within_imports(db: Connection, owner: Owner, times: pd.Index, apart_from: Collection[int] = ()) -> np.ndarray:
    """Which of these ascending times lie within what the stored imports covered."""
    others = select(imports.c.id).where(imports.c.status == "stored", ~is_among(imports.c.id, apart_from))
    return _within(db, pieces_of(owner) & import_pieces.c.import_id.in_(others), times)


def _within(db: Connection, chosen: ColumnElement[bool], times: pd.Index) -> np.ndarray:
    within = np.zeros(len(times), dtype=bool)
    for first, last in db.execute(select(import_pieces.c.first, import_pieces.c.last).where(chosen)):
        within[times.searchsorted(first) : times.searchsorted(last, side="right")] = True
    return within


def pieces_of(owner: Owner, ids: Collection[int] | None = None) -> ColumnElement[bool]:
    """Chooses the pieces that fed a meter or signal: all, or those of these imports."""
    its_own = import_pieces.c["meter" if isinstance(owner, Meter) else "signal"] == owner.key
    return its_own if ids is None else its_own & is_among(import_pieces.c.import_id, ids)


def is_among(column: ColumnElement[int], ids: Collection[int]) -> ColumnElement[bool]:
    """As `in_`, for any number of ids."""
    return column == any_(literal(list(ids), ARRAY(BigInteger)))


def stored_between(db: Connection, owner: Owner, first: datetime, last: datetime) -> pd.DataFrame:
    """Reads `value` and `estimated` as they came, from stamp `first` to stamp `last`."""
    if isinstance(owner, Meter):
        return stored_samples(db, owner, first, last)
    return read_series(db, signal_values, owner.key, first, last + TICK).assign(estimated=False)


def stored_at(db: Connection, owner: Owner, times: pd.DatetimeIndex) -> tuple[np.ndarray, np.ndarray]:
    """The value at each of these times, NaN where there is none, and whether it is an estimate."""
    found = stored_between(db, owner, times[0], times[-1])
    estimated = found["estimated"].reindex(times, fill_value=False)
    return found["value"].reindex(times).to_numpy(), estimated.to_numpy(dtype=bool)


def write_samples(db: Connection, owner: Owner, samples: pd.DataFrame, now: datetime, source: str | None) -> None:
    if samples.empty:
        return
    if isinstance(owner, Meter):
        store_samples(db, [(owner, samples)], now, source)
    else:
        write_values(db, [(owner, samples["value"])], now)


def remove_at(db: Connection, owner: Owner, times: pd.DatetimeIndex, now: datetime) -> None:
    if isinstance(owner, Meter):
        remove_samples(db, owner, times, now)
    else:
        remove_values(db, owner, times, now)


def _packed(times: np.ndarray, written: np.ndarray, old_values: np.ndarray, old_estimated: np.ndarray) -> bytes:
    """Four columns of eight bytes. Steps of time repeat, and so compress to nothing."""
    columns = (
        np.diff(times, prepend=0).astype("<i8"),
        *(c.astype("<f8") for c in (written, old_values, old_estimated)),
    )
    return zlib.compress(b"".join(column.tobytes() for column in columns), 1)


def _unpacked(changes: bytes) -> tuple[pd.DatetimeIndex, np.ndarray, np.ndarray, np.ndarray]:
    steps, written, old_values, old_estimated = np.split(np.frombuffer(zlib.decompress(changes), "<f8"), 4)
    return from_microseconds(steps.view("<i8").cumsum()), written, old_values, old_estimated.astype(bool)
