"""Rows that each cover several days, as bills do, and how they are spread over those days."""

import numpy as np
import pandas as pd

from app.core.grid import DAY as ONE_DAY
from app.core.grid import Grid, Stamp, from_microseconds, microseconds
from app.ingest.exports.channel import ROWS_FOR_A_BEAT, Channel
from app.ingest.questions import ask
from app.ingest.stretches import Stretches
from app.ingest.zones import DAY

A_MONTH = np.timedelta64(1, "M")
LONGEST_BILL = 400  # days
LONGEST_BETWEEN_DATES = 200  # where a bill does not say when it began
MISSED_BILL = 1.5  # times the usual gap between two dates


def are_bills(channel: Channel) -> bool:
    """Whether the rows say that they are longer than a day, or are at least a week apart."""
    if channel.lengths is not None:
        return bool(np.median(channel.lengths[:ROWS_FOR_A_BEAT]) > 1.5 * DAY)
    return len(channel.times) > 1 and bool(np.median(np.diff(channel.times[:ROWS_FOR_A_BEAT])) > 6.5 * DAY)


def billed_days(channel: Channel, timezone: str, stamp: Stamp | None, is_rate: bool) -> tuple[Channel, Stretches]:
    """The bills whose period is known, and each of their days with an equal share of its bill."""
    days = Grid(timezone, ONE_DAY)
    dates = (microseconds(days.local(from_microseconds(channel.times))) + DAY // 2) // DAY
    if channel.lengths is None:
        firsts, counts = _periods(dates.astype("M8[D]"), stamp)
    else:
        firsts, counts = dates, (channel.lengths + DAY // 2) // DAY
    known = (counts > 0) & (counts <= LONGEST_BILL)
    channel, firsts, counts = channel.only(known, "its period is not known"), firsts[known], counts[known]
    each = firsts.repeat(counts) + np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    starts = microseconds(days.floor(pd.DatetimeIndex(each.astype("M8[D]") + np.timedelta64(12, "h"), tz=timezone)))
    shares = (channel.values if is_rate else channel.values / counts).repeat(counts)
    ends = microseconds(days.ends(from_microseconds(starts)))
    return channel, Stretches(starts, ends, shares, np.ones(len(starts), dtype=bool))


def _periods(dates: np.ndarray, stamp: Stamp | None) -> tuple[np.ndarray, np.ndarray]:
    """The first day and the length of bills that have one date each. The length is 0 where it is not known."""
    months, gaps = dates.astype("M8[M]"), np.diff(dates).astype("int64")
    are_firsts, are_lasts = (dates == months).all(), (dates + np.timedelta64(1, "D") == months + A_MONTH).all()
    if np.median(gaps) < 32 and (are_firsts or (are_lasts and stamp != "start")):
        months = months - A_MONTH * (are_firsts and stamp == "end")
        firsts = months.astype("M8[D]")
        return firsts.astype("int64"), ((months + A_MONTH).astype("M8[D]") - firsts).astype("int64")
    if stamp is None:
        answers = {"end": "the meter was read on that date", "start": "the period begins on that date"}
        raise ask("stamp", "the rows are bills with one date each, which could start or end their periods", answers)
    gaps[(gaps > MISSED_BILL * np.median(gaps)) | (gaps > LONGEST_BETWEEN_DATES)] = 0
    counts = np.append(0, gaps) if stamp == "end" else np.append(gaps, 0)
    return dates.astype("int64") - counts * (stamp == "end"), counts
