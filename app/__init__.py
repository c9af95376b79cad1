"""meterwatch: forecasts, bands and believable alerts for building meters."""
