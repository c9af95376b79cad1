"""Finding and saving sites. Only this module writes `sites`."""

from collections.abc import Collection, Iterable
from datetime import datetime

from pydantic_core import to_jsonable_python
from sqlalchemy import Connection, Integer, bindparam, delete, select, update

from app.core.errors import Conflict, NotFound
from app.services.catalog.meters import lock_definitions, meters_of_site
from app.services.catalog.reissues import reissue_today
from app.services.catalog.tariffs import reprice_incidents, site_with_past_prices
from app.services.jobs.queue import announce
from app.store.definitions.meters import Meter
from app.store.definitions.rows import as_row, save_definition, without_nulls
from app.store.definitions.sites import Site, SiteDefinition
from app.store.prepared import PreparedQuery, run_prepared
from app.store.tables.sites import sites

_ONE = select(sites).where(sites.c.id == bindparam("id"))
_SITE_ID = _ONE.with_only_columns(sites.c.id)
_PAGE = (
    select(sites).where(sites.c.id > bindparam("after")).order_by(sites.c.id).limit(bindparam("limit", type_=Integer))
)


def list_sites(db: Connection, after: str | None = None, limit: int | None = None) -> list[Site]:
    rows = run_prepared(db, _PAGE, {"after": after or "", "limit": limit})
    return [Site.model_validate(without_nulls(row)) for row in rows]


def find_site(db: Connection, id: str) -> Site | None:
    rows = run_prepared(db, _ONE, {"id": id})
    return Site.model_validate(without_nulls(rows[0])) if rows else None


def site_exists(id: str) -> PreparedQuery[bool]:
    return PreparedQuery(_SITE_ID, {"id": id}, bool)


def get_site(db: Connection, id: str) -> Site:
    if site := find_site(db, id):
        return site
    raise NotFound(f"there is no site {id!r}")


def create_site(db: Connection, definition: SiteDefinition, now: datetime) -> Site:
    lock_definitions(db)
    if find_site(db, definition.id):
        raise Conflict(f"there is already a site {definition.id!r}", field="id")
    return save_site(db, definition, now)


def save_site(db: Connection, definition: SiteDefinition, now: datetime, from_file: bool = False) -> Site:
    lock_definitions(db)
    before = find_site(db, definition.id)
    definition, removed = site_with_past_prices(definition, before, now, from_file)
    if before and as_row(sites, before).items() >= (as_row(sites, definition) | {"from_file": from_file}).items():
        return before
    its_meters = meters_of_site(db, definition.id)
    require_same_days(its_meters, definition.timezone, from_file)
    save_definition(db, sites, definition, from_file, removed_prices=to_jsonable_python(removed) or None)
    site = get_site(db, definition.id)
    announce(db, "meter", [meter.id for meter in its_meters], now)
    if before:
        reprice_incidents(db, zip(its_meters, its_meters, strict=True), (before, site), now)
    if before and before.country != definition.country:
        reissue_today(db, its_meters, now)
    return site


def require_same_days(its_meters: Iterable[Meter], timezone: str, from_file: bool) -> None:
    remedy = "add a site in the right zone, and move the meters there"
    if from_file:
        remedy = (
            "give the site and its meters new ids; or give only the site a new id, start once without the meters' "
            "entries, move each meter on its page, and put them back"
        )
    for meter in its_meters:
        if meter.last_reading_at and meter.timezone != timezone:
            cause = f"the site's readings were stored by the days of {meter.timezone}, so it cannot change"
            raise Conflict(f"{cause}; {remedy}", field="timezone")


def release_sites(db: Connection, in_file: Collection[str]) -> None:
    """Makes those that have left the file editable."""
    db.execute(update(sites).where(sites.c.from_file, sites.c.id.not_in(in_file)).values(from_file=False))


def remove_site(db: Connection, id: str) -> None:
    """Deletes a site's row. Its meters, signals and notices must be gone."""
    db.execute(delete(sites).where(sites.c.id == id))
