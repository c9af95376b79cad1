"""Incidents"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "checkpoints",
        sa.Column("meter", sa.Integer(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["meter"], ["meters.key"], name=op.f("checkpoints_meter_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("meter", "day", name=op.f("checkpoints_pkey")),
    )
    op.create_table(
        "incidents",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("meter", sa.Integer(), nullable=True),
        sa.Column("source", sa.Text(), nullable=True),
        sa.Column("sites", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("part_of", sa.BigInteger(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("direction", sa.SmallInteger(), nullable=False),
        sa.Column("start", sa.DateTime(timezone=True), nullable=False),
        sa.Column("end", sa.DateTime(timezone=True), nullable=False),
        sa.Column("opened_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("size", sa.Double(), nullable=False),
        sa.Column("returns", sa.Integer(), nullable=False),
        sa.Column("returned_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("held", postgresql.JSONB(), nullable=True),
        sa.Column("withdrawn", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("sentence", sa.Text(), nullable=False),
        sa.Column("recent_sentence", sa.Text(), nullable=False),
        sa.Column("priority", sa.Text(), nullable=False),
        sa.Column("rank", sa.Double(), nullable=False),
        sa.Column("unit", sa.Text(), nullable=True),
        sa.Column("excess", sa.Double(), nullable=True),
        sa.Column("cautious_excess", sa.Double(), nullable=True),
        sa.Column("weekly_excess", sa.Double(), nullable=True),
        sa.Column("cost", sa.Double(), nullable=True),
        sa.Column("cautious_cost", sa.Double(), nullable=True),
        sa.Column("weekly_cost", sa.Double(), nullable=True),
        sa.Column("currency", sa.Text(), nullable=True),
        sa.Column("explanation", sa.Text(), nullable=True),
        sa.Column("submeter", sa.Text(), nullable=True),
        sa.Column("flags_meter", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("alerted_priority", sa.Text(), nullable=True),
        sa.Column("acknowledged_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("acknowledged_by", sa.Text(), nullable=True),
        sa.Column("snoozed_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("verdict", sa.Text(), nullable=True),
        sa.Column("resolved_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("resolved_by", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["meter"], ["meters.key"], name=op.f("incidents_meter_fkey"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["part_of"], ["incidents.id"], name=op.f("incidents_part_of_fkey"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("incidents_pkey")),
    )
    op.create_index("incidents_flagged_idx", "incidents", ["rank", "id"], unique=False, postgresql_where="flags_meter")
    op.create_index(op.f("incidents_meter_ended_at_idx"), "incidents", ["meter", "ended_at"], unique=False)
    op.create_index(
        "incidents_open_idx",
        "incidents",
        ["rank", "id"],
        unique=False,
        postgresql_where=sa.text("ended_at IS NULL AND verdict IS NULL"),
    )
    op.create_index(op.f("incidents_opened_at_id_idx"), "incidents", ["opened_at", "id"], unique=False)
    op.create_index(op.f("incidents_part_of_idx"), "incidents", ["part_of"], unique=False)
    op.create_index(
        "incidents_snoozed_idx",
        "incidents",
        ["snoozed_until"],
        unique=False,
        postgresql_where=sa.text("snoozed_until IS NOT NULL"),
    )
    op.create_table(
        "planned_work",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("site", sa.Text(collation="C"), nullable=False),
        sa.Column("meter", sa.Text(collation="C"), nullable=True),
        sa.Column("covers", sa.ARRAY(sa.Integer()), nullable=True),
        sa.Column("start", sa.DateTime(timezone=True), nullable=False),
        sa.Column("end", sa.DateTime(timezone=True), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("declared_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("declared_by", sa.Text(), nullable=False),
        sa.Column("cancelled_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("cancelled_by", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["meter"], ["meters.id"], name=op.f("planned_work_meter_fkey"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name=op.f("planned_work_site_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("planned_work_pkey")),
    )
    op.create_index(op.f("planned_work_site_end_idx"), "planned_work", ["site", "end"], unique=False)
    op.create_table(
        "watches",
        sa.Column("meter", sa.Integer(), nullable=False),
        sa.Column("first_day", sa.Date(), nullable=False),
        sa.Column("deliveries", postgresql.JSONB(), nullable=True),
        sa.Column("silent_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["meter"], ["meters.key"], name=op.f("watches_meter_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("meter", name=op.f("watches_pkey")),
    )
    op.create_index(op.f("watches_silent_at_idx"), "watches", ["silent_at"], unique=False)
    op.create_table(
        "incident_events",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("incident", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("by", sa.Text(), nullable=True),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["incident"], ["incidents.id"], name=op.f("incident_events_incident_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("incident_events_pkey")),
    )
    op.create_index(op.f("incident_events_incident_idx"), "incident_events", ["incident"], unique=False)
