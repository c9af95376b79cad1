"""What incidents and findings share about having an owner: who may be one, when work is overdue, and telling them."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, Connection, Date, bindparam, cast, func

from app.analysis.assessment.assess import Priority
from app.core.errors import Conflict, Invalid
from app.core.fields import EARLIEST, LATEST, Name, Strict
from app.services.access.people import Person, list_people
from app.services.access.roles import Caller
from app.services.context.service import Service
from app.services.notifications.outbox import Notice, notify_only, withdraw
from app.services.notifications.recipients import name_of_person, recipients
from app.store.schema import Time
from app.store.tables.access import people


class Assignment(Strict):
    """It takes the place of the one before, so what is left out is cleared."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"owner": 2, "due": "2030-01-07", "work_order": "4711"}]})

    owner: int | None = Field(None, ge=1, lt=2**31, description="A person's id")
    due: date | None = Field(None, ge=EARLIEST.date(), lt=LATEST.date())
    work_order: Name | None = Field(None, description="Its number in your work-order system")


class Owned(BaseModel):
    """The fields of something that can be assigned."""

    owner: int | None = Field(description="The id of the person whose job it is")
    owner_name: str | None
    due: date | None
    overdue: bool = Field(description="The day on which it was due is over at its site, and it is not settled")
    work_order: str | None

    @property
    def assignment(self) -> Assignment:
        return Assignment(owner=self.owner, due=self.due, work_order=self.work_order)


@dataclass(frozen=True)
class Work:
    """An incident or a finding, as its owner is told of it."""

    path: str
    sites: list[str]
    priority: Priority
    title: str
    body: str


def possible_owners(db: Connection, sites: list[str]) -> list[Person]:
    """Lists the people who could both see and settle something that concerns these sites."""

    def reaches(person: Person) -> bool:
        return person.sites is None or (bool(sites) and set(sites) <= set(person.sites))

    return [person for person in list_people(db) if person.role != "viewer" and reaches(person)]


def is_owner(owner: ColumnElement[int], sites: ColumnElement[Any]) -> ColumnElement[bool]:
    """Builds the condition that joins work to its owner in `people`.

    Work whose owner can no longer get at it has no owner, and is seen to have none.
    """
    reaches = people.c.sites.is_(None) | ((func.cardinality(sites) > 0) & people.c.sites.bool_op("@>")(sites))
    return (people.c.id == owner) & (people.c.role != "viewer") & reaches


def is_past(due: ColumnElement[date], timezone: ColumnElement[str]) -> ColumnElement[bool]:
    """Whether that day is over in the zone. The statement's parameter `now` is by default the database's time."""
    now = func.coalesce(bindparam("now", None, type_=Time), func.now())
    return due.is_not(None) & (due < cast(func.timezone(timezone, now), Date))


def check_owner(db: Connection, assignment: Assignment, sites: list[str]) -> str | None:
    """Refuses an owner who could not settle the work, and returns the name of one who could."""
    if assignment.owner is None:
        return None
    for person in possible_owners(db, sites):
        if person.id == assignment.owner:
            return person.name
    raise Invalid("choose an operator or an administrator who reaches this site", field="owner")


def require_as_seen(owned: Owned, seen: str) -> None:
    """Refuses a form that was filled in before a colleague changed the assignment. `seen` is `fingerprint`'s."""
    if seen != fingerprint(owned):
        now = describe(owned.assignment, owned.owner_name)
        raise Conflict(
            f"somebody changed this after you opened the page. It now reads: {now}. Save again to replace it"
        )


def fingerprint(owned: Owned) -> str:
    return f"{owned.owner} {owned.due} {owned.work_order}"


def describe(assignment: Assignment, owner_name: str | None) -> str:
    due = assignment.due
    parts = [
        owner_name or "No owner",
        f"due {due:%a} {due.day} {due:%b %Y}" if due else None,
        assignment.work_order and f"work order {assignment.work_order}",
    ]
    return ", ".join(filter(None, parts))


@dataclass(frozen=True)
class _Occasion:
    """Why an owner is told, and the words that the message's title and body begin with."""

    kind: str
    key: str
    """The same one is told only once."""
    prefix: str
    origin: str


def tell_owner(db: Connection, service: Service, work: Work, before: Owned, after: Owned, by: Caller) -> None:
    """Tells an owner of work that is newly theirs or has a new date, unless they did that themselves."""
    if (after.owner, after.due) == (before.owner, before.due):
        return
    call_off_work(db, [work.path])
    if after.owner != by.person:
        prefix = "Yours now" if after.owner != before.owner else "New due date"
        key = f"{service.now()} {fingerprint(after)}"
        _tell(db, service, work, after, _Occasion("assigned", key, prefix, f"Assigned by {by.name}"))


def tell_overdue(db: Connection, service: Service, work: Work, owned: Owned) -> None:
    """Tells an owner that work is overdue, once for each owner and date."""
    _tell(db, service, work, owned, _Occasion("overdue", f"{owned.owner} {owned.due}", "Overdue", "Assigned"))


def call_off_work(db: Connection, paths: list[str]) -> None:
    """Drops what quiet hours still hold back from the owner of the work on these pages."""
    for path in paths:
        withdraw(db, f"{path}#work")


def _tell(db: Connection, service: Service, work: Work, owned: Owned, occasion: _Occasion) -> None:
    if owned.owner is None or (name := name_of_person(owned.owner)) not in recipients(db, service):
        return
    notice = Notice(
        key=f"{work.path} {occasion.kind} {occasion.key}",
        site=work.sites[0] if len(work.sites) == 1 else None,
        sites=work.sites,
        priority=work.priority,
        title=f"{occasion.prefix}: {work.title}",
        body=f"{occasion.origin} to {describe(owned.assignment, owned.owner_name)}.\n\n{work.body}",
        # Not the page's bare path, by which an acknowledgement calls off the alerts.
        path=f"{work.path}#work",
        type=f"work.{occasion.kind}",
    )
    notify_only(db, notice, [name], service.now())
