"""The one setting of detection."""

from typing import Literal

Sensitivity = Literal["low", "normal", "high"]

INCIDENTS_A_MONTH: dict[Sensitivity, float] = {"low": 0.5, "normal": 0.9, "high": 1.4}
"""What to expect of one meter, real faults included. docs/detection.md says how it was measured."""

EVIDENCE_NEEDED: dict[Sensitivity, float] = {"low": 1.4, "normal": 1.0, "high": 0.7}
"""Scales every threshold."""
