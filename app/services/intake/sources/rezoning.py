"""Mends the rows that a SQL or HTTP source gave while its `timezone` was another.

Nothing stored says where a value came from. So the source is read once more in the earlier zone, which shows just what
was stored then. A value goes if it still stands as it was stored, and the new zone gives none for that time.

Older values are left alone. They may have come from elsewhere, or from before the source went over to another zone.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from app.connectors.sources.source import Source
from app.core.fields import EARLIEST
from app.core.grid import microseconds
from app.services.context.service import Service
from app.services.intake.imports.pieces import within_imports
from app.services.intake.sources.tracks import Track, locked_tracks, visit_history
from app.services.series.readings import TICK

LEFT_BEHIND = "older values may stand at the wrong times, and were left there because the source no longer has them"


@dataclass
class DeliveredTimes:
    """The microseconds for which a whole pull had values, by track."""

    parts: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))

    def note(self, track: Track, times: pd.Index) -> None:
        self.parts[track.name].append(microseconds(times))

    def others(self, track: Track, values: pd.Series) -> pd.Series:
        """The values at other times. None of a series that the pull lacked, since nothing would take their place."""
        if not (parts := self.parts[track.name]):
            return values[:0]
        if len(parts) > 1:
            parts[:] = [np.concatenate(parts)]
        return values[~np.isin(microseconds(values.index), parts[0])]


def in_zone(source: Source, timezone: str) -> Source:
    return source.model_copy(update={"timezone": timezone})


def take_back(
    service: Service, source: Source, timezone: str, delivered: DeliveredTimes, now: datetime
) -> tuple[int, int]:
    """Removes what the source gave when it was read in `timezone`.

    Returns how many values went, and how many of the same series are older than all that the source holds.
    """
    removed: Counter[str] = Counter()
    oldest: dict[str, datetime] = {}

    def remove(db: Connection, track: Track, values: pd.Series) -> None:
        oldest[track.name] = min(values.index[0], oldest.get(track.name, now))
        if len(values := delivered.others(track, values)):
            times = values.index[track.holds(db, values)]
            track.remove(db, times, service.now())
            removed[track.name] += len(times)

    visit_history(service, in_zone(source, timezone).fetch(None, now), now, remove)
    left = 0
    for name in +removed:
        with service.engine.begin() as db:
            for track in locked_tracks(db, [name]):
                older = track.stored(db, EARLIEST, oldest[name] - TICK)["value"]
                left += int((~within_imports(db, track.owner, delivered.others(track, older).index)).sum())
    return removed.total(), left
