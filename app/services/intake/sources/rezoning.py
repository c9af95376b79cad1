"""Mends the rows that a SQL or HTTP source gave while its `timezone` was another.

Nothing stored says where a value came from. So the source is read once more in the earlier zone, which shows just what
was stored then. A value goes if it still stands as it was stored, and the new zone gives none for that time. Rows that
the source has purged since are moved.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from app.connectors.sources.source import Source
from app.core.fields import EARLIEST
from app.core.grid import from_microseconds, instant_at, microseconds
from app.services.context.service import Service
from app.services.intake.sources.moving import Move, move_values, own_values
from app.services.intake.sources.states import state_of, update_state
from app.services.intake.sources.tracks import Spans, Track, locked_tracks, visit_history
from app.services.series.readings import TICK
from app.store.series import in_order

OLDEST_COMPARED = 200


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


def move_purged(service: Service, name: str, source: Source, move: Move, delivered: DeliveredTimes) -> int:
    """Moves the rows that the source no longer has, before any is stored in the new zone, and notes that zone.

    Returns how many older values are left where they are, because they are not known to be this source's.
    """
    now = service.now()
    old, new = (_oldest_rows(service, in_zone(source, zone), now) for zone in (move.old_zone, move.new_zone))
    with service.engine.begin() as db:
        state = state_of(db, name)
        tracks = locked_tracks(db, sorted({*state.spans, *old}))
        spans: Spans = {}
        left = 0
        for track in _misplaced(db, tracks, old, new):
            held_from = old[track.name].index[0] if track.name in old else now
            if span := state.spans.get(track.name):
                first, last = map(instant_at, span)
                purged = own_values(db, track, first, min(last, held_from - TICK))
                spans[track.name] = microseconds(move.of(from_microseconds(np.array(span)))).tolist()
            else:
                first, purged = held_from, pd.DataFrame()
            left += len(own_values(db, track, EARLIEST, min(first, held_from) - TICK))
            if len(purged):
                delivered.note(track, move_values(db, track, purged, move, now).index)
        zones = [move.new_zone, *(zone for zone in state.timezones if zone != move.new_zone)]
        update_state(db, name, timezones=zones, spans=spans)
    return left


def _oldest_rows(service: Service, source: Source, now: datetime) -> dict[str, pd.Series]:
    oldest: dict[str, pd.Series] = {}

    def keep(_: Connection, track: Track, values: pd.Series) -> None:
        earlier = [oldest[track.name]] if track.name in oldest else []
        oldest[track.name] = in_order(pd.concat([*earlier, values])).iloc[:OLDEST_COMPARED].copy()

    visit_history(service, source, now, keep)
    return oldest


def _misplaced(
    db: Connection, tracks: list[Track], old: dict[str, pd.Series], new: dict[str, pd.Series]
) -> list[Track]:
    """The tracks whose times depend on the zone. None if the source has itself gone over to the new zone.

    That it has not is shown by its oldest rows, which are stored just as the old zone reads them.
    """
    held = [track for track in tracks if track.name in old and track.name in new]
    zoned = [track for track in held if not old[track.name].index.equals(new[track.name].index)]
    as_old, as_new = (sum(track.holds(db, rows[track.name]).sum() for track in zoned) for rows in (old, new))
    if as_old <= max(as_new, sum(len(old[track.name]) for track in zoned) / 2):
        return []
    # A series that is purged altogether is taken to have been like the others, if they are all alike.
    return tracks if len(zoned) == len(held) else zoned


def take_back(service: Service, source: Source, timezone: str, delivered: DeliveredTimes, now: datetime) -> int:
    """Removes what the source gave when it was read in `timezone`. Returns how many values went."""
    removed = []

    def remove(db: Connection, track: Track, values: pd.Series) -> None:
        if len(values := delivered.others(track, values)):
            times = values.index[track.holds(db, values)]
            track.remove(db, times, service.now())
            removed.append(len(times))

    visit_history(service, in_zone(source, timezone), now, remove)
    return sum(removed)
