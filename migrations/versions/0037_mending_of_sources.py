"""Keep what it takes to catch up late rows, to mend misread ones, and to have an MQTT session of one's own"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0037"
down_revision = "0036"


def upgrade() -> None:
    for column in (
        sa.Column("last_rows", JSONB(none_as_null=True), server_default="{}", nullable=False),
        sa.Column("catch_up_error", sa.Text()),
        sa.Column("left_behind", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("caught_up_at", sa.DateTime(timezone=True)),
        sa.Column("behind_from", sa.DateTime(timezone=True)),
        sa.Column("client_id", sa.Text()),
        sa.Column("client_id_in", sa.Text()),
    ):
        op.add_column("source_states", column)
    op.add_column("imports", sa.Column("options", JSONB(none_as_null=True)))
    op.add_column("source_states", sa.Column("inherited", sa.Boolean(), server_default="true", nullable=False))
    op.alter_column("source_states", "inherited", server_default="false")
    # An installation that is upgraded keeps its sessions. A restored copy must not take them from the original.
    op.execute("""
        UPDATE source_states SET client_id_in = concat(system_identifier, '/', oid)
        FROM pg_control_system(), pg_database
        WHERE datname = current_database() AND current_setting('meterwatch.restored', true) IS DISTINCT FROM 'yes'
    """)
