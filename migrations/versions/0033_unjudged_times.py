"""Keep the times from which meters have to be judged in a table of their own"""

import sqlalchemy as sa
from alembic import op

revision = "0033"
down_revision = "0032"


def upgrade() -> None:
    op.create_table(
        "unjudged",
        sa.Column("meter", sa.Integer(), sa.ForeignKey("meters.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("id", sa.BigInteger(), sa.Identity(), primary_key=True),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
    )
    op.execute("""
        INSERT INTO unjudged (meter, since)
        SELECT meters.key, least(asked.since, asked.taken_since)
        FROM job_requests AS asked JOIN meters ON meters.id = asked.key
        WHERE asked.name = 'judge' AND least(asked.since, asked.taken_since) IS NOT NULL
    """)
