"""The signals and sources that the configuration's calendars and weather stand for."""

from typing import TYPE_CHECKING

from app.errors import Invalid
from app.fields import validated
from app.signals.definition import SignalDefinition
from app.sources.points import PolledSource
from app.sources.source import Source
from app.sources.weather import ATTRIBUTION

if TYPE_CHECKING:
    from app.config import Config


def complete_sources(config: "Config") -> None:
    for name, calendar in config.calendars.items():
        site = config.sites.get(calendar.site)
        if not (timezone := site.timezone if site else calendar.timezone):
            raise Invalid(f"calendars.{name}.site: there is no site {calendar.site!r} in this file")
        signal = {"id": name, "site": calendar.site, "role": calendar.role}
        _add(config, f"calendars.{name}", signal, calendar.model_copy(update={"timezone": timezone}))
    for place, weather in config.weather.items():
        signal = {"id": f"{place}.weather", "site": place, "role": "temperature", "name": ATTRIBUTION, "unit": "°C"}
        _add(config, f"weather.{place}", signal, weather)
    for name, source in config.sources.items():
        if isinstance(source, PolledSource):
            _refuse_counting_twice(config, name, source)


def _add(config: "Config", entry: str, signal: dict[str, str], source: Source) -> None:
    id = signal["id"]
    if id in config.signals or id in config.sources or id in config.meters:
        raise Invalid(f"{entry} makes a signal and a source named {id!r}, and that name is taken")
    config.signals[id] = validated(SignalDefinition, signal)
    config.sources[id] = source.model_copy(update={"series": id})


def _refuse_counting_twice(config: "Config", name: str, source: PolledSource) -> None:
    for point in source.points:
        meter = config.meters.get(point.series)
        if meter and meter.kind == "energy" and source.every != meter.interval:
            raise Invalid(
                f"sources.{name}: each sample of {meter.id!r} would count as an amount used since the last. For a "
                'running total, give the meter kind = "counter"; for an amount an interval, set every to that interval'
            )
