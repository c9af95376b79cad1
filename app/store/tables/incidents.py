from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    Date,
    Double,
    ForeignKey,
    Identity,
    Index,
    Integer,
    SmallInteger,
    Table,
    Text,
)

from app.store.schema import Json, Time, metadata

incidents = Table(
    "incidents",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    # Without a meter it is an outage: of a source or, where readings are pushed, of a site.
    Column("meter", ForeignKey("meters.key", ondelete="CASCADE")),
    Column("source", Text),
    Column("sites", ARRAY(Text), nullable=False),
    # The incident that speaks for this one: the same fault on a meter above or below it, or an outage.
    Column("part_of", ForeignKey("incidents.id", ondelete="SET NULL"), index=True),
    # As the detector has it.
    Column("kind", Text, nullable=False),
    Column("direction", SmallInteger, nullable=False),
    Column("start", Time, nullable=False),
    Column("end", Time, nullable=False),
    Column("opened_at", Time, nullable=False),
    Column("ended_at", Time),
    Column("size", Double, nullable=False),
    Column("returns", Integer, nullable=False),
    Column("returned_at", Time),
    Column("ratio", Double),
    Column("lasting", Boolean, nullable=False, server_default="false"),
    Column("held", Json),
    Column("withdrawn", Boolean, nullable=False, server_default="false"),
    # As it was assessed. In its first days the sentence names weekdays in place of dates.
    Column("sentence", Text, nullable=False),
    Column("recent_sentence", Text, nullable=False),
    Column("priority", Text, nullable=False),
    Column("rank", Double, nullable=False),
    Column("unit", Text),
    Column("excess", Double),
    Column("cautious_excess", Double),
    Column("weekly_excess", Double),
    Column("cost", Double),
    Column("cautious_cost", Double),
    Column("weekly_cost", Double),
    Column("currency", Text),
    Column("explanation", Text),
    Column("checks", ARRAY(Text), nullable=False, server_default="{}"),
    Column("submeter", Text),
    Column("submeters", ARRAY(Text), nullable=False, server_default="{}"),
    # The costliest open incident of its meter, and so the reason in the list of flagged meters.
    Column("flags_meter", Boolean, nullable=False, server_default="false"),
    # What people were told, and what they did.
    Column("alerted_priority", Text),
    Column("told_over", Boolean, nullable=False, server_default="false"),
    Column("acknowledged_at", Time),
    Column("acknowledged_by", Text),
    Column("snoozed_until", Time),
    Column("verdict", Text),
    Column("resolved_at", Time),
    Column("resolved_by", Text),
    Column("owner", ForeignKey("people.id", ondelete="SET NULL")),
    Column("due", Date),
    Column("work_order", Text),
    Index(None, "meter", "ended_at"),
    Index(None, "opened_at", "id"),
)
is_open = incidents.c.ended_at.is_(None) & incidents.c.verdict.is_(None)
# It speaks for itself, people were alerted to it, and none of them has settled it.
is_followed = (
    incidents.c.alerted_priority.is_not(None)
    & incidents.c.part_of.is_(None)
    & incidents.c.verdict.is_(None)
    & ~incidents.c.withdrawn
)
Index("incidents_untold_idx", incidents.c.id, postgresql_where=is_followed & ~incidents.c.told_over)
Index("incidents_open_idx", incidents.c.rank, incidents.c.id, postgresql_where=is_open)
Index("incidents_flagged_idx", incidents.c.rank, incidents.c.id, postgresql_where=incidents.c.flags_meter)
Index("incidents_owned_idx", incidents.c.owner, postgresql_where=incidents.c.owner.is_not(None))
Index("incidents_due_idx", incidents.c.due, postgresql_where=incidents.c.due.is_not(None))
Index("incidents_snoozed_idx", incidents.c.snoozed_until, postgresql_where=incidents.c.snoozed_until.is_not(None))

# Only ever added to.
incident_events = Table(
    "incident_events",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("incident", ForeignKey("incidents.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("at", Time, nullable=False),
    Column("by", Text),
    Column("action", Text, nullable=False),
    Column("text", Text),
)

planned_work = Table(
    "planned_work",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("site", ForeignKey("sites.id", ondelete="CASCADE"), nullable=False),
    Column("meter", ForeignKey("meters.id", ondelete="CASCADE")),
    # The keys of that meter and of those above and below it. Null for the whole site.
    Column("covers", ARRAY(Integer)),
    Column("start", Time, nullable=False),
    Column("end", Time, nullable=False),
    Column("note", Text),
    Column("declared_at", Time, nullable=False),
    Column("declared_by", Text, nullable=False),
    Column("cancelled_at", Time),
    Column("cancelled_by", Text),
    Index(None, "site", "end"),
)

# How far each meter has been judged, and how its readings arrive. Judging a meter locks its row here.
watches = Table(
    "watches",
    metadata,
    Column("meter", ForeignKey("meters.key", ondelete="CASCADE"), primary_key=True),
    Column("first_day", Date, nullable=False),
    # How late its readings usually arrive.
    Column("punctuality", Json),
    # When it will be silent, unless a reading comes. Null while it is.
    Column("silent_at", Time, index=True),
)

# A row for each change that has not been judged yet, with the earliest time that it concerns.
unjudged = Table(
    "unjudged",
    metadata,
    Column("meter", ForeignKey("meters.key", ondelete="CASCADE"), primary_key=True),
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("since", Time, nullable=False),
)

# The detector's state at a local midnight, from which that day and the later ones can be judged again.
checkpoints = Table(
    "checkpoints",
    metadata,
    Column("meter", ForeignKey("meters.key", ondelete="CASCADE"), primary_key=True),
    Column("day", Date, primary_key=True),
    Column("state", Text, nullable=False),
)
