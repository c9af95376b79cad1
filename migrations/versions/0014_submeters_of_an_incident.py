"""Keep the ids of the submeters that account for an incident"""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("incidents", sa.Column("submeters", sa.ARRAY(sa.Text()), server_default="{}", nullable=False))
