"""PostgreSQL as a child of this process, for installations that have no database server."""

from app.db.embedded.directory import create_data_dir, default_data_dir, has_database, running_url
from app.db.embedded.server import EmbeddedPostgres

__all__ = ["EmbeddedPostgres", "create_data_dir", "default_data_dir", "has_database", "running_url"]
