"""Moves time series between numpy and tables keyed by (owner, time), in PostgreSQL's binary format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sqlalchemy import (
    ARRAY,
    Boolean,
    ColumnElement,
    Connection,
    FromClause,
    Integer,
    LargeBinary,
    Select,
    Table,
    TextClause,
    bindparam,
    delete,
    func,
    literal_column,
    select,
    text,
    union_all,
)

from app.core.grid import from_microseconds, instant_at, microseconds
from app.store.prepared import run_prepared
from app.store.schema import EPOCH_2000, Time, array_literal

_COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_COPY_TRAILER = b"\xff\xff"
_ROWS_A_WRITE = 100_000
_LONG = 5_000
# Up to so many rows travel inside the statement, which spares them the temporary table and its two round trips.
_FEW = 2_000


@dataclass(frozen=True)
class Change:
    """The rows of one series that were new or different."""

    count: int
    replaced: int
    """How many of them had another value before."""
    first: datetime
    last: datetime


@dataclass(frozen=True, slots=True)
class Points:
    """Values by ascending, unique microseconds. Plain arrays, since a frame costs more than storing one reading."""

    time: np.ndarray
    value: np.ndarray
    estimated: np.ndarray

    @classmethod
    def measured(cls, times: np.ndarray, values: np.ndarray) -> "Points":
        """Makes points of measured values in any order. Of several for one time, the last stands."""
        if len(times) > 1 and not (times[1:] > times[:-1]).all():
            times, from_the_end = np.unique(times[::-1], return_index=True)
            values = values[::-1][from_the_end]
        return cls(times, values, np.zeros(len(times), dtype=bool))

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Points":
        return cls(microseconds(frame.index), frame["value"].to_numpy(float), frame["estimated"].to_numpy(bool))

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame({"value": self.value, "estimated": self.estimated}, from_microseconds(self.time))

    def __getitem__(self, which: np.ndarray) -> "Points":
        return Points(self.time[which], self.value[which], self.estimated[which])

    def __len__(self) -> int:
        return len(self.time)


Rows: TypeAlias = pd.DataFrame | Points


def in_order(values: pd.Series) -> pd.Series:
    """Ascending, with the last of several values for one time."""
    if values.index.is_monotonic_increasing and values.index.is_unique:
        return values
    return values[~values.index.duplicated(keep="last")].sort_index()


@cache
def _value_types(table: Table) -> dict[str, str]:
    return {c.name: "?" if isinstance(c.type, Boolean) else ">f8" for c in table.columns if not c.primary_key}


def _column(rows: Rows, name: str) -> np.ndarray:
    if isinstance(rows, Points):
        return getattr(rows, name)
    return microseconds(rows.index) if name == "time" else rows[name].to_numpy()


def copy_series(db: Connection, into: str, like: Table, frames: Mapping[int, Rows]) -> None:
    types = {"owner": ">i4", "time": ">i8"} | _value_types(like)
    layout = [("fields", ">i2")]
    for name, dtype in types.items():
        layout += [(f"{name} length", ">i4"), (name, dtype)]
    driver: Any = db.connection.driver_connection
    with driver.cursor() as cursor, cursor.copy(f"COPY {into} FROM STDIN (FORMAT binary)") as copy:
        copy.write(_COPY_HEADER)
        for owner, frame in frames.items():
            columns = {name: _column(frame, name) for name in _value_types(like)}
            columns["time"] = _column(frame, "time") - EPOCH_2000
            for start in range(0, len(frame), _ROWS_A_WRITE):
                rows = np.empty(min(_ROWS_A_WRITE, len(frame) - start), layout)
                rows["fields"], rows["owner"] = len(types), owner
                for name, dtype in types.items():
                    rows[f"{name} length"] = np.dtype(dtype).itemsize
                for name, values in columns.items():
                    rows[name] = values[start : start + _ROWS_A_WRITE]
                copy.write(rows.tobytes())
        copy.write(_COPY_TRAILER)


def upsert_series(db: Connection, table: Table, frames: Mapping[int, Rows]) -> dict[int, Change]:
    """Writes a frame for each owner, with unique times as its index. A row that is already so is not written again."""
    count = sum(map(len, frames.values()))
    if not count:
        return {}
    changes = _upsert_few(db, table, frames) if count <= _FEW else _upsert_many(db, table, frames)
    return {key: Change(*change) for key, *change in changes}


def upsert_locked_series(db: Connection, table: Table, frames: Mapping[int, Rows]) -> dict[int, Change]:
    """Writes ascending frames of series that nobody else can be writing.

    An upsert locks every row that it meets, which costs ten times as much as comparing them here. So of many rows,
    as when a pull reads the last days again, only those that differ are sent. A long frame that is mostly new or
    different, as after a correction, is copied in place of the rows that it covers.
    """
    if sum(map(len, frames.values())) <= _FEW:
        return upsert_series(db, table, {owner: frame for owner, frame in frames.items() if len(frame)})
    times = {owner: _column(frame, "time") for owner, frame in frames.items() if len(frame)}
    spans = [(owner, instant_at(its[0]), instant_at(its[-1] + 1)) for owner, its in times.items()]
    copied, news = {}, {}
    for (owner, start, stop), stored in zip(spans, _records_of_spans(db, table, spans), strict=True):
        frame = frames[owner]
        is_stored, differs = _compared(table, frame, stored)
        changed = times[owner][differs]
        if len(changed) >= max(_LONG, len(frame) // 2) and is_stored.sum() == len(stored):
            db.execute(delete(table).where(table.columns[0] == owner, table.c.time >= start, table.c.time < stop))
            copy_series(db, table.name, table, {owner: frame})
            replaced = int((is_stored & differs).sum())
            copied[owner] = Change(len(changed), replaced, instant_at(changed[0]), instant_at(changed[-1]))
        else:
            news[owner] = frame[differs]
    return copied | upsert_series(db, table, news)


def _compared(table: Table, frame: Rows, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of the frame: whether its time is among the stored records, and whether it is new or different."""
    if not len(stored):
        return np.zeros(len(frame), dtype=bool), np.ones(len(frame), dtype=bool)
    beside = stored[stored["time"][:-1].searchsorted(_column(frame, "time"))]
    alike = [beside[name] == _column(frame, name) for name in ("time", *_value_types(table))]
    return alike[0], ~np.all(alike, axis=0)


@cache
def _upsert(table: Table, taken: str) -> TextClause:
    """The statement that writes the rows of the query `taken`, and gives each owner's `Change`."""
    owner, values = table.columns[0].name, list(_value_types(table))
    stored, incoming = (", ".join(f"{side}.{name}" for name in values) for side in (table.name, "excluded"))
    return text(f"""
        WITH taken AS ({taken}), written AS (
            INSERT INTO {table.name} SELECT * FROM taken
            ON CONFLICT ({owner}, time) DO UPDATE SET ({", ".join(values)}) = ROW({incoming})
            WHERE ROW({stored}) IS DISTINCT FROM ROW({incoming})
            RETURNING {owner}, time, xmax <> 0 AS replaced
        )
        SELECT {owner}, count(*), count(*) FILTER (WHERE replaced) AS replaced, min(time), max(time)
        FROM written GROUP BY {owner}
    """)


@cache
def _from_arrays(table: Table) -> str:
    """The query that makes a table's rows of one array for each column."""
    types = {name: "boolean" if dtype == "?" else "float8" for name, dtype in _value_types(table).items()}
    columns = {"owner": "int", "time": "int8"} | types
    arrays = ", ".join(f"CAST(:{name} AS {type}[])" for name, type in columns.items())
    values = ", ".join(types)
    time = "to_timestamp(0) + time * interval '1 microsecond'"
    return f"SELECT owner, {time}, {values} FROM unnest({arrays}) AS given (owner, time, {values})"


def _upsert_few(db: Connection, table: Table, frames: Mapping[int, Rows]) -> Sequence[Any]:
    columns = {"owner": np.repeat(list(frames), [len(frame) for frame in frames.values()])}
    for name, dtype in ({"time": "i8"} | _value_types(table)).items():
        columns[name] = np.concatenate([_column(frame, name) for frame in frames.values()]).astype(dtype.lstrip(">"))
    literals = {name: array_literal(values) for name, values in columns.items()}
    return run_prepared(db, _upsert(table, _from_arrays(table)), literals)


def _upsert_many(db: Connection, table: Table, frames: Mapping[int, Rows]) -> Sequence[Any]:
    staging = f"incoming_{table.name}"
    db.execute(text(f"CREATE TEMP TABLE IF NOT EXISTS {staging} (LIKE {table.name}) ON COMMIT DELETE ROWS"))
    copy_series(db, staging, table, frames)
    changes = db.execute(_upsert(table, f"SELECT * FROM {staging}")).all()
    # Deleted rows would stay until the commit, and each later piece of a long import would read past them.
    db.execute(text(f"TRUNCATE {staging}"))
    return changes


def delete_series(db: Connection, table: Table, owner: int, times: pd.DatetimeIndex) -> None:
    if len(times):
        instants = "SELECT to_timestamp(0) + n * interval '1 microsecond' FROM unnest(CAST(:times AS bigint[])) AS n"
        rows = f"{table.columns[0].name} = :owner AND time = ANY(ARRAY({instants}))"
        db.execute(
            text(f"DELETE FROM {table.name} WHERE {rows}"), {"owner": owner, "times": microseconds(times).tolist()}
        )


@cache
def _reading(table: Table, newest: bool) -> Select[Any]:
    """The statement that gives a stretch of one series as packed records."""
    start = func.coalesce(bindparam("start", type_=Time), literal_column("'-infinity'"))
    stop = func.coalesce(bindparam("stop", type_=Time), literal_column("'infinity'"))
    rows = select(table).where(table.columns[0] == bindparam("owner"), table.c.time >= start, table.c.time < stop)
    ordered = rows.order_by(table.c.time.desc() if newest else table.c.time)
    return _packing(table, ordered.limit(bindparam("limit", type_=Integer)).subquery())


@cache
def _reading_spans(table: Table) -> Select[Any]:
    """The same for a list of stretches, with a row for each."""
    lists = (
        bindparam(name, type_=ARRAY(kind)) for name, kind in (("owners", Integer), ("starts", Time), ("stops", Time))
    )
    spans = func.unnest(*lists).table_valued("owner", "start", "stop", with_ordinality="place").render_derived()
    within = (table.columns[0] == spans.c.owner, table.c.time >= spans.c.start, table.c.time < spans.c.stop)
    packed = _packing(table, table).where(*within).correlate(spans).scalar_subquery()
    return select(packed).select_from(spans).order_by(spans.c.place)


def _packing(table: Table, chosen: FromClause) -> Select[Any]:
    packed: ColumnElement[Any] = func.timestamptz_send(chosen.c.time)
    for name, dtype in _value_types(table).items():
        packed = packed.op("||")((func.boolsend if dtype == "?" else func.float8send)(chosen.c[name]))
    return select(func.string_agg(packed, literal_column("''"), type_=LargeBinary)).execution_options(binary=True)


def read_series(
    db: Connection,
    table: Table,
    owner: int,
    start: datetime | None = None,
    stop: datetime | None = None,
    *,
    limit: int | None = None,
) -> pd.DataFrame:
    """The rows in [start, stop), ascending by time. With a limit, the oldest of them."""
    packed = db.scalar(_reading(table, False), {"owner": owner, "start": start, "stop": stop, "limit": limit})
    return _frame(_records(table, packed))


def read_newest(db: Connection, table: Table, owner: int, count: int) -> pd.DataFrame:
    """The newest `count` rows, ascending by time."""
    packed = db.scalar(_reading(table, True), {"owner": owner, "start": None, "stop": None, "limit": count})
    return _frame(_records(table, packed))


def read_measured(db: Connection, table: Table, owner: int, start: datetime, stop: datetime) -> pd.Series:
    """The values in [start, stop) that are no estimates."""
    packed = db.scalar(_reading(table, False), {"owner": owner, "start": start, "stop": stop, "limit": None})
    return _measured(_records(table, packed))


@cache
def _reading_around(table: Table) -> Select[Any]:
    own, time = select(table).where(table.columns[0] == bindparam("owner")), table.c.time
    start, stop, more = bindparam("start", type_=Time), bindparam("stop", type_=Time), bindparam("more", type_=Integer)
    before = own.where(time < start).order_by(time.desc()).limit(more)
    after = own.where(time >= stop).order_by(time).limit(more)
    return _packing(table, union_all(before, own.where(time >= start, time < stop), after).subquery())


def read_around(db: Connection, table: Table, owner: int, start: datetime, stop: datetime, more: int) -> pd.DataFrame:
    """The rows in [start, stop), and `more` on each side."""
    packed = db.scalar(_reading_around(table), {"owner": owner, "start": start, "stop": stop, "more": more})
    return _frame(_records(table, packed))


def read_spans(db: Connection, table: Table, spans: Sequence[tuple[int, datetime, datetime]]) -> list[pd.Series]:
    """`read_measured` for each (owner, start, stop), in one statement."""
    return [_measured(records) for records in _records_of_spans(db, table, spans)]


def read_points(db: Connection, table: Table, owners: Sequence[int], start: datetime, stop: datetime) -> list[Points]:
    """Each owner's rows in [start, stop), estimates included, in one statement."""
    found = _records_of_spans(db, table, [(owner, start, stop) for owner in owners])
    return [Points(records["time"], records["value"], records["estimated"]) for records in found]


def _records_of_spans(
    db: Connection, table: Table, spans: Sequence[tuple[int, datetime, datetime]]
) -> list[np.ndarray]:
    if not spans:
        return []
    owners, starts, stops = map(list, zip(*spans, strict=True))
    found = run_prepared(db, _reading_spans(table), {"owners": owners, "starts": starts, "stops": stops})
    return [_records(table, packed) for (packed,) in found]


def _records(table: Table, packed: bytes | None) -> np.ndarray:
    """Ascending by `time`, in microseconds. They mostly come so, and PostgreSQL would sort them all the same."""
    layout = {"time": ">i8"} | _value_types(table)
    sent = np.frombuffer(packed or b"", list(layout.items()))
    records = sent.astype([(name, dtype.lstrip(">")) for name, dtype in layout.items()])
    times = records["time"]
    times += EPOCH_2000
    return records if (times[1:] > times[:-1]).all() else records[times.argsort()]


def _measured(records: np.ndarray) -> pd.Series:
    kept = ~records["estimated"] if "estimated" in (records.dtype.names or ()) else np.ones(len(records), dtype=bool)
    return pd.Series(records["value"][kept], from_microseconds(records["time"][kept]), name="value", copy=False)


def _frame(records: np.ndarray) -> pd.DataFrame:
    _, *names = records.dtype.names or ()
    return pd.DataFrame({name: records[name] for name in names}, from_microseconds(records["time"].copy()))
