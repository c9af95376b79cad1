"""The `meterwatch` command. Each module here adds its own `commands`."""
