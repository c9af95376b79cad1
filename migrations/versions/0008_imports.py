"""Imports"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "imports",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("site", sa.Text(collation="C"), nullable=False),
        sa.Column("filename", sa.Text(), nullable=True),
        sa.Column("by", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("report", postgresql.JSONB(), nullable=True),
        sa.Column("source", sa.Text(), nullable=True),
        sa.Column("version", sa.Text(), nullable=True),
        sa.Column("definitions", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name=op.f("imports_site_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("imports_pkey")),
    )
    op.create_index(op.f("imports_source_filename_id_idx"), "imports", ["source", "filename", "id"], unique=False)
    op.create_table(
        "import_pieces",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("import_id", sa.BigInteger(), nullable=False),
        sa.Column("meter", sa.Integer(), nullable=True),
        sa.Column("signal", sa.Integer(), nullable=True),
        sa.Column("first", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last", sa.DateTime(timezone=True), nullable=False),
        sa.Column("changes", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["import_id"], ["imports.id"], name=op.f("import_pieces_import_id_fkey"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["meter"], ["meters.key"], name=op.f("import_pieces_meter_fkey"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["signal"], ["signals.key"], name=op.f("import_pieces_signal_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("import_pieces_pkey")),
    )
    op.create_index(op.f("import_pieces_import_id_idx"), "import_pieces", ["import_id"], unique=False)
    op.create_index(op.f("import_pieces_meter_idx"), "import_pieces", ["meter"], unique=False)
    op.create_index(op.f("import_pieces_signal_idx"), "import_pieces", ["signal"], unique=False)
