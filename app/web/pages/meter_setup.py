"""Set-up: a site's meters, and changing, correcting or deleting one."""

import re
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from fastapi import APIRouter, Response

from app.analysis.measures import plain_measures, possible_measures
from app.core.durations import iso_duration
from app.core.errors import Invalid
from app.core.fields import Id, validated
from app.core.patches import patched
from app.core.times import parse_time
from app.core.units import amount_unit
from app.services.catalog.meters import find_meter, get_meter, list_meters, meters_of_site
from app.services.catalog.names import meter_named, meters_sharing_a_name
from app.services.catalog.sites import get_site
from app.services.workflows.consequences import deletion_of_meter
from app.services.workflows.factors import FactorCorrection, correct_factor, replace_factor, undo_correction
from app.services.workflows.meters import StoredValues, delete_meter, edit_meter, forget_own_prices
from app.store.definitions.meters import Meter, MeterDefinition
from app.store.definitions.rows import require_editable
from app.web import confirmations, wording
from app.web.forms import Fields, Form, IdFilter, Number
from app.web.pages.setup import ask_first, choose_site, is_confirmed, site_in_view
from app.web.parameters.context import TheService
from app.web.parameters.guards import Admin
from app.web.rendering import Browser, TheBrowser

router = APIRouter(prefix="/setup/meters")

ROWS = 200
USUAL_MINUTES = (1, 5, 10, 15, 30, 60, 1440)
_OWN_PAGE = re.compile(r"/(?!/)[\w./?=&%+-]*", re.ASCII)


@router.get("")
def meters_of_a_site(
    service: TheService, _: Admin, browser: TheBrowser, site: IdFilter = None, after: IdFilter = None
) -> Response:
    with service.engine.connect() as db:
        sites, chosen = site_in_view(db, site)
        if not chosen:
            return choose_site(browser, sites)
        found = meters_of_site(db, chosen.id, after, ROWS + 1)
        namesakes = meters_sharing_a_name(db, chosen.id)
    more = found[ROWS - 1].id if len(found) > ROWS else None
    return browser.show(
        "setup/meters.html", sites=sites, site=chosen, meters=found[:ROWS], more=more, namesakes=namesakes
    )


@router.get("/{id}")
def meter_setup_page(service: TheService, _: Admin, browser: TheBrowser, id: Id) -> Response:
    with service.engine.connect() as db:
        meter = get_meter(db, id)
        sites, site = site_in_view(db, meter.site)
        others = [each for each in list_meters(db, site=meter.site) if each.id != id]
        if meter.parent and meter.parent not in {each.id for each in others}:
            others += filter(None, [find_meter(db, meter.parent)])
    intervals = sorted({meter.interval, *(timedelta(minutes=minutes) for minutes in USUAL_MINUTES)})
    return browser.show(
        "setup/meter.html",
        meter=meter,
        site=site,
        others=others,
        site_options=[(each.id, each.label) for each in sites],
        measures=list(_measures_options(meter)),
        kinds=confirmations.KINDS,
        stamps=confirmations.STAMPS,
        interval=iso_duration(meter.interval),
        intervals=[(iso_duration(each), wording.period(each)) for each in intervals],
        priced_per=_priced_per(meter),
        periods=sorted((each for each in meter.factor_periods if not each.undone), key=lambda each: each.made_at),
    )


def _measures_options(meter: Meter) -> Iterable[tuple[str, str]]:
    plain = plain_measures(meter.unit, meter.label)
    yield "", f"{plain.capitalize()} (inferred)" if plain else "Choose…"
    yield from ((each, each.capitalize()) for each in possible_measures(meter.unit))


def _priced_per(meter: Meter) -> str:
    """Nobody knows the price of a Wh, so a new price for a meter in W or MW is per kWh."""
    own_unit = amount_unit(meter.unit, meter.kind)
    if meter.tariff:
        return meter.tariff.per or own_unit
    return "kWh" if own_unit.endswith("Wh") else own_unit


def _back(browser: Browser, meter: Meter, done: str = "saved") -> Response:
    return browser.go(f"/setup/meters/{meter.id}", site=meter.site, done=done)


@router.post("/{id}")
def change_details(service: TheService, _: Admin, browser: TheBrowser, id: Id, form: Form) -> Response:
    with service.engine.begin() as db:
        meter = get_meter(db, id)
        patch = _details(form, meter)
        name = patch.get("name")
        if name != meter.name and not is_confirmed(form) and (other := meter_named(db, meter.site, name, but=id)):
            return ask_first(browser, form, get_site(db, meter.site), confirmations.same_name(meter, other))
        if edit_meter(db, id, patch, service.now()).removed_prices and form.prices_since() == "always":
            forget_own_prices(db, id, service.now())
    return _back(browser, meter)


def _details(form: Fields, meter: Meter) -> dict[str, Any]:
    if meter.from_file:
        return {name: form.text(name) or None for name in meter.left_open}
    patch: dict[str, Any] = {
        name: form.text(name) or None for name in ("name", "location", "measures", "parent", "sensitivity")
    }
    patch["retired"] = bool(form.text("retired"))
    tariff = {**form.given("price", "per"), "currency": form.text("currency").upper() or None}
    tariff["since"] = form.prices_since()
    patch["tariff"] = tariff if form.text("price") else None
    # Settings of its own that the API gave it are kept for as long as the box stays ticked.
    if bool(form.text("operations")) != bool(meter.operations):
        patch["operations"] = not meter.operations
    return patch


@router.post("/{id}/measures")
def say_what_it_measures(service: TheService, _: Admin, browser: TheBrowser, id: Id, form: Form) -> Response:
    """Answers the question that a page with the meter's costs asks, and goes back to that page."""
    with service.engine.begin() as db:
        edit_meter(db, id, {"measures": form.text("measures")}, service.now())
    back = form.text("back")
    return browser.go(back if _OWN_PAGE.fullmatch(back) else "/", site=None)


@router.post("/{id}/meaning")
def correct_meaning(service: TheService, _: Admin, browser: TheBrowser, id: Id, form: Form) -> Response:
    with service.engine.begin() as db:
        meter = get_meter(db, id)
        require_editable("meter", meter)
        patch = _meaning(form, meter)
        corrected = patched(MeterDefinition, meter.definition, patch)
        stored: StoredValues = (
            "convert" if form.text("stored") == "convert" and meter.unit != corrected.unit else "keep"
        )
        if not is_confirmed(form):
            to = get_site(db, corrected.site)
            namesake = meter_named(db, to.id, meter.label, but=id) if to.id != meter.site else None
            if asked := confirmations.correction(meter, corrected, to, stored, namesake):
                return ask_first(browser, form, get_site(db, meter.site), asked)
        meter = edit_meter(db, id, patch, service.now(), stored)
    return _back(browser, meter)


def _meaning(form: Fields, meter: Meter) -> dict[str, Any]:
    patch: dict[str, Any] = {**form.given("site", "kind", "unit", "interval", "stamp")}
    if patch.get("stamp") == meter.stamp:
        del patch["stamp"]  # or it would count as chosen, and outrank what a file says of its own times
    if "unit" in patch and meter.measures_is_set and meter.measures not in possible_measures(patch["unit"]):
        patch["measures"] = None
    return patch


@router.post("/{id}/factor")
def set_factor(service: TheService, caller: Admin, browser: TheBrowser, id: Id, form: Form) -> Response:
    holds, now = form.text("holds"), service.now()
    with service.engine.begin() as db:
        meter = get_meter(db, id)
        correction = _factor_correction(form, meter)
        if holds != "now" and meter.last_reading_at and not is_confirmed(form):
            asked = confirmations.new_factor(meter, correction, from_now_on=holds != "between")
            return ask_first(browser, form, get_site(db, meter.site), asked)
        if holds == "now":
            edit_meter(db, id, {"factor": correction.factor}, now)
        elif holds == "between":
            correct_factor(db, id, correction, caller.name, now)
        else:
            replace_factor(db, id, correction, caller.name, now)
    return _back(browser, meter)


def _factor_correction(form: Fields, meter: Meter) -> FactorCorrection:
    """Refuses a time that the choice of when the factor holds would ignore."""
    holds = form.text("holds")
    times = {name: parse_time(name, text, meter.timezone) for name, text in form.given("start", "end").items()}
    if holds == "since" and "start" not in times:
        raise Invalid("say when the new factor began", field="start")
    if unused := times.keys() - {"between": {"start", "end"}, "since": {"start"}}.get(holds, set()):
        raise Invalid("does not go with when the factor holds; empty it, or change that choice", field=min(unused))
    return validated(FactorCorrection, {**form.given("factor"), **times})


@router.post("/{id}/corrections/{number}/undo")
def undo_factor(service: TheService, _: Admin, browser: TheBrowser, id: Id, number: Number) -> Response:
    with service.engine.begin() as db:
        undo_correction(db, id, number, service.now())
        return _back(browser, get_meter(db, id))


@router.post("/{id}/delete")
def delete(service: TheService, _: Admin, browser: TheBrowser, id: Id, form: Form) -> Response:
    with service.engine.begin() as db:
        meter = get_meter(db, id)
        require_editable("meter", meter)
        if not is_confirmed(form):
            asked = confirmations.meter_deletion(meter, deletion_of_meter(db, meter))
            return ask_first(browser, form, get_site(db, meter.site), asked)
        delete_meter(db, id, service.now(), even_in_use=True)
    return browser.go("/setup/meters", site=meter.site, done="removed")
