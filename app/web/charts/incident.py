"""The chart of an incident."""

from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from app.analysis.grid import DAY
from app.forecasts.lookup import record_frame
from app.incidents.schemas import StoredIncident
from app.incidents.series import MOST_POINTS, incident_series
from app.meters.definition import Meter
from app.web.charts.sketch import Sketch, sketch

LONGEST = 60 * DAY


def incident_sketch(db: Connection, incident: StoredIncident, meter: Meter, now: datetime, most: int) -> Sketch | None:
    """With enough of the time before it to show what normal looks like. Of a very long one, its last weeks."""
    is_open = incident.status == "open"
    end = max(now, incident.end) if is_open and incident.kind == "silent" else incident.end
    before = max(2 * DAY, 7 * meter.interval, (end - incident.start) / 2)
    stop = now if is_open else min(now, end + before / 2)
    start = max(incident.start - before, stop - min(LONGEST, MOST_POINTS * meter.interval))
    frame = incident_series(db, incident.id, now, start, stop)
    if frame.expected.isna().all():  # where the meter itself is at fault, the incident holds no expectation
        frame = frame.fillna(record_frame(db, meter, meter.grid.day_of(start), meter.grid.day_of(stop) + DAY))
    chart = sketch(frame, meter.grid, (incident.start, end), most)
    return chart if incident.excess is not None else chart and replace(chart, departure="")
