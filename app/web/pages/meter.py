"""One meter: its page, the data of its charts, and its download."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import Connection

from app.analysis.evaluation.figures import Figures, figures, with_readings
from app.analysis.operations.wording import position_names
from app.core.fields import Id
from app.core.grid import DAY
from app.core.json_output import written_cells
from app.services.catalog.assumptions import assumed_among
from app.services.catalog.meters import find_meter, get_meter, submeters_in_use
from app.services.catalog.sites import get_site
from app.services.findings.lookup import FindingFilter, list_findings
from app.services.forecasts.accuracy.record import recent, recent_span
from app.services.forecasts.history import measured
from app.services.forecasts.judged import judged_readings
from app.services.forecasts.lookup import record_frame
from app.services.forecasts.newest import newest_forecast
from app.services.incidents.lookup import list_incidents
from app.services.operations.lookup import find_study, get_routine
from app.services.workflows.history.stretches import history_progress
from app.store.definitions.meters import Meter
from app.web.charts.meter import heat_map, timeline, unread_band
from app.web.middleware.protection import HEADERS
from app.web.parameters.context import TheService
from app.web.parameters.guards import Viewer
from app.web.parameters.spans import Span
from app.web.rendering import TheBrowser

router = APIRouter(prefix="/meters/{id}")

INCIDENTS = 6
SUBMETERS = 30
NUMBERS = ("value", "expected", "lower", "upper")
MARKS = {True: b"True", False: b"False"}
ROWS_A_READ = 50_000
DAYS_TO_TRUST = 7

Period = Literal["ahead", "day", "week", "month", "year", "all"]
DAYS_IN = {"day": 1, "week": 7, "month": 31, "year": 365}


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
            "submeters": submeters_in_use(db, id, SUBMETERS),
            "incidents": list_incidents(db, now, limit=INCIDENTS, meter=id),
            "open": list_incidents(db, now, limit=INCIDENTS, meter=id, status="open"),
            "figures": live if is_live else _replayed_figures(db, meter, now),
            "routine": get_routine(db, meter).summary if study else [],
            "position_names": position_names(study.positions) if study else [],
            "assumed": assumed_among(db, [id]),
            "review": history_progress(db, [id]),
            "findings": list_findings(db, FindingFilter(meters=[id]), now=now),
        }
    return browser.show(
        "meter.html",
        plotly=meter.last_reading_at is not None,
        meter=meter,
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
    service: TheService, _: Viewer, browser: TheBrowser, id: Id, span: Span, period: Period = "week"
) -> Response:
    now = service.now()
    with service.engine.connect() as db:
        meter = get_meter(db, id)
        start, stop = span.resolve(meter.timezone, *map(meter.grid.midnight, _days_of(period, meter, now)))
        return browser.data(timeline(db, meter, start, max(stop, start + 2 * meter.interval), now))


def _days_of(period: Period, meter: Meter, now: datetime) -> tuple[date, date]:
    """A period reaches back from the newest reading, and on into the forecast if that reading is recent."""
    times = (now, meter.first_reading_at or now, meter.last_reading_at or now)
    today, oldest, newest = map(meter.grid.day_of, times)
    horizon = today + meter.forecast.days_ahead * DAY
    if period == "ahead":
        return today, horizon
    first = oldest if period == "all" else newest - (DAYS_IN[period] - 1) * DAY
    joins_forecast = period != "day" and not meter.waiting_for and today - newest < 7 * DAY
    return first, horizon if joins_forecast else newest + DAY


@router.get("/heat-map")
def meter_heat_map(
    service: TheService, _: Viewer, browser: TheBrowser, id: Id, period: Annotated[int, Query(ge=1, le=366)] = 56
) -> Response:
    with service.engine.connect() as db:
        return browser.data(heat_map(db, get_meter(db, id), period, service.now()))


@router.get("/readings.csv")
def download_readings(service: TheService, _: Viewer, id: Id, span: Span) -> Response:
    """Every reading, and then the forecast that the chart shows after them, on the site's clock with its offset."""
    with service.engine.connect() as db:
        meter = get_meter(db, id)
    start, stop = span.resolve(meter.timezone)

    def pieces(since: datetime) -> Iterator[str | bytes]:
        measured_in = [f"{name} ({meter.unit})" for name in NUMBERS]
        yield ",".join(["time", *measured_in, "flagged", "estimated"]) + "\r\n"
        while True:
            with service.engine.connect() as db:
                rows = judged_readings(db, meter, since, stop, ROWS_A_READ).drop(columns="origin")
            if rows.empty:
                break
            since = rows.index[-1] + timedelta(microseconds=1)
            yield as_lines(rows)
        with service.engine.connect() as db:
            newest = newest_forecast(meter.id, service.now()).ask(db)
            ahead = unread_band(db, meter, (since, stop), meter.interval, service.now(), newest)
        yield as_lines(ahead[ahead.index >= since].astype("float32").reindex(columns=rows.columns))

    def as_lines(rows: pd.DataFrame) -> bytes:
        if rows.empty:
            return b""
        times = [time.encode() for time in _with_offsets(rows.index, meter.timezone)]
        numbers = (written_cells(rows[name].to_numpy()) for name in NUMBERS)
        marks = ([MARKS.get(mark, b"") for mark in rows[name].tolist()] for name in ("flagged", "estimated"))
        # pandas' `to_csv` takes several times as long over the numbers.
        lines = b"\r\n".join(map(b",".join, zip(times, *numbers, *marks, strict=True)))
        return lines.replace(b"null", b"") + b"\r\n"

    attachment = {"Content-Disposition": f'attachment; filename="{meter.id}.csv"'}
    return StreamingResponse(pieces(start), headers=HEADERS | attachment, media_type="text/csv")


def _with_offsets(times: pd.DatetimeIndex, timezone: str) -> list[str]:
    """Like 2025-02-05 12:00:00-05:00. pandas writes the same, but one time after another."""
    local = times.tz_convert(timezone)
    wall = local.tz_localize(None)
    _, firsts, which = np.unique(wall.asi8 - times.asi8, return_index=True, return_inverse=True)
    offsets = [str(local[first]).removeprefix(str(wall[first])) for first in firsts]
    clocks = np.datetime_as_string(wall.to_numpy(), "s").tolist()
    return [clock.replace("T", " ") + offsets[place] for clock, place in zip(clocks, which.tolist(), strict=True)]
