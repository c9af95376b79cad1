"""An incident, what people do about it, and the list of past ones."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Response
from pydantic import BaseModel, BeforeValidator, Field

from app.analysis.detection.incident import Outcome
from app.core.fields import Id, Name
from app.core.grid import DAY, Grid
from app.services.catalog.assumptions import assumed_among
from app.services.catalog.meters import get_meter
from app.services.catalog.sites import get_site, list_sites
from app.services.groups.subjects import single
from app.services.incidents import ownership, workflow
from app.services.incidents.lookup import Filters, alike_ids, incident_in_full, list_incidents, meters_with_incidents
from app.services.incidents.places import places_of, submeters_of
from app.services.incidents.schemas import VERDICT_NAMES, Note, Ruling, Snooze
from app.services.notifications.assignments import Assignment, fingerprint, possible_owners, require_as_seen
from app.services.savings.lookup import saving_of_incident
from app.services.savings.recording import fix_of
from app.services.series.closed_days import Day
from app.web.charts.incident import incident_chart, marked_span
from app.web.forms import Form
from app.web.parameters.context import TheService
from app.web.parameters.guards import Operator, Viewer
from app.web.rendering import TheBrowser

router = APIRouter(prefix="/incidents")

IncidentId = Annotated[int, Path(ge=1, lt=2**63)]
ROWS = 50
MOST_CHOICES = 300
MARGIN = timedelta(days=3)
STATUSES = {"": "Any status", "open": "Open", "overdue": "Overdue", "ended": "Ended, no verdict"}
STATUSES |= {"resolved": "Any verdict"} | {
    verdict: f"Verdict: {name.lower()}" for verdict, name in VERDICT_NAMES.items()
}
BlankIsNone = BeforeValidator(lambda given: given or None)


class Asked(BaseModel):
    """The list's filters, as its form sends them."""

    search: Name = ""
    status: Literal["", "open", "ended", "overdue", "resolved", Outcome] = ""
    site: Annotated[Id | None, BlankIsNone] = None
    meter: Annotated[Id | None, BlankIsNone] = None
    first: Annotated[Day | None, BlankIsNone] = Field(None, alias="from")
    last: Annotated[Day | None, BlankIsNone] = Field(None, alias="to")
    after: Annotated[str | None, Field(max_length=100)] = None

    def filters(self, timezone: str) -> Filters:
        """Both days count, by the clock of this zone."""
        days = Grid(timezone, DAY)
        chosen = Filters(search=self.search, site=self.site, meter=self.meter)
        chosen["start"] = days.midnight(self.first) if self.first else None
        chosen["stop"] = days.midnight(self.last + DAY) if self.last else None
        match self.status:
            case "overdue":
                chosen["overdue"] = True
            case "open" | "ended" | "resolved":
                chosen["status"] = self.status
            case verdict:
                chosen["verdict"] = verdict
        return chosen


@router.get("")
def past_incidents(service: TheService, _: Viewer, browser: TheBrowser, asked: Annotated[Asked, Query()]) -> Response:
    with service.engine.connect() as db:
        sites = {site.id: site for site in list_sites(db)}
        meter = get_meter(db, asked.meter) if asked.meter else None
        site = get_site(db, asked.site) if asked.site else None
        place = meter or site or next(iter(sites.values()), None)
        filters = asked.filters(place.timezone if place else "UTC")
        found = list_incidents(db, service.now(), asked.after, ROWS + 1, **filters)
        choices = meters_with_incidents(db, MOST_CHOICES + 1)
    too_many = len(choices) > MOST_CHOICES
    if too_many:
        choices = []
    if meter and meter.id not in [each.id for each in choices]:
        choices.insert(0, meter)
    return browser.show(
        "incidents.html",
        incidents=found[:ROWS],
        more=found[ROWS - 1].cursor if len(found) > ROWS else None,
        sites=sites,
        meter=meter,
        meters=choices,
        too_many_meters=too_many,
        statuses=STATUSES,
        asked=asked.model_dump(by_alias=True, exclude={"after"}),
        backwards=bool(asked.first and asked.last and asked.first > asked.last),
    )


@router.get("/{id}")
def incident_page(service: TheService, caller: Viewer, browser: TheBrowser, id: IncidentId) -> Response:
    now = service.now()
    with service.engine.connect() as db:
        incident = incident_in_full(db, id, now)
        meter = get_meter(db, incident.meter) if incident.meter else None
        submeters = {each.id: each for each in submeters_of(db, incident)}
        alike = alike_ids(db, incident)
        content: dict[str, Any] = {
            "site": get_site(db, incident.site) if incident.site else None,
            "chart": meter and incident_chart(db, incident, meter, now),
            "assumed": assumed_among(db, [incident.meter]),
            "places": places_of(incident, submeters),
            "submeters": list(submeters.values()),
            "lead": incident.part_of if incident.part_of in alike else None,
            "owners": possible_owners(db, incident.sites) if caller.may("operator") else [],
            "saving": saving_of_incident(db, id),
            "offers_fix": bool(meter and incident.verdict == "fault" and fix_of(incident, single(meter), now)),
            "posted": ownership.work_order_post(db, alike),
        }
    days = Grid(incident.timezone, DAY)
    start, end = marked_span(incident, now)
    return browser.show(
        "incident.html",
        incident=incident,
        meter=meter,
        around={"from": days.day_of(start - MARGIN), "to": days.day_of(min(end + MARGIN, now)) + DAY},
        verdicts=VERDICT_NAMES,
        assignment_seen=fingerprint(incident),
        has_work_orders=service.config.work_orders is not None,
        in_days=lambda count: days.day_of(now) + count * DAY,
        **content,
    )


@router.post("/{id}/assignment")
def assign(service: TheService, caller: Operator, browser: TheBrowser, id: IncidentId, form: Form) -> Response:
    with service.engine.begin() as db:
        require_as_seen(workflow.lock_alike(db, id, service.now())[0], form.text("seen"))
        ownership.assign(db, service, id, form.read(Assignment), caller)
    return browser.go(f"/incidents/{id}", "work")


@router.post("/{id}/work-order")
def send_to_work_orders(service: TheService, caller: Operator, browser: TheBrowser, id: IncidentId) -> Response:
    with service.engine.begin() as db:
        ownership.send_to_work_orders(db, service, id, caller)
    return browser.go(f"/incidents/{id}", "work-order")


@router.post("/{id}/acknowledge")
def acknowledge(service: TheService, caller: Operator, browser: TheBrowser, id: IncidentId, form: Form) -> Response:
    with service.engine.begin() as db:
        workflow.acknowledge(db, id, caller.name, service.now())
    if form.text("from") == "home":
        return browser.go("/", f"incident-{id}", **form.given("site", "after"))
    return browser.go(f"/incidents/{id}")


@router.post("/{id}/notes")
def add_note(service: TheService, caller: Operator, browser: TheBrowser, id: IncidentId, form: Form) -> Response:
    with service.engine.begin() as db:
        workflow.add_note(db, id, form.read(Note).text, caller.name, service.now())
    return browser.go(f"/incidents/{id}", "history")


@router.post("/{id}/snooze")
def snooze(service: TheService, caller: Operator, browser: TheBrowser, id: IncidentId, form: Form) -> Response:
    with service.engine.begin() as db:
        workflow.snooze(db, id, form.read(Snooze).until, caller.name, service.now())
    return browser.go(f"/incidents/{id}")


@router.post("/{id}/unsnooze")
def unsnooze(service: TheService, caller: Operator, browser: TheBrowser, id: IncidentId) -> Response:
    with service.engine.begin() as db:
        workflow.unsnooze(db, id, caller.name, service.now())
    return browser.go(f"/incidents/{id}")


@router.post("/{id}/verdict")
def give_verdict(service: TheService, caller: Operator, browser: TheBrowser, id: IncidentId, form: Form) -> Response:
    ruling = form.read(Ruling)
    with service.engine.begin() as db:
        workflow.require_verdict_as_seen(db, id, [form.text("seen"), ruling.verdict], service.now())
        workflow.resolve(db, id, ruling.verdict, caller.name, service.now(), ruling.note)
    return browser.go(f"/incidents/{id}")


@router.post("/{id}/undo-verdict")
def undo_verdict(service: TheService, caller: Operator, browser: TheBrowser, id: IncidentId, form: Form) -> Response:
    with service.engine.begin() as db:
        workflow.require_verdict_as_seen(db, id, [form.text("seen")], service.now())
        workflow.undo_verdict(db, id, caller.name, service.now())
    return browser.go(f"/incidents/{id}")
