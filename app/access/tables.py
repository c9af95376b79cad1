from sqlalchemy import Boolean, Column, Identity, Index, Integer, LargeBinary, Table, Text

from app.db.schema import Time, metadata

tokens = Table(
    "tokens",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("from_environment", Boolean, nullable=False, server_default="false"),
    Column("created_at", Time, nullable=False),
    Column("last_used_at", Time),
    Column("revoked_at", Time),
)
Index("tokens_live_name_idx", tokens.c.name, unique=True, postgresql_where=tokens.c.revoked_at.is_(None))
