"""Files that a source finds. Each is imported once, and again when it changes."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import pandas as pd
from sqlalchemy import Connection, func, select, text

from app.connectors.sources.source import Batch, Unreadable
from app.core.errors import Conflict, Invalid, TooLarge
from app.core.grid import microseconds
from app.ingest.request import IncomingFile
from app.services.context.service import Service
from app.services.intake.imports.importing import Importer, owners_of, run_import
from app.services.intake.imports.isolation import read_isolated
from app.services.intake.imports.planning import Owner, Part, plan
from app.services.intake.imports.records import begin_import, update_import
from app.services.intake.imports.schemas import ImportReport
from app.store.definitions.meters import Meter
from app.store.engine import OUTAGES
from app.store.tables.imports import imports

REFUSED = "a file was refused"

log = logging.getLogger(__name__)

_DEFINITIONS = text("""
    SELECT md5(concat(
        (SELECT string_agg(concat_ws(' ', key, name, kind, unit, interval, retired), ',' ORDER BY key)
         FROM meters WHERE site = :site),
        (SELECT string_agg(concat_ws(' ', key, name, unit), ',' ORDER BY key) FROM signals WHERE site = :site),
        (SELECT timezone FROM sites WHERE id = :site)
    ))
""")


@dataclass
class Outcome:
    rows: int = 0
    changed: int = 0
    rejected: dict[str, int] = field(default_factory=dict)
    examples: list[str] = field(default_factory=list)


def import_found_file(
    service: Service, source: str, incoming: IncomingFile, objection_to: Callable[[IncomingFile], str | None]
) -> Outcome:
    """Imports a file that a source has found, unless there is an objection to it.

    One that is refused does not hold up the others. One that was undone stays undone until it changes.
    """
    this_file = (imports.c.source == source) & (imports.c.filename == incoming.filename)
    with service.engine.connect() as db:
        past = db.execute(select(imports).where(this_file).order_by(imports.c.id.desc()).limit(1)).first()
        leave_out: set[str] = set()
        if past and past.version == incoming.version and past.status in ("stored", "undone", "refused"):
            # What could not be used may be usable now that the site's meters are different.
            incomplete = past.status == "refused" or (past.status == "stored" and past.report["unused"])
            if not incomplete or past.definitions == _definitions(db, past.site):
                return _refused(incoming, past.error) if past.status == "refused" else Outcome()
            done = select(imports.c.report).where(this_file, imports.c.version == past.version)
            leave_out = {series["id"] for report in db.scalars(done) if report for series in report["series"]}
        newer = _of_newer_files(db, source, incoming) if past and past.version == incoming.version else []
        site = owners_of(db, incoming.to)[0]
        definitions = _definitions(db, site)
    try:
        if why := objection_to(incoming):
            now = service.now()
            about = {"filename": incoming.filename, "version": incoming.version, "definitions": definitions}
            with service.engine.begin() as db:
                id = begin_import(db, now, site=site, by=source, source=source, started_at=now, **about)
                update_import(db, id, now, status="refused", error=why)
            return _refused(incoming, why)
        by = Importer(source, source=source, definitions=definitions, leave_out=leave_out, newer=newer)
        stored = run_import(service, incoming, by)
    except (Invalid, TooLarge, Conflict) as error:
        return _refused(incoming, str(error))
    except OUTAGES:
        raise
    except Exception as error:  # such as a file that has just been moved away; it is tried again next time
        log.exception("a file could not be imported", extra={"source": source})
        return _refused(incoming, service.describe(error))
    return Outcome(stored.rows, stored.new + stored.replaced, *_left_out(incoming, stored))


def _of_newer_files(db: Connection, source: str, incoming: IncomingFile) -> list[int]:
    """The imports of the files that were first tried after this one was."""
    first_try = func.min(imports.c.id).over(partition_by=(imports.c.filename, imports.c.version)).label("first_try")
    about = select(imports.c.id, imports.c.filename, imports.c.version, imports.c.status, first_try)
    tries = db.execute(about.where(imports.c.source == source)).all()
    own = [one.first_try for one in tries if (one.filename, one.version) == (incoming.filename, incoming.version)]
    others = (one for one in tries if one.status == "stored" and one.filename != incoming.filename)
    return [one.id for one in others if own and one.first_try > own[0]]


def _definitions(db: Connection, site: str) -> str:
    return str(db.scalar(_DEFINITIONS, {"site": site}))


def _refused(incoming: IncomingFile, why: str) -> Outcome:
    return Outcome(rejected={REFUSED: 1}, examples=[f"{incoming.filename}: {why}"])


def _left_out(incoming: IncomingFile, report: ImportReport) -> tuple[dict[str, int], list[str]]:
    counts: dict[str, int] = {}
    examples = []
    for omission in (*report.skipped, *(omission for series in report.series for omission in series.skipped)):
        counts[omission.reason] = counts.get(omission.reason, 0) + omission.count
        examples.append(f"{incoming.filename}, line {omission.lines[0]}: {omission.reason}")
    return counts, examples[:5]


def parts_of(incoming: IncomingFile, owners: Sequence[Owner], now: datetime) -> tuple[list[Part], ImportReport]:
    """Reads a file into what it would store, without comparing that with what is stored."""
    if not owners:
        return [], ImportReport()
    with incoming.open() as file:
        return plan(read_isolated(file, owners[0].timezone, incoming.options), incoming, owners, now)


def as_rows(incoming: IncomingFile, known: Mapping[str, Owner], now: datetime) -> Batch:
    """Gives a file's values as any other source would give them, for a trial."""
    to = incoming.to
    active = [owner for owner in known.values() if not (isinstance(owner, Meter) and owner.retired)]
    owners = [owner for owner in active if (owner.id == to.series if to.series else owner.site == to.site)]
    if not owners:
        raise Unreadable(f"there is no meter or signal {repr(to.series) if to.series else f'at the site {to.site!r}'}")
    try:
        parts, report = parts_of(incoming, owners, now)
        if not parts:
            names = ", ".join(repr(series.column) for series in report.unused[:10])
            raise Invalid(f"none of {names} has the id or name of a meter or signal; map them under `series`")
    except (Invalid, TooLarge) as error:
        raise Unreadable(f"{incoming.filename}: {error}") from None
    frames = [_as_they_came(part).reset_index().assign(series=part.owner.id) for part in parts]
    return Batch(pd.concat(frames, ignore_index=True), *_left_out(incoming, report))


def _as_they_came(part: Part) -> pd.Series:
    values = part.samples["value"]
    return values / part.owner.factors_at(microseconds(values.index)) if isinstance(part.owner, Meter) else values
