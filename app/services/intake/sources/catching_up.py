"""Finds rows that reach a source later than `reread` allows for, as from a buffer or a logger that was offline.

Now and then a pull is followed by a deeper one. That only fills gaps, since what is stored may have been corrected.
"""

import math
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from app.core.fields import EARLIEST
from app.core.grid import DAY, HOUR, instant_at
from app.services.intake.sources.arrivals import Arrivals
from app.services.intake.sources.tracks import Track
from app.store.series import in_order

LastRows = dict[str, int]
"""By a track's name, the microsecond of the newest row that a source has given it."""

DAILY_REACH = timedelta(days=35)
"""Is read once a day, for gaps that are filled after their series has gone on."""
LAG_TO_WAIT = 16
"""A series that lags is looked for this often in the time by which it lags. So it costs as much at any age."""


def behind_from(known: datetime | None, before: LastRows, after: LastRows, since: datetime) -> datetime | None:
    """The earliest of `known` and of where the series stood that were behind `since` and have given rows again."""
    stood = (instant_at(last) for name, last in before.items() if after[name] > last)
    return min([*(time for time in stood if time < since), *([known] if known else [])], default=None)


def due_from(
    last_rows: LastRows, behind: datetime | None, since: datetime, last_time: datetime | None, now: datetime
) -> datetime | None:
    """Where a deeper pull should start now, if one is due. The ordinary pull started at `since`."""

    def has_struck(period: timedelta) -> bool:
        # On the beat of the clock, so that one pull serves every series that is due.
        return last_time is None or (now - EARLIEST) // period != (last_time - EARLIEST) // period

    lagging = (time for last in last_rows.values() if (time := instant_at(last)) < since)
    starts = [time for time in lagging if has_struck(_wait(now - time))]
    if behind and has_struck(min(_wait(now - behind), DAY)):
        starts.append(behind)
    if has_struck(DAY):
        starts.append(since - DAILY_REACH)
    return min(starts, default=None)


def _wait(lag: timedelta) -> timedelta:
    """A power of two of hours, so that the rarer beats fall on the more frequent ones."""
    return HOUR * 2 ** math.floor(math.log2(max(lag / LAG_TO_WAIT / HOUR, 1)))


def only_for_gaps(db: Connection, arrivals: Arrivals) -> Arrivals:
    """Leaves out the values that would replace a different measurement."""

    def filling(track: Track, values: pd.Series) -> pd.Series:
        values = in_order(values)
        held = track.measured_at(db, values.index)
        # Equal values stay in, so that undoing an import knows that the source has sent them too.
        return values[np.isnan(held) | (held == track.as_stored(values))]

    return Arrivals(
        [(meter, kept) for meter, values in arrivals.readings if len(kept := filling(Track(meter), values))],
        [(signal, kept) for signal, values in arrivals.signals if len(kept := filling(Track(signal), values))],
        [
            (signal, zone, kept)
            for signal, zone, values in arrivals.zones
            if len(kept := filling(Track(signal, zone), values))
        ],
    )
