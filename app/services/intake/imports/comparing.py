"""Checks what a file would store against what its meter already holds."""

from datetime import timedelta

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from app.core.formats import counted, figure
from app.core.units import parse_unit
from app.ingest.exports.fitting.converting import STAMPS
from app.ingest.exports.fitting.jumps import FEWEST, MOST, thousandfold
from app.ingest.exports.options import ReadOptions
from app.ingest.questions import Unsettled, ask
from app.services.intake.imports.pieces import ROWS_A_PIECE, stored_at
from app.services.intake.imports.planning import Part
from app.services.intake.imports.records import stamp_of_last_import
from app.services.series.readings import stored_samples
from app.store.definitions.meters import Meter

FEW_REPLACED = 24  # values, which any file may replace
A_REVISED_DAY = timedelta(hours=25)  # and so it may all of one day's, as suppliers do
ROUNDING = 1e-3  # a smaller relative difference is the same value
NEARBY = timedelta(days=14)
SHIFT_SHOWN_BY = 12  # values that differ from their neighbours; half of a shorter file's, but at least two
_UNITS_OF_ENERGY = ("Wh", "kWh", "MWh", "GWh", "W", "kW", "MW", "J", "kJ", "MJ", "GJ", "BTU", "kBTU", "MMBTU")
_UNITS_OF_MATTER = ("L", "m3", "ML", "gal", "kgal", "ft3", "Mcf", "kg", "tonne", "lb", "klb")


def compare(db: Connection, part: Part, options: ReadOptions) -> None:
    """Counts the measurements that the part would change, and asks where it looks like a mistake."""
    meter = part.owner if isinstance(part.owner, Meter) else None
    if meter and meter.last_reading_at is None:
        return
    values = part.samples["value"].to_numpy()
    held = _measurements(db, part)
    changes = ~np.isnan(held) & (values != held) & ~part.samples["estimated"].to_numpy()
    part.overwrites = 0 if part.only_adds else int(changes.sum())
    if meter and not options.unit:
        _ask_about_scale(db, meter, part, held)
    if meter and not options.stamp and meter.kind != "counter" and changes.any():
        _ask_about_shift(meter, values, held)
    if meter and part.report.stamp_assumed and not (values == held).all():
        _ask_about_assumed_starts(db, meter, part.samples.index)
    if meter and options.replace is None:
        # A register's totals are large beside what they differ by.
        scale = np.abs(held) if meter.kind != "counter" else 1
        _ask_about_replacing(meter, part, changes & (np.abs(values - held) > ROUNDING * scale))


def protect(db: Connection, part: Part, options: ReadOptions) -> str | None:
    """Compares for a sender who cannot be asked, since a question would tell it what the meter holds.

    Where there is a question, the part only adds. Returns what to tell those who may read.
    """
    try:
        compare(db, part, options)
    except Unsettled as unsettled:
        part.only_adds = options.replace is not True
        outcome = "only readings for new times were stored" if part.only_adds else "it was stored as the sender asked"
        return f"{unsettled.question.text}; {outcome}"
    return None


def _measurements(db: Connection, part: Part) -> np.ndarray:
    """What is held at each of the part's times, or NaN where that is nothing or an estimate."""
    times = part.samples.index
    pieces = (stored_at(db, part.owner, times[at : at + ROWS_A_PIECE]) for at in range(0, len(times), ROWS_A_PIECE))
    return np.concatenate([np.where(estimated, np.nan, values) for values, estimated in pieces])


def _ask_about_scale(db: Connection, meter: Meter, part: Part, held: np.ndarray) -> None:
    """Compares the same times if there are enough, or else the file's end with the readings that are nearest."""
    values, shared = part.samples["value"], ~np.isnan(held)
    if shared.sum() >= FEWEST:
        ours, theirs = values.to_numpy()[shared][:MOST], held[shared][:MOST]
    elif meter.first_reading_at and meter.first_reading_at > values.index[0]:
        ours = values[: meter.first_reading_at].to_numpy()[-MOST:]
        theirs = stored_samples(db, meter, meter.first_reading_at, meter.first_reading_at + NEARBY)["value"].to_numpy()
    else:
        until = min(values.index[0], pd.Timestamp(meter.last_reading_at))
        ours, theirs = values.to_numpy()[:MOST], stored_samples(db, meter, until - NEARBY, until)["value"].to_numpy()
    ours, theirs = np.abs(ours[ours != 0]), np.abs(theirs[theirs != 0])
    if min(len(ours), len(theirs)) < FEWEST or not (turn := thousandfold(theirs, ours)):
        return
    read_as = parse_unit(part.file_unit or meter.unit)
    answers = {
        unit.name: "which agrees with the meter's readings"
        for unit in map(parse_unit, (*_UNITS_OF_ENERGY, *_UNITS_OF_MATTER))
        if (unit.measures, unit.is_rate) == (read_as.measures, read_as.is_rate)
        and np.isclose(unit.size * 1000.0**turn, read_as.size)
    }
    raise ask(
        "unit",
        f"read in {read_as.name}, the values of {part.report.column!r} are about a thousand times "
        f"{'larger' if turn > 0 else 'smaller'} than those that {meter.label} holds: "
        f"{figure(np.median(ours))} beside {figure(np.median(theirs))}",
        answers | {read_as.name: "as it was read"},
    )


def _ask_about_shift(meter: Meter, values: np.ndarray, held: np.ndarray) -> None:
    telling = ~np.isnan(held[1:] + held[:-1]) & ~np.isclose(held[1:], held[:-1], rtol=ROUNDING)
    if telling.sum() < np.clip(len(values) / 2, 2, SHIFT_SHOWN_BY):
        return
    for word, ours, theirs in (("later", values[1:], held[:-1]), ("earlier", values[:-1], held[1:])):
        if np.isclose(ours, theirs, rtol=ROUNDING)[telling].mean() > 0.9:
            raise ask("stamp", f"the file has the values that {meter.label} holds, but one interval {word}", STAMPS)


def _ask_about_assumed_starts(db: Connection, meter: Meter, times: pd.DatetimeIndex) -> None:
    """For a file that cannot tell, asks where the meter's readings or its last file suggest ends."""
    text = "the file does not say whether its times start or end their intervals"
    if stamp_of_last_import(db, meter) == "end":
        raise ask("stamp", f"{text}, and those of the last file for {meter.label} ended them", STAMPS)
    before = pd.date_range(end=times[0], periods=3, freq=meter.grid.interval)
    if np.isnan(stored_at(db, meter, before)[0]).tolist() == [False, True, True]:
        raise ask("stamp", f"{text}; as starts, they leave a gap of one after the readings of {meter.label}", STAMPS)


def _ask_about_replacing(meter: Meter, part: Part, differing: np.ndarray) -> None:
    count, times = int(differing.sum()), part.samples.index
    if count > FEW_REPLACED and count * pd.Series(times[:10_000]).diff().median() > A_REVISED_DAY:
        first, last = (f"{time.tz_convert(meter.timezone):%Y-%m-%d}" for time in times[differing][[0, -1]])
        raise ask(
            "replace",
            f"the file would replace {counted(part.overwrites, 'reading')} of {meter.label} with other values, "
            f"from {first} to {last}",
            {"true": "replace them", "false": "keep them, and add only what is new"},
        )
