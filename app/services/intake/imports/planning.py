"""From a file that has been read to what would be stored, and the report of it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd

from app.analysis.measures import plain_measures
from app.core.errors import Invalid
from app.core.fields import LARGEST_VALUE
from app.core.grid import microseconds
from app.core.units import find_temperature_unit
from app.ingest.exports.channel import Channel, Export, Skipped, listing
from app.ingest.exports.fitting.choosing import Wanted, choose, could_be_meters, named, which_column
from app.ingest.exports.fitting.converting import Samples, TargetMeter, for_meter, for_signal
from app.ingest.exports.fitting.edges import EdgeRows
from app.ingest.exports.fitting.guessing import guess
from app.ingest.exports.fitting.jumps import without_jumps
from app.ingest.exports.header_units import without_unit
from app.ingest.exports.options import ReadOptions
from app.ingest.exports.vocabulary import plain
from app.ingest.questions import Unsettled, ask
from app.ingest.request import OF_ONE_SERIES, Destination, IncomingFile
from app.ingest.screening import impossible
from app.services.intake.imports.schemas import (
    ImportedColumn,
    ImportedSeries,
    ImportReport,
    Omission,
    PreviewValue,
    UnusedSeries,
)
from app.services.series.readings import derive, latest_plausible
from app.store.definitions.meters import Meter
from app.store.definitions.signals import Signal

Owner = Meter | Signal
PREVIEW = 12
MOST_UNUSED = 500


@dataclass
class Part:
    owner: Owner
    samples: pd.DataFrame
    """`value`, with a meter's factor applied, and `estimated`."""
    report: ImportedSeries
    edges: EdgeRows | None
    file_unit: str | None = None
    only_adds: bool = False
    """Whether measurements that the meter holds are left as they are."""
    overwrites: int = 0
    """How many of them it would change, once it has been compared with them."""


def plan(
    export: Export, incoming: IncomingFile, owners: Sequence[Owner], now: datetime
) -> tuple[list[Part], ImportReport]:
    """Chooses a channel for each owner that the file feeds, and converts it. Nothing is stored."""
    to, reasons = incoming.to, dict[str, str]()
    _require_known_ids(incoming.options, owners)
    if to.series:
        chosen = [(owners[0], _choose(export, owners[0], to.column, reasons))]
        otherwise = "another column was asked for"
    else:
        chosen = _match(export, owners, to, reasons)
        otherwise = "no meter or signal has its name"
    parts = []
    for owner, channel in chosen:
        with asking_about(owner, among=len(chosen)):
            parts.append(_part(owner, channel, incoming.options_for(owner.id), now))
    taken = {name for _, channel in chosen for name in (channel.name, *channel.joined)}
    unused = [channel for channel in export.channels if channel.name not in taken and len(channel.times)]
    empty = [channel for channel in export.channels if not len(channel.times)]
    meters = set(could_be_meters(export))
    return parts, ImportReport(
        rows=export.rows,
        understood=[*export.understood, *([f"No usable value in {listing(empty)}."] if empty else [])],
        columns=[ImportedColumn(**column._asdict()) for column in export.columns[:MOST_UNUSED]],
        skipped=_omissions(export.skipped),
        series=[part.report for part in parts],
        unused=[_unused(one, one in meters, reasons.get(one.name, otherwise)) for one in unused[:MOST_UNUSED]],
    )


@contextmanager
def asking_about(owner: Owner, among: int) -> Iterator[None]:
    """Where a file feeds several series, has a question about one answered by an option that spares the others."""
    try:
        yield
    except Unsettled as unsettled:
        question = unsettled.question
        if among == 1 or question.option not in OF_ONE_SERIES:
            raise
        choices = {f"{owner.id}={choice.value}": choice.label for choice in question.choices}
        other = question.other and f"'{owner.id}=' followed by {question.other}"
        raise ask(OF_ONE_SERIES[question.option], question.text, choices, other) from None


def _require_known_ids(options: ReadOptions, owners: Sequence[Owner]) -> None:
    ids = {owner.id for owner in owners}
    for option in OF_ONE_SERIES.values():
        for pair in getattr(options, option) or ():
            if "=" not in pair or pair.partition("=")[0] not in ids:
                raise Invalid(f"{pair!r} must begin with the id of a meter that is fed, and then `=`", field=option)


def _choose(export: Export, owner: Owner, column: str | None, reasons: dict[str, str]) -> Channel:
    if not isinstance(owner, Meter):
        return choose(export, column, Wanted((owner.id, owner.role), is_signal=True), reasons)
    names = (owner.id, owner.name or owner.id)
    wanted = Wanted(names, owner.unit, owner.kind, owner.interval, generates=owner.measures == "generation")
    channel = choose(export, column, wanted, reasons)
    # Electricity is only what a name that says nothing is taken for.
    says = plain_measures(owner.unit, channel.name)
    if owner.measures_is_set and not column and says not in (None, "electricity", owner.measures):
        raise which_column(
            f"{channel.name!r} sounds like {says}, but the meter is for {owner.measures}", export.channels
        )
    return channel


def _ids_by_name(owners: Sequence[Owner]) -> dict[str, set[str]]:
    """Indexes the owners' ids by the plain forms of their ids and names."""
    by_name: dict[str, set[str]] = {}
    for owner in owners:
        for name in filter(None, map(plain, (owner.id, owner.name or ""))):
            by_name.setdefault(name, set()).add(owner.id)
    return by_name


def _ids_named_like(channel: Channel, by_name: dict[str, set[str]]) -> set[str]:
    """Looks up the channel's name and aliases, first whole and then without a unit. The first to match decides."""
    names = [channel.name, *channel.aliases]
    for name in (*map(plain, names), *map(without_unit, names)):
        if name in by_name:
            return by_name[name]
    return set()


def _match(
    export: Export, owners: Sequence[Owner], to: Destination, reasons: dict[str, str]
) -> list[tuple[Owner, Channel]]:
    """Each series goes to the meter or signal whose id or name it has, whatever the capitals, spaces and unit."""
    by_id = {owner.id: owner for owner in owners}
    found: dict[str, list[Channel]] = {}
    for column, id in to.columns.items():
        if id not in by_id:
            raise Invalid(f"{column!r} is mapped to {id!r}, which is no meter or signal of this site, or is retired")
        found.setdefault(id, []).extend(named(export, column, required=False))
    mapped = set(found)
    taken = {channel for channels in found.values() for channel in channels}
    by_name = _ids_by_name(owners)
    for channel in export.channels if to.by_name else ():
        ids = {channel.name} if channel.name in by_id else _ids_named_like(channel, by_name)
        if channel in taken or ids <= mapped:
            continue
        if len(ids) > 1:
            raise Invalid(f"{channel.name!r} could be {' or '.join(sorted(ids))}; map it to one of them")
        found.setdefault(next(iter(ids)), []).append(channel)
    chosen = []
    for id, channels in sorted(found.items()):
        if channels := [channel for channel in dict.fromkeys(channels) if len(channel.times)]:
            try:
                only = channels[0].name if len(channels) == 1 else None
                chosen.append((by_id[id], _choose(replace(export, channels=channels), by_id[id], only, reasons)))
            except Unsettled:
                raise Invalid(f"{listing(channels)} would all go to {id!r}; map only one of them to it") from None
    return chosen


def samples_for(owner: Owner, channel: Channel, options: ReadOptions) -> tuple[pd.DataFrame, Samples]:
    """Fits a file's series to a meter or signal. Returns what is to be stored, and how it was come by."""
    if isinstance(owner, Meter):
        target = TargetMeter(owner.grid, owner.kind, owner.unit, owner.stamp, owner.stamp_is_set, owner.factor)
        fitted = for_meter(channel, target, options)
        factors = owner.factors_at(microseconds(fitted.values.index))
        values = fitted.values
        if np.any(factors != 1):
            values = values * factors
            used = " and later ".join(f"{factor:g}" for factor in pd.unique(np.atleast_1d(factors)))
            fitted.notes.append(f"Multiplied by the meter's factor, {used}.")
    else:
        temperature = (owner.unit or "°C") if owner.role == "temperature" else None
        fitted = for_signal(channel, options, temperature_unit=temperature)
        values = fitted.values
    if values.empty:
        raise Invalid(f"{channel.name!r} does not cover one whole interval of {owner.id!r}")
    if not (np.abs(values) <= LARGEST_VALUE).all():
        raise ask("unit", f"{channel.name!r} gives implausibly large values for {owner.id!r}", other="their real unit")
    return pd.DataFrame({"value": values, "estimated": fitted.estimated & isinstance(owner, Meter)}, copy=False), fitted


def _part(owner: Owner, channel: Channel, options: ReadOptions, now: datetime) -> Part:
    channel = (
        without_jumps(_until(channel, latest_plausible(owner, now)), options.jump)
        if isinstance(owner, Meter)
        else _possible(channel, owner, options)
    )
    samples, fitted = samples_for(owner, channel, options)
    shown = derive(owner, samples[:20_000]) if isinstance(owner, Meter) else samples
    report = ImportedSeries(
        id=owner.id,
        type="meter" if isinstance(owner, Meter) else "signal",
        column=channel.name,
        unit=owner.unit,
        first=samples.index[0],
        last=samples.index[-1],
        estimated=int(samples["estimated"].sum()),
        stamp=fitted.stamp,
        stamp_assumed=fitted.stamp_assumed,
        notes=fitted.notes,
        skipped=_omissions(fitted.skipped),
        preview=_points(shown["value"]),
    )
    return Part(owner, samples, report, fitted.edges, channel.unit, only_adds=options.replace is False)


def _until(channel: Channel, latest: datetime) -> Channel:
    """Drops the zeros with which portals pad the rest of today. Much use in the future means misread dates."""
    stop = int(np.searchsorted(channel.times, microseconds(pd.DatetimeIndex([latest]))[0], side="right"))
    if stop == len(channel.times):
        return channel
    if not stop or np.count_nonzero(channel.values[stop:]) > max(24, 0.1 * stop):
        raise Invalid(
            f"line {channel.lines[stop]} is dated {channel.series().index[stop]:%Y-%m-%d %H:%M} UTC, in the future; "
            "the order of day and month, or the time zone, may have been misread"
        )
    return channel.only(slice(stop), "in the future")


def _possible(channel: Channel, signal: Signal, options: ReadOptions) -> Channel:
    """Without the values that the signal cannot physically have."""
    unit = find_temperature_unit(options.unit or channel.unit or "") or signal.unit
    reason, outside = impossible(channel.values, signal.role, unit)
    if outside.any() and outside.all():
        raise Invalid(f"{channel.name!r} has no value for {signal.id!r}: each is {reason}")
    return channel.only(~outside, reason) if outside.any() else channel


def _unused(channel: Channel, could_be_meter: bool, reason: str) -> UnusedSeries:
    values = channel.series()
    return UnusedSeries(
        column=channel.name,
        suggested_id=re.sub(r"[^a-z0-9]+", "-", without_unit(channel.name))[:100].strip("-") or "main",
        reason=reason,
        could_be_meter=could_be_meter,
        **vars(guess(channel)),
        values=len(values),
        first=values.index[0],
        last=values.index[-1],
        preview=_points(values),
    )


def _points(values: pd.Series) -> list[PreviewValue]:
    return [PreviewValue(time=time, value=value) for time, value in values.iloc[:PREVIEW].items()]


def _omissions(skipped: Skipped) -> list[Omission]:
    return [Omission(reason=reason, count=count, lines=lines) for reason, (count, lines) in skipped.reasons.items()]
