"""Starting long before people come, or stopping long after they leave."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from app.analysis.findings import wording
from app.analysis.findings.finding import Case, EvidenceChart, Waste
from app.analysis.findings.table import DayTable
from app.analysis.findings.wording import clock_time
from app.analysis.presence import split_empty_runs
from app.core.flags import runs_of
from app.core.formats import hours_and_minutes
from app.core.grid import HOUR

ASSUMED_HOURS = (7, 22)  # in which people may be there, where no signal says
CORE_HOURS = (7, 16)
ALLOWANCE = timedelta(hours=1)  # to air a building, or to clear up
WARM_UP = timedelta(hours=2)
RUNNING = 0.4  # of what it adds to the baseload at the busiest of the core hours
SHARP = 0.3  # of that comes or goes at a start or a stop
SWITCHED = 0.15  # what it adds in the core hours is at least this share of its mean use
FEWEST_DAYS = 10
HABIT = 0.25  # of the working days on which it runs

_PEOPLE = {
    "occupancy": ("people come", "they leave"),
    "schedule": ("the schedule begins", "the schedule ends"),
}


def people_present(table: DayTable) -> np.ndarray:
    """1 or 0 for each slot. Where no signal says, people are taken to be there for long hours on working days."""
    assumed = (table.clock >= ASSUMED_HOURS[0]) & (table.clock < ASSUMED_HOURS[1])
    return np.where(np.isnan(table.present), assumed & ~table.off[:, None], table.present)


def find_long_hours(table: DayTable) -> Waste:
    """Claims what is used above the baseload from a start until shortly before people come, and likewise after."""
    if table.slot > HOUR or table.solar:
        return Waste(np.zeros_like(table.hours))
    core = (table.clock >= CORE_HOURS[0]) & (table.clock < CORE_HOURS[1])
    level = np.quantile(table.above_floor[:, core], 0.85, axis=1)
    # Storage heaters and outside lights are off in the core hours, and so never count as running.
    in_use = table.working & (np.median(table.above_floor[:, core], axis=1) > SWITCHED * table.mean_day / 24)
    running = (table.above_floor > RUNNING * level[:, None]) & in_use[:, None]
    unknown = np.isnan(table.use) | (table.off[:, None] & (table.above_floor > RUNNING * np.median(level)))
    present = people_present(table)
    runs = split_empty_runs(np.where(unknown, np.nan, running).ravel(), present.ravel())
    early = _switched(table, runs.early, level, direction=1)
    # An assumed hour of leaving is no evidence against an evening's use.
    late = _switched(table, runs.late, level, direction=-1) & np.isfinite(table.present) & (table.basis in _PEOPLE)

    lead = WARM_UP if table.heats else ALLOWANCE
    too_early = _habit(table, early & ~_near(present, -(lead // table.slot)), in_use)
    too_late = _habit(table, late & ~_near(present, ALLOWANCE // table.slot), in_use)
    rates = table.above_floor * (too_early | too_late)
    days = (too_early | too_late).any(axis=1) & table.counted
    if days.sum() < FEWEST_DAYS:
        return Waste(rates)

    sentence = _sentence(table, early & too_early.any(), late & too_late.any(), lead)
    basis = f"The same days with a start {hours_and_minutes(lead)} before people come"
    basis += f" and a stop {hours_and_minutes(ALLOWANCE)} after they leave." if too_late.any() else "."
    if table.basis not in _PEOPLE:
        basis += f" No signal says when they come, so {clock_time(ASSUMED_HOURS[0])} is assumed."
    return Waste(rates, Case(sentence, basis, _chart(table, rates, present, days)))


def _switched(table: DayTable, cells: np.ndarray, level: np.ndarray, direction: int) -> np.ndarray:
    """Those runs that begin with a step up, or for -1 end with a step down. A load that drifts has no time clock."""
    starts, stops = runs_of(cells)
    edges, hour = starts if direction == 1 else stops, HOUR // table.slot
    use = np.pad(table.use.ravel(), hour + 1, constant_values=np.nan)
    # From an hour before the edge to an hour after it. The padding shifts places by an hour and a slot.
    step = direction * (use[edges + 2 * hour] - use[edges])
    sharp = step >= SHARP * level[starts // len(table.clock)]
    switched = cells.copy()
    switched[cells] = np.repeat(sharp, stops - starts)
    return switched.reshape(table.use.shape)


def _near(present: np.ndarray, slots: int) -> np.ndarray:
    """The slots that lie up to this many after somebody was there, or before if it is negative."""
    shifts = range(min(slots, 0), max(slots, 0) + 1)
    return np.any([np.roll(present, shift) == 1 for shift in shifts], axis=0)


def _habit(table: DayTable, cells: np.ndarray, in_use: np.ndarray) -> np.ndarray:
    """These cells if they come on many of the counted days, and otherwise none. A rare late night is no habit."""
    days = (cells.any(axis=1) & table.counted).sum()
    return cells & (days >= HABIT * (in_use & table.counted).sum())


def _sentence(table: DayTable, early: np.ndarray, late: np.ndarray, lead: timedelta) -> str:
    come, leave = _PEOPLE.get(
        table.basis or "", (f"a working day that is assumed to begin at {clock_time(ASSUMED_HOURS[0])}", "")
    )
    parts = []
    starts, stops = _long_runs(table, early, lead)
    if len(starts):
        ahead = _usual(stops - starts) * table.slot
        start = table.clock[_usual(stops % len(table.clock))] - ahead / HOUR
        days, by = len(np.unique(stops // len(table.clock))), hours_and_minutes(ahead)
        parts.append(f"on {days} days it started around {clock_time(start)}, {by} before {come}")
    starts, stops = _long_runs(table, late, ALLOWANCE)
    if len(starts):
        behind = _usual(stops - starts) * table.slot
        stop = table.clock[_usual(starts % len(table.clock))] + behind / HOUR
        days, by = len(np.unique(starts // len(table.clock))), hours_and_minutes(behind)
        parts.append(f"on {days} days it ran until about {clock_time(stop)}, {by} after {leave}")
    return f"{', and '.join(parts)}."


def _long_runs(table: DayTable, cells: np.ndarray, allowed: timedelta) -> tuple[np.ndarray, np.ndarray]:
    """Where the counted runs that are longer than allowed start and stop, in slots from the table's first."""
    starts, stops = runs_of((cells & table.counted[:, None]).ravel())
    too_long = stops - starts > allowed // table.slot
    return starts[too_long], stops[too_long]


def _usual(slots: np.ndarray) -> int:
    return int(np.quantile(slots, 0.5, method="lower"))


def _chart(table: DayTable, rates: np.ndarray, present: np.ndarray, days: np.ndarray) -> EvidenceChart:
    usually_there = np.flatnonzero(present[days].mean(axis=0) >= 0.5)
    names = {"occupancy": "People there", "schedule": "Schedule"}
    return replace(
        wording.average_day(table, rates, days, "The average of those days", "With shorter hours"),
        marked=(int(usually_there[0]), int(usually_there[-1])) if len(usually_there) else None,
        marked_name=names.get(table.basis or "", "Assumed day"),
    )
