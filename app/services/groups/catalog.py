"""Finding groups, and working out what they come down to."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping

from sqlalchemy import Connection, select

from app.analysis.aggregation.members import Scale, common_scale
from app.core.errors import Conflict, Invalid, NotFound, TooLarge, UserError
from app.services.catalog.meters import get_meter, meters_by_id
from app.services.catalog.sites import find_site
from app.services.groups.membership import Membership, nearest_above, resolve
from app.services.groups.schemas import Group, GroupMeter, Makeup
from app.services.groups.subjects import Subject, SubjectKind, single
from app.store.definitions.groups import GroupDefinition, NamedGroup
from app.store.definitions.meters import Meter
from app.store.tables.groups import groups
from app.store.tables.meters import meters

NAMED_IN_A_MESSAGE = 5
MOST_DRAWS_A_DAY = 288_000
MOST_RANDOM_SORTED = 200
"""It refits on eight weeks of every member's draws, and holds them all in memory."""


class GroupDirectory:
    """Every group, and how the meters are wired, as they are now."""

    def __init__(self, db: Connection) -> None:
        self.db = db
        stored = select(groups.c.id, groups.c.key, groups.c.definition, groups.c.from_file).order_by(groups.c.id)
        self.rows = {row.id: row for row in db.execute(stored)}
        self.definitions = {id: NamedGroup.model_validate(row.definition) for id, row in self.rows.items()}
        self.parents: dict[str, str | None] = dict(db.execute(select(meters.c.id, meters.c.parent)).all())

    def definition(self, id: str) -> NamedGroup:
        if id not in self.definitions:
            raise NotFound(f"there is no group {id!r}")
        return self.definitions[id]

    def membership(self, id: str) -> Membership:
        self.definition(id)
        return resolve(id, self.definitions, self.parents)

    def submeters(self, meters: Container[str]) -> list[str]:
        """The ids of all that lie below any of these meters."""
        return [id for id in self.parents if nearest_above(id, meters, self.parents)]

    def subject(self, id: str) -> Subject:
        """Raises where the group cannot be added up."""
        definition, membership = self.definition(id), self.membership(id)
        found = meters_by_id(self.db, membership.signs)
        members = [found[meter] for meter in membership.signs]
        scale = _scale_of(definition, members)
        if definition.site and not find_site(self.db, definition.site):
            raise Invalid(f"there is no site {definition.site!r}", field="site")
        sites = defaultdict(list)
        for meter in members:
            sites[meter.site].append(meter.id)
        # One that has since been deleted leaves a grouping less to reconcile, and the total as right as before.
        further = [list(self.membership(other).signs) for other in definition.reconcile if other in self.rows]
        parts = [*membership.groups.values(), *sites.values(), *further]
        named = (id, self.rows[id].key, definition.name or id, definition.site or members[0].site)
        settings = (definition, parts, definition.peak_warning)
        return Subject("group", *named, scale, members, membership.signs, *settings, bool(definition.site))

    def problem(self, id: str) -> str | None:
        try:
            self.subject(id)
        except UserError as error:
            return str(error)
        return None

    def describe(self, id: str) -> Group:
        stored = dict(self.definition(id)) | {"from_file": self.rows[id].from_file}
        try:
            subject = self.subject(id)
        except UserError as error:
            return Group(**stored, makeup=None, waiting_for=f"It cannot be added up: {error}.")
        makeup = Makeup(
            site=subject.site,
            timezone=subject.grid.timezone,
            unit=subject.scale.unit,
            interval=subject.grid.interval,
            days_ahead=subject.days_ahead,
            meters=[GroupMeter(id=m.id, name=m.name, sign=int(subject.weights[m.id])) for m in subject.meters],
            left_out=self.membership(id).left_out,
        )
        return Group(**stored, makeup=makeup, waiting_for=waiting_for(subject.meters))


def check_definition(
    id: str, definitions: Mapping[str, GroupDefinition], meters: Mapping[str, Meter], sites: Container[str]
) -> None:
    """Raises what saving this group would, with no need for a database."""
    definition, parents = definitions[id], {meter.id: meter.parent for meter in meters.values()}
    check_reconciled(definition, definitions)
    _scale_of(definition, [meters[meter] for meter in resolve(id, definitions, parents).signs])
    if definition.site and definition.site not in sites:
        raise Invalid(f"there is no site {definition.site!r}", field="site")


def check_reconciled(definition: GroupDefinition, groups: Container[str]) -> None:
    for other in definition.reconcile:
        if other not in groups:
            raise Invalid(f"there is no group {other!r}", field="reconcile")


def _scale_of(definition: GroupDefinition, members: list[Meter]) -> Scale:
    """Raises where the members cannot be added up, or are too many for the group's method."""
    scale = common_scale({m.id: Scale(m.grid, m.unit) for m in members}, definition.unit, definition.interval)
    if definition.method == "random-sort" and len(members) > MOST_RANDOM_SORTED:
        raise TooLarge(f"random-sort takes {MOST_RANDOM_SORTED} meters at most, not {len(members)}; use past-errors")
    finest = max(members, key=lambda meter: meter.grid.slots_per_day)
    if definition.scenarios > (most := MOST_DRAWS_A_DAY // finest.grid.slots_per_day):
        raise TooLarge(f"at the short interval of {finest.id!r} there can be {most} at most", field="scenarios")
    return scale


def waiting_for(members: list[Meter]) -> str | None:
    if retired := [meter.id for meter in members if meter.retired]:
        return f"A retired meter has no forecast: {some_of(retired)}."
    if waiting := [meter for meter in members if meter.waiting_for]:
        first = waiting[0]
        return f"No forecast yet of {some_of(meter.id for meter in waiting)} ({first.id}: {first.waiting_for})"
    return None


def some_of(ids: Iterable[str]) -> str:
    ids = list(ids)
    more = len(ids) - NAMED_IN_A_MESSAGE
    return ", ".join(ids[:NAMED_IN_A_MESSAGE]) + (f" and {more} more" if more > 0 else "")


def get_group(db: Connection, id: str) -> Group:
    return GroupDirectory(db).describe(id)


def list_groups(db: Connection, after: str | None = None, limit: int | None = None) -> list[Group]:
    directory = GroupDirectory(db)
    return [directory.describe(id) for id in [id for id in directory.rows if id > (after or "")][:limit]]


def get_subject(db: Connection, kind: SubjectKind, id: str) -> Subject:
    if kind == "meter":
        return single(get_meter(db, id))
    directory = GroupDirectory(db)
    directory.definition(id)
    try:
        return directory.subject(id)
    except UserError as error:
        raise Conflict(f"the group {id!r} cannot be added up: {error}") from None
