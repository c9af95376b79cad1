"""Run by `app.db.migrate`, which supplies the connection and commits."""

from alembic import context

from app import features
from app.db.schema import metadata

features.modules("tables")
context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
with context.begin_transaction():
    context.run_migrations()
