"""What kind of occupant stands behind each meter: one who follows the room, the clock, or both."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from sklearn.cluster import KMeans

from app.analysis.operations.reasons import Reasons

Label = Literal["environment-sensitive", "time-driven", "mixed"]

CLUSTERS = 3
LEANING = 0.75  # a cluster with this much of its importance on one side is named after that side


@dataclass(frozen=True)
class Profile:
    meter: str
    environment: float
    time: float
    label: Label | None
    """None for a meter with no driver: nothing is known of its occupant."""


def find_profiles(reasons: Mapping[str, Iterable[Reasons]]) -> list[Profile]:
    """Clusters are named by where they lie, not by rank, so that ten time clocks are all time-driven.

    Meters are clustered by each side's share of their importance. How predictable somebody is does not make them
    another kind of occupant. With three meters or fewer, each is a cluster of its own.
    """
    places = {meter: _place(own) for meter, own in reasons.items()}
    known = sorted(meter for meter, place in places.items() if place.any())
    labels: dict[str, Label] = {}
    if known:
        shares = np.array([places[meter] / places[meter].sum() for meter in known]).round(6)
        count = min(CLUSTERS, len(np.unique(shares, axis=0)))
        clusters = KMeans(count, n_init=10, random_state=0).fit(shares)
        labels = {
            meter: _label(*clusters.cluster_centers_[cluster])
            for meter, cluster in zip(known, clusters.labels_, strict=True)
        }
    return [Profile(meter, float(place[0]), float(place[1]), labels.get(meter)) for meter, place in places.items()]


def _place(reasons: Iterable[Reasons]) -> np.ndarray:
    """From the ups where they are explained. Downs mostly echo them: a fan goes off some time after it came on."""
    drivers = next((one.drivers for one in sorted(reasons, key=lambda one: -one.direction) if one.drivers), [])
    sides = ([driver.importance for driver in drivers if driver.kind == kind] for kind in ("environment", "time"))
    return np.array([np.linalg.norm(side) for side in sides])


def _label(environment: float, time: float) -> Label:
    return "environment-sensitive" if environment >= LEANING else "time-driven" if time >= LEANING else "mixed"
