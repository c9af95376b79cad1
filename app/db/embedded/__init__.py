"""PostgreSQL as a child of this process, for installations that have no database server."""

from app.db.embedded.directory import default_data_dir, running_url
from app.db.embedded.server import EmbeddedPostgres

__all__ = ["EmbeddedPostgres", "default_data_dir", "running_url"]
