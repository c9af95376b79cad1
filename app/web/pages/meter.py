"""One meter: its page, the data of its charts, its download and its details."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import Connection

from app.access.guards import Admin, Viewer
from app.accuracy.record import recent, recent_span
from app.analysis.evaluation.figures import Figures, figures, with_readings
from app.analysis.grid import DAY
from app.db.definitions import require_editable
from app.fields import Id
from app.forecasts.history import measured
from app.forecasts.lookup import record_frame
from app.http.context import TheService
from app.http.patches import patched
from app.http.spans import Span
from app.incidents.lookup import list_incidents
from app.ingest.units import amount_unit
from app.meters.catalog import find_meter, get_meter, lock_definitions, select_meters
from app.meters.definition import Meter, MeterDefinition
from app.meters.editing import save_meter
from app.meters.tables import meters
from app.operations.lookup import find_study, get_routine
from app.readings.judged import judged_readings
from app.sites.catalog import get_site
from app.web.charts.meter import heat_map, timeline
from app.web.forms import Form
from app.web.protection import HEADERS
from app.web.rendering import TheBrowser

router = APIRouter(prefix="/meters/{id}")

INCIDENTS = 6
SUBMETERS = 30
ROWS_A_READ = 50_000
DAYS_TO_TRUST = 7


@router.get("")
def meter_page(service: TheService, _: Viewer, browser: TheBrowser, id: Id) -> Response:
    now = service.now()
    with service.engine.connect() as db:
        meter = get_meter(db, id)
        study = find_study(db, meter)
        live = recent(db, meter)
        is_live = live is not None and live.days >= DAYS_TO_TRUST
        content: dict[str, Any] = {
            "site": get_site(db, meter.site),
            "parent": find_meter(db, meter.parent) if meter.parent else None,
            "submeters": select_meters(db, meters.c.parent == id, ~meters.c.retired, limit=SUBMETERS),
            "incidents": list_incidents(db, now, limit=INCIDENTS, meter=id),
            "open": list_incidents(db, now, limit=INCIDENTS, meter=id, status="open"),
            "figures": live if is_live else _replayed_figures(db, meter, now),
            "routine": get_routine(db, meter).summary if study else [],
        }
    return browser.show(
        "meter.html",
        plotly=meter.last_reading_at is not None,
        meter=meter,
        priced_per=amount_unit(meter.unit, meter.kind),
        study=study,
        is_live=is_live,
        **content,
    )


def _replayed_figures(db: Connection, meter: Meter, now: datetime) -> Figures:
    """For a meter too new to have a live record. The page says which of the two it shows."""
    start, stop = recent_span(meter, now)
    forecasts = record_frame(db, meter, meter.grid.day_of(start), meter.grid.day_of(stop)).drop(columns="origin")
    table = with_readings(forecasts, measured(db, meter, start - 7 * DAY, stop), meter.grid)
    return figures(table, meter.grid, meter.forecast.band)


@router.get("/timeline")
def meter_timeline(
    service: TheService,
    _: Viewer,
    browser: TheBrowser,
    id: Id,
    span: Span,
    days: Annotated[int, Query(ge=0, le=36_500, description="Up to the newest reading; 0 is all")] = 7,
) -> Response:
    now = service.now()
    with service.engine.connect() as db:
        meter = get_meter(db, id)
        newest = meter.grid.day_of(meter.last_reading_at or now)
        first = newest - (days - 1) * DAY if days else meter.grid.day_of(meter.first_reading_at or now)
        shows_forecast = days != 1 and not meter.waiting_for and now - meter.grid.midnight(newest) < 7 * DAY
        end = meter.grid.day_of(now) + meter.forecast.days_ahead * DAY if shows_forecast else newest + DAY
        start, stop = span.resolve(meter.timezone, meter.grid.midnight(first), meter.grid.midnight(end))
        return browser.data(timeline(db, meter, start, max(stop, start + 2 * meter.interval), now))


@router.get("/heat-map")
def meter_heat_map(
    service: TheService, _: Viewer, browser: TheBrowser, id: Id, days: Annotated[int, Query(ge=1, le=366)] = 56
) -> Response:
    with service.engine.connect() as db:
        return browser.data(heat_map(db, get_meter(db, id), days, service.now()))


@router.get("/readings.csv")
def download_readings(service: TheService, _: Viewer, id: Id, span: Span) -> Response:
    """Every reading, on the site's clock with its offset."""
    with service.engine.connect() as db:
        meter = get_meter(db, id)
    start, stop = span.resolve(meter.timezone)

    def pieces(since: datetime) -> Iterator[str]:
        measured_in = [f"{name} ({meter.unit})" for name in ("value", "expected", "lower", "upper")]
        yield ",".join(["time", *measured_in, "flagged", "estimated"]) + "\r\n"
        while True:
            with service.engine.connect() as db:
                rows = judged_readings(db, meter, since, stop, ROWS_A_READ).drop(columns="origin")
            if rows.empty:
                return
            since = rows.index[-1] + timedelta(microseconds=1)
            yield rows.tz_convert(meter.timezone).to_csv(header=False, lineterminator="\r\n")

    attachment = {"Content-Disposition": f'attachment; filename="{meter.id}.csv"'}
    return StreamingResponse(pieces(start), headers=HEADERS | attachment, media_type="text/csv")


@router.post("")
def edit_meter(service: TheService, _: Admin, browser: TheBrowser, id: Id, form: Form) -> Response:
    changes: dict[str, Any] = {name: form.text(name) or None for name in ("name", "location", "parent", "sensitivity")}
    changes["retired"] = bool(form.text("retired"))
    changes["tariff"] = form.given("price", "currency") if form.text("price") else None
    with service.engine.begin() as db:
        lock_definitions(db)
        meter = get_meter(db, id)
        require_editable("meter", meter)
        # Settings of its own that the API gave it are kept for as long as the box stays ticked.
        if bool(form.text("operations")) != bool(meter.operations):
            changes["operations"] = not meter.operations
        save_meter(db, patched(MeterDefinition, meter, changes), service.now())
    return browser.go(f"/meters/{id}", done="saved")
