"""Savings: the list, recording a change, and what one has saved."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from sqlalchemy import Connection

from app.core.errors import Invalid
from app.services.catalog.assumptions import assumed_among
from app.services.catalog.meters import list_meters
from app.services.catalog.sites import list_sites
from app.services.groups.catalog import GroupDirectory, get_subject
from app.services.groups.subjects import Subject
from app.services.incidents.lookup import get_incident
from app.services.savings import lookup, recording
from app.services.savings.schemas import ChangeDetails
from app.web.charts.saving import daily_sketch, running_sketch
from app.web.forms import Form, IdFilter
from app.web.parameters.context import TheService
from app.web.parameters.guards import Operator, Viewer
from app.web.rendering import TheBrowser

router = APIRouter(prefix="/savings")

SavingId = Annotated[int, Path(ge=1, lt=2**63)]
Numbered = Annotated[int | None, Query(ge=1, lt=2**63)]
ROWS = 50
# With more meters than this, a change is recorded from its meter's page.
MOST_CHOICES = 300


@router.get("")
def savings_page(
    service: TheService,
    _: Viewer,
    browser: TheBrowser,
    site: IdFilter = None,
    meter: IdFilter = None,
    group: IdFilter = None,
    after: Numbered = None,
) -> Response:
    with service.engine.connect() as db:
        found = lookup.list_savings(db, after, ROWS + 1, site=site, meter=meter, group=group)
        subject = _subject(db, meter, group)
        sites = list_sites(db)
        assumed = assumed_among(db, (each.meter for each in found))
    more = found[ROWS - 1].id if len(found) > ROWS else None
    asked = {"site": site, "meter": meter, "group": group}
    return browser.show(
        "savings.html", savings=found[:ROWS], more=more, sites=sites, subject=subject, asked=asked, assumed=assumed
    )


@router.get("/new")
def new_change_page(
    service: TheService,
    _: Operator,
    browser: TheBrowser,
    site: IdFilter = None,
    meter: IdFilter = None,
    group: IdFilter = None,
    incident: Numbered = None,
) -> Response:
    now, offered = service.now(), None
    with service.engine.connect() as db:
        if incident:
            fixed = get_incident(db, incident, now)
            meter = fixed.meter
            offered = recording.fix_of(fixed, get_subject(db, "meter", meter), now) if meter else None
        subject = _subject(db, meter, group)
        choices = [] if subject else list_meters(db, limit=MOST_CHOICES + 1, site=site)
        groups = [] if subject else list(GroupDirectory(db).definitions.values())
        sites = {each.id: each.label for each in list_sites(db)}
    return browser.show(
        "saving_new.html",
        subject=subject,
        offered=offered,
        today=subject and subject.grid.day_of(now),
        meters=choices[:MOST_CHOICES],
        cut_short=len(choices) > MOST_CHOICES,
        groups=groups,
        sites=sites,
    )


@router.post("")
def record_change(service: TheService, caller: Operator, browser: TheBrowser, form: Form) -> Response:
    kind, _, id = form.text("subject").partition(" ")
    if kind not in ("meter", "group"):
        raise Invalid("choose the meter or group on which the change shows")
    change = form.read(ChangeDetails, **{kind: id})
    record = recording.record_fix if change.incident else recording.record_change
    with service.engine.begin() as db:
        saving = record(db, change, caller.name, service.now())
    return browser.go(f"/savings/{saving.id}")


@router.get("/{id}")
def saving_page(service: TheService, _: Viewer, browser: TheBrowser, id: SavingId) -> Response:
    with service.engine.connect() as db:
        saving, days = lookup.get_saving(db, id), lookup.saving_days(db, [id])[id]
        assumed = assumed_among(db, [saving.meter])
    return browser.show(
        "saving.html", saving=saving, running=running_sketch(days), daily=daily_sketch(days), assumed=assumed
    )


@router.post("/{id}")
def correct_change(service: TheService, _: Operator, browser: TheBrowser, id: SavingId, form: Form) -> Response:
    with service.engine.begin() as db:
        before = lookup.get_saving(db, id)
        change = form.read(ChangeDetails, meter=before.meter, group=before.group, incident=before.incident)
        recording.correct_change(db, id, change, service.now())
    return browser.go(f"/savings/{id}", done="saved")


@router.post("/{id}/remove")
def remove_change(service: TheService, _: Operator, browser: TheBrowser, id: SavingId) -> Response:
    with service.engine.begin() as db:
        recording.delete_change(db, id, service.now())
    return browser.go("/savings", done="removed")


def _subject(db: Connection, meter: str | None, group: str | None) -> Subject | None:
    if meter:
        return get_subject(db, "meter", meter)
    return get_subject(db, "group", group) if group else None
