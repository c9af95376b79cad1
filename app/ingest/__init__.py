"""From data as buildings give it to readings on a grid. Pure: no database, HTTP, settings or clock."""
