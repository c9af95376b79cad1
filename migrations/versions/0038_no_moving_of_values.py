"""Keep only the last row of each series of a source, since stored values are never moved"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0038"
down_revision = "0037"


def upgrade() -> None:
    op.add_column(
        "source_states", sa.Column("last_rows", JSONB(none_as_null=True), server_default="{}", nullable=False)
    )
    op.add_column("source_states", sa.Column("catch_up_error", sa.Text()))
    op.execute("""
        UPDATE source_states SET last_rows = (SELECT jsonb_object_agg(key, value -> 1) FROM jsonb_each(spans))
        WHERE spans <> '{}'
    """)
    op.drop_column("source_states", "spans")
    op.drop_column("source_states", "origin")
    op.drop_column("import_pieces", "resent_unknown")
