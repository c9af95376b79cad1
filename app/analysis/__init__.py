"""The mathematics. Arrays and an explicit as-of time go in; there is no database, HTTP, settings or clock."""
