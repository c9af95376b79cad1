"""Which of a file's channels is the one that was asked for."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from app.analysis.grid import Kind
from app.errors import Invalid
from app.ingest.exports import headers as words
from app.ingest.exports.channel import Channel, Export, Skipped
from app.ingest.exports.guessing import looks_like_register
from app.ingest.units import find_unit


def without_unit(name: str) -> str:
    """`Gym (kWh)` and `gym_kwh` both give `gym`."""
    plain = words.plain(re.sub(r"\s*[(\[][^()\[\]]*[)\]]\s*$", "", name))
    rest, _, last = plain.rpartition(" ")
    return rest if rest and words.unit_in(last) else plain


def named(export: Export, column: str, required: bool = True) -> list[Channel]:
    """By its full name; or its header, point or sheet alone; or those without a unit; or some of its words."""
    wanted = words.plain(column)
    tests: list[Callable[[Channel], bool]] = [
        lambda channel: channel.name == column.strip(),
        lambda channel: column.strip() in channel.aliases,
        lambda channel: wanted in map(words.plain, (channel.name, *channel.aliases)),
        lambda channel: wanted in map(without_unit, (channel.name, *channel.aliases)),
        lambda channel: f" {wanted} " in f" {words.plain(channel.name)} ",
    ]
    for test in tests[: 2 if not wanted else 5 if required else 4]:
        if found := [channel for channel in export.channels if test(channel)]:
            return found
    if not required:
        return []
    raise Invalid(f"the file has no column or point called {column!r}; it has {listing(export.channels)}")


def listing(channels: list[Channel]) -> str:
    more = f" and {len(channels) - 12} more" if len(channels) > 12 else ""
    return ", ".join(repr(channel.name) for channel in channels[:12]) + more


def could_be_meters(export: Export) -> list[Channel]:
    """All but what is plainly something else, such as cost or temperature."""
    return [channel for channel in export.channels if len(channel.times) and _could_be_meter(channel)]


def _could_be_meter(channel: Channel) -> bool:
    if channel.unit:
        return find_unit(channel.unit) is not None and channel.header not in words.MONEY
    return channel.name not in words.CONTEXT


def choose(
    export: Export,
    column: str | None,
    *,
    unit: str | None = None,
    kind: Kind | None = None,
    name: str | None = None,
    for_signal: Sequence[str] = (),
) -> Channel:
    """The channel called `column`; or, without one, the only one that suits a meter of this unit, kind and name.

    `for_signal` are a signal's id and role.
    """
    channels = named(export, column) if column else export.channels
    if not any(len(channel.times) for channel in channels):
        raise Invalid(f"{listing(channels)} holds no usable value ({'; '.join(channels[0].skipped.sentences())})")
    wanted = find_unit(unit) if unit else None
    names = {words.plain(text) for text in (name, *for_signal) if text}

    def alike(channel: Channel, *qualities: str) -> bool:
        found = find_unit(channel.unit) if channel.unit else None
        return bool(found and wanted and all(getattr(found, q) == getattr(wanted, q) for q in qualities))

    preferences: list[Callable[[Channel], bool]] = [
        lambda channel: len(channel.times) > 0,
        lambda channel: bool(names & set(map(without_unit, channel.aliases))),
        lambda channel: column is not None or _could_be_meter(channel) != bool(for_signal),
        lambda channel: not channel.unit or alike(channel, "measures"),
        lambda channel: not channel.unit or alike(channel, "measures", "is_rate"),
        lambda channel: kind is not None and looks_like_register(channel.values) == (kind == "counter"),
        lambda channel: channel.header not in words.EXTREME,
    ]
    for prefers in preferences:
        channels = [channel for channel in channels if prefers(channel)] or channels
    if len({channel.header for channel in channels}) > 1:
        channels = [c for c in channels if c.unit or c.header in words.VALUE] or channels
    taken = [channel for channel in channels if channel.name not in words.EXPORTED]
    if len(taken) == 1 < len(channels) and taken[0].name in words.IMPORTED:
        left = listing([channel for channel in channels if channel not in taken])
        return replace(taken[0], notes=[f"Took what was used, and left out {left}; set column to take that."])
    if found := channels[0] if len(channels) == 1 else as_one(channels):
        return found
    raise Invalid(f"the file holds several series: {listing(channels)}; set column to the one that is meant")


def as_one(channels: list[Channel]) -> Channel | None:
    """One series that is logged twice, or that goes on under another name. None if they are different series."""
    if len({(channel.unit, channel.stamp) for channel in channels}) > 1:
        return None
    every = np.concatenate([channel.times for channel in channels])
    times, first = np.unique(every, return_index=True)

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(channel, name) for channel in channels])

    values = joined("values")
    lengths = None if any(channel.lengths is None for channel in channels) else joined("lengths")[first]
    one = replace(
        channels[0],
        times=times,
        values=values[first],
        estimated=joined("estimated")[first],
        lines=joined("lines")[first],
        lengths=lengths,
        problem=next((channel.problem for channel in channels if channel.problem), None),
        joined=[channel.name for channel in channels[1:]],
        skipped=sum((channel.skipped for channel in channels), Skipped()),
    )
    shared = len(every) - len(times)
    if shared:
        agree = (values == one.values[np.searchsorted(times, every)]).all()
        twins = agree and shared >= min(len(channel.times) for channel in channels) / 2
        one.notes = [f"{listing(channels)} hold the same values, and were read as one series."]
        return one if twins else None
    ordered = sorted(channels, key=lambda channel: channel.times[0])
    in_turn = all(earlier.times[-1] < later.times[0] for earlier, later in pairwise(ordered))
    interlock = one.spacing is not None and all(channel.spacing == one.spacing for channel in channels)
    one.notes = [f"{listing(channels)} take turns, and were read as one series."]
    return one if in_turn or interlock else None
