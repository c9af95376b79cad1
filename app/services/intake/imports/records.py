"""The record of imports: keeping, listing, undoing and forgetting them. Only this module writes `imports`."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, exists, func, insert, select, update

from app.core.errors import Conflict, NotFound
from app.core.grid import Stamp
from app.ingest.exports.options import ReadOptions
from app.services.catalog.meters import select_meters
from app.services.intake.imports import pieces, seams
from app.services.intake.imports.planning import Owner
from app.services.intake.imports.schemas import Import, ImportSummary, Undone
from app.services.series.signals import select_signals
from app.store.definitions.meters import Meter
from app.store.definitions.rows import without_nulls
from app.store.tables.imports import import_edges, import_pieces, imports
from app.store.tables.meters import meters
from app.store.tables.signals import signals

UNDO_FOR = timedelta(days=90)
SILENT_FOR = timedelta(minutes=15)


def _fields(row: Row[Any], now: datetime) -> dict[str, Any]:
    """An import whose process was killed could not say so; its transaction was rolled back."""
    fields = without_nulls(row)
    if row.status in ("reading", "storing") and row.updated_at < now - SILENT_FOR:
        fields["status"] = "interrupted"
    return fields


def begin_import(db: Connection, now: datetime, **about: Any) -> int:
    """Makes the row of an import that is starting to read its file. Returns its id."""
    row = insert(imports).values(status="reading", progress=0, updated_at=now, **about)
    return db.scalars(row.returning(imports.c.id)).one()


def update_import(db: Connection, id: int, now: datetime, **fields: Any) -> None:
    db.execute(update(imports).where(imports.c.id == id).values(updated_at=now, **fields))


def get_import(db: Connection, id: int, now: datetime) -> Import:
    if not (row := db.execute(select(imports).where(imports.c.id == id)).first()):
        raise NotFound(f"there is no import {id}")
    return Import.model_validate(_fields(row, now) | (row.report or {}))


def list_imports(
    db: Connection, before: int | None, limit: int, now: datetime, *, site: str | None = None, meter: int | None = None
) -> list[ImportSummary]:
    """Lists imports, newest first. `meter` is a key, and finds the imports that fed it."""
    conditions: list[ColumnElement[bool]] = [] if before is None else [imports.c.id < before]
    if site is not None:
        conditions.append(imports.c.site == site)
    if meter is not None:
        conditions.append(imports.c.id.in_(select(import_pieces.c.import_id).where(import_pieces.c.meter == meter)))
    sums = [imports.c.report[name].as_integer().label(name) for name in ("new", "replaced", "unchanged")]
    brief = [*sums, imports.c.report["doubts"].label("doubts")]
    chosen = select(*(column for column in imports.c if column is not imports.c.report), *brief).where(*conditions)
    rows = db.execute(chosen.order_by(imports.c.id.desc()).limit(limit))
    return [ImportSummary.model_validate(_fields(row, now)) for row in rows]


def stamp_of_last_import(db: Connection, meter: Meter) -> Stamp | None:
    """What the times of the meter's last file were taken for."""
    fed = imports.c.id.in_(select(import_pieces.c.import_id).where(import_pieces.c.meter == meter.key))
    last = select(imports.c.report).where(fed, imports.c.status == "stored").order_by(imports.c.id.desc()).limit(1)
    series = (db.scalar(last) or {}).get("series", [])
    return next((one.get("stamp") for one in series if (one["type"], one["id"]) == ("meter", meter.id)), None)


def undo_import(db: Connection, id: int, now: datetime) -> Undone:
    db.execute(select(imports.c.id).where(imports.c.id == id).with_for_update())
    if (status := get_import(db, id, now).status) != "stored":
        raise Conflict(f"import {id} is {status}, so there is nothing to undo")
    own = import_pieces.c.import_id == id
    owners: dict[tuple[int | None, int | None], Owner] = {}
    for meter in select_meters(db, meters.c.key.in_(select(import_pieces.c.meter).where(own))):
        owners[meter.key, None] = meter
    for signal in select_signals(db, signals.c.key.in_(select(import_pieces.c.signal).where(own))):
        owners[None, signal.key] = signal
    pieces.lock(db, list(owners.values()))
    undone = Undone()
    for number in db.scalars(select(import_pieces.c.id).where(own).order_by(import_pieces.c.id.desc())).all():
        piece = db.execute(select(import_pieces).where(import_pieces.c.id == number)).one()
        if piece.changes is None:
            raise Conflict(f"import {id} is more than {UNDO_FOR.days} days old, and can no longer be undone")
        _require_no_later_import(db, piece)
        pieces.undo_piece(db, owners[piece.meter, piece.signal], piece, undone, now)
    pieces.give_up_undoing(db, own)
    seams.forget_edges(db, import_edges.c.import_id == id)
    update_import(db, id, now, status="undone")
    return undone


def _require_no_later_import(db: Connection, piece: Row[Any]) -> None:
    """A later import that brought the same values changed nothing, and would lose them."""
    if not (span := pieces.changed_span(piece.changes)):
        return
    other = import_pieces.c
    later = select(func.max(other.import_id)).where(
        other.meter == piece.meter if piece.meter else other.signal == piece.signal,
        (other.id > piece.id) & (other.import_id != piece.import_id) & other.changes.is_not(None),
        (other.first <= span[1]) & (other.last >= span[0]),
    )
    if found := db.scalar(later):
        raise Conflict(f"import {found} came later and covers some of the same times; undo that one first")


def read_otherwise(db: Connection, source: str, options: ReadOptions) -> Sequence[Any]:
    """Lists a source's stored imports that were made with other options than these."""
    about = select(imports.c.id, imports.c.filename, imports.c.version, imports.c.options)
    stored = (imports.c.source == source, imports.c.status == "stored")
    return db.execute(about.where(*stored, imports.c.options != options.model_dump(exclude_none=True))).all()


def without_options(db: Connection, source: str) -> dict[str, list[int]]:
    """Lists a source's imports whose options were not recorded, by the digest that ends their version."""
    by_digest: dict[str, list[int]] = {}
    unknown = (imports.c.source == source, imports.c.status == "stored", imports.c.options.is_(None))
    for id, version in db.execute(select(imports.c.id, imports.c.version).where(*unknown)):
        by_digest.setdefault(version.rpartition(" ")[2], []).append(id)
    return by_digest


def note_options(db: Connection, ids: Sequence[int], options: ReadOptions) -> None:
    chosen = pieces.is_among(imports.c.id, ids)
    db.execute(update(imports).where(chosen).values(options=options.model_dump(exclude_none=True)))


def note_taken_back(db: Connection, ids: Sequence[int]) -> None:
    """Marks these imports of a source as undone. Unlike a person's undoing, that has their files imported again."""
    db.execute(update(imports).where(pieces.is_among(imports.c.id, ids)).values(status="undone", version=None))
    pieces.give_up_undoing(db, pieces.is_among(import_pieces.c.import_id, ids))
    seams.forget_edges(db, pieces.is_among(import_edges.c.import_id, ids))


def forget_old_imports(db: Connection, now: datetime) -> None:
    """Reports stay, except those of a source's file that has been imported again since.

    The first that was stored stays too, since it says with which options the file's older values were read.
    """
    old = imports.c.started_at < now - UNDO_FOR
    other = imports.alias()
    same_file = exists().where(other.c.source == imports.c.source, other.c.filename == imports.c.filename)
    alike = same_file.where(other.c.status == "stored", other.c.options.is_not_distinct_from(imports.c.options))
    is_first = (imports.c.status == "stored") & ~alike.where(other.c.id < imports.c.id)
    db.execute(delete(imports).where(old, same_file.where(other.c.id > imports.c.id), ~is_first))
    expired = import_pieces.c.import_id.in_(select(imports.c.id).where(old))
    pieces.give_up_undoing(db, expired)
