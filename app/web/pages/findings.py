"""Findings: where the money goes, and what people do about it."""

from datetime import timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Response

from app.services.catalog.assumptions import assumed_among
from app.services.catalog.meters import get_meter
from app.services.catalog.sites import get_site, list_sites
from app.services.findings import deciding, ownership
from app.services.findings.lookup import (
    FindingFilter,
    get_finding,
    list_charted_findings,
    survey_progress,
    total_findings,
)
from app.services.findings.schemas import FindingDecision
from app.services.notifications.assignments import Assignment, fingerprint, possible_owners, require_as_seen
from app.services.savings.lookup import get_saving
from app.web.charts.finding import finding_sketch
from app.web.forms import Form, IdFilter
from app.web.parameters.context import TheService
from app.web.parameters.guards import Operator, Viewer
from app.web.rendering import TheBrowser

router = APIRouter(prefix="/findings")

FindingId = Annotated[int, Path(ge=1, lt=2**63)]
CARDS = 12
WEEK = timedelta(days=7)


@router.get("")
def findings_page(
    service: TheService,
    _: Viewer,
    browser: TheBrowser,
    site: IdFilter = None,
    meter: IdFilter = None,
    status: Literal["", "accepted", "dismissed", "fixed", "gone"] = "",
    after: Annotated[str | None, Query(max_length=100)] = None,
) -> Response:
    with service.engine.connect() as db:
        of_meter = get_meter(db, meter) if meter else None
        chosen = FindingFilter(site and get_site(db, site).id, [meter] if meter else None, status=status or None)
        found = list_charted_findings(db, chosen, after, CARDS + 1, now=service.now())
        totals, progress, sites = total_findings(db, chosen), survey_progress(db, chosen), list_sites(db)
        assumed = assumed_among(db, (each.meter for each in found))
    return browser.show(
        "findings.html",
        assumed=assumed,
        cards=[(finding, finding_sketch(finding.chart)) for finding in found[:CARDS]],
        more=found[CARDS - 1].cursor if len(found) > CARDS else None,
        after=after,
        totals=totals,
        progress=progress,
        sites={each.id: each for each in sites},
        meter=of_meter,
        asked={"site": site, "meter": meter, "status": status},
    )


@router.get("/{id}")
def finding_page(service: TheService, _: Viewer, browser: TheBrowser, id: FindingId) -> Response:
    with service.engine.connect() as db:
        finding = get_finding(db, id, service.now())
        site = get_site(db, finding.site)
        owners = possible_owners(db, [finding.site])
        meter = get_meter(db, finding.meter)
        saving = get_saving(db, finding.saving) if finding.saving else None
        assumed = assumed_among(db, [meter.id])
    return browser.show(
        "finding.html",
        assumed=assumed,
        finding=finding,
        site=site,
        owners=owners,
        assignment_seen=fingerprint(finding),
        sketch=finding_sketch(finding.chart),
        meter=meter,
        saving=saving,
        today=meter.grid.day_of(service.now()),
        around={"from": finding.last_seen - 2 * WEEK, "to": finding.last_seen + WEEK},
    )


@router.post("/{id}/decision")
def decide(service: TheService, caller: Operator, browser: TheBrowser, id: FindingId, form: Form) -> Response:
    with service.engine.begin() as db:
        decision = form.read(FindingDecision, measure_saving=bool(form.text("measure_saving")))
        deciding.decide(db, id, decision, caller.name, service.now())
    return browser.go(f"/findings/{id}")


@router.post("/{id}/assignment")
def assign(service: TheService, caller: Operator, browser: TheBrowser, id: FindingId, form: Form) -> Response:
    with service.engine.begin() as db:
        require_as_seen(deciding.locked_finding(db, id, service.now()), form.text("seen"))
        ownership.assign(db, service, id, form.read(Assignment), caller)
    return browser.go(f"/findings/{id}", "work")


@router.post("/{id}/undo-decision")
def undo_decision(service: TheService, _: Operator, browser: TheBrowser, id: FindingId) -> Response:
    with service.engine.begin() as db:
        deciding.undo_decision(db, id, service.now())
    return browser.go(f"/findings/{id}")
