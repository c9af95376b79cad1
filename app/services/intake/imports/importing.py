"""One import, from the file to its report."""

import ctypes
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import Connection

from app.core.errors import Conflict, Invalid, NotFound, UserError
from app.core.formats import listed
from app.ingest.request import Destination, IncomingFile
from app.services.catalog.meters import find_meter, list_meters
from app.services.catalog.sites import get_site
from app.services.context.service import Service
from app.services.intake.imports import pieces, records, seams
from app.services.intake.imports.comparing import protect
from app.services.intake.imports.planning import Owner, Part
from app.services.intake.imports.preparing import OpenFile
from app.services.intake.imports.schemas import Import, ImportReport, Status
from app.services.series.signals import list_signals, signals_by_id
from app.store.definitions.meters import Meter
from app.store.engine import OUTAGES

OnProgress = Callable[[Status, float], None]
SECONDS_A_REPORT = 1
_READING_SHARE = 0.3
_UNASKED = (
    "This token is not told what the meters hold. A file that disagrees with more than a day of that only adds to it, "
    "unless it is sent with replace=true."
)


def owners_of(db: Connection, to: Destination) -> tuple[str, str, list[Owner]]:
    """The site, its time zone, and the meters and signals that may be fed."""
    if not to.series:
        site = get_site(db, to.site or "")
        return site.id, site.timezone, [*list_meters(db, site=site.id), *list_signals(db, site=site.id)]
    owner = find_meter(db, to.series) or signals_by_id(db, [to.series]).get(to.series)
    if owner is None:
        raise NotFound(f"there is no meter or signal {to.series!r}")
    if isinstance(owner, Meter) and owner.retired:
        raise Conflict(f"the meter {owner.id!r} is retired")
    return owner.site, owner.timezone, [owner]


class _Record:
    """An import's row. It is written outside the import's transaction, so that others can watch it."""

    def __init__(self, service: Service, id: int | None, on_progress: OnProgress | None) -> None:
        self.service, self.id, self.on_progress = service, id, on_progress
        self.written = time.monotonic()

    def write(self, db: Connection, **fields: Any) -> None:
        if self.id is not None:
            records.update_import(db, self.id, self.service.now(), **fields)

    def advance(self, status: Status, share: float) -> None:
        progress = share * _READING_SHARE if status == "reading" else _READING_SHARE + share * (1 - _READING_SHARE)
        if self.on_progress:
            self.on_progress(status, progress)
        if self.id is not None and time.monotonic() - self.written >= SECONDS_A_REPORT:
            self.written = time.monotonic()
            with self.service.engine.begin() as db:
                self.write(db, status=status, progress=round(progress, 3))

    def fail(self, error: BaseException) -> None:
        refused = isinstance(error, UserError)
        with suppress(*OUTAGES), self.service.engine.begin() as db:
            self.write(db, status="refused" if refused else "interrupted", error=self.service.describe(error))


@dataclass(frozen=True)
class Importer:
    """Who or what imports a file."""

    name: str
    may_read: bool = True
    """If not, the report counts every value as new, since the true counts would confirm a guessed reading."""
    source: str | None = None
    definitions: str | None = None
    """For a source: a digest of the site's meters, by which it knows when to try a file again."""
    leave_out: Collection[str] = ()
    """The ids that an earlier import of this file has fed."""
    newer: Sequence[int] = ()
    """The imports whose values stand."""


def run_import(
    service: Service,
    incoming: IncomingFile,
    by: Importer,
    *,
    dry_run: bool = False,
    on_progress: OnProgress | None = None,
) -> Import:
    """Stores all of the file, or raises."""
    begun = {"filename": incoming.filename, "by": by.name, "source": by.source, "started_at": service.now()}
    with service.engine.begin() as db:
        site, timezone, owners = owners_of(db, incoming.to)
        about: dict[str, Any] = begun | {"site": site, "version": incoming.version, "definitions": by.definitions}
        about["options"] = incoming.options.model_dump(exclude_none=True) if by.source else None
        record = _Record(service, None if dry_run else records.begin_import(db, service.now(), **about), on_progress)
    try:
        with incoming.open() as file:
            # A file that is read again for new meters was compared with the others' readings when it was stored.
            may_compare = by.may_read and not by.leave_out
            progress = partial(record.advance, "reading")
            parts, report = OpenFile(service, file, timezone, may_compare, progress).prepare(incoming, owners)
        if not parts and not dry_run:
            raise Invalid(
                f"no series of the file has the id or name of a meter or signal of {site!r}; "
                f"it has {listed([repr(one.column) for one in report.unused], most=12)}. "
                "Map each to an id, or import into one meter"
            )
        _release_memory(report.rows)
        report.timezone = timezone
        parts = [part for part in parts if part.owner.id not in by.leave_out]
        sizes = {part.owner.id: (len(part.samples), part.report.estimated) for part in parts}
        with service.engine.begin() as db:
            if not dry_run:
                pieces.lock(db, [part.owner for part in parts])
                _require_unchanged(db, incoming.to, [part.owner for part in parts])
            doubts = [] if by.may_read or dry_run else _protect(db, parts, incoming)
            if by.may_read or not dry_run:
                _store(db, parts, by, record)
            sums = {name: sum(getattr(one, name) for one in report.series) for name in ("new", "replaced", "unchanged")}
            kept = report.model_dump(mode="json") | sums | {"doubts": doubts}
            record.write(db, status="stored", progress=1, report=kept)
    except BaseException as error:
        record.fail(error)
        raise
    del parts
    _release_memory(report.rows)
    if not by.may_read:
        sums = _count_all_as_new(report, sizes)
        report.understood += [_UNASKED] if incoming.options.replace is None else []
    status = "dry_run" if dry_run else "stored"
    return Import.model_validate(
        {"id": record.id, "site": site, "status": status, "progress": 1} | begun | sums | vars(report)
    )


def _protect(db: Connection, parts: list[Part], incoming: IncomingFile) -> list[str]:
    return [doubt for part in parts if (doubt := protect(db, part, incoming.options_for(part.owner.id)))]


def _store(db: Connection, parts: list[Part], by: Importer, record: _Record) -> None:
    """Stores the parts and counts into their reports. A dry run, whose record has no id, only counts."""
    for part in parts:
        seams.close(db, part, record.id)
    total = sum(len(part.samples) for part in parts)
    done = 0
    for part in parts:
        for size in pieces.store_part(db, part, record.id, record.service.now(), by.source, by.newer):
            done += size
            record.advance("storing", done / total)


def _count_all_as_new(report: ImportReport, sizes: dict[str, tuple[int, int]]) -> dict[str, int]:
    """`sizes` are the file's own values and estimates. Those where it meets another file would tell of that one."""
    for series in report.series:
        (series.new, series.estimated), series.replaced, series.unchanged = sizes[series.id], 0, 0
    return {"new": sum(series.new for series in report.series), "replaced": 0, "unchanged": 0}


def _release_memory(rows: int) -> None:
    """glibc keeps what each thread has freed, so a server would grow with every long import."""
    if rows > pieces.ROWS_A_PIECE and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _require_unchanged(db: Connection, to: Destination, owners: list[Owner]) -> None:
    """The file was fitted to the definitions as they were before it was read."""
    fixed = {"key", "kind", "unit", "interval", "stamp", "factor", "factor_periods", "role", "timezone"}

    def essence(owner: Owner) -> tuple:
        return tuple(getattr(owner, name, None) for name in sorted(fixed))

    now = set(map(essence, owners_of(db, to)[2]))
    if changed := [owner.id for owner in owners if essence(owner) not in now]:
        raise Conflict(f"{changed[0]!r} was changed or deleted while the file was being read; import it again")
