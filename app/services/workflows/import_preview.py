"""How an export would be stored at a site, worked out before any meter is made for it; and then storing it so."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any, get_args

import numpy as np
import pandas as pd
from sqlalchemy import select

from app.analysis.measures import is_only_assumed, plain_measures, possible_measures
from app.analysis.signals import Role
from app.core.durations import iso_duration
from app.core.errors import Invalid, TooLarge, UserError
from app.core.fields import validated
from app.core.units import find_temperature_unit, find_unit
from app.ingest.exports.channel import Channel, Export
from app.ingest.exports.fitting.bills import are_bills
from app.ingest.exports.fitting.choosing import could_be_meters
from app.ingest.exports.fitting.guessing import guess
from app.ingest.exports.header_units import without_unit
from app.ingest.exports.options import ReadOptions
from app.ingest.exports.vocabulary import GENERIC, plain
from app.ingest.questions import Question, Unsettled
from app.ingest.request import OF_ONE_SERIES, Destination, IncomingFile
from app.services.access.roles import Caller
from app.services.catalog.ids import id_from
from app.services.catalog.sites import get_site
from app.services.context.service import Service
from app.services.intake.imports.importing import Importer, owners_of, run_import
from app.services.intake.imports.planning import Owner
from app.services.intake.imports.preparing import OpenFile
from app.services.intake.imports.schemas import Import, ImportedSeries
from app.services.series.readings import derive
from app.services.series.signals import create_signal, delete_signal
from app.services.workflows.import_submeters import COMPARED, MOST_COMPARED, seeming_parents
from app.services.workflows.meters import create_meter, delete_meter, edit_meter
from app.store.definitions.meters import Meter, MeterDefinition
from app.store.definitions.signals import Signal, SignalDefinition
from app.store.definitions.sites import Site
from app.store.reach import limited_to
from app.store.tables.groups import groups
from app.store.tables.meters import meters
from app.store.tables.signals import signals

MOST_SERIES = 500
MOST_SKETCHES = 12
MOST_OFFERS = 10_000
SKETCHED = timedelta(days=14)
NEW_METER, LEFT_OUT, UNDECIDED, EXISTING = "meter", "nothing", "undecided", "id:"
SAID_OF_A_SERIES = ("use", "name", "kind", "unit", "interval", "measures", "parent", "file_unit", "file_kind")
HOTTEST_CELSIUS = 42
_TEMPERATURE = {"temperature", "temp", "oat"}
_OUTSIDE = {"outside", "outdoor", "external", "ambient", "weather", "oa", "oat"}


@dataclass
class PreviewedSeries:
    """A series of the file, and what is to become of it."""

    channel: Channel
    use: str
    """`NEW_METER`, `LEFT_OUT`, `UNDECIDED`, the role of a new signal, or `EXISTING` and an id."""
    choices: dict[str, str]
    """What the form shows: the person's word, or else the file's."""
    definition: MeterDefinition | SignalDefinition | None = None
    owner: Owner | None = None
    read: ImportedSeries | None = None
    overwrites: int = 0
    recent: pd.Series | None = None
    """The last readings, to draw."""
    compared: pd.Series | None = None
    """Those of the last weeks, to tell which meter includes which."""
    seems_part_of: "PreviewedSeries | None" = None
    problem: str | None = None
    """Why it cannot be stored yet."""
    asks: Question | None = None
    """What only this series leaves open."""

    @property
    def answers(self) -> dict[str, str]:
        """The options that the person has given for this series alone."""
        return {option: said for option in OF_ONE_SERIES if (said := self.choices.get(f"file_{option}"))}

    @property
    def may_measure(self) -> tuple[str, ...]:
        return possible_measures(self.choices["unit"]) if find_unit(self.choices["unit"]) else ()

    @property
    def could_be_gas(self) -> bool:
        """Whether it is to be a new meter that would be taken for electricity on no evidence."""
        is_new = self.use == NEW_METER and bool(self.may_measure) and self.choices["measures"] not in self.may_measure
        return is_new and is_only_assumed(self.choices["unit"], self.choices["name"])

    @property
    def stamp_is_unsaid(self) -> bool:
        """Whether a new meter's times are only assumed to be starts. Nothing in the values would show a mistake."""
        is_new = isinstance(self.definition, MeterDefinition) and self.definition.kind != "counter"
        channel = self.channel
        return is_new and not (channel.stamp or channel.end_evidence or channel.on_change or are_bills(channel))


@dataclass
class ImportPreview:
    service: Service
    caller: Caller
    incoming: IncomingFile
    site: Site
    owners: list[Owner]
    taken: set[str]
    """The ids of all meters, signals and groups."""
    measures: str = ""
    """The person's word on all the series that `could_be_gas`."""
    export: Export | None = None
    problem: str | None = None
    """Why the file cannot be read, where no answer would help."""
    questions: dict[str, Question] = field(default_factory=dict)
    """By the option that answers each."""
    series: list[PreviewedSeries] = field(default_factory=list)

    @property
    def may_add(self) -> bool:
        return self.caller.may("admin")

    @property
    def used(self) -> list[PreviewedSeries]:
        return [series for series in self.series if series.use != LEFT_OUT]

    @property
    def is_settled(self) -> bool:
        return bool(self.used) and not any(series.problem for series in self.used)

    @property
    def assumes_stamp(self) -> bool:
        return not self.incoming.options.stamp and any(series.stamp_is_unsaid for series in self.used)

    def offered(self, series: PreviewedSeries) -> list[Owner]:
        """What it may be added to. Of a large site, only the one that it matches."""
        few = len(self.owners) * len(self.series) <= MOST_OFFERS
        return [owner for owner in self.owners if few or EXISTING + owner.id == series.use]

    def work_out(self, said: Mapping[str, Mapping[str, str]]) -> None:
        """Reads the file and fits each series. `said` has the person's word on each, by its name."""
        file = OpenFile(self.service, self.incoming.open(), self.site.timezone)
        try:
            file.prepare(self.incoming, [])
        except Unsettled as unsettled:
            self.questions[unsettled.question.option] = unsettled.question
            return
        except Invalid as error:
            self.problem = str(error)
            return
        self.export = file.read(self.incoming.options)
        channels = [channel for channel in self.export.channels if len(channel.times)]
        if len(channels) > MOST_SERIES:
            raise TooLarge(f"the file has more than {MOST_SERIES} series; use `meterwatch import` for it")
        meters = set(could_be_meters(self.export))
        for channel in channels:
            own = said.get(channel.name.strip(), {})
            use = own.get("use") or self._likely_use(channel, channel in meters)
            series = PreviewedSeries(channel, use, _suggestions(channel, len(meters)) | dict(own))
            try:
                if use != LEFT_OUT:
                    self._fit(series, file)
            except Unsettled as unsettled:
                series.problem = "it waits for an answer above"
                if unsettled.question.option in OF_ONE_SERIES:
                    series.asks = unsettled.question
                else:
                    self.questions.setdefault(unsettled.question.option, unsettled.question)
            except UserError as error:
                series.problem = str(error)
            self.series.append(series)
        self._find_submeters()

    def possible_parents(self, series: PreviewedSeries) -> dict[str, Meter]:
        """The meters that a new one may be a submeter of, by the value that chooses each. Of many, the likely one."""
        others = self.used if len(self.series) ** 2 <= MOST_OFFERS else filter(None, [series.seems_part_of])
        in_file = [each for each in others if each is not series and each.owner]
        offered = {f"column:{each.channel.name}": each.owner for each in in_file}
        taken = {each.owner.id for each in in_file if each.owner}
        offered |= {EXISTING + owner.id: owner for owner in self.offered(series) if owner.id not in taken}
        return {value: owner for value, owner in offered.items() if isinstance(owner, Meter) and not owner.retired}

    def namesake(self, series: PreviewedSeries) -> bool:
        """Whether a new meter would share its name with another of the site."""
        others = [*self.owners, *(each.owner for each in self.used if each.definition and each is not series)]
        names = (each.label.casefold() for each in others if isinstance(each, Meter) and not each.retired)
        return series.use == NEW_METER and series.choices["name"].casefold() in names

    def _find_submeters(self) -> None:
        recent = {
            each.channel.name: (each.owner, each.compared)
            for each in self.used
            if isinstance(each.owner, Meter) and each.compared is not None
        }
        parents, by_column = seeming_parents(recent), {each.channel.name: each for each in self.used}
        for series in self.used:
            series.seems_part_of = by_column.get(parents.get(series.channel.name) or "")
            # Only asked, since separate buildings can move alike too, and a wrong guess would leave one uncounted.
            main = series.seems_part_of and series.seems_part_of.owner
            if main and series.definition and not series.choices["parent"]:
                series.problem = f"it may be part of {main.label}; say below whether it is a submeter"

    def store(self) -> Import:
        """Makes the new meters and signals, and imports the file. If it is refused, they are taken away again."""
        service, made = self.service, list[Owner]()
        with service.engine.begin() as db:
            for definition in filter(None, (series.definition for series in self.used)):
                if isinstance(definition, MeterDefinition):
                    made.append(create_meter(db, definition, service.now()))
                else:
                    made.append(create_signal(db, definition))
            for series in self.used:
                parent = (
                    self.possible_parents(series).get(series.choices["parent"]) if series.choices["parent"] else None
                )
                if isinstance(series.definition, MeterDefinition) and parent:
                    edit_meter(db, series.definition.id, {"parent": parent.id}, service.now())
        columns = {series.channel.name: series.owner.id for series in self.used if series.owner}
        to = Destination(site=self.site.id, columns=columns, by_name=False)
        answers = {pairs: self._answers(option) for option, pairs in OF_ONE_SERIES.items()}
        incoming = replace(self.incoming, to=to, options=self.incoming.options.model_copy(update=answers))
        try:
            return run_import(service, incoming, Importer(self.caller.name))
        except UserError:
            with service.engine.begin() as db:
                for owner in made:
                    if isinstance(owner, Meter):
                        delete_meter(db, owner.id, service.now(), even_in_use=True)
                    else:
                        delete_signal(db, owner, service.now())
            raise

    def _answers(self, option: str) -> list[str]:
        return [f"{one.owner.id}={one.answers[option]}" for one in self.used if one.owner and option in one.answers]

    def _likely_use(self, channel: Channel, could_be_meter: bool) -> str:
        names = {name for each in (channel.name, *channel.aliases) for name in (plain(each), without_unit(each))} - {""}
        alike = [owner for owner in self.owners if names & {plain(owner.id), plain(owner.name or "")}]
        if len(alike) == 1 and not channel.part_of:
            return EXISTING + alike[0].id
        if np.ptp(channel.values) and any(_are_twins(channel, other.channel) for other in self.used):
            return LEFT_OUT
        if role := _likely_role(channel):
            return role if self.may_add else LEFT_OUT
        if not could_be_meter:
            return LEFT_OUT
        # Next month's export and another building's look alike, and one must not double a meter or overwrite one.
        is_doubtful = _is_nameless(channel) and any(isinstance(owner, Meter) for owner in self.owners)
        return UNDECIDED if is_doubtful or not self.may_add else NEW_METER

    def _fit(self, series: PreviewedSeries, file: OpenFile) -> None:
        series.owner = owner = self._owner(series)
        if any(other.owner and other.owner.id == owner.id for other in self.series):
            raise Invalid(f"another column goes to {owner.label} already")
        to = Destination(series=owner.id, column=series.channel.name)
        options = validated(ReadOptions, self.incoming.options.model_dump() | series.answers)
        (part,), _ = file.prepare(replace(self.incoming, to=to, options=options), [owner])
        series.read, series.overwrites = part.report, part.overwrites
        drawn = sum(other.compared is not None for other in self.series)
        if isinstance(owner, Meter) and drawn < MOST_COMPARED:
            values = derive(owner, part.samples[part.samples.index >= part.report.last - COMPARED])["value"]
            series.compared = values
            series.recent = values[values.index >= part.report.last - SKETCHED] if drawn < MOST_SKETCHES else None

    def _owner(self, series: PreviewedSeries) -> Owner:
        """The meter or signal that the series goes to. One that is yet to be made stands in, without a key."""
        if series.use.startswith(EXISTING):
            if owner := next((each for each in self.owners if EXISTING + each.id == series.use), None):
                return owner
            raise Invalid("that meter or signal is no longer at this site")
        if not self.may_add:
            raise Invalid("choose which meter this is, or leave it out; only an administrator can add a new one")
        if series.use == UNDECIDED:
            raise Invalid("the file does not say which meter this is; choose one below, or a new one")
        choices = series.choices
        id = id_from(choices["name"], self.taken, series.use)
        self.taken.add(id)
        named: dict[str, Any] = {"id": id, "site": self.site.id, "name": choices["name"]}
        unsaved: dict[str, Any] = {"key": 0, "timezone": self.site.timezone, "from_file": False}
        if series.use == NEW_METER:
            series.definition = validated(MeterDefinition, named | self._described(series))
            return Meter(**dict(series.definition), **unsaved)
        is_unsaid = series.use == "temperature" and not choices["unit"]
        if is_unsaid and np.quantile(series.channel.values, 0.9) > HOTTEST_CELSIUS:
            raise Invalid("the file gives no unit, and these values are too high for °C; fill in °F below")
        series.definition = validated(SignalDefinition, named | {"role": series.use, "unit": choices["unit"] or None})
        return Signal(**dict(series.definition), **unsaved)

    def _described(self, series: PreviewedSeries) -> dict[str, str]:
        """What a new meter is, as far as the file and the person have said."""
        choices = series.choices
        if not choices["kind"] and choices["unit"]:
            choices["kind"] = guess(replace(series.channel, unit=choices["unit"])).kind or ""
        if missing := [name for name in ("unit", "kind", "interval") if not choices[name]]:
            raise Invalid(f"the file does not give the {missing[0]} of this series; fill it in below")
        described = {name: choices[name] for name in ("unit", "kind", "interval")}
        if choices["measures"] in series.may_measure:
            described["measures"] = choices["measures"]
        elif series.could_be_gas:
            if self.measures not in series.may_measure:
                raise Invalid("say above what it measures, which decides its tariff")
            described["measures"] = self.measures
        elif series.may_measure and not plain_measures(choices["unit"], choices["name"]):
            raise Invalid("the file does not say what this meter measures, which decides its tariff; choose below")
        if stamp := self.incoming.options.stamp:  # what was said of its first file holds for those that follow
            described["stamp"] = stamp
        return described


def preview_import(
    service: Service, caller: Caller, incoming: IncomingFile, said: Mapping[str, Mapping[str, str]], measures: str = ""
) -> ImportPreview:
    """Stores nothing. The file goes to a site, and may be opened several times."""
    with service.engine.connect() as db:
        site_id, _, owners = owners_of(db, incoming.to)
        site = get_site(db, site_id)
        with limited_to(None):
            taken = {id for table in (meters, signals, groups) for id in db.scalars(select(table.c.id))}
    preview = ImportPreview(service, caller, incoming, site, owners, taken, measures)
    preview.work_out(said)
    return preview


def _likely_role(channel: Channel) -> str | None:
    words = set(without_unit(channel.name).split())
    if words & _TEMPERATURE or (channel.unit and find_temperature_unit(channel.unit)):
        return "temperature" if words & _OUTSIDE or words <= _TEMPERATURE else "sensor"
    return next((role for role in get_args(Role) if role in words), None)


def _are_twins(one: Channel, other: Channel) -> bool:
    """Whether they are one point that is logged twice, which must not become two meters."""
    return np.array_equal(one.values[:1000], other.values[:1000]) and np.array_equal(one.times, other.times)


def _is_nameless(channel: Channel) -> bool:
    """Whether it only says `value` or `kWh`, which makes a poor name for a meter."""
    return GENERIC.are_all_of(channel.stem or without_unit(channel.name))


def _suggestions(channel: Channel, meters: int) -> dict[str, str]:
    guessed = guess(channel)
    name = re.sub(r"\s*[(\[][^()\[\]]*[)\]]$", "", channel.name)
    name = name if plain(name) == without_unit(channel.name) else without_unit(channel.name)
    if _is_nameless(channel) and meters == 1:
        name = "Main meter"
    return {
        "name": (name[:1].upper() + name[1:] or channel.name)[:200],
        "kind": guessed.kind or "",
        "unit": guessed.unit or channel.unit or "",
        "interval": iso_duration(guessed.interval) if guessed.interval else "",
        "measures": "",
        "parent": "",
    }
