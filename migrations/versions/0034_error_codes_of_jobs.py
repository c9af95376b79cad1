"""Keep the database's own code beside a job's error, whose words depend on the server's language"""

import sqlalchemy as sa
from alembic import op

revision = "0034"
down_revision = "0033"


def upgrade() -> None:
    op.add_column("job_requests", sa.Column("sqlstate", sa.Text()))
