from datetime import datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from app.core.durations import Duration, iso_duration
from app.core.errors import Invalid
from app.core.fields import Id
from app.core.json_output import series_items
from app.core.paging import Page
from app.services.catalog.meters import get_meter
from app.services.catalog.sites import get_site
from app.services.forecasts.summaries.series import MOST_POINTS, series, step_for
from app.services.workflows.metrics import scrape
from app.services.workflows.site_state import MeterState, meter_states
from app.web.parameters.context import TheService
from app.web.parameters.guards import Viewer
from app.web.parameters.lists import ALSO_CSV, MOST_ITEMS, List
from app.web.parameters.spans import Span

router = APIRouter(tags=["dashboards"])
root_router = APIRouter(tags=["dashboards"])

USUAL_POINTS = 1_000


class Step(BaseModel):
    time: datetime = Field(description="The start of the step, which for the first may be before `from`")
    value: float = Field(description="The mean of its readings for a power meter, their sum for the others")
    expected: float | None = Field(description="Likewise. Null unless every reading was forecast")
    lower: float | None = Field(description="Likewise, of the single readings' bands")
    upper: float | None
    mean: float
    min: float = Field(description="The lowest single reading")
    max: float
    count: int = Field(description="Readings in the step")
    flagged: int = Field(description="How many of them")
    value_lower: float | None = Field(description="The band of `value` itself, in which errors partly cancel")
    value_upper: float | None


class Series(Page[Step]):
    unit: str
    step: Duration


@router.get("/meters/{id}/series", response_model=Series, responses=ALSO_CSV)
def get_series(
    service: TheService,
    _: Viewer,
    id: Id,
    span: Span,
    listing: List,
    step: Duration | None = None,
    max_points: Annotated[int | None, Query(ge=3, le=MOST_POINTS, description="1,000 unless there is a step")] = None,
) -> Response:
    """Readings and their band at a coarser step, or at the finest round step that keeps within `max_points`."""
    if step is not None and max_points:
        raise Invalid("give either this or max_points", field="step")
    with service.engine.connect() as db:
        meter = get_meter(db, id)
        first, last = meter.first_reading_at or service.now(), meter.last_reading_at or service.now()
        start, stop = span.resolve(meter.timezone)
        first_day = meter.grid.day_of(start) if span.start else None
        start = max(start, first)
        stop = max(start, min(stop, last + timedelta(microseconds=1)))
        step = step_for(meter, start, stop, max_points or USUAL_POINTS) if step is None else step
        items = series_items(series(db, meter, start, stop, step, first_day))
    return listing.whole(Step, items if stop > start else [], unit=meter.unit, step=iso_duration(step))


@router.get("/sites/{id}/state", response_model=Page[MeterState], responses=ALSO_CSV)
def get_site_state(_: Viewer, id: Id, listing: List) -> Response:
    """Every meter of the site, with its newest reading, that reading's band, and its open incidents."""
    return listing.reply(
        MeterState,
        lambda db, after, limit: meter_states(after, limit, site=get_site(db, id).id).ask(db),
        "meter",
        MOST_ITEMS,
    )


@root_router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: TheService, _: Viewer) -> Response:
    """For Prometheus."""
    return Response(scrape(service), media_type="text/plain; version=0.0.4; charset=utf-8")
