"""Zones of signals and marked days"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "zone_values",
        sa.Column("zone", sa.Integer(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("zone", "time", name=op.f("zone_values_pkey")),
    )
    op.create_table(
        "marked_days",
        sa.Column("site", sa.Text(collation="C"), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name=op.f("marked_days_site_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("site", "day", name=op.f("marked_days_pkey")),
    )
    op.create_table(
        "zones",
        sa.Column("key", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("signal", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["signal"], ["signals.key"], name=op.f("zones_signal_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("key", name=op.f("zones_pkey")),
        sa.UniqueConstraint("signal", "name", name=op.f("zones_signal_name_key")),
    )
