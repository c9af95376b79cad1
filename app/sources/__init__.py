"""Where readings and signals are pulled from. `protocols/` has one module for each kind of source."""
