"""Day summaries"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "day_summaries",
        sa.Column("meter", sa.Integer(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("count", sa.Double(), nullable=False),
        sa.Column("flagged", sa.Double(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.Column("expected", sa.Double(), nullable=False),
        sa.Column("lower", sa.Double(), nullable=False),
        sa.Column("upper", sa.Double(), nullable=False),
        sa.Column("min", sa.Double(), nullable=False),
        sa.Column("max", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["meter"], ["meters.key"], name=op.f("day_summaries_meter_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("meter", "time", name=op.f("day_summaries_pkey")),
    )
