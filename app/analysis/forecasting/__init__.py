"""A forest a meter, and a band calibrated on how its own forecasts fared."""
