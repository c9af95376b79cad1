"""Set-up: adding, changing and deleting sites, and their tariffs."""

from datetime import date
from typing import Any
from zoneinfo import available_timezones

from fastapi import APIRouter, Response

from app.analysis.measures import Measures
from app.analysis.tariff import WEEKDAYS
from app.core.errors import Invalid
from app.core.fields import Id
from app.core.patches import patched
from app.services.catalog.ids import id_from
from app.services.catalog.names import site_named
from app.services.catalog.sites import create_site, get_site, list_sites
from app.services.catalog.warnings import doubt_about_zone
from app.services.workflows.consequences import deletion_of_site
from app.services.workflows.sites import delete_site, edit_site, require_deletable
from app.store.definitions.sites import Site, SiteDefinition
from app.web import confirmations
from app.web.forms import Fields, Form, IdFilter
from app.web.pages.setup import ask_first, choose_site, is_confirmed, site_in_view
from app.web.parameters.context import TheService
from app.web.parameters.guards import Admin, Viewer
from app.web.rendering import TheBrowser

router = APIRouter(prefix="/setup")

MOST_PERIODS = 48
# The units in which each is usually billed. The file and the API take any other.
PRICE_UNITS = {
    "gas": ["kWh", "therm", "m3", "ccf", "Mcf", "GJ", "MMBTU", "kg"],
    "heat": ["kWh", "MWh", "GJ", "MMBTU", "ton-h", "klb"],
    "water": ["m3", "L", "gal", "kgal", "ccf"],
    "generation": ["kWh", "MWh"],
}


@router.get("/sites/new")
def new_site_page(service: TheService, _: Viewer, browser: TheBrowser) -> Response:
    with service.engine.connect() as db:
        is_first = not list_sites(db, limit=1)
    zones = sorted(zone for zone in available_timezones() if "/" in zone or zone == "UTC")
    return browser.show("setup/new_site.html", is_first=is_first, zones=zones)


@router.post("/sites")
def add_site(service: TheService, _: Admin, browser: TheBrowser, form: Form) -> Response:
    with service.engine.begin() as db:
        id = id_from(form.text("name"), {site.id for site in list_sites(db)}, "site")
        definition = form.read(SiteDefinition, id=id, tariff=_tariff(form))
        doubts = site_named(db, form.text("name")), doubt_about_zone(definition, service.now())
        if not is_confirmed(form) and (asked := confirmations.doubtful_site(*doubts, "/setup/sites/new")):
            return ask_first(browser, form, None, asked)
        create_site(db, definition, service.now())
    return browser.go("/setup", site=id)


@router.get("/tariff")
def tariff_page(service: TheService, _: Viewer, browser: TheBrowser, site: IdFilter = None) -> Response:
    with service.engine.connect() as db:
        sites, chosen = site_in_view(db, site)
    if not chosen:
        return choose_site(browser, sites)
    return browser.show("setup/tariff.html", sites=sites, site=chosen, weekdays=WEEKDAYS, price_units=PRICE_UNITS)


@router.post("/sites/{id}")
def change_site(service: TheService, _: Admin, browser: TheBrowser, id: Id, form: Form) -> Response:
    patch: dict[str, Any] = {name: form.text(name) or None for name in ("name", "country", "sensitivity", "timezone")}
    tariff = _tariff(form)
    # Null restores a default, so nothing of the old tariff is merged into what the form leaves empty.
    patch["tariff"] = tariff and {"currency": None, "demand_charge": None, "billing_day": None} | tariff
    patch["tariffs"] = {measures: _other_tariff(form, measures) for measures in PRICE_UNITS}
    with service.engine.begin() as db:
        site = get_site(db, id)
        _date_changed_prices(site, patch, form.prices_since())
        after = patched(SiteDefinition, site, patch)
        namesake = site_named(db, form.text("name"), but=id) if after.name != site.name else None
        has_moved = (after.timezone, after.country) != (site.timezone, site.country)
        about_zone = doubt_about_zone(after, service.now()) if has_moved else None
        if not is_confirmed(form) and (asked := confirmations.doubtful_site(namesake, about_zone, "/setup/tariff")):
            return ask_first(browser, form, site, asked)
        edit_site(db, id, patch, service.now())
    return browser.go("/setup/tariff", site=id, done="saved")


@router.post("/sites/{id}/delete")
def delete(service: TheService, _: Admin, browser: TheBrowser, id: Id, form: Form) -> Response:
    with service.engine.begin() as db:
        site = get_site(db, id)
        require_deletable(db, site)
        if not is_confirmed(form):
            return ask_first(browser, form, site, confirmations.site_deletion(site, deletion_of_site(db, id)))
        delete_site(db, id, service.now(), with_its_meters=True)
    return browser.go("/setup", site=None, done="removed")


def _date_changed_prices(site: Site, patch: dict[str, Any], since: str | None) -> None:
    """The form has one date for all its tariffs, and it is meant for those whose prices were changed."""
    after = patched(SiteDefinition, site, patch)
    for measures, given in _tariffs_in(patch).items():
        old, new = site.tariff_for(measures), after.own_tariff(measures)
        if given and new and (not old or old.on(date.max) != new.on(date.max)):
            given["since"] = since


def _tariffs_in(patch: dict[str, Any]) -> dict[Measures, Any]:
    return {"electricity": patch["tariff"], **patch["tariffs"]}


def _other_tariff(form: Fields, measures: str) -> dict[str, Any] | None:
    if not (price := form.text(f"tariffs.{measures}.price")):
        return None
    currency = form.text(f"tariffs.{measures}.currency") or form.text("currency")
    return {"price": price, "per": form.text(f"tariffs.{measures}.per"), "currency": currency.upper() or None}


def _tariff(form: Fields) -> dict[str, Any] | None:
    periods = []
    for prefix in (f"period-{number}-" for number in range(MOST_PERIODS + 1)):
        if form.text(f"{prefix}price"):
            if not (days := form.texts(f"{prefix}days")):
                raise Invalid("tick the days on which each period applies")
            months = [int(month) for month in form.texts(f"{prefix}months") if month in map(str, range(1, 13))]
            periods.append(form.given("price", "start", "end", prefix=prefix) | {"days": days, "months": months})
    if not form.text("price"):
        if periods or form.text("demand_charge"):
            raise Invalid("give the price outside all periods too")
        return None
    currency = {"currency": form.text("currency").upper()} if form.text("currency") else {}
    return form.given("price", "demand_charge", "billing_day") | currency | {"periods": periods}
