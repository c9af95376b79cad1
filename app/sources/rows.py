"""Turns rows as a database, a device or a web service gives them into batches."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import islice

import numpy as np
import pandas as pd

from app.analysis.grid import from_microseconds, microseconds
from app.sources.source import Batch

Row = tuple[object, object, object]
"""Series name, time and value, each as it came."""

BATCH_ROWS = 50_000
EXAMPLES = 5

_STATES = dict.fromkeys(("true", "on", "yes", "active", "occupied", "occ"), 1.0) | dict.fromkeys(
    ("false", "off", "no", "inactive", "unoccupied", "unocc"), 0.0
)
_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_HOUR = 3_600_000_000
# 1980 to 2200. Outside lie the placeholders of clocks that were never set.
_EARLIEST, _LATEST = 315_532_800_000_000, 7_258_118_400_000_000


class Unusable(ValueError):
    """The message is the reason under which the row is counted. A source may give one in place of a value."""


def to_number(value: object) -> float:
    if isinstance(value, Unusable):
        raise value
    if value is None or value == "":
        raise Unusable("no value")
    if value in (b"\x00", b"\x01"):  # MySQL's BIT(1)
        return float(value == b"\x01")
    if isinstance(value, str) and (state := _STATES.get(value.strip().lower())) is not None:
        return state
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        raise Unusable("value is not a number") from None
    if not math.isfinite(number):
        raise Unusable("value is not a number")
    return number


def to_moment(stamp: object) -> tuple[int, bool]:
    """Microseconds since 1970, and whether they are counted on a wall clock because the stamp has no offset."""
    if stamp is None:
        raise Unusable("no time")
    try:
        if isinstance(stamp, str):
            text = stamp.strip()
            is_epoch = len(text) > 8 and text[4] != "-" and text.replace(".", "", 1).isdigit()
            stamp = float(text) if is_epoch else datetime.fromisoformat(text)
        if isinstance(stamp, datetime):
            on_wall = stamp.tzinfo is None
            count = (stamp - (_EPOCH if on_wall else _UTC_EPOCH)) // _MICROSECOND
        elif isinstance(stamp, date):
            count, on_wall = (stamp - _EPOCH.date()) // _MICROSECOND, True
        elif isinstance(stamp, int | float | Decimal):
            # Between 1980 and 2200, seconds, milli-, micro- and nanoseconds cannot be taken for each other.
            epoch = float(stamp)
            count, on_wall = (
                round(epoch * (1e6 if epoch < 1e11 else 1e3 if epoch < 1e14 else 1 if epoch < 1e17 else 1e-3)),
                False,
            )
        else:
            raise ValueError
    except (ValueError, OverflowError):
        raise Unusable("time is neither ISO 8601 nor an epoch number") from None
    if not _EARLIEST <= count < _LATEST:
        raise Unusable("time is before 1980 or after 2200")
    return count, on_wall


def batches(
    rows: Iterable[Row],
    timezone: str | None = None,
    names: Mapping[str, str] | None = None,
    live_at: datetime | None = None,
) -> Iterator[Batch]:
    """`names` maps the source's series names to ids; any other name is taken to be an id.

    `live_at` says that the rows are present values, taken about then, and not a stretch of history.
    """
    reader = _Reader(timezone, names or {}, live_at)
    remaining = iter(rows)
    while chunk := list(islice(remaining, BATCH_ROWS)):
        yield reader.read(chunk)
    if reader.repeated:
        yield reader.settle_repeated_hours()


class _Reader:
    def __init__(self, timezone: str | None, names: Mapping[str, str], live_at: datetime | None) -> None:
        self.timezone, self.names, self.live_at = timezone, names, live_at
        # Rows stamped in an hour that the clock went through twice wait until all of that hour has been seen.
        self.repeated: list[pd.DataFrame] = []
        self.direction = 0.0  # negative where the source gives the newest row first

    def read(self, chunk: list[Row]) -> Batch:
        rejected: Counter[str] = Counter()
        examples: list[str] = []

        def reject(row: Row, reason: str) -> None:
            rejected[reason] += 1
            if rejected[reason] <= 2 and len(examples) < EXAMPLES:
                shown = (str(cell) for cell in row if cell is not None and not isinstance(cell, Unusable))
                examples.append(", ".join(cell if len(cell) <= 300 else f"({len(cell)} characters)" for cell in shown))

        usable = []
        for at, row in enumerate(chunk):
            try:
                if row[0] is None:
                    raise Unusable("no series name")
                value = to_number(row[2])
                moment, on_wall = to_moment(row[1])
                if on_wall and self.timezone is None:
                    raise Unusable("time has no offset; set the source's timezone")
            except Unusable as reason:
                reject(row, str(reason))
            else:
                name = str(row[0]).strip()
                usable.append((self.names.get(name, name), moment, value, on_wall, at))
        types = {"series": "str", "time": "int64", "value": "float64", "on_wall": "bool", "at": "int64"}
        table = pd.DataFrame(usable, columns=list(types)).astype(types)
        if table["on_wall"].any():
            table, skipped = self._localized(table)
            for at in skipped:
                reject(chunk[at], f"time was skipped by a clock change in {self.timezone}; is the timezone right?")
        return Batch(_stamped(table), dict(rejected), examples)

    def _localized(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[int]]:
        """The rows whose instant is plain, and the places of those whose time never was."""
        stamps, on_wall = table["time"].to_numpy(), table["on_wall"].to_numpy()
        self.direction += np.sign(table.groupby("series")["time"].diff()).sum()
        first, second = self._instants(stamps, True), self._instants(stamps, False)
        # 02:00 on the spring night is how a logger ends the interval before the change.
        just_before = self._instants(stamps - 1, True)
        edge = (first < 0) & (just_before > 0)
        first[edge] = second[edge] = just_before[edge] + 1
        first, second = np.minimum(first, second), np.maximum(first, second)
        if self.live_at is not None:
            now = to_moment(self.live_at)[0]
            first = second = np.where(abs(second - now) < abs(first - now), second, first)
        skipped, twice = on_wall & (first < 0), on_wall & (first != second)
        if twice.any():
            self.repeated.append(table.assign(first=first, second=second)[twice])
        placed = table.assign(time=np.where(on_wall, first, stamps))
        return placed[~skipped & ~twice], table["at"][skipped].tolist()

    def _instants(self, wall: np.ndarray, summer: bool) -> np.ndarray:
        """Negative where the clock skipped the time."""
        times = pd.DatetimeIndex(wall.view("M8[us]"))
        return microseconds(
            times.tz_localize(self.timezone, ambiguous=np.full(len(wall), summer), nonexistent="NaT")
        ).copy()

    def settle_repeated_hours(self) -> Batch:
        table = pd.concat(self.repeated, ignore_index=True)
        if self.direction < 0:
            table = table[::-1]
        nights = table.groupby(["series", table["first"] // (24 * _HOUR * 30)], sort=False)["time"]
        late = nights.transform(_second_pass).astype(bool)
        return Batch(_stamped(table.assign(time=table["second"].where(late, table["first"]))))


def _second_pass(wall: pd.Series) -> pd.Series:
    """In the order logged, the clock steps back once. In any other order, a stamp's second row is the later one."""
    back = wall.diff() < 0
    return (back.cumsum() if back.sum() == 1 else wall.duplicated()).astype("int64")


def _stamped(table: pd.DataFrame) -> pd.DataFrame:
    times = from_microseconds(table["time"].to_numpy())
    return pd.DataFrame({"series": table["series"].array, "time": times, "value": table["value"].to_numpy()})
