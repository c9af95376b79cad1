"""Tell those who were alerted that an incident is over"""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("incidents", sa.Column("told_over", sa.Boolean(), server_default="false", nullable=False))
    # What ended before the upgrade is no news.
    op.execute("UPDATE incidents SET told_over = true WHERE ended_at IS NOT NULL AND alerted_priority IS NOT NULL")
    followed = "alerted_priority IS NOT NULL AND part_of IS NULL AND verdict IS NULL AND NOT withdrawn"
    op.create_index(
        "incidents_untold_idx", "incidents", ["id"], postgresql_where=sa.text(f"{followed} AND NOT told_over")
    )
    op.create_index(op.f("notices_path_idx"), "notices", ["path"])
