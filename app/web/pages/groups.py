"""Groups: the fan of a total, its peaks, and what-if."""

from datetime import datetime
from typing import Any
from uuid import UUID

from fastapi import APIRouter, Response
from sqlalchemy import Connection

from app.core.errors import Conflict, Invalid, NotFound
from app.core.fields import Id, validated
from app.core.grid import DAY
from app.services.catalog.assumptions import assumed_among
from app.services.catalog.meters import meters_by_id
from app.services.groups import catalog
from app.services.groups.bands import day_bands
from app.services.groups.lookup import newest_totals
from app.services.groups.peaks import peak_outlook
from app.services.groups.schemas import Group
from app.services.groups.subjects import Subject
from app.services.groups.what_if.asking import ask, get_what_if
from app.services.groups.what_if.schemas import WhatIfQuestion
from app.store.definitions.meters import Meter
from app.web.charts.group import fan, what_if_sketch
from app.web.forms import Form, IdFilter
from app.web.pages.group_editing import MOST_CHOICES, member_choices
from app.web.parameters.context import TheService
from app.web.parameters.guards import Viewer
from app.web.rendering import TheBrowser

router = APIRouter(prefix="/groups")

ROWS = 50


@router.get("")
def groups_page(service: TheService, _: Viewer, browser: TheBrowser, after: IdFilter = None) -> Response:
    with service.engine.connect() as db:
        found, choices = catalog.list_groups(db, after, ROWS + 1), member_choices(db)
    more = found[ROWS - 1].id if len(found) > ROWS else None
    return browser.show("groups.html", groups=found[:ROWS], more=more, choices=choices)


@router.get("/{id}")
def group_page(service: TheService, _: Viewer, browser: TheBrowser, id: Id) -> Response:
    now = service.now()
    with service.engine.connect() as db:
        group = catalog.get_group(db, id)
        try:
            subject = catalog.get_subject(db, "group", id)
            days = [day_bands(subject, each) for each in newest_totals(db, subject, now)]
        except (Conflict, NotFound) as why:
            cause = group.waiting_for or str(why)
            return browser.show("group_waiting.html", group=group, why=cause, inside=_inside(db, group))
        peak, inside, offered = peak_outlook(db, subject, now), _inside(db, group), _asking(db, subject, now)
        assumed = assumed_among(db, subject.weights) if peak.demand_charge else []
    return browser.show(
        "group.html", plotly=True, assumed=assumed, group=group, days=days, peak=peak, inside=inside, **offered
    )


@router.get("/{id}/fan")
def group_fan(service: TheService, _: Viewer, browser: TheBrowser, id: Id) -> Response:
    with service.engine.connect() as db:
        return browser.data(fan(db, catalog.get_subject(db, "group", id), service.now()))


@router.post("/{id}/what-ifs")
def ask_what_if(service: TheService, _: Viewer, browser: TheBrowser, id: Id, form: Form) -> Response:
    changes: dict[str, Any] = {"closed": form.texts("closed"), **form.given("temperature_shift")}
    if form.text("factor"):
        changes["scale"] = {form.text("meter"): form.text("factor")}
    if form.text("value"):
        changes["add_load"] = [form.given("value", "start", "end")]
    if not any(changes.values()):
        raise Invalid("fill in at least one change")
    with service.engine.begin() as db:
        asked = ask(db, catalog.get_subject(db, "group", id), validated(WhatIfQuestion, changes), service.now())
    return browser.go(f"/groups/{id}/what-ifs/{asked.id}")


@router.get("/{id}/what-ifs/{what_if}")
def what_if_page(service: TheService, _: Viewer, browser: TheBrowser, id: Id, what_if: UUID) -> Response:
    with service.engine.connect() as db:
        subject, asked = catalog.get_subject(db, "group", id), get_what_if(db, what_if)
        offered = _asking(db, subject, service.now())
    if (asked.kind, asked.subject) != ("group", id):
        raise NotFound("that what-if is not of this group")
    chart = asked.answer and what_if_sketch(asked.answer, subject.grid)
    return browser.show("what_if.html", asked=asked, chart=chart, **offered)


def _asking(db: Connection, subject: Subject, now: datetime) -> dict[str, Any]:
    """What the what-if form offers. Among the meters to scale are the members' submeters."""
    today = subject.grid.day_of(now)
    ahead = [today + number * DAY for number in range(subject.days_ahead)]
    scalable = {meter.id: meter for meter in subject.meters}
    if len(scalable) <= MOST_CHOICES:
        submeters = meters_by_id(db, catalog.GroupDirectory(db).submeters(scalable)).values()
        scalable |= {meter.id: meter for meter in submeters if not meter.retired}
    return {"subject": subject, "ahead": ahead, "scalable": scalable, "most": MOST_CHOICES}


def _inside(db: Connection, group: Group) -> list[Meter]:
    """The meters that were chosen to be added, but that another member holds already."""
    left_out = set(group.makeup.left_out if group.makeup else ()) & set(group.add)
    return [meter for meter in meters_by_id(db, left_out).values() if meter.parent]
