"""Home Assistant's history API, whose rows are changes of state and not samples.

A state lasts until the next, and `unavailable` or `unknown` is a state that has no value. Each reply begins with the
state that stood at the start of the request, stamped with that start and not with the time at which it began.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import pandas as pd

from app.connectors.sources.home_assistant_logbook import STARTING, Downtime
from app.connectors.sources.rows import Row, one_batch
from app.connectors.sources.source import Batch

HISTORY_PATH = "/api/history/period/{since"
LEAD = timedelta(seconds=1)
"""Each request starts this much early, because Home Assistant leaves out a change exactly at a request's start."""

_ENTITY = ["series", "zone"]
_TICK = timedelta(microseconds=1)


class StateHistory:
    """Reads the replies for consecutive spans of time, and gives their states with the columns that `Batch` names."""

    def __init__(self, names: Mapping[str, str], downtimes: Sequence[Downtime]) -> None:
        self.names, self.downtimes = names, downtimes
        self.last_changes: dict[tuple[str, str], pd.Timestamp] = {}

    def read(self, rows: list[Row], start: datetime, stop: datetime) -> Batch:
        """Takes the reply to a request from `start - LEAD` up to `stop`."""
        valued = one_batch(rows, self.names)
        # Every state ends the one before it, whether or not it has a value.
        every = one_batch(((name, time, 0) for name, time, _ in rows), self.names).rows.drop(columns="value")
        states = every.merge(valued.rows, how="left").drop_duplicates([*_ENTITY, "time"], keep="last")
        states = states.sort_values("time", kind="stable", ignore_index=True)
        for downtime in self.downtimes:
            if downtime.after < stop and downtime.until > start - LEAD:
                states = _interrupted(states, downtime, start - LEAD, stop)
        following = states.groupby(_ENTITY)[["time", "value"]].shift(-1)
        states["until"] = following["time"].fillna(pd.Timestamp(stop))
        states["lost"] = following["time"].notna() & following["value"].isna()
        states["began"] = states["time"]
        for at in states.index[states["time"] <= start - LEAD]:
            entity = tuple(states.loc[at, _ENTITY])
            states.loc[at, "began"] = self.last_changes.get(entity, states.loc[at, "time"])
        self.last_changes = states.groupby(_ENTITY)["began"].last().to_dict()
        states["time"] = states["time"].clip(lower=start)
        valued.rows = states[states["value"].notna() & (states["until"] >= start)].reset_index(drop=True)
        return valued


def _interrupted(states: pd.DataFrame, downtime: Downtime, first: datetime, stop: datetime) -> pd.DataFrame:
    """Ends every state where Home Assistant went off. The one that it has on its return stands from then."""
    changes = states["time"][(states["time"] > first) & (states["time"] < downtime.until - STARTING) & downtime.crashed]
    off = max(downtime.after, first, *changes[-1:] + _TICK)
    ended = states[states["time"] <= off].drop_duplicates(_ENTITY, keep="last").assign(time=off)
    # Shortly before it is back from a crash, a change may be its last before or its first after. Either is not held.
    doubtful = states[(states["time"] > off) & (states["time"] < downtime.until) & downtime.crashed]
    ended = pd.concat([ended, doubtful.assign(time=doubtful["time"] + _TICK)]).assign(value=float("nan"))
    resumed = states[states["time"] <= downtime.until].drop_duplicates(_ENTITY, keep="last")
    resumed = resumed[((resumed["time"] <= off) | downtime.crashed) & (downtime.until < stop)]
    resumed = resumed.assign(time=downtime.until)
    together = pd.concat([states, ended, resumed]).drop_duplicates([*_ENTITY, "time"], keep="last")
    return together.sort_values("time", kind="stable", ignore_index=True)
