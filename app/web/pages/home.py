"""Needs a look: where to go, and why."""

from datetime import timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from app.services.catalog.assumptions import assumed_among
from app.services.catalog.freshness import freshness
from app.services.catalog.meters import meters_by_id
from app.services.catalog.sites import get_site, list_sites
from app.services.findings.lookup import FindingFilter, list_findings, total_findings
from app.services.incidents.lookup import count_open, list_incidents
from app.services.incidents.places import places_of
from app.services.incidents.weekly_costs import weekly_costs
from app.services.workflows.health import check_health
from app.services.workflows.work import count_work
from app.web.charts.incident import CardCharts
from app.web.forms import IdFilter
from app.web.parameters.context import TheService
from app.web.parameters.guards import Viewer
from app.web.rendering import Browser, TheBrowser

router = APIRouter()

CARDS = 12
TOP_FINDINGS = 3
LATELY = timedelta(days=14)


def _card_charts(browser: Browser) -> CardCharts:
    """One for each application, since the ids of two databases mean different things."""
    state = browser.request.app.state
    if not hasattr(state, "card_charts"):
        state.card_charts = CardCharts()
    return state.card_charts


@router.get("/")
def home(
    service: TheService,
    caller: Viewer,
    browser: TheBrowser,
    site: IdFilter = None,
    after: Annotated[str | None, Query(max_length=100)] = None,
) -> Response:
    now = service.now()
    this_hour = now.replace(minute=0, second=0, microsecond=0)  # so that the statement which takes it is built once
    with service.engine.connect() as db:
        chosen = get_site(db, site) if site else None
        found = list_incidents(db, now, after, CARDS + 1, status="open", site=site)
        shown = found[:CARDS]
        awake = [incident for incident in shown if not incident.snoozed_until]
        named = {id for incident in awake for id in (incident.meter, *incident.submeters) if id}
        its = meters_by_id(db, named) if named else {}
        charts = _card_charts(browser).of(db, awake, its, now)
        mine, overdue = count_work(db, now, caller.person, site)
        waste = list_findings(db, FindingFilter(site), limit=TOP_FINDINGS, now=now)
        content: dict[str, Any] = {
            "sites": {each.id: each for each in list_sites(db)},
            "site": chosen,
            "cards": [(each, charts.get(each.id)) for each in awake],
            "places": {incident.id: places_of(incident, its) for incident in awake},
            "snoozed": [incident for incident in shown if incident.snoozed_until],
            "open_count": sum(count_open(db, site).values()) if after or len(found) > CARDS else len(found),
            "costs": weekly_costs(db, awake, its),
            "assumed": assumed_among(db, [*(each.meter for each in shown), *(each.meter for each in waste)]),
            "mine": mine,
            "overdue": overdue,
            "after": after,
            "more": shown[-1].cursor if len(found) > CARDS else None,
            "ended": list_incidents(db, now, limit=5, status="ended", site=site, start=this_hour - LATELY),
            "waste": waste,
            "all_waste": total_findings(db, FindingFilter(site)) if waste else None,
            "fresh": freshness(db, site, now),
        }
    return browser.show("home.html", troubles=check_health(service).problems, **content)
