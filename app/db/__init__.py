"""PostgreSQL: connections, the schema's version, and moving series in bulk."""
