"""The month: the table of sites, the months of one site, meter or group, and the page to print."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Response
from sqlalchemy import Connection

from app.analysis.months.periods import MonthUse
from app.core.fields import Id
from app.core.patches import patched
from app.services.catalog.assumptions import AssumedMeter, assumed_among, assumed_at
from app.services.catalog.meters import lock_definitions
from app.services.catalog.sites import get_site, list_sites, save_site
from app.services.context.service import Service
from app.services.groups.catalog import get_subject
from app.services.groups.pricing import pricing_of
from app.services.months.schemas import MonthsAsked, SiteMonth
from app.services.months.sites import compare_sites, known_months, site_months_of, usual_month
from app.services.months.subjects import subject_months
from app.services.workflows.monthly_report import MOST_INCIDENTS, monthly_report
from app.store.definitions.rows import require_editable
from app.store.definitions.sites import SQUARE_FOOT, Site, SiteDefinition
from app.web.charts.month import month_sketch
from app.web.forms import Form, IdFilter
from app.web.parameters.context import TheService
from app.web.parameters.guards import Admin, Viewer
from app.web.parameters.lists import as_csv
from app.web.parameters.months import MONTH_PATTERN, AskedMonths, Month
from app.web.rendering import TheBrowser

router = APIRouter(prefix="/months")


@dataclass(frozen=True)
class WhoseMonths:
    """With none of these, the page compares the sites."""

    site: IdFilter = None
    meter: IdFilter = None
    group: IdFilter = None


Whose = Annotated[WhoseMonths, Depends()]


@dataclass(frozen=True)
class _Months:
    label: str
    items: list[MonthUse] | list[SiteMonth]
    has_billing_day: bool
    assumed: list[AssumedMeter]
    site: Site | None = None


@router.get("")
def months_page(
    service: TheService, _: Viewer, browser: TheBrowser, whose: Whose, asked: AskedMonths, month: Month = None
) -> Response:
    with service.engine.connect() as db:
        sites = list_sites(db)
        if found := _months_of(db, service, whose, asked):
            return browser.show(
                "months.html", found=found, whose=vars(whose), asked=asked, sites=sites, assumed=found.assumed
            )
        months = known_months(db)
        month = month or usual_month(months, service.now().date())
        uses, assumed = compare_sites(db, month), assumed_at(db, [site.id for site in sites])
    in_feet = {site.floor_area_unit for site in sites if site.floor_area} == {"ft2"}
    area = ("ft²", SQUARE_FOOT) if in_feet else ("m²", 1)
    return browser.show(
        "months_of_sites.html", month=month, months=months, uses=uses, sites=sites, area=area, assumed=assumed
    )


@router.get("/months.csv")
def download_months(service: TheService, _: Viewer, whose: Whose, asked: AskedMonths, month: Month = None) -> Response:
    with service.engine.connect() as db:
        if found := _months_of(db, service, whose, asked):
            name, model, items = (
                whose.meter or whose.group or whose.site,
                SiteMonth if found.site else MonthUse,
                found.items,
            )
        else:
            name = month or usual_month(known_months(db), service.now().date())
            model, items = SiteMonth, compare_sites(db, name)
    saved_as = {"Content-Disposition": f'attachment; filename="months-{name}.csv"'}
    return Response(as_csv(model, items, header=True), headers=saved_as, media_type="text/csv")


@router.get("/{id}/{month}")
def report_page(
    service: TheService, _: Viewer, browser: TheBrowser, id: Id, month: Annotated[str, Path(pattern=MONTH_PATTERN)]
) -> Response:
    with service.engine.connect() as db:
        report = monthly_report(db, get_site(db, id), date.fromisoformat(f"{month}-01"), service.now())
        months, assumed = known_months(db, id), assumed_at(db, [id])
    uses = [(use, month_sketch(use, days)) for use, days in report.uses]
    return browser.show(
        "month.html", report=report, uses=uses, month=month, months=months, most=MOST_INCIDENTS, assumed=assumed
    )


@router.post("/{id}/size")
def set_size(service: TheService, _: Admin, browser: TheBrowser, id: Id, form: Form) -> Response:
    changes = {name: form.text(name) or None for name in ("floor_area", "floor_area_unit", "pupils")}
    with service.engine.begin() as db:
        lock_definitions(db)
        site = get_site(db, id)
        require_editable("site", site)
        save_site(db, patched(SiteDefinition, site, changes), service.now())
    return browser.go("/months", site=id, done="saved")


def _months_of(db: Connection, service: Service, whose: WhoseMonths, asked: MonthsAsked) -> _Months | None:
    if id := whose.meter or whose.group:
        subject = get_subject(db, "meter" if whose.meter else "group", id)
        pricing = pricing_of(db, subject)
        items = subject_months(db, subject, asked, service.now())
        assumed = assumed_among(db, subject.weights) if pricing else []
        return _Months(subject.label, items, bool(pricing and pricing.tariff.billing_day > 1), assumed)
    if whose.site:
        site = get_site(db, whose.site)
        tariffs = [site.tariff, *dict(site.tariffs).values()]
        has_billing_day = any(tariff and tariff.billing_day > 1 for tariff in tariffs)
        return _Months(site.label, site_months_of(db, site, asked), has_billing_day, assumed_at(db, [site.id]), site)
    return None
