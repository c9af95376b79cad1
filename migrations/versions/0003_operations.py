"""Operations"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "operation_studies",
        sa.Column("meter", sa.Integer(), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last_reading_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("positions", postgresql.JSONB(), nullable=False),
        sa.Column("routine", postgresql.JSONB(), nullable=True),
        sa.Column("reasons", postgresql.JSONB(), nullable=False),
        sa.Column("explained_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("explained_with", postgresql.JSONB(), nullable=False),
        sa.Column("profile", postgresql.JSONB(), nullable=True),
        sa.ForeignKeyConstraint(
            ["meter"], ["meters.key"], name=op.f("operation_studies_meter_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("meter", name=op.f("operation_studies_pkey")),
    )
    op.create_table(
        "operations",
        sa.Column("meter", sa.Integer(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("direction", sa.SmallInteger(), nullable=False),
        sa.Column("level_before", sa.Double(), nullable=False),
        sa.Column("level_after", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["meter"], ["meters.key"], name=op.f("operations_meter_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("meter", "time", name=op.f("operations_pkey")),
    )
