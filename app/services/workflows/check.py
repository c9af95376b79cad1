"""What `meterwatch check` says about a configuration and its sources."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd
from sqlalchemy import Connection

from app.connectors.calendars.reading import titles
from app.connectors.calendars.source import CalendarSource
from app.connectors.sources.source import Source
from app.core.errors import Invalid, NotFound, UserError
from app.core.formats import counted, listed
from app.core.redaction import redact
from app.services.catalog.meters import select_meters
from app.services.catalog.sites import list_sites, require_same_days
from app.services.catalog.warnings import doubt_about_zone, what_it_measures
from app.services.context.config import Config, naming
from app.services.context.service import running_service
from app.services.groups.catalog import GroupDirectory, check_definition
from app.services.intake.sources.arrivals import UNKNOWN
from app.services.intake.sources.trial import TrialPull, try_source
from app.services.series.signals import list_signals, require_same_signal
from app.services.workflows.meters import require_same_meaning
from app.services.workflows.preparation import parents_first
from app.store.definitions.groups import GroupDefinition
from app.store.definitions.meters import Meter
from app.store.definitions.signals import Signal
from app.store.engine import OUTAGES, first_line

SHOWN_VALUES = 3
SHOWN_NAMES = 12
AT_ONCE = 8


@dataclass(frozen=True)
class Definitions:
    meters: dict[str, Meter]
    signals: dict[str, Signal]


@dataclass(frozen=True)
class SourceCheck:
    works: bool
    lines: list[str]
    fed: frozenset[str] = frozenset()


def check(config: Config, only: list[str], now: datetime, say: Callable[[str], None]) -> bool:
    """Says what the configuration holds, and tries its sources, or `only` these. Returns whether all of them work."""
    if unknown := sorted(set(only) - config.sources.keys()):
        raise NotFound(f"there is no source {unknown[0]!r}; the file has {_some(list(config.sources)) or 'none'}")
    defined = _definitions(config)
    for line in _about_the_file(config, defined, now):
        say(line)

    chosen = {name: source for name, source in config.sources.items() if name in only or not only}
    examined = []
    with ThreadPoolExecutor(AT_ONCE) as pool:
        tried = pool.map(lambda source: _examine(source, defined, now), chosen.values())
        for name, result in zip(chosen, tried, strict=True):
            examined.append(result)
            say(_about_a_source(config, name, result))

    all_work = all(result.works for result in examined)
    if chosen and all_work and not only and (unfed := _unfed(config, examined)):
        say(f"\nNo values came for: {_some(unfed)}. That is right only if they are pushed, imported or seldom logged.")
    return all_work


def _about_the_file(config: Config, defined: Definitions, now: datetime) -> Iterator[str]:
    """What the file defines, and what in it is valid but probably not meant."""
    sections: dict[str, Sized] = {
        "site": config.sites,
        "meter": config.meters,
        "signal": config.signals,
        "source": config.sources,
    }
    counts = [counted(len(entries), noun) for noun, entries in sections.items()]
    yield f"The configuration is valid: {', '.join(counts)}."
    for id, site in config.sites.items():
        if doubt := doubt_about_zone(site, now):
            yield f"sites.{id}.timezone: {doubt}"
    yield from _namesakes(config)
    yield from _unclear_meters(config, defined)


def _about_a_source(config: Config, name: str, result: SourceCheck) -> str:
    state = "ok" if result.works else "FAILED"
    headline = f"{name} ({config.sources[name].type}): {state}, {result.lines[0]}"
    lines = [redact(line, config.secrets()) for line in (headline, *result.lines[1:])]
    # A source's text reaches a terminal here, which would obey its control characters.
    printable = ["".join(letter if letter.isprintable() else "?" for letter in line) for line in lines]
    return "\n" + "\n  ".join(printable)


def _unfed(config: Config, examined: list[SourceCheck]) -> list[str]:
    """The file's meters and signals for which no source gave a value."""
    fed = frozenset().union(*(result.fed for result in examined))
    meters = [id for id, meter in config.meters.items() if not meter.retired]
    return [id for id in (*meters, *config.signals) if id not in fed]


def _definitions(config: Config) -> Definitions:
    """The file's, and those made through the API where the service is running."""
    zones: dict[str, str] = {}
    defined = Definitions({}, {})
    groups: dict[str, GroupDefinition] = {}
    refusal = None
    with suppress(UserError, *OUTAGES), running_service() as service, service.engine.connect() as db:
        zones = {site.id: site.timezone for site in list_sites(db)}
        defined = Definitions({m.id: m for m in select_meters(db)}, {s.id: s for s in list_signals(db)})
        zones |= {id: site.timezone for id, site in config.sites.items()}
        groups |= GroupDirectory(db).definitions
        refusal = _refusal_of_signals(db, config, defined, zones)
    if refusal:
        raise refusal
    zones |= {id: site.timezone for id, site in config.sites.items()}

    def as_stored(entry: str, site: str) -> dict[str, object]:
        if site not in zones:
            raise Invalid(f"{entry}.site: there is no site {site!r}")
        return {"key": 0, "timezone": zones[site], "from_file": True}

    # What the next start would refuse is better learned while the service is still up.
    for id, site in config.sites.items():
        with naming(f"sites.{id}"):
            require_same_days([each for each in defined.meters.values() if each.site == id], site.timezone, True)
    for id, meter in config.meters.items():
        if (before := defined.meters.get(id)) and before.last_reading_at:
            with naming(f"meters.{id}"):
                require_same_meaning(before, meter, zones.get(meter.site, before.timezone), True)
        if meter.parent and meter.parent not in config.meters.keys() | defined.meters.keys():
            raise Invalid(f"meters.{id}.parent: there is no meter {meter.parent!r}")
        defined.meters[id] = Meter.model_validate(dict(meter) | as_stored(f"meters.{id}", meter.site))
    for id, signal in config.signals.items():
        defined.signals[id] = Signal.model_validate(dict(signal) | as_stored(f"signals.{id}", signal.site))
    parents_first(config)
    for id in sorted(defined.meters.keys() & defined.signals.keys()):
        entry, other = (f"meters.{id}", "signal") if id in config.meters else (f"signals.{id}", "meter")
        raise Invalid(f"{entry}.id: {id!r} is a {other}'s id, and sources could not tell the two apart")
    groups |= config.groups
    for id in config.groups:
        with naming(f"groups.{id}"):
            check_definition(id, groups, defined.meters, zones)
    return defined


def _refusal_of_signals(db: Connection, config: Config, stored: Definitions, zones: dict[str, str]) -> Invalid | None:
    """The error with which the next start would refuse a signal whose entry changes what its values mean."""
    try:
        for id, signal in config.signals.items():
            if before := stored.signals.get(id):
                # A site's own new zone is applied before its signals are compared.
                before = before.model_copy(update={"timezone": zones[before.site]})
                with naming(f"signals.{id}"):
                    require_same_signal(db, before, signal, zones.get(signal.site, before.timezone), True)
    except Invalid as error:
        return error
    return None


def _namesakes(config: Config) -> Iterator[str]:
    """A warning for each name that several sites have, or several meters of one site."""
    entries: dict[tuple[str | None, str], list[str]] = defaultdict(list)
    for id, site in config.sites.items():
        entries[None, (site.name or id).casefold()].append(f"sites.{id}")
    for id, meter in config.meters.items():
        if not meter.retired:
            entries[meter.site, (meter.name or id).casefold()].append(f"meters.{id}")
    for alike in entries.values():
        if len(alike) > 1:
            yield f"{listed(alike)} have the same name, so lists and alerts cannot tell them apart."


def _unclear_meters(config: Config, defined: Definitions) -> Iterator[str]:
    for id, meter in config.meters.items():
        if not (meter.tariff or meter.retired) and defined.meters[id].measures_is_open:
            yield f"meters.{id}.{what_it_measures(defined.meters[id])}"


def _examine(source: Source, defined: Definitions, now: datetime) -> SourceCheck:
    try:
        if isinstance(source, CalendarSource) and not source.hours:
            return SourceCheck(True, list(_calendar_lines(source, now)), frozenset([source.series]))
        trial = try_source(source, defined.meters, defined.signals, now)
    except Exception as error:  # a driver may raise anything, and the other sources are still to be tried
        return SourceCheck(
            False, [str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {first_line(error)}"]
        )
    works = bool(trial.received) or not trial.refusals.counts
    return SourceCheck(works, list(_trial_lines(trial, defined, now)), frozenset(trial.received))


def _trial_lines(trial: TrialPull, defined: Definitions, now: datetime) -> Iterator[str]:
    yield ("" if trial.complete else "stopped after ") + (
        counted(trial.rows, "row") if trial.rows else "but no rows came"
    )
    for id, stored in trial.stored.items():
        owner = defined.meters.get(id) or defined.signals[id]
        zones = f", the mean of {counted(trial.zones[id], 'zone')}" if id in trial.zones else ""
        what = f"{owner.kind} in {owner.unit}" if isinstance(owner, Meter) else owner.role + zones
        if stored.empty:
            yield f"{id} ({what}): readings begin once more samples like this have come"
            yield from _values(trial.received[id].tail(1), owner.timezone)
            continue
        yield f"{id} ({what}): {counted(len(stored), 'value')}, the last at {_local(stored.index[-1], owner.timezone)}"
        # A plan reaches years back, and is best judged by what comes next.
        ahead = stored[stored.index >= now] if isinstance(owner, Signal) else stored[:0]
        yield from _values((ahead if len(ahead) else stored).head(SHOWN_VALUES), owner.timezone)
    for reason, count in trial.refusals.counts.most_common(SHOWN_NAMES):
        names = f": {_some(sorted(trial.refusals.unknown))}" if reason == UNKNOWN else ""
        yield f"{counted(count, 'row')} left out: {reason}{names}"
    yield from (f"  such as: {example}" for example in trial.refusals.examples)
    yield from _mappings(trial, defined)


def _mappings(trial: TrialPull, defined: Definitions) -> Iterator[str]:
    """Where a source's name looks like an id that got nothing, or no name is an id at all, how to join the two."""
    names = sorted(trial.refusals.unknown - defined.meters.keys())
    unfed = (defined.meters.keys() | defined.signals.keys()) - trial.received.keys()
    alike = {name: id for name in names if (id := name.strip().lower()) in unfed}
    pairs = list(alike.items())[:SHOWN_NAMES] or ([] if trial.received else [(name, "ID") for name in names[:1]])
    if pairs:
        table = ", ".join(f'{json.dumps(name, ensure_ascii=False)} = "{id}"' for name, id in pairs)
        yield f"to map names to ids, give the source: series = {{ {table} }}"


def _calendar_lines(source: CalendarSource, now: datetime) -> Iterator[str]:
    plan, timezone = source.plan(now), source.timezone or "UTC"
    yield f"{counted(len(plan.events), 'event')} taken as {'closed' if source.role == 'closed' else 'scheduled'}"
    if plan.events:
        yield f"taken: {_some(list(titles(plan.events)))}"
    if plan.left_out:
        yield f"left out: {_some(list(titles(plan.left_out)))}"
    coming = [event for event in plan.events if event.end > now]
    yield "next:" if coming else "none is still to come"
    for event in coming[:SHOWN_VALUES]:
        yield f"  {_local(event.start, timezone)} to {_local(event.end, timezone)}  {event.title}"


def _values(values: pd.Series, timezone: str) -> list[str]:
    return [f"  {_local(time, timezone)}  {round(value, 4):.12g}" for time, value in values.items()]


def _local(time: datetime, timezone: str) -> str:
    return f"{time.astimezone(ZoneInfo(timezone)):%a %Y-%m-%d %H:%M %Z}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:SHOWN_NAMES]) + (f" and {len(names) - SHOWN_NAMES:,} more" if names[SHOWN_NAMES:] else "")
