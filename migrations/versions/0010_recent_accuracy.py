"""Keep each meter's recent accuracy"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "recent_accuracy",
        sa.Column("meter", sa.Integer(), nullable=False),
        sa.Column("worse_than_last_week", sa.Boolean(), nullable=False),
        sa.Column("record", postgresql.JSONB(), nullable=False),
        sa.ForeignKeyConstraint(["meter"], ["meters.key"], name=op.f("recent_accuracy_meter_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("meter", name=op.f("recent_accuracy_pkey")),
    )
