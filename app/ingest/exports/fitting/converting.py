"""A channel's values, as a given meter or signal would have reported them."""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import pandas as pd

from app.core.errors import Invalid, TooLarge
from app.core.formats import hours_and_minutes
from app.core.grid import Grid, Kind, Stamp, from_microseconds, microseconds
from app.core.units import Unit, describe, find_any_unit, find_temperature_unit, find_unit, parse_unit, to_celsius
from app.ingest.error_codes import has_one_negative_code
from app.ingest.exports import vocabulary as words
from app.ingest.exports.channel import Channel, Skipped
from app.ingest.exports.fitting.bills import LONGEST_BILL, are_bills, billed_days
from app.ingest.exports.fitting.edges import EdgeRows
from app.ingest.exports.options import LIMITS, ReadOptions
from app.ingest.exports.series.registers import is_surely_register, looks_like_register
from app.ingest.lumps import LONG_RUN, slower_paces, spread_lumps
from app.ingest.questions import ask
from app.ingest.regular import LONGEST_HOLD, SWAP_MARK, on_grid, one_interval_each, onto_grid, too_far_apart
from app.ingest.stretches import Stretches, share_out
from app.ingest.zones import DAY, HOUR, MICROSECOND, MINUTE, SECOND

STAMPS = {"end": "each time ends its interval", "start": "each time starts its interval"}


@dataclass(frozen=True)
class TargetMeter:
    grid: Grid
    kind: Kind
    unit: str
    stamp: Stamp = "start"
    stamp_is_set: bool = False
    factor: float = 1


@dataclass
class Samples:
    """In the meter's unit, kind and stamp, and so ready for `onto_grid`. Its factor is not yet applied."""

    values: pd.Series
    estimated: np.ndarray
    notes: list[str]
    skipped: Skipped
    edges: EdgeRows | None = None  # where bringing the rows onto intervals left one unfinished at either end
    stamp: Stamp | None = None  # what the file's times were taken for, if its rows are intervals
    stamp_assumed: bool = False

    def readings(self, target: TargetMeter) -> pd.DataFrame:
        return onto_grid(self.values, target.grid, target.kind, target.stamp, self.estimated)


def _require_settled(channel: Channel, target: TargetMeter, options: ReadOptions) -> None:
    """Raises the question that must be answered before the channel can be stored, if there is one."""
    if channel.unsettled:
        raise channel.unsettled
    if channel.is_scaled and target.factor != 1 and options.apply_factor is None:
        answers = {"false": "only the meter's", "true": "both"}
        raise ask("apply_factor", "the file gives a factor, and the meter has one too", answers)


def _from_bills(channel: Channel, unit: Unit, scale: float, options: ReadOptions, target: TargetMeter) -> Samples:
    """Spreads each bill evenly over its days."""
    channel, days = billed_days(channel, target.grid.timezone, options.stamp or channel.stamp, unit.is_rate)
    channel.notes.append(f"{len(channel.times):,} bills were spread evenly over their days, as estimates.")
    found = share_out(days._replace(values=days.values * scale), target.grid, amounts=not unit.is_rate)
    return _as_reported(found, channel, target.grid, unit, target)


def for_meter(channel: Channel, target: TargetMeter, options: ReadOptions | None = None) -> Samples:
    """Converts a file's series to the unit, kind and stamps of a meter."""
    options = options or ReadOptions()
    _require_settled(channel, target, options)
    if channel.header not in words.NET and has_one_negative_code(channel.values):
        channel = channel.only(channel.values >= 0, "an error code")
    channel = replace(channel, notes=list(channel.notes))
    wanted = parse_unit(target.unit)
    unit = _unit(channel, wanted, options)
    kind = _kind(channel, unit, target, options)
    if unit.name != wanted.name:
        channel.notes.append(f"Converted from {unit.name} to {wanted.name}.")
    scale = unit.size / wanted.size
    if kind == "counter" or are_bills(channel):
        _limit_spreading(channel, target.grid)
        if kind != "counter":
            return _from_bills(channel, unit, scale, options, target)
    is_held = kind == "power" and (channel.on_change if options.on_change is None else options.on_change)
    stamp: Stamp | None = options.stamp or channel.stamp or target.stamp
    if not (options.stamp or channel.stamp or is_held or kind == "counter"):
        stamp = _unstated_stamp(channel, target)
    if is_assumed := stamp is None:
        channel.notes.append(
            "Nothing says whether the times start or end their intervals, so they were taken as starts."
        )
    stamp = stamp or "start"
    how = ReadOptions(unit=unit.name, kind=kind, stamp=stamp, on_change=is_held)
    samples = _from_intervals(_as_instants(channel, kind, stamp), scale, how, target)
    return replace(samples, stamp=None if kind == "counter" else stamp, stamp_assumed=is_assumed)


def _unstated_stamp(channel: Channel, target: TargetMeter) -> Stamp | None:
    """What the rows' first and last times show outranks a stamp that nobody set. None where nothing shows it."""
    evidence = channel.end_evidence
    if target.stamp == "end" or (target.stamp_is_set and evidence != "whole days"):
        return target.stamp
    if not evidence:
        first = target.grid.local(from_microseconds(channel.times[:1]))
        are_whole_days = (first == first.normalize()).all() and np.ptp(channel.times) >= DAY - 2 * HOUR
        return "start" if are_whole_days or target.grid.interval >= timedelta(days=1) else None
    if evidence == "whole days" and not target.stamp_is_set:
        channel.notes.append("The days run from one interval after midnight to midnight.")
        return "end"
    unless = ", but the meter is set to starts" if target.stamp_is_set else ""
    text = "the rows begin one interval after midnight, as times that end intervals do"
    raise ask("stamp", text + unless, STAMPS)


def _as_instants(channel: Channel, kind: Kind, stamp: Stamp) -> Channel:
    """The channel with each total at the moment that it was read, and a mark where the device was swapped."""
    times = channel.times
    if kind == "counter" and channel.lengths is not None:
        times = np.maximum.accumulate(times + channel.lengths)  # a register is read as its interval ends
    elif stamp == "end":
        times = _exclusive(times)
    if kind != "counter" or channel.serials is None:
        return replace(channel, times=times)
    known = np.flatnonzero(channel.serials)
    swaps = known[1:][np.diff(channel.serials[known]) != 0]
    if not 0 < len(swaps) < len(pd.unique(channel.serials[known])):  # devices that come back took over from none
        return replace(channel, times=times)
    channel.notes.append(f"The serial number changes on line {channel.lines[swaps[0]]}; the use across it is left out.")
    times = np.maximum.accumulate(np.insert(times, swaps, times[swaps] - SWAP_MARK))
    values, estimated = (np.insert(array, swaps, array[swaps]) for array in (channel.values, channel.estimated))
    return replace(channel, times=times, values=values, estimated=estimated)


def _from_intervals(channel: Channel, scale: float, how: ReadOptions, target: TargetMeter) -> Samples:
    """Brings rows of up to a day onto the meter's intervals, unless the meter takes them as they are."""
    kind, stamp, grid = how.kind or target.kind, how.stamp or target.stamp, target.grid
    times, estimated, lengths = channel.times, channel.estimated, channel.lengths
    values = channel.values if scale == 1 else channel.values * scale
    series = pd.Series(values, from_microseconds(times))
    if kind == target.kind == "counter":
        last = np.append(times[1:] != times[:-1], True)
        return Samples(series[last], estimated[last], channel.notes, channel.skipped)
    if kind != "counter" and stamp == "end":
        channel.notes.append("Each time is the end of its interval.")
    if (found := _shared_out(channel, values, how, grid)) is None:
        if (kind, stamp) == (target.kind, target.stamp):
            return Samples(series, estimated, channel.notes, channel.skipped)
        grid = grid if kind == "counter" else _finest(channel, grid)
        found = onto_grid(series, grid, kind, stamp, estimated)
    samples = _as_reported(found, channel, grid, parse_unit(how.unit or target.unit), target)
    if how.on_change or kind == "counter" or (lengths is None and not on_grid(series.index, grid).all()):
        samples.edges = EdgeRows.of(how, times, channel.values, estimated, grid.interval)
    return samples


def _shared_out(channel: Channel, values: np.ndarray, how: ReadOptions, grid: Grid) -> pd.DataFrame | None:
    """The readings of rows whose lengths only the file can tell: held, long or uneven ones. None for any others."""
    times, estimated, lengths = channel.times, channel.estimated, channel.lengths
    kind, stamp = how.kind or "energy", how.stamp or "start"
    if kind == "counter":
        return None
    if how.on_change:
        channel.notes.append("Each value holds until the next.")
        return share_out(_held(times, values, estimated, channel.outages), grid, amounts=False)
    if (rows := _long_rows(channel, grid, kind, stamp)) is not None and (which := rows.estimated).any():
        spread = share_out(rows._replace(values=values).only(which), grid, amounts=kind != "power")
        others = pd.Series(values[~which], from_microseconds(times[~which]))
        found = pd.concat([spread, onto_grid(others, grid, kind, stamp, estimated[~which])])
        channel.notes.append(f"{which.sum():,} rows cover several intervals, and were spread over them as estimates.")
        return found[~found.index.duplicated(keep="last")].sort_index()
    if stamp == "start" and lengths is not None and _are_uneven(lengths, grid):
        return share_out(Stretches(times, times + lengths, values, estimated), grid, amounts=kind != "power")
    return None


def _finest(channel: Channel, grid: Grid) -> Grid:
    """The file's own grid if that is finer, so that a file which ends within an interval loses nothing."""
    beat = channel.spacing
    if not beat or beat >= grid.interval or grid.interval % beat:
        return grid
    finer = Grid(grid.timezone, beat)
    return finer if on_grid(from_microseconds(channel.times), finer).all() else grid


def _as_reported(found: pd.DataFrame, channel: Channel, grid: Grid, unit: Unit, target: TargetMeter) -> Samples:
    """Values by the start of their interval, as rates or amounts and with the stamp that the meter reports."""
    series = found["value"]
    if unit.is_rate != parse_unit(target.unit).is_rate:
        hours = grid.hours(found.index)
        series = series * hours if unit.is_rate else series / hours
    if target.stamp == "end":
        series = series.set_axis(grid.ends(found.index))
    return Samples(series, found["estimated"].to_numpy(), channel.notes, channel.skipped)


def _limit_spreading(channel: Channel, grid: Grid) -> None:
    """Refuses a few rows that would be spread over more intervals than a file may have rows."""
    gaps = np.diff(channel.times) if channel.lengths is None else channel.lengths
    if gaps[gaps <= LONGEST_BILL * DAY].sum() > LIMITS.rows * (grid.interval // MICROSECOND):
        raise TooLarge(f"the rows cover more than {LIMITS.rows:,} of the meter's intervals; import them in parts")


def _held(times: np.ndarray, values: np.ndarray, estimated: np.ndarray, outages: np.ndarray) -> Stretches:
    """The stretches for which each value of a log of changes holds."""
    changes = np.union1d(times, outages)
    ends = changes[np.searchsorted(changes, times, side="right").clip(max=len(changes) - 1)]
    return Stretches(times, np.where(ends - times > LONGEST_HOLD // MICROSECOND, times, ends), values, estimated)


def _are_uneven(lengths: np.ndarray, grid: Grid) -> bool:
    """Whether only their stated ends tell how long the rows are. A day of 23 hours does not count."""
    return bool(np.ptp(lengths) and lengths.min() < grid.interval // MICROSECOND / 1.5)


def _unit(channel: Channel, wanted: Unit, options: ReadOptions) -> Unit:
    """The unit of the channel's values, which must convert to the meter's."""
    name, really = repr(channel.name), "the unit that they are really in"
    written = channel.unit or channel.unknown_unit
    unit = parse_unit(options.unit) if options.unit else find_unit(written or "")
    if written and not unit:
        what = "which is not a unit of meters" if find_any_unit(written) else "which is not a known unit"
        raise ask("unit", f"the values of {name} are in {written}, {what}", other=really)
    if unit and unit.measures == "pulses" != wanted.measures:
        channel.notes.append(f"Each pulse counts as the meter's factor in {wanted.name}.")
        unit = parse_unit(wanted.adds_up_to or wanted.name) if not unit.is_rate else None
    if unit and unit.measures != wanted.measures:
        text = f"{name} is in {describe(unit)}, which cannot be converted to the meter's {describe(wanted)}"
        raise ask("unit", f"{text}, so it may belong to another meter", other=really)
    if unit:
        return unit
    is_hourly = channel.spacing == timedelta(hours=1)  # when a rate and an amount are the same number
    if (words.AMOUNT if wanted.is_rate else words.RATE).are_all_of(channel.name) and not is_hourly:
        raise ask("unit", f"{name} names no unit, and does not sound like {describe(wanted)}", other="its unit")
    if options.kind and (options.kind == "power") != wanted.is_rate:
        raise ask("unit", f"the file does not say what unit its {options.kind} values are in", other="their unit")
    if channel.name in words.NO_METER and channel.name not in words.VALUE:
        raise ask("unit", f"{name} names no unit, and does not sound like a meter", other="its unit, if it is one")
    channel.notes.append(f"The file names no unit, so its values are taken to be in {wanted.name}.")
    return wanted


def _kind(channel: Channel, unit: Unit, target: TargetMeter, options: ReadOptions) -> Kind:
    """Whether the channel's values are rates, amounts or running totals."""
    name = repr(channel.name)
    kind = options.kind or ("power" if unit.is_rate else "counter" if target.kind == "counter" else "energy")
    if (kind == "power") != unit.is_rate:
        raise ask(
            "unit", f"{name} is in {describe(unit)}, which does not go with the kind {kind}", other="one that does"
        )
    if target.kind == "counter":
        steps = np.diff(channel.values[channel.values != 0])  # a failed poll is often written as 0
        often_falls = len(steps) >= 10 and (steps < 0).mean() > 0.3
        if kind != "counter" or (often_falls and not options.kind and not looks_like_register(channel.values)):
            raise Invalid(
                f"the meter is a counter, but {name} holds {'rates' if unit.is_rate else 'amounts that rise and fall'}"
                ", not running totals; import it into a meter of kind power or energy"
            )
    elif kind == "energy" and not options.kind and is_surely_register(channel.values):
        answers = {"counter": "store its differences", "energy": "these really are each interval's use"}
        raise ask("kind", f"{name} climbs like a register's running total", answers)
    return kind


def _exclusive(times: np.ndarray) -> np.ndarray:
    """The times as the instants that end their intervals: 00:14 or 00:14:59 is 00:15."""
    for short in (SECOND, MINUTE):
        if len(times) and not ((times + short) % (5 * MINUTE)).any():
            return times + short
    return times


def _long_rows(channel: Channel, grid: Grid, kind: Kind, stamp: Stamp) -> Stretches | None:
    """What each row covers, as an estimate where that is several intervals. None for rows that storing will place.

    An hour's energy must not be stored as a quarter-hour's.
    """
    times, lengths, step = channel.times, channel.lengths, grid.interval // MICROSECOND
    too_long = max(1.5 * step, step + HOUR if step > HOUR else 0)
    gaps = np.diff(times)
    if lengths is None and len(gaps) >= 3 and gaps.min() > too_long:
        usual = np.median(gaps)
        if (np.abs(gaps - usual) <= 0.05 * usual).mean() > 0.7:
            lengths = np.full(len(times), usual)
    if lengths is None:
        if not too_far_apart(times, grid).any():
            return None
        rows = one_interval_each(times - (stamp == "end"), channel.values, grid)
        if kind == "energy":
            return spread_lumps(rows, stamp) if on_grid(from_microseconds(times), grid).all() else None
        lengths = slower_paces(rows, stamp, LONG_RUN)  # the size of a rate cannot tell it from lost rows
    elif (lengths > too_long).all() and step < DAY:
        theirs, own = map(hours_and_minutes, (int(np.median(lengths)) * MICROSECOND, grid.interval))
        raise Invalid(
            f"{channel.name!r} has a value every {theirs}, which is too coarse for a meter whose interval is {own}; "
            "export finer data, or use a meter with that interval, or a daily one"
        )
    starts = times - lengths if stamp == "end" else times
    return Stretches(starts, starts + lengths, channel.values, lengths > too_long)


def for_signal(channel: Channel, options: ReadOptions | None = None, *, temperature_unit: str | None = None) -> Samples:
    """Each value at the time from which it holds. With `temperature_unit`, a temperature is converted to that."""
    if channel.unsettled:
        raise channel.unsettled
    options = options or ReadOptions()
    series, notes = channel.series(), list(channel.notes)
    if (options.stamp or channel.stamp) == "end" and channel.spacing:
        series.index = from_microseconds(_exclusive(microseconds(series.index))) - channel.spacing
    if temperature_unit and (unit := options.unit or channel.unit):
        if not find_temperature_unit(unit):
            raise Invalid(f"{channel.name!r} is in {unit}, which is not a unit of temperature")
        if find_temperature_unit(unit) != find_temperature_unit(temperature_unit):
            zero, one = to_celsius(np.array([0.0, 1.0]), temperature_unit)
            series = pd.Series((to_celsius(series.to_numpy(), unit) - zero) / (one - zero), series.index)
            notes.append(f"Converted from {unit} to {temperature_unit}.")
    return Samples(series, channel.estimated, notes, channel.skipped)
