"""Profiles: which meters follow the clock, and which the room."""

from fastapi import APIRouter, Response

from app.access.guards import Viewer
from app.http.context import TheService
from app.meters.catalog import meters_by_id
from app.operations.lookup import list_profiles
from app.sites.catalog import list_sites
from app.web.forms import IdFilter
from app.web.rendering import TheBrowser

router = APIRouter()

MOST_POINTS = 2_000


@router.get("/profiles")
def profiles_page(service: TheService, _: Viewer, browser: TheBrowser, site: IdFilter = None) -> Response:
    with service.engine.connect() as db:
        found, sites = list_profiles(db, limit=MOST_POINTS + 1, site=site), list_sites(db)
        profiles = found[:MOST_POINTS]
        meters = meters_by_id(db, [profile.meter for profile in profiles])
    # Both axes have one scale, so the diagonal is where the clock and the room count alike.
    reach = 1.15 * max((max(profile.time, profile.environment) for profile in profiles), default=0) or 1
    return browser.show(
        "profiles.html",
        profiles=profiles,
        cut=len(found) > MOST_POINTS,
        meters=meters,
        reach=reach,
        sites=sites,
        site=site,
    )
