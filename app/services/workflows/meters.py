"""Defining, changing and deleting meters."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from pydantic_core import to_jsonable_python
from sqlalchemy import Connection

from app.analysis.measures import as_submeter, possible_measures
from app.core import units
from app.core.errors import Conflict, Invalid
from app.core.patches import patched
from app.services.access.tokens import forget_series
from app.services.catalog.family import lock_family
from app.services.catalog.meters import (
    find_meter,
    get_meter,
    lock_definitions,
    remove_meter,
    set_factor_periods,
    write_meter,
)
from app.services.catalog.reissues import reissue_today
from app.services.catalog.sites import find_site, get_site
from app.services.catalog.states import create_state, has_data, lock_meters
from app.services.catalog.tariffs import meter_with_past_prices, reprice_incidents
from app.services.incidents.forgetting import move_incidents
from app.services.incidents.ledger import close_all
from app.services.intake.imports.pieces import rescale_pieces
from app.services.intake.imports.seams import forget_edges
from app.services.jobs.fence import hold_off
from app.services.jobs.queue import announce
from app.services.series.readings import TICK, delete_readings, store_samples, stored_samples
from app.services.series.signals import signals_by_id
from app.services.workflows.forgetting import forget_runs, learn_again
from app.store.definitions.factors import FactorPeriod
from app.store.definitions.meters import Meter, MeterDefinition
from app.store.definitions.rows import require_editable
from app.store.tables.imports import import_edges

# Stored readings mean what these said when they were stored.
FIXED_BY_READINGS = ("kind", "unit", "interval", "stamp")
# A person may fill these in for a meter from the file, where its entry leaves them out.
MAY_BE_LEFT_OPEN = ("name", "location", "measures")

StoredValues = Literal["keep", "convert"]
"""What a correction of a meter's meaning does to its values: keeps their numbers, or converts them to the new unit."""


def create_meter(db: Connection, definition: MeterDefinition, now: datetime) -> Meter:
    lock_definitions(db)
    if find_meter(db, definition.id):
        raise Conflict(f"there is already a meter {definition.id!r}", field="id")
    return _save(db, definition, {"from_file": False, "stamp_is_set": "stamp" in definition.model_fields_set}, now)


def define_from_file(db: Connection, entry: MeterDefinition, before: Meter | None, now: datetime) -> None:
    """Brings a meter in line with its entry, keeping what a person has filled in where the entry says nothing."""
    left_open = [name for name in MAY_BE_LEFT_OPEN if getattr(entry, name) is None]
    origin = {"from_file": True, "stamp_is_set": "stamp" in entry.model_fields_set, "left_open": left_open}
    if before:
        filled = {name: getattr(before.definition, name) for name in left_open if name in before.left_open}
        if filled.get("measures") not in possible_measures(entry.unit):
            filled.pop("measures", None)
        entry = entry.model_copy(update=filled)
        was = {"from_file": before.from_file, "stamp_is_set": before.stamp_is_set, "left_open": list(before.left_open)}
        to_store = entry
        if entry.tariff:
            to_store, _ = meter_with_past_prices(entry, before, get_site(db, before.site), now, from_file=True)
        if was == origin and dict(before.definition) == dict(to_store):
            return
    _save(db, entry, origin, now)


def edit_meter(
    db: Connection, id: str, patch: Mapping[str, Any], now: datetime, stored: StoredValues | None = None
) -> Meter:
    """Applies a merge patch. One that changes what the readings mean is refused, unless `stored` says what to do."""
    lock_definitions(db)
    meter = get_meter(db, id)
    if meter.from_file and (closed := sorted(patch.keys() - {"id", *meter.left_open})):
        cause = f"is set in the configuration file, which defines the meter {id!r}; change it there and restart"
        raise Conflict(cause, field=closed[0][:100])
    definition = patched(MeterDefinition, meter.definition, patch)
    if meter.tariff and "tariff" not in patch:
        # It keeps its currency, and a price that was per the old unit still is.
        old_unit = units.amount_unit(meter.unit, meter.kind) if stored == "convert" else None
        kept = {"currency": meter.tariff.currency, "per": meter.tariff.per or old_unit}
        definition = definition.model_copy(update={"tariff": meter.tariff.model_copy(update=kept)})
    origin = {"from_file": meter.from_file, "stamp_is_set": bool(patch.get("stamp", meter.stamp_is_set))}
    return _save(db, definition, origin, now, stored)


def forget_own_prices(db: Connection, id: str, now: datetime) -> None:
    """Has the site's tariff price the past too, for a meter whose own tariff has been removed."""
    lock_definitions(db)
    before = get_meter(db, id)
    write_meter(db, before.definition, {"from_file": before.from_file, "removed_prices": None})
    site = get_site(db, before.site)
    announce(db, "meter", [id], now)
    reprice_incidents(db, [(before, get_meter(db, id))], (site, site), now)


def delete_meter(db: Connection, id: str, now: datetime, *, even_in_use: bool = False) -> None:
    """Deletes a meter with all that is stored for it. Its submeters stay, with no parent."""
    meter = hold_meter(db, id)
    require_editable("meter", meter)
    if not (meter.retired or even_in_use):
        raise Conflict(f"deleting {meter.id!r} also deletes all its readings, so it must be retired first")
    close_all(db, meter, now)  # which calls off its alerts that are still to be sent
    remove_meter(db, meter.key)
    delete_readings(db, meter, now)
    forget_series(db, meter.id)


def hold_meter(db: Connection, id: str) -> Meter:
    """Waits for the meter's jobs and for whoever is storing for it, and keeps them all away until the commit.

    Whatever rewrites many of a meter's tables does so in an order of its own, and would otherwise deadlock with them.
    """
    lock_definitions(db)
    meter = get_meter(db, id)
    hold_off(db, ("meter", "unjudged", "history", "forecasts"), id)
    lock_family(db, meter)
    lock_meters(db, [meter.key])
    return get_meter(db, id)


def end_of_the_past(meter: Meter, now: datetime) -> datetime:
    """Now or, where a logger's clock runs ahead, the time just after the meter's newest reading."""
    if meter.last_reading_at is None:
        return now
    newest_stamp = meter.last_reading_at
    if meter.stamp == "end" or meter.kind == "counter":
        newest_stamp += meter.interval
    return max(now, newest_stamp + TICK)


def changes_of_meaning(before: Meter, definition: MeterDefinition, timezone: str) -> list[str]:
    """The fields whose change would alter what stored readings mean. `timezone` is that of the definition's site."""
    changed = [name for name in FIXED_BY_READINGS if getattr(before, name) != getattr(definition, name)]
    return changed + ["site"] * (timezone != before.timezone)


def require_same_meaning(before: Meter, definition: MeterDefinition, timezone: str, from_file: bool) -> None:
    """Refuses a definition that would change what a meter's stored readings mean. Call it for a meter that has data."""
    if not (changed := changes_of_meaning(before, definition, timezone)):
        return
    remedy = "add ?stored=keep to keep their numbers under the new meaning, or ?stored=convert for a new unit"
    if from_file:
        remedy = (
            "give the entry a new id, which retires the old meter with its readings; or start once without the entry, "
            "correct the meter on its page, and put the corrected entry back"
        )
    cause = "changing it would change what the stored readings mean"
    raise Conflict(f"{cause}; {remedy}", field=changed[0], on_page=cause)


def conversion(before: Meter, definition: MeterDefinition) -> float:
    """What to multiply the stored values by, so that they say the same in the new unit."""
    if before.kind != definition.kind:
        raise Invalid("the stored values can be converted to another unit only while they stay the same sort of value")
    return units.factor(before.unit, definition.unit)


def _save(
    db: Connection,
    definition: MeterDefinition,
    origin: Mapping[str, Any],
    now: datetime,
    stored: StoredValues | None = None,
) -> Meter:
    """`origin` are the columns that say where the definition came from, and what it left unsaid."""
    lock_definitions(db)
    timezone = _check_references(db, definition)
    if definition.parent and not definition.measures:
        above = get_meter(db, definition.parent).measures
        inherited = as_submeter(definition.unit, definition.name or definition.id, above)
        definition = definition.model_copy(update={"measures": inherited})
    before = find_meter(db, definition.id)
    site = get_site(db, (before or definition).site)
    definition, removed = meter_with_past_prices(definition, before, site, now, bool(origin.get("from_file")))
    origin = {**origin, "removed_prices": to_jsonable_python(removed) or None}
    if not before:
        create_state(db, write_meter(db, definition, origin))
        return get_meter(db, definition.id)
    if stored and changes_of_meaning(before, definition, timezone):
        _reinterpret(db, hold_meter(db, before.id), definition, origin, now, stored)
    elif has_data(db, before.key):
        require_same_meaning(before, definition, timezone, origin["from_file"])
        write_meter(db, definition, origin)
    else:
        forget_runs(db, before)
        write_meter(db, definition, origin)
    if before.factor != definition.factor:
        _keep_old_factor_for_the_past(db, get_meter(db, before.id), before.factor, now)
    meter = get_meter(db, definition.id)
    announce(db, "meter", [meter.id], now)
    reprice_incidents(db, [(before, meter)], (site, get_site(db, meter.site)), now)
    if before.site != meter.site:
        move_incidents(db, meter)
    if (before.forecast, before.site) != (meter.forecast, meter.site):
        reissue_today(db, [meter], now)
    return meter


def _keep_old_factor_for_the_past(db: Connection, meter: Meter, old: float, now: datetime) -> None:
    """A meter that holds nothing has no past, and its new factor is for whatever arrives."""
    past = FactorPeriod(factor=old, end=end_of_the_past(meter, now), made_at=now)
    set_factor_periods(db, meter.key, [*meter.factor_periods, past] if has_data(db, meter.key) else [])


def _reinterpret(
    db: Connection,
    before: Meter,
    definition: MeterDefinition,
    origin: Mapping[str, Any],
    now: datetime,
    stored: StoredValues,
) -> None:
    """Stores the meter's values anew, as if they had arrived under this definition."""
    samples = stored_samples(db, before)
    if stored == "convert":
        factor = conversion(before, definition)
        samples["value"] *= factor
        rescale_pieces(db, before, lambda _, values: values * factor)
    delete_readings(db, before, now)
    forget_edges(db, import_edges.c.meter == before.key)
    # The stored values carry the old factor, whatever the new one is.
    write_meter(db, definition.model_copy(update={"factor": before.factor}), origin)
    store_samples(db, [(before, samples)], now)
    write_meter(db, definition, origin)
    meter = get_meter(db, before.id)
    learn_again(db, meter, min(before.first_reading_at or now, meter.first_reading_at or now), now)


def _check_references(db: Connection, definition: MeterDefinition) -> str:
    """Refuses a site or parent that does not exist, and an id that a signal has. Returns the site's time zone."""
    if not (site := find_site(db, definition.site)):
        raise Invalid(f"there is no site {definition.site!r}", field="site")
    if signals_by_id(db, [definition.id]):
        raise Conflict(f"{definition.id!r} is a signal's id, and sources could not tell the two apart", field="id")
    above = definition.parent
    while above is not None:
        if above == definition.id:
            raise Invalid("a meter cannot be a submeter of itself or of its own submeters", field="parent")
        if not (parent := find_meter(db, above)):
            raise Invalid(f"there is no meter {above!r}", field="parent")
        above = parent.parent
    return site.timezone
