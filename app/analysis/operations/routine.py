"""When equipment usually starts and stops, how that fits the people there, and what it uses for nobody."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Literal

import numpy as np
import pandas as pd

from app.analysis.operations.edges import Edges
from app.analysis.operations.equipment import Equipment
from app.analysis.operations.positions import Position, nearest
from app.analysis.presence import Basis, Presence, find_presence, split_empty_runs
from app.core.fields import WallClock
from app.core.flags import runs_of
from app.core.units import amount_unit, amounts

PERIOD = timedelta(days=28)
FEWEST_DAYS = 3
IDLE_SHARE = 0.05  # a level held for less of the time, such as a power cut's, is not where the equipment rests
RESTING_QUANTILE = 0.1  # of the levels in the resting position
PAST_NOISE = 4  # times the usual change from one resting reading to the next
PAST_DRIFT = 0.05  # of the resting level
BRIEF_RUN = 0.25  # a run shorter than this share of its day's longest is not when the day starts or ends
MINUTES_A_DAY = 1440

Days = Literal["weekdays", "weekends"]


@dataclass(frozen=True)
class UsualDay:
    """Medians of each day's first start and last stop, by the wall clock. Closed days are left out."""

    days: Days
    days_run: int
    start: WallClock
    stop: WallClock
    arrival: WallClock | None
    departure: WallClock | None
    minutes_early: int | None
    """How long before the first arrival it starts; negative where it starts after."""
    minutes_late: int | None
    """How long after the last departure it stops."""


@dataclass(frozen=True)
class ForNobody:
    basis: Basis
    """The best evidence there was of who is there."""
    hours: float
    hours_unknown: float
    """It ran, and no signal says whether anybody was there. These are not priced."""
    amount: float
    """Above what the meter shows at rest."""
    unit: str
    cost: float | None
    currency: str | None
    amount_early: float = 0
    """The part of `amount` that came of starting before people came."""
    amount_late: float = 0
    """The part that came of stopping after they left. The rest ran through nights and days off."""


@dataclass(frozen=True)
class Routine:
    start: datetime
    end: datetime
    hours_measured: float
    hours_running: float
    usual: list[UsualDay]
    for_nobody: ForNobody | None
    """None without an occupancy, schedule or closed signal."""


@dataclass(frozen=True)
class _Running:
    """How the equipment stood in each interval of the period."""

    times: pd.DatetimeIndex
    switched_on: np.ndarray
    """1 above the position that it rests in, 0 in it, and NaN where that is unknown."""
    above_rest: np.ndarray
    """By how much. It includes loads that are too small beside the others to be a position of their own."""


def find_routine(equipment: Equipment, edges: Edges, positions: list[Position]) -> Routine | None:
    """Describes the last four weeks of readings. None where the equipment has no two positions to be off and on in."""
    if len(positions) < 2:
        return None
    trace, grid = edges.trace, equipment.history.grid
    end = grid.ends(trace.times[-1:])[0]
    times = grid.between(max(end - PERIOD, trace.times[0]), end)
    # The steady level, so that a logger's spike is not billed.
    steady = pd.Series(trace.level(trace.steady), trace.times).reindex(times)
    running = _running(steady, positions, bridged=max(trace.shortest // 2, 1))
    presence = find_presence(equipment.history.signals, grid, times)

    local, hours = grid.local(times), grid.hours(times)
    days_run = _daily_spans(running.switched_on, local, presence.closed)
    days_occupied = _daily_spans(presence.present, local, presence.closed)
    return Routine(
        start=times[0].to_pydatetime(),
        end=end.to_pydatetime(),
        hours_measured=float(hours[steady.notna()].sum()),
        hours_running=float(hours[running.above_rest > 0].sum()),
        usual=_usual_days(days_run, days_occupied),
        for_nobody=_for_nobody(equipment, running, presence),
    )


def _running(steady: pd.Series, positions: list[Position], bridged: int) -> _Running:
    """Gaps of up to `bridged` readings do not end a run."""
    levels, measured = steady.to_numpy(), steady.notna().to_numpy()
    place = nearest(np.array([position.level for position in positions]), levels)
    resting = int(np.quantile(place[measured], IDLE_SHARE, method="higher"))
    if resting == len(positions) - 1:  # left on throughout: it rests where it used to
        lower = [at for at, position in enumerate(positions[:-1]) if position.share >= IDLE_SHARE]
        resting = min(lower, default=resting)
    switched_on = pd.Series(np.where(measured, place > resting, np.nan)).ffill(limit=bridged).to_numpy()

    # The resting level is taken from these weeks, because base loads move with the seasons.
    at_rest = levels[measured & (place == resting)]
    rest, noise = positions[resting].level, 0.0
    if len(at_rest) > 1:
        rest, noise = np.quantile(at_rest, RESTING_QUANTILE), np.abs(np.diff(at_rest)).mean()
    above = np.nan_to_num(levels - rest)
    stands_out = (place > resting) | (above > max(PAST_NOISE * noise, PAST_DRIFT * abs(rest)))
    return _Running(pd.DatetimeIndex(steady.index), switched_on, np.where(stands_out, above.clip(0), 0))


def _for_nobody(equipment: Equipment, running: _Running, presence: Presence) -> ForNobody | None:
    if presence.basis is None:
        return None
    grid, pricing = equipment.history.grid, equipment.pricing
    hours, is_running, empty = grid.hours(running.times), running.above_rest > 0, presence.present == 0
    wasted = amounts(running.above_rest * empty, equipment.unit, equipment.kind, hours)
    runs = split_empty_runs(running.switched_on, presence.present)
    return ForNobody(
        presence.basis,
        hours=float(hours[is_running & empty].sum()),
        hours_unknown=float(hours[is_running & np.isnan(presence.present)].sum()),
        amount=float(wasted.sum()),
        unit=amount_unit(equipment.unit, equipment.kind),
        cost=pricing.cost(wasted, grid, running.times) if pricing else None,
        currency=pricing.tariff.currency if pricing else None,
        amount_early=float(wasted[runs.early].sum()),
        amount_late=float(wasted[runs.late].sum()),
    )


def _daily_spans(state: np.ndarray, local: pd.DatetimeIndex, closed: np.ndarray) -> pd.DataFrame:
    """By day, the first `start` and the last `stop` of the runs that began on it and were seen whole."""
    starts, stops = runs_of(state == 1)
    padded = np.pad(state, 1, constant_values=np.nan)
    whole = (padded[starts] == 0) & (padded[stops + 1] == 0) & ~closed[starts]
    runs = pd.DataFrame({"start": local[starts[whole]], "stop": local[stops[whole]]})
    day, length = runs.start.dt.normalize().rename("day"), runs.stop - runs.start
    main_runs = runs[length >= BRIEF_RUN * length.groupby(day).transform("max")]
    return main_runs.groupby(day).agg({"start": "min", "stop": "max"})


def _usual_days(running: pd.DataFrame, people: pd.DataFrame) -> list[UsualDay]:
    both = running.join(people.rename(columns={"start": "arrival", "stop": "departure"}))
    weekend = pd.DatetimeIndex(both.index).day_of_week >= 5
    kinds: dict[Days, pd.DataFrame] = {"weekdays": both[~weekend], "weekends": both[weekend]}
    return [_usual_day(name, days) for name, days in kinds.items() if len(days) >= FEWEST_DAYS]


def _usual_day(name: Days, days: pd.DataFrame) -> UsualDay:
    """The minutes early and late are those between the times that are shown, so the two cannot disagree."""
    start, stop = _median_minute(days.start), _median_minute(days.stop)
    if len(with_people := days.dropna()) < FEWEST_DAYS:
        return UsualDay(name, len(days), _time(start), _time(stop), None, None, None, None)
    arrival, departure = _median_minute(with_people.arrival), _median_minute(with_people.departure)
    return UsualDay(
        name,
        len(days),
        _time(start),
        _time(stop),
        _time(arrival),
        _time(departure),
        minutes_early=arrival - start,
        minutes_late=_end_after(start, stop) - _end_after(arrival, departure),
    )


def _median_minute(times: pd.Series) -> int:
    """The minute of the day that is nearest to all the others around the clock: 23:50 and 00:10 do not make noon."""
    minutes = np.sort((times.dt.hour * 60 + times.dt.minute).to_numpy())
    apart = np.abs(minutes[:, None] - minutes)
    return int(minutes[np.minimum(apart, MINUTES_A_DAY - apart).sum(axis=1).argmin()])


def _end_after(start: int, end: int) -> int:
    return end if end > start else end + MINUTES_A_DAY


def _time(minute: int) -> time:
    return time(*divmod(minute, 60))
