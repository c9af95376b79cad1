"""For dashboards: series at any zoom, the state of a whole site, metrics and SQL views."""
