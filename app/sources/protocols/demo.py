"""Makes the demo's simulated school a type of source."""

from app.demo.source import SimulatedSchool

__all__ = ["SimulatedSchool"]
