"""People and signing in"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "people",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last_seen_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("people_pkey")),
        sa.UniqueConstraint("name", name=op.f("people_name_key")),
    )
    op.create_table(
        "service_address",
        sa.Column("address", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("address", name=op.f("service_address_pkey")),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("person", sa.Integer(), nullable=True),
        sa.Column("token", sa.Integer(), nullable=True),
        sa.Column("last_used_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["person"], ["people.id"], name=op.f("sessions_person_fkey"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["token"], ["tokens.id"], name=op.f("sessions_token_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("digest", name=op.f("sessions_pkey")),
    )
    op.create_index(op.f("sessions_person_idx"), "sessions", ["person"], unique=False)
    op.create_index(op.f("sessions_token_idx"), "sessions", ["token"], unique=False)
    op.create_table(
        "sign_in_links",
        sa.Column("person", sa.Integer(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["person"], ["people.id"], name=op.f("sign_in_links_person_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("person", name=op.f("sign_in_links_pkey")),
        sa.UniqueConstraint("digest", name=op.f("sign_in_links_digest_key")),
    )
