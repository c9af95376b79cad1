"""The words with which set-up asks before it rewrites or destroys anything."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from app.core.formats import counted, listed
from app.services.workflows.consequences import Losses
from app.services.workflows.factors import FactorCorrection
from app.services.workflows.meters import StoredValues, changes_of_meaning, conversion
from app.store.definitions.meters import Meter, MeterDefinition
from app.store.definitions.sites import Site
from app.web.wording import amount, moment, period, unit_name

NAMES_SHOWN = 8
KINDS = {"power": "A mean rate", "energy": "The amount used", "counter": "A running total"}
STAMPS = {"start": "An interval’s start", "end": "An interval’s end"}
_LEARNT_AGAIN = "The forecasts of those days are made again, and their readings judged again. Notes and verdicts stay."


@dataclass(frozen=True)
class Confirmation:
    heading: str
    consequences: Sequence[str]
    button: str
    back: str
    """The path to go to without doing it."""
    destroys: bool = False


def _page_of(meter: Meter) -> str:
    return f"/setup/meters/{meter.id}"


def same_name(meter: Meter, other: Meter) -> Confirmation:
    return Confirmation("That name is taken", [_has_namesake(other)], "Use it anyway", _page_of(meter))


def _has_namesake(other: Meter) -> str:
    place = f", at {other.location}" if other.location else ""
    return f"The site already has a meter called {other.label}{place}. Lists and alerts would not tell the two apart."


def doubtful_site(namesake: Site | None, about_zone: str | None, back: str) -> Confirmation | None:
    """None where no other site has its name, and there is no doubt about its time zone."""
    warnings = [about_zone, "The zone cannot change once there are readings."] if about_zone else []
    if namesake:
        warnings.append(
            f"There is already a site called {namesake.label}. Lists and alerts would not tell the two apart."
        )
    title = "Do the clocks change there?" if about_zone else "That name is taken"
    return Confirmation(title, warnings, "Use it anyway", back) if warnings else None


def correction(
    meter: Meter, corrected: MeterDefinition, site: Site, stored: StoredValues, namesake: Meter | None
) -> Confirmation | None:
    """None where there is nothing to warn of. `site` is the corrected meter's."""
    sentences = list(_effects(meter, corrected, site, stored)) if meter.last_reading_at else []
    sentences += [_has_namesake(namesake)] if namesake else []
    return Confirmation(f"Correct {meter.label}?", sentences, "Correct it", _page_of(meter)) if sentences else None


def _effects(meter: Meter, corrected: MeterDefinition, site: Site, stored: StoredValues) -> Iterator[str]:
    changed = changes_of_meaning(meter, corrected, site.timezone)
    if site.id != meter.site:
        yield f"It moves to {site.label} with its readings and incidents, and follows that site’s calendar and tariff."
    if "site" in changed:
        yield f"Each reading stays at the same moment, and is shown in {site.timezone} in place of {meter.timezone}."
    if "unit" in changed:
        yield _effect_of_unit(meter, corrected, stored)
    if "kind" in changed:
        yield f"Each value that has come is read again as {KINDS[corrected.kind].lower()}."
    if "interval" in changed:
        yield f"The values that have come are kept, and brought onto one reading every {period(corrected.interval)}."
    if "stamp" in changed:
        direction = "earlier" if corrected.stamp == "end" else "later"
        yield f"Each time now marks {STAMPS[corrected.stamp].lower()}, so readings move one interval {direction}."
    if changed:
        yield _LEARNT_AGAIN
        yield "No value is deleted, so you can change this back."


def _effect_of_unit(meter: Meter, corrected: MeterDefinition, stored: StoredValues) -> str:
    value, unit = meter.last_value or 0, unit_name(corrected.unit)
    if stored == "convert":
        what, then = "The stored readings are converted", value * conversion(meter, corrected)
    else:
        what, then = "The stored readings keep their numbers", value
    example = f": the newest, {amount(value, meter.unit)}, becomes {amount(then, corrected.unit)}"
    return (
        f"{what}{example if meter.kind == corrected.kind else ''}. What arrives from now on is taken to be in {unit}."
    )


def new_factor(meter: Meter, correction: FactorCorrection, from_now_on: bool) -> Confirmation:
    start = moment(correction.start, meter.timezone) if correction.start else "the first one"
    end = moment(correction.end, meter.timezone) if correction.end else "now"
    factor = f"{correction.factor:g}"
    later = f"Later values are multiplied by {factor} too." if from_now_on else f"Later values keep {meter.factor:g}."
    sentences = [
        f"The readings from {start} to {end} are worked out again, with the factor {factor} in place of the one "
        f"that they had. {later}",
        _LEARNT_AGAIN,
        "You can undo this under “Earlier factors”.",
    ]
    return Confirmation(f"Rescale the readings of {meter.label}?", sentences, "Rescale them", _page_of(meter))


def meter_deletion(meter: Meter, losses: Losses) -> Confirmation:
    sentences = [f"This deletes {_stored(losses)}. It cannot be undone.", *_left_behind(losses)]
    if meter.source:
        sentences.append(f"The source {meter.source} is not changed, and will list this meter as unknown.")
    return Confirmation(f"Delete {meter.label}?", sentences, "Delete it for good", _page_of(meter), destroys=True)


def site_deletion(site: Site, losses: Losses) -> Confirmation:
    sentences = ["This deletes the site with its calendars, signals and imports. It cannot be undone."]
    if losses.meters:
        named = f"{counted(len(losses.meters), 'meter')} ({listed(losses.meters, NAMES_SHOWN)})"
        sentences.append(f"It also deletes {named}, with {_stored(losses)}. To keep a meter, move it first.")
    sentences += [*_left_behind(losses), "People and tokens that are limited to some sites lose this one."]
    return Confirmation(f"Delete {site.label}?", sentences, "Delete it for good", "/setup/tariff", destroys=True)


def _stored(losses: Losses) -> str:
    incidents = [counted(losses.incidents, "incident")] if losses.incidents else []
    return listed([counted(losses.readings, "reading"), *incidents, "all forecasts"])


def _left_behind(losses: Losses) -> Iterator[str]:
    if losses.submeters:
        yield f"These stay, and are no longer submeters: {listed(losses.submeters, NAMES_SHOWN)}."
    if losses.groups:
        yield f"These groups cannot be added up until you change them: {listed(losses.groups, NAMES_SHOWN)}."
