"""The one setting of detection."""

from typing import Literal

Sensitivity = Literal["low", "normal", "high"]

EVIDENCE_NEEDED: dict[Sensitivity, float] = {"low": 1.4, "normal": 1.0, "high": 0.7}
"""Scales every threshold. docs/detection.md gives the incidents to expect of each."""
