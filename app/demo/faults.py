"""What goes wrong in the school. It is timed from the demo's first start, so there is always something to see."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from app.analysis.grid import DAY
from app.demo.loads import GYM_IN_USE, VENTILATION_RUNNING
from app.demo.timetable import GRID


@dataclass(frozen=True)
class Fault:
    meter: str
    story: str
    effect: Literal["stays on", "adds", "scales", "freezes"]
    size: float
    start: datetime
    end: datetime | None = None

    def covers(self, times: pd.DatetimeIndex) -> np.ndarray:
        return (times >= self.start) & (times < self.end if self.end else True)

    def change_use(self, use: pd.Series) -> pd.Series:
        """A frozen meter changes what is reported, not what is used."""
        faulty = {"stays on": use.clip(lower=self.size), "adds": use + self.size, "scales": use * self.size}
        return use.mask(self.covers(use.index), faulty.get(self.effect, use))


def planted_faults(first_start: datetime) -> list[Fault]:
    """Two that are over and three that go on. Each shows on a school day and in the holidays alike."""
    today = GRID.day_of(first_start)

    def at(days_ago: int, hour: int) -> datetime:
        return datetime.combine(today - days_ago * DAY, time(hour), ZoneInfo(GRID.timezone))

    friday = 10 + (today - 10 * DAY - timedelta(days=4)).weekday()  # the last one that is ten days ago or more
    weekend = at(friday, 17), at(friday - 3, 5)
    return [
        Fault("ventilation", "The fans ran through a weekend", "stays on", VENTILATION_RUNNING, *weekend),
        Fault("servers", "A breaker tripped overnight", "scales", 0.08, at(6, 21), at(5, 8)),
        Fault("water", "A toilet has been running", "adds", 85, at(4, 11)),
        Fault("gym", "The lights and heaters no longer switch off", "stays on", GYM_IN_USE, at(3, 18)),
        Fault("kitchen", "The meter repeats one value", "freezes", 6.41, at(2, 20)),
    ]
