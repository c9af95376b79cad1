"""Notices a time zone that is a bare offset, such as EST, where the clocks probably change."""

from datetime import datetime, timedelta
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

# What people mean who write these and give no country.
_USUALLY_MEANT = {"EST": "America/New_York", "MST": "America/Denver", "GMT": "Europe/London"}


def zone_with_summer_time(timezone: str, country: str | None, year: int) -> str | None:
    """A zone that was probably meant instead. None for the zone of a place, or where the country's clocks stand."""
    if ("/" in timezone and not timezone.startswith("Etc/")) or len(own := _offsets(timezone, year)) > 1:
        return None
    if not country:
        return _USUALLY_MEANT.get(timezone)
    changing = [zone for zone in _zones_of(country[:2]) if len(_offsets(zone, year)) > 1]
    return min(changing, key=lambda zone: abs(min(_offsets(zone, year)) - min(own)), default=None)


def _offsets(timezone: str, year: int) -> set[timedelta]:
    return {datetime(year, month, 15, tzinfo=ZoneInfo(timezone)).utcoffset() or timedelta() for month in (1, 7)}


@cache
def _zones_of(country: str) -> list[str]:
    rows = (line.split("\t") for line in files("tzdata").joinpath("zoneinfo/zone.tab").read_text("utf-8").splitlines())
    return [row[2] for row in rows if row[0] == country]
