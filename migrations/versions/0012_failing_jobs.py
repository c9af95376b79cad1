"""Find the failing jobs without reading the others"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_index(
        "jobs_failing_idx", "jobs", ["name"], postgresql_where=sa.text("attempts > 0 AND failed_at = finished_at")
    )
