"""What a file turned out to hold."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from app.core.formats import listed
from app.core.grid import Stamp, from_microseconds
from app.ingest.questions import Unsettled
from app.ingest.zones import DAY, HOUR, MINUTE, SECOND

LINES_SHOWN = 20
ROWS_FOR_A_BEAT = 200_000
ARRAYS = ("times", "values", "estimated", "lines", "lengths", "serials")  # a channel's, with an entry for each value


@dataclass
class Skipped:
    """Rows or values that were not used, by reason: how many, and the first few line numbers."""

    reasons: dict[str, tuple[int, list[int]]] = field(default_factory=dict)

    def add(self, reason: str, lines: np.ndarray) -> None:
        if len(lines):
            self.reasons = (self + Skipped({reason: (len(lines), pd.unique(lines)[:LINES_SHOWN].tolist())})).reasons

    def __add__(self, other: "Skipped") -> "Skipped":
        both = dict(self.reasons)
        for reason, (count, lines) in other.reasons.items():
            before, earlier = both.get(reason, (0, []))
            both[reason] = before + count, sorted({*earlier, *lines})[:LINES_SHOWN]
        return Skipped(both)

    def sentences(self) -> list[str]:
        return [
            f"{count:,} skipped, {reason}: line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:8]))}"
            + "…" * (len(lines) > 8)
            for reason, (count, lines) in self.reasons.items()
        ]


@dataclass(eq=False)
class Channel:
    """One series of a file, as written but for its times, which are ascending, unique and in UTC."""

    name: str
    header: str
    aliases: list[str]
    times: np.ndarray
    values: np.ndarray
    estimated: np.ndarray
    lines: np.ndarray
    lengths: np.ndarray | None = None  # of each row's interval, where the file gives both its ends
    serials: np.ndarray | None = None  # tells apart the devices that gave the values; 0 is unknown
    outages: np.ndarray = field(default_factory=lambda: np.empty(0, "int64"))  # the times of faulty values
    unit: str | None = None
    unknown_unit: str | None = None  # what the header has in the place of a unit
    stamp: Stamp | None = None  # where the file says
    end_evidence: Literal["whole days", "first row"] | None = None  # that its times end their intervals
    on_change: bool = False
    is_scaled: bool = False  # by a factor that the file gives
    skipped: Skipped = field(default_factory=Skipped)
    notes: list[str] = field(default_factory=list)
    unsettled: Unsettled | None = None  # raised only if it is used, since the file's other series may be sound
    joined: list[str] = field(default_factory=list)  # the names of the series that it was made of
    part_of: str | None = None  # the series that holds all tariff bands, of which this is one
    stem: str | None = None  # for the sum of tariff bands: what their names have in common

    def only(self, which: np.ndarray | slice, reason: str) -> "Channel":
        """A copy with some of the values. The others count as skipped for this reason."""
        skipped = self.skipped + Skipped()
        skipped.add(reason, np.delete(self.lines, which))
        arrays = {name: array[which] for name in ARRAYS if (array := getattr(self, name)) is not None}
        return replace(self, **arrays, outages=np.append(self.outages, np.delete(self.times, which)), skipped=skipped)

    def series(self) -> pd.Series:
        return pd.Series(self.values, from_microseconds(self.times), name=self.name)

    @cached_property
    def spacing(self) -> timedelta | None:
        """The time from row to row, if they keep a beat."""
        gaps = np.diff(self.times[:ROWS_FOR_A_BEAT]) if self.lengths is None else self.lengths[:ROWS_FOR_A_BEAT]
        return timedelta(microseconds=beat) if (beat := beat_of(gaps)) else None


def beat_of(gaps: np.ndarray) -> int:
    """The usual gap in microseconds, if most others are multiples of it, or else 0."""
    if not len(gaps):
        return 0
    typical = np.median(gaps)
    step = DAY if typical > DAY - 2 * HOUR else MINUTE if typical > 50 * SECOND else SECOND
    sizes, counts = np.unique((gaps + step // 2) // step, return_counts=True)
    usual = int(sizes[counts.argmax()])
    in_step = usual and counts[sizes % usual == 0].sum() >= 0.8 * len(gaps) and counts.max() >= 0.4 * len(gaps)
    return usual * step if in_step else 0


class ColumnUse(NamedTuple):
    name: str
    used: bool
    use: str


@dataclass
class Export:
    channels: list[Channel] = field(default_factory=list)
    rows: int = 0
    understood: list[str] = field(default_factory=list)  # how the file was read, in short sentences
    columns: list[ColumnUse] = field(default_factory=list)  # what became of each
    skipped: Skipped = field(default_factory=Skipped)  # whole rows; each channel has its own skipped values


def listing(channels: list[Channel]) -> str:
    return listed([repr(channel.name) for channel in channels], most=12)
