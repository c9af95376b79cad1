"""When people turn equipment up or down, why they do, and what kind of occupant they are."""
