"""From one series' rows to its channel: which values are kept, and why the others are not."""

from dataclasses import dataclass, fields

import numpy as np

from app.ingest.error_codes import error_codes
from app.ingest.exports import quality
from app.ingest.exports.channel import Channel, Skipped
from app.ingest.zones import HOUR, MINUTE, NEVER, to_utc


@dataclass
class Values:
    """Arrays with an entry for each value, in the file's order."""

    lines: np.ndarray
    wall: np.ndarray
    offsets: np.ndarray
    values: np.ndarray
    states: np.ndarray
    units: np.ndarray | None
    lengths: np.ndarray | None
    spans: np.ndarray | None
    revisions: np.ndarray | None
    serials: np.ndarray | None

    def only(self, which: np.ndarray | slice) -> "Values":
        arrays = (getattr(self, field.name) for field in fields(self))
        return Values(*(array if array is None else array[which] for array in arrays))  # type: ignore[arg-type]


def sift(name: str, header: str, found: Values, timezone: str | None) -> Channel:
    crossing = None if found.lengths is None else (found.lengths <= 0) & (found.lengths != NEVER)
    found.wall = to_utc(found.wall, found.offsets, timezone, found.values, crossing)
    skipped, usable = Skipped(), np.ones(len(found.wall), dtype=bool)
    totals = (found.states == quality.SUMMARY) | _span_others(found)
    for reason, which in (
        ("a time that the clocks skipped", found.wall == NEVER),
        ("a total", totals),
        ("not a number", found.states == quality.NOT_A_NUMBER),
        ("empty", np.isnan(found.values)),
        ("marked as faulty", found.states == quality.FAULTY),
        ("an error code", error_codes(found.values)),
    ):
        skipped.add(reason, found.lines[which & usable])
        usable &= ~which
    blank = np.isnan(found.values) & (found.states != quality.NOT_A_NUMBER)  # in a log of changes: no change
    outages = found.wall[~(usable | blank) & (found.wall != NEVER) & ~totals]
    found = found if usable.all() else found.only(usable)
    problem = None
    if not (found.wall[1:] > found.wall[:-1]).all():
        found, problem = _corrected(found, skipped)
    lengths = found.lengths
    if lengths is not None and len(lengths):
        # Around a clock change the wall clock misleads; no row outlasts the start of the next.
        gaps = np.append(np.diff(found.wall), max(lengths[-1], 0))
        lengths = np.where(lengths > 0, np.minimum(lengths, gaps), np.minimum(gaps, max(np.median(lengths), 0)))
        lengths = lengths.astype("int64")
    estimated = found.states == quality.ESTIMATE
    arrays = found.wall, found.values, estimated, found.lines, lengths, outages
    return Channel(name, header, [], *arrays, serials=found.serials, skipped=skipped, problem=problem)


def _span_others(found: Values) -> np.ndarray:
    """Which rows are totals, since shorter rows lie within them."""
    lengths = found.lengths if found.spans is None else found.spans.astype("int64") * MINUTE
    totals = np.zeros(len(found.wall), dtype=bool)
    if lengths is None or not len(lengths):
        return totals
    long = lengths >= max(2 * np.median(lengths.clip(0)), 1)
    if long.any():
        short = np.sort(found.wall[~long & ~np.isnan(found.values)])
        # By the wall clock, the row in which spring's hour is skipped looks an hour longer than it is.
        starts, reach = found.wall[long], (lengths[long] - HOUR).clip(1)
        totals[long] = np.searchsorted(short, starts + reach) > np.searchsorted(short, starts)
    return totals


def _corrected(found: Values, skipped: Skipped) -> tuple[Values, str | None]:
    """Of rows with one time a measurement beats an estimate, then the later revision, the final, the later row."""
    ranks = [found.states != quality.PROVISIONAL, *([] if found.revisions is None else [found.revisions])]
    ranks.append(found.states != quality.ESTIMATE)
    order = np.lexsort((*ranks, found.wall))
    last = np.append(np.diff(found.wall[order]) != 0, True)
    losers, winners = order[~last], order[last][last.cumsum()[~last]]
    differ = found.values[losers] != found.values[winners]
    skipped.add("repeated by another row", found.lines[losers[~differ]])
    skipped.add("corrected by another row", found.lines[losers[differ]])
    problem = None
    unexplained = np.flatnonzero(np.all([differ, *(rank[losers] == rank[winners] for rank in ranks)], axis=0))
    if len(unexplained) > max(3, 0.75 * last.sum()):
        problem = (
            f"lines {found.lines[losers[unexplained[0]]]} and {found.lines[winners[unexplained[0]]]} give different "
            "values for one time, as do too many others to be corrections; the file lacks the time of day, AM and "
            "PM, or a column that tells its series apart"
        )
    return found.only(order[last]), problem
