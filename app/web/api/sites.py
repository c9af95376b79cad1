from fastapi import APIRouter, Response

from app.core.fields import Id
from app.core.paging import Page
from app.services.catalog import sites as catalog
from app.services.catalog.warnings import SavedSite, site_with_warnings
from app.services.workflows import sites as editing
from app.store.definitions.sites import Site, SiteDefinition
from app.web.parameters.context import TheService
from app.web.parameters.guards import Admin, Viewer
from app.web.parameters.lists import ALSO_CSV, List
from app.web.parameters.patches import Patch

router = APIRouter(prefix="/sites", tags=["sites"])


@router.get("", response_model=Page[Site], responses=ALSO_CSV)
def list_sites(_: Viewer, listing: List) -> Response:
    return listing.reply(Site, catalog.list_sites)


@router.post("", status_code=201)
def create_site(service: TheService, _: Admin, definition: SiteDefinition) -> SavedSite:
    with service.engine.begin() as db:
        return site_with_warnings(db, catalog.create_site(db, definition, service.now()), service.now())


@router.get("/{id}")
def get_site(service: TheService, _: Viewer, id: Id) -> Site:
    with service.engine.connect() as db:
        return catalog.get_site(db, id)


@router.patch("/{id}")
def edit_site(service: TheService, _: Admin, id: Id, patch: Patch) -> SavedSite:
    with service.engine.begin() as db:
        return site_with_warnings(db, editing.edit_site(db, id, patch, service.now()), service.now())


@router.delete("/{id}", status_code=204)
def delete_site(service: TheService, _: Admin, id: Id) -> None:
    """Deletes a site that has no meters, with its signals, calendars and imports. This cannot be undone."""
    with service.engine.begin() as db:
        editing.delete_site(db, id, service.now())
