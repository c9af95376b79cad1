"""Groups and totals"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "groups",
        sa.Column("key", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("id", sa.Text(collation="C"), nullable=False),
        sa.Column("definition", postgresql.JSONB(), nullable=False),
        sa.Column("from_file", sa.Boolean(), nullable=False),
        sa.Column("meters", sa.ARRAY(sa.Text()), server_default="{}", nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("groups_pkey")),
        sa.UniqueConstraint("id", name=op.f("groups_id_key")),
    )
    op.create_table(
        "what_ifs",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("asked_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("question", postgresql.JSONB(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("answer", postgresql.JSONB(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("what_ifs_pkey")),
    )
    op.create_table(
        "group_totals",
        sa.Column("owner", sa.Integer(), nullable=False),
        sa.Column("run_day", sa.Date(), nullable=False),
        sa.Column("lead", sa.SmallInteger(), nullable=False),
        sa.Column("of_record", sa.Boolean(), nullable=False),
        sa.Column("issued_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("basis", sa.BigInteger(), nullable=False),
        sa.Column("runs", sa.BigInteger(), nullable=False),
        sa.Column("stages", sa.ARRAY(sa.REAL()), nullable=False),
        sa.Column("edges", sa.ARRAY(sa.REAL()), nullable=False),
        sa.Column("outcome", sa.ARRAY(sa.REAL()), nullable=True),
        sa.Column("scenarios", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["owner"], ["groups.key"], name=op.f("group_totals_owner_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("owner", "run_day", "lead", name=op.f("group_totals_pkey")),
    )
    op.create_index(
        "group_totals_other_run_day_idx",
        "group_totals",
        ["run_day"],
        unique=False,
        postgresql_where=sa.text("NOT of_record"),
    )
    op.create_table(
        "meter_totals",
        sa.Column("owner", sa.Integer(), nullable=False),
        sa.Column("run_day", sa.Date(), nullable=False),
        sa.Column("lead", sa.SmallInteger(), nullable=False),
        sa.Column("of_record", sa.Boolean(), nullable=False),
        sa.Column("issued_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("basis", sa.BigInteger(), nullable=False),
        sa.Column("runs", sa.BigInteger(), nullable=False),
        sa.Column("stages", sa.ARRAY(sa.REAL()), nullable=False),
        sa.Column("edges", sa.ARRAY(sa.REAL()), nullable=False),
        sa.Column("outcome", sa.ARRAY(sa.REAL()), nullable=True),
        sa.Column("scenarios", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["owner"], ["meters.key"], name=op.f("meter_totals_owner_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("owner", "run_day", "lead", name=op.f("meter_totals_pkey")),
    )
    op.create_index(
        "meter_totals_other_run_day_idx",
        "meter_totals",
        ["run_day"],
        unique=False,
        postgresql_where=sa.text("NOT of_record"),
    )
