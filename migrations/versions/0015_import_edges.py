"""Keep the edges of imported files"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.create_table(
        "import_edges",
        sa.Column("import_id", sa.BigInteger(), nullable=False),
        sa.Column("meter", sa.Integer(), nullable=False),
        sa.Column("first", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last", sa.DateTime(timezone=True), nullable=False),
        sa.Column("edges", postgresql.JSONB(), nullable=False),
        sa.ForeignKeyConstraint(
            ["import_id"], ["imports.id"], name=op.f("import_edges_import_id_fkey"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["meter"], ["meters.key"], name=op.f("import_edges_meter_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("import_id", "meter", name=op.f("import_edges_pkey")),
    )
    op.create_index(op.f("import_edges_meter_idx"), "import_edges", ["meter"], unique=False)
