from fastapi import APIRouter, Response

from app.access.guards import Admin, Viewer
from app.db.definitions import require_editable
from app.fields import Id
from app.http.context import TheService
from app.http.lists import ALSO_CSV, List, Page
from app.http.patches import Patch, patched
from app.meters.catalog import lock_definitions
from app.sites import catalog
from app.sites.definition import Site, SiteDefinition

router = APIRouter(prefix="/sites", tags=["sites"])


@router.get("", response_model=Page[Site], responses=ALSO_CSV)
def list_sites(_: Viewer, listing: List) -> Response:
    return listing.reply(Site, catalog.list_sites)


@router.post("", status_code=201)
def create_site(service: TheService, _: Admin, definition: SiteDefinition) -> Site:
    with service.engine.begin() as db:
        return catalog.create_site(db, definition, service.now())


@router.get("/{id}")
def get_site(service: TheService, _: Viewer, id: Id) -> Site:
    with service.engine.connect() as db:
        return catalog.get_site(db, id)


@router.patch("/{id}")
def edit_site(service: TheService, _: Admin, id: Id, patch: Patch) -> Site:
    with service.engine.begin() as db:
        lock_definitions(db)
        site = catalog.get_site(db, id)
        require_editable("site", site)
        return catalog.save_site(db, patched(SiteDefinition, site, patch), service.now())
