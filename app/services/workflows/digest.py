"""The weekly summary of each site, for the targets and people that ask for one."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, select

from app.connectors.notifications.preferences import Weekly
from app.core.formats import money, quantity
from app.services.catalog.assumptions import assumed_among, assumption
from app.services.catalog.sites import list_sites
from app.services.context.service import Service
from app.services.findings.lookup import FindingFilter, list_findings
from app.services.findings.schemas import StoredFinding
from app.services.incidents.alerts import stakes
from app.services.incidents.lookup import list_incidents
from app.services.incidents.schemas import VERDICT_NAMES, StoredIncident
from app.services.jobs.job import Job, Task
from app.services.jobs.periodic import overdue
from app.services.notifications.assignments import describe
from app.services.notifications.outbox import Notice, notify_only
from app.services.notifications.recipients import recipients
from app.services.workflows.work import WorkList, list_work, remind_of_overdue
from app.store.definitions.sites import Site
from app.store.reach import Reach, limited_to
from app.store.tables.notifications import notices

WEEK = timedelta(days=7)
# A digest that was missed for longer, or whose time passed before its target was set up, is not made up for.
LATEST = timedelta(days=2)
MOST_LISTED = 20
TOP_FINDINGS = 3


def _last_due(weekly: Weekly, timezone: str, now: datetime) -> datetime:
    local = now.astimezone(ZoneInfo(timezone))
    day = local.date() - timedelta(days=(local.weekday() - weekly.weekday) % 7)
    due = datetime.combine(day, weekly.at, local.tzinfo)
    return due if due <= local else due - WEEK


def write_digests(db: Connection, service: Service) -> None:
    now = service.now()
    sites = list_sites(db)
    for name, recipient in recipients(db, service).items():
        weekly = recipient.preferences.digest
        for site in sites:
            if weekly is None or not recipient.covers(site.id):
                continue
            due = _last_due(weekly, site.timezone, now)
            key = f"digest {name} {site.id} {due.date()}"
            if now - due >= LATEST or db.scalar(select(notices.c.id).where(notices.c.key == key)):
                continue
            with limited_to(None if recipient.reach is None else Reach(tuple(recipient.reach))):
                notice = _digest(db, key, site, now)
            notify_only(db, notice, [name], now)


def _digest(db: Connection, key: str, site: Site, now: datetime) -> Notice:
    week = list_incidents(db, now, site=site.id, start=now - WEEK, stop=now, order="costliest")
    still_open = [incident for incident in week if incident.status == "open"]
    over = [incident for incident in week if incident.status != "open"]
    late = list_work(db, now, site=site.id)
    parts = [
        _overdue_section(late),
        _section("Still open", still_open),
        _section("Over, in the past week", over),
    ]
    body = "\n\n".join(filter(None, parts)) or "No meter needed a look in the past week."
    waste = list_findings(db, FindingFilter(site=site.id), limit=TOP_FINDINGS, now=now)
    if waste:
        body += "\n\n" + "\n".join(["Where the money goes:", *map(_finding_line, waste)])
    priced = [each.meter for each in week if each.currency] + [each.meter for each in waste if each.currency]
    if assumed := assumption(assumed_among(db, priced)):
        body += f"\n\n{assumed}"
    title = f"{site.label}: {len(still_open)} open, {len(over)} over" if week else f"{site.label}: a quiet week"
    data = {"open": still_open[:MOST_LISTED], "over": over[:MOST_LISTED], "findings": waste}
    spoken_of = {site.id, *(id for incident in (*week, *late.incidents) for id in incident.sites)}
    return Notice(key, site.id, "low", title, body, f"/?site={site.id}", data, type="digest", sites=spoken_of)


def _overdue_section(late: WorkList) -> str | None:
    named: list[tuple[str, StoredIncident | StoredFinding]] = [(each.heading, each) for each in late.incidents] + [
        (each.label, each) for each in late.findings
    ]
    lines = [
        f"- {name}: {each.kind_name.lower()}. {describe(each.assignment, each.owner_name)}." for name, each in named
    ]
    more = [f"- and {len(lines) - MOST_LISTED} more"] if len(lines) > MOST_LISTED else []
    return "\n".join(["Overdue:", *lines[:MOST_LISTED], *more]) if lines else None


def _finding_line(finding: StoredFinding) -> str:
    if not finding.yearly_excess:
        return f"- {finding.sentence}"
    amount = quantity(finding.yearly_excess, finding.unit)
    cost = amount if finding.yearly_cost is None else money(finding.yearly_cost, finding.currency)
    return f"- {finding.sentence} About {cost} a year."


def _section(heading: str, incidents: list[StoredIncident]) -> str | None:
    def line(incident: StoredIncident) -> str:
        verdict = incident.verdict and f"Verdict: {VERDICT_NAMES[incident.verdict].lower()}."
        is_assigned = incident.owner or incident.due
        owner = f"{describe(incident.assignment, incident.owner_name)}." if is_assigned else None
        return " ".join(filter(None, [f"- {incident.sentence.rstrip('.')}.", stakes(incident), verdict or owner]))

    more = [f"- and {len(incidents) - MOST_LISTED} more"] if len(incidents) > MOST_LISTED else []
    return "\n".join([f"{heading}:", *map(line, incidents[:MOST_LISTED]), *more]) if incidents else None


def digests_due(db: Connection, service: Service) -> list[str]:
    wanted = service.config.mail or any(target.digest for target in service.config.notifications.values())
    return overdue(db, "digest", {"all": timedelta(minutes=10)}, service.now()) if wanted else []


def digest(service: Service, _: Task) -> None:
    with service.engine.begin() as db:
        write_digests(db, service)
        remind_of_overdue(db, service)


JOBS = [Job("digest", digest, due=digests_due)]
