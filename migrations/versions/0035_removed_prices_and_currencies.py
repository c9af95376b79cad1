"""Keep the prices of a tariff that was removed, and the weights by which costs in different currencies are ranked"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0035"
down_revision = "0034"


def upgrade() -> None:
    for table in ("sites", "meters"):
        op.add_column(table, sa.Column("removed_prices", postgresql.JSONB(none_as_null=True), nullable=True))
    op.create_table(
        "currencies",
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("weight", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("code", name=op.f("currencies_pkey")),
    )
