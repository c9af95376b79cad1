"""Moves stored values that were read at the wrong times, and that their source no longer has to give again."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from app.services.intake.imports.pieces import within_imports
from app.services.intake.sources.tracks import Track

LEFT_BEHIND = "older values may stand at the wrong times, and were left there because the source no longer has them"


@dataclass(frozen=True)
class Move:
    """Reads a time's wall clock in another zone, and then shifts it."""

    old_zone: str
    new_zone: str
    shift: timedelta = timedelta(0)

    def of(self, times: pd.Index | list[datetime]) -> pd.DatetimeIndex:
        moved = pd.DatetimeIndex(times)
        if self.old_zone != self.new_zone:
            # Of the two passes of a repeated hour, the wrong zone kept the later.
            wall, is_first_pass = moved.tz_convert(self.old_zone).tz_localize(None), np.zeros(len(moved), dtype=bool)
            moved = wall.tz_localize(self.new_zone, ambiguous=is_first_pass, nonexistent="shift_forward")
        return moved.tz_convert("UTC") + self.shift


def own_values(
    db: Connection, track: Track, first: datetime, last: datetime, own_imports: Collection[int] = ()
) -> pd.DataFrame:
    """What is stored from `first` to `last`, except where an import that is not among `own_imports` reaches."""
    found = track.stored(db, first, last)
    return found[~within_imports(db, track.owner, found.index, own_imports)]


def move_values(
    db: Connection, track: Track, values: pd.DataFrame, move: Move, now: datetime, own_imports: Collection[int] = ()
) -> pd.DataFrame:
    """Moves these stored values, but not onto those of another import. Returns them at their new times."""
    moved = values.set_axis(move.of(values.index))
    moved = moved[~moved.index.duplicated(keep="last")].sort_index()
    track.remove(db, values.index, now)
    if len(moved):
        is_taken = ~np.isnan(track.measured_at(db, moved.index))
        moved = moved[~(is_taken & within_imports(db, track.owner, moved.index, own_imports))]
        track.write(db, moved, now)
    return moved
