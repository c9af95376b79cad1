"""What a file says of the zone of its times."""

import re

import numpy as np

from app.ingest.dates import NO_DAY
from app.ingest.exports import zone_words
from app.ingest.exports.layout.heading import FileColumn
from app.ingest.exports.layout.roles import ColumnRole
from app.ingest.exports.parsing.collecting import Collector
from app.ingest.exports.parsing.times import WallTimes
from app.ingest.questions import Unsettled, ask
from app.ingest.stamps import abbreviated
from app.ingest.zones import HOUR, NO_OFFSET, SECOND, ZONE_NAME, clock_changes, own_abbreviations

_NEAR = 3 * HOUR


def settle_zone(collector: Collector, times: WallTimes, sites: str | None) -> str | None:
    """The zone of the times that carry no offset. Those that the file places by itself are given one."""
    timezone = collector.options.timezone or _stated_zone(collector, times, sites)
    seasons = collector.layout.having(ColumnRole.SEASON)
    if seasons and timezone and (local := (times.days != NO_DAY) & (times.offsets == NO_OFFSET)).any():
        flags, wall = collector.take("season")[local], times.wall[local]
        if not collector.options.timezone:
            _require_some_summer(seasons[0], flags, wall, timezone)
        times.offsets[local] = _flagged_offsets(flags, wall, timezone)
    return timezone


def _stated_zone(collector: Collector, times: WallTimes, timezone: str | None) -> str | None:
    """What a header, title or cell names, or else the site's."""
    when, heading = collector.layout.when, collector.table.heading
    above = [*heading.titles, *collector.table.preamble]
    all_year = [text for text in (when.header, *above) if text in zone_words.NO_DAYLIGHT_SAVING]
    all_year = [text for text in all_year if text not in zone_words.BOTH_SEASONS]
    titles = [title for title in above if title in zone_words.ABOUT_ZONE]
    cells = [c.cells[0] for c in heading.columns if c in when.columns or zone_words.ZONE.are_all_of(c.header)]
    texts = (when.header, *titles, *map(abbreviated, all_year), *re.findall(ZONE_NAME, " ".join(cells)))
    zone = next((found for text in texts if (found := zone_words.zone_in(text, timezone)) is not None), None)
    if isinstance(zone, str):
        timezone, zone = zone, None
    if zone is None and all_year:
        zone = own_abbreviations(timezone).get("ST")
    if zone is not None:
        times.offsets[times.offsets == NO_OFFSET] = zone
    return timezone


def _require_some_summer(season: FileColumn, flags: np.ndarray, wall: np.ndarray, timezone: str) -> None:
    # The `DSTFlag` of American grid operators marks only the repeated hour, and says no all summer.
    if flags.any() or season.header in zone_words.REPEATED_HOUR or "flag" in season.header.lower():
        return
    instants, offsets = clock_changes(timezone, wall)
    winter = offsets.min()
    # The hours beside a change could be of either season.
    earlier, later = (offsets[np.searchsorted(instants, wall - winter + shift)] for shift in (-_NEAR, _NEAR))
    if any(cell.strip() for cell in season.cells) and (np.minimum(earlier, later) > winter).any():
        text = f"{season.header!r} says no daylight saving on dates when {timezone} has it"
        raise ask_about_summer_time(text, timezone, winter)


def ask_about_summer_time(text: str, timezone: str, winter: int) -> Unsettled:
    """Asks whether the times follow the zone's clocks, or keep its offset of `winter` microseconds all year."""
    fixed = {} if winter % HOUR else {f"Etc/GMT{-winter // HOUR:+}": "standard time all year"}
    return ask("timezone", text, fixed | {timezone: "the times follow the clocks"}, other="another zone")


def _flagged_offsets(flags: np.ndarray, wall: np.ndarray, timezone: str) -> np.ndarray:
    """The offsets of each repeated hour's rows. Whatever a flag means, it changes with the hour's second round."""
    found = np.full(len(wall), NO_OFFSET)
    instants, offsets = clock_changes(timezone, wall)
    for at in np.flatnonzero(np.diff(offsets) < 0):
        summer, winter = int(offsets[at]), int(offsets[at + 1])
        low, high = instants[at] + winter, instants[at] + summer
        if not len(before := np.flatnonzero(wall == wall[wall >= low - _NEAR].min(initial=low))):
            continue
        is_changed = (wall >= low) & (wall <= high) & (flags != flags[before[0]])
        times, counts = np.unique(wall[is_changed], return_counts=True)
        rows = np.isin(wall, times[counts <= len(before)])  # where both rounds are flagged alike, their order has to do
        found[rows] = np.where(is_changed[rows], winter, summer) // SECOND
    return found
