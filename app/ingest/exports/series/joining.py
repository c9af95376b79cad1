"""Channels that are one meter: logged twice, continued under another name, or split into tariff bands."""

from dataclasses import replace
from datetime import timedelta
from itertools import pairwise
from typing import Any

import numpy as np

from app.core.units import find_unit
from app.ingest.exports import vocabulary as words
from app.ingest.exports.channel import ARRAYS, Channel, Skipped, listing
from app.ingest.exports.header_units import without_unit
from app.ingest.exports.series.registers import looks_like_register
from app.ingest.zones import MICROSECOND, MINUTE

MOST_AT_ONCE = 0.25  # the share of the steps in which two tariff bands may both run, as they do when the band changes


def _merged(channels: list[Channel]) -> tuple[Channel, np.ndarray, np.ndarray]:
    """A channel with every time of theirs; and all their values, with the place of each among those times."""
    ordered = sorted(channels, key=lambda channel: -channel.times[0])
    names = [name for name in (*ARRAYS, "outages") if all(getattr(one, name) is not None for one in channels)]
    arrays = {name: np.concatenate([getattr(channel, name) for channel in ordered]) for name in names}
    times = arrays["times"]
    if all(channel.spacing and channel.spacing >= timedelta(minutes=5) for channel in channels):
        times = (times + MINUTE // 2) // MINUTE  # two logs of one point are written a moment apart
    _, first, places = np.unique(times, return_index=True, return_inverse=True)
    merged: dict[str, Any] = {name: arrays[name][first] if name in arrays else None for name in ARRAYS}
    one = replace(
        channels[0],
        **merged,
        outages=arrays["outages"],
        unit=next((channel.unit for channel in channels if channel.unit), None),
        unknown_unit=next((channel.unknown_unit for channel in channels if channel.unknown_unit), None),
        end_evidence=ordered[-1].end_evidence,
        unsettled=next((channel.unsettled for channel in channels if channel.unsettled), None),
        notes=list(dict.fromkeys(note for channel in channels for note in channel.notes)),
        joined=[name for channel in channels for name in (channel.name, *channel.joined)],
        skipped=sum((channel.skipped for channel in channels), Skipped()),
        part_of=None,
    )
    one.estimated[places[arrays["estimated"]]] = True
    return one, arrays["values"], places


def are_alike(channels: list[Channel]) -> bool:
    """Whether their values and times mean the same, so that they can be joined or added up."""
    return len({one.unit for one in channels} - {None}) <= 1 and len({one.stamp for one in channels}) == 1


def as_one(channels: list[Channel]) -> Channel | None:
    """One series that is logged twice, or that goes on under another name. None if they are different series."""
    if len(channels) < 2 or not are_alike(channels):
        return channels[0] if len(channels) == 1 else None
    one, values, places = _merged(channels)
    shared, agree = len(values) - len(one.values), (values == one.values[places]).all()
    if agree and shared >= min(len(channel.times) for channel in channels) / 2:
        return replace(one, notes=[*one.notes, f"{listing(channels)} hold the same values, and were read as one."])
    if len({channel.name in words.EXPORTED for channel in channels}) > 1:
        return None
    one.notes.append(f"{listing(channels)} take turns, and were read as one series.")
    ordered = sorted(channels, key=lambda channel: channel.times[0])
    if shared and agree:
        return one if all(earlier.times[-1] < later.times[-1] for earlier, later in pairwise(ordered)) else None
    in_turn = all(earlier.times[-1] <= later.times[0] for earlier, later in pairwise(ordered))
    in_turn &= all(len(channel.times) > 2 for channel in channels)
    if shared:  # an old meter's last total and its successor's first
        return one if in_turn and looks_like_register(ordered[0].values) else None
    return one if in_turn or _interlock(channels, one.times) else None


def _interlock(channels: list[Channel], times: np.ndarray) -> bool:
    """Whether each one's rows fall into the gaps of the others' beat, as those of a tariff's bands do."""
    if not (beats := [channel.spacing // MICROSECOND for channel in channels if channel.spacing]):
        return False
    gaps = np.diff(times)
    in_step = np.abs(np.minimum(np.append(gaps, gaps[-1]), np.append(gaps[0], gaps)) / min(beats) - 1) < 0.1
    return all(in_step[np.searchsorted(times, channel.times)].mean() > 0.5 for channel in channels)


def added_up(channels: list[Channel], name: str) -> Channel:
    """Their sum at the times that all have; or at every time, where each is written only while it runs."""
    one, values, places = _merged(channels)
    one.name, one.header, one.values = name, name, np.bincount(places, values).round(9)
    one.notes.append(f"{listing(channels)} were added up.")
    whole = np.bincount(places) == len(channels)
    if whole.all() or (whole.mean() < 0.5 and not any(looks_like_register(part.values) for part in channels)):
        return one
    return one.only(whole, "a part of the sum is missing")


def tariff_sums(channels: list[Channel]) -> list[Channel]:
    """The sum of each set of channels whose names differ only by a tariff band. Those are marked as its parts."""
    sets: dict[tuple[str, str | None], list[Channel]] = {}
    for channel in channels:
        if len(channel.times) and channel.name in words.BAND and channel.name not in words.NO_METER:
            stem = words.TARIFF.pattern.sub("", words.BAND.pattern.sub("", words.plain(channel.name)))
            sets.setdefault((without_unit(stem), channel.unit), []).append(channel)
    sums = []
    for (stem, unit), bands in sets.items():
        if len(bands) > 1 and are_alike(bands) and _are_bands(bands):
            total = added_up(bands, f"{stem.capitalize() or 'Total'}, all tariffs{f' ({unit})' if unit else ''}")
            total.stem = stem or "total"
            total.aliases = [total.stem, *set.intersection(*(set(band.aliases) for band in bands))]
            given = next((other for other in channels if other not in bands and _equal(other, total)), None)
            sums += [] if given else [total]
            for band in bands:
                band.part_of = (given or total).name
    return sums


def _are_bands(bands: list[Channel]) -> bool:
    """Whether one runs at a time. Amounts of whole days cannot show it, so their names must leave no doubt."""
    unit = find_unit(bands[0].unit or "")
    if len(bands[0].times) < 2 or np.median(np.diff(bands[0].times)) > timedelta(hours=22) // MICROSECOND:
        return not (unit and unit.is_rate) and any(band.name in words.PLAIN_BAND for band in bands)
    are_registers = all(np.mean(np.diff(band.values) < 0) < 0.1 for band in bands if len(band.values) > 1)
    running = [band.times[band.values != 0] for band in bands]
    rising = [band.times[1:][np.diff(band.values) > 0] for band in bands] if are_registers else running
    counts = (np.unique(np.concatenate(times), return_counts=True)[1] for times in (running, rising))
    return any(np.sum(count > 1) <= MOST_AT_ONCE * len(count) for count in counts)


def _equal(one: Channel, other: Channel) -> bool:
    same_rows = one.unit == other.unit and np.array_equal(one.times, other.times)
    return same_rows and np.allclose(one.values, other.values, rtol=1e-6, atol=0.011) and bool(np.ptp(one.values))
