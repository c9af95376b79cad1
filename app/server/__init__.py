"""Wiring: the API, and the processes that `serve` starts and keeps alive."""
