"""Whether the database, the scheduler and the workers are alive."""
