"""One channel of electricity, heat, gas or water: its definition and its present state."""
