"""What a file says of the zone of its times."""

import re

from app.ingest.exports import headers
from app.ingest.exports.collecting import Collector
from app.ingest.exports.timing import Times
from app.ingest.zones import NO_OFFSET, ZONE_NAME


def settle_zone(collector: Collector, times: Times) -> str | None:
    """The zone of the times that carry no offset: the option if it was set, or what the file says, or the site's."""
    timezone = collector.timezone
    if collector.options.timezone:
        return timezone
    titles = [title for title in collector.heading.titles if title in headers.ABOUT_ZONE]
    when, columns = collector.layout.when, collector.heading.columns
    cells = [c.cells[0] for c in columns if c in when.columns or headers.ZONE.are_all_of(c.header)]
    for text in (when.header, *titles, *re.findall(ZONE_NAME, " ".join(cells))):
        zone = headers.zone_in(text, timezone)
        if isinstance(zone, str):
            return zone
        if zone is not None:
            times.offsets[times.offsets == NO_OFFSET] = zone
            break
    return timezone
