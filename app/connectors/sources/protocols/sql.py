"""A query against any database that SQLAlchemy can reach. It is only ever read."""

import math
import re
import sqlite3
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from pydantic import Field, SecretStr, ValidationInfo, field_validator

from app.connectors.sources import sqlite_file
from app.connectors.sources.gathering import gathered
from app.connectors.sources.rows import Row, Unusable, Zone, batches
from app.connectors.sources.source import Batch, Source, Unreadable, beside_configuration, require
from app.core.errors import Invalid
from app.core.fields import Timezone

# Every database's time types hold this, in any zone.
BEGINNING = datetime(1970, 1, 3, tzinfo=UTC)
FETCH_ROWS = 5_000
MOST_ROWS_AT_ONCE = 500_000
"""Of a SQLite file whose writer has to wait meanwhile."""
LONGEST_LOCK = timedelta(seconds=3)  # most programs wait five seconds for their file
SLOW_QUERY = "the query keeps the file's own program from writing for seconds; index its time column, or use WAL mode"
_PARAMETERS = ("since", "since_seconds", "since_milliseconds")
_DRIVERS = {"postgresql": "psycopg", "mysql": "pymysql", "mariadb": "pymysql", "mssql": "pymssql"}
_EXTRAS = {"pymysql": "mysql", "pymssql": "sqlserver"}


class _Patience:
    def __init__(self, limit: timedelta) -> None:
        self.limit = limit.total_seconds()
        self.renew()

    def renew(self) -> None:
        self.began = time.monotonic()

    def is_over(self) -> bool:
        return time.monotonic() - self.began > self.limit


class SqlSource(Source):
    type: Literal["sql"]
    url: SecretStr
    query: str = Field(min_length=1)
    timezone: Timezone | None = None
    """Of stamps that carry no offset."""
    series: dict[str, str] = Field(default_factory=dict)
    """From the database's point names, or a wide result's column names, to ids."""

    @field_validator("url")
    @classmethod
    def _complete_url(cls, given: SecretStr, info: ValidationInfo) -> SecretStr:
        try:
            url = sa.make_url(given.get_secret_value())
        except (sa.exc.ArgumentError, ValueError):
            raise Invalid("is not a database URL; write it like postgresql://user:password@host/database") from None
        if "@" in (url.host or ""):
            raise Invalid("has an @ in its password; write that as %40")
        name = "postgresql" if url.drivername == "postgres" else url.drivername
        url = url.set(drivername=f"{name}+{_DRIVERS[name]}" if name in _DRIVERS else name)
        try:
            url.get_dialect()
        except sa.exc.NoSuchModuleError:
            raise Invalid(
                f"names the database {url.drivername!r}, for which no SQLAlchemy dialect is installed"
            ) from None
        if url.get_backend_name() == "sqlite":
            if not url.database:
                raise Invalid("names no file; write it like sqlite:///trend.db")
            url = url.set(database=str(beside_configuration(Path(url.database.removeprefix("file:")), info)))
        return SecretStr(url.render_as_string(hide_password=False))

    @field_validator("query")
    @classmethod
    def _known_parameters(cls, query: str) -> str:
        if ":since::" in query:
            raise Invalid("cannot cast :since with ::; write CAST(:since AS ...)")
        if re.search(r"':since\w*'", query):
            raise Invalid("has :since in quotes; leave them out, as it is bound as a parameter")
        for name in sa.text(query).compile().params:
            if name not in _PARAMETERS:
                raise Invalid(f"uses :{name}; the parameters are :{', :'.join(_PARAMETERS)}, and a plain colon is \\:")
        return query

    @property
    def zone_of_history(self) -> str | None:
        return self.timezone

    @property
    def may_lag(self) -> bool:
        return ":since" in self.query

    def fetch(self, since: datetime | None, now: datetime) -> Iterator[Batch]:
        return gathered(batches(self._rows(since or BEGINNING), self.timezone, self.series))

    def _rows(self, since: datetime) -> Iterator[Row]:
        patience = _Patience(self.timeout)
        try:
            if sa.make_url(self.url.get_secret_value()).get_backend_name() == "sqlite":
                yield from self._rows_of_file(since, patience)
            else:
                yield from self._query(self._engine(), since, patience)
        except (sa.exc.DBAPIError, sqlite3.Error) as error:
            cause = " ".join(str(getattr(error, "orig", error)).split())
            raise Unreadable(
                f"no answer in {self.timeout.total_seconds():g} s: {cause}" if patience.is_over() else cause
            ) from None

    def _rows_of_file(self, since: datetime, patience: _Patience) -> Iterable[Row]:
        """Reads a SQLite file at one go, or a copy if it gives many rows, so that its writer is not kept waiting."""
        path = Path(sa.make_url(self.url.get_secret_value()).database or "")
        seconds = math.ceil(self.timeout.total_seconds())

        def query(opener: Callable[..., sqlite3.Connection]) -> Generator[Row, None, None]:
            creator = partial(opener, path, seconds, patience.is_over)
            return self._query(sa.create_engine("sqlite://", creator=creator, poolclass=sa.NullPool), since, patience)

        if not sqlite_file.blocks_its_writer(path, seconds):
            return query(sqlite_file.open_file)
        began = time.monotonic()
        with closing(query(sqlite_file.open_file)) as rows:
            first = list(islice(rows, MOST_ROWS_AT_ONCE))
        if len(first) == MOST_ROWS_AT_ONCE:
            return query(sqlite_file.open_copy)
        is_slow = time.monotonic() - began > LONGEST_LOCK.total_seconds()
        return [*first, (path.name, None, Unusable(SLOW_QUERY))] if is_slow else first

    def _query(self, engine: sa.Engine, since: datetime, patience: _Patience) -> Generator[Row, None, None]:
        # Leaving the block rolls back, which is all the protection there is where a database has no read-only mode.
        with engine.connect() as connection:
            patience.renew()  # connecting may have meant copying a file
            self._restrict(connection)
            result = connection.execution_options(stream_results=True).execute(self._statement(since))
            if not result.returns_rows:
                raise Unreadable("the query returns no rows; it must be a SELECT")
            unpack = _layout(list(result.keys()))
            while records := result.fetchmany(FETCH_ROWS):
                yield from unpack(records)
                patience.renew()  # the time spent storing rows is not the database's

    def _statement(self, since: datetime) -> sa.TextClause:
        bound = since.astimezone(UTC)
        if self.timezone:
            local = since.astimezone(ZoneInfo(self.timezone))
            # The two passes of a repeated hour can be told apart only when the whole of it is read.
            if local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset():
                local -= timedelta(hours=2)
            bound = local.replace(tzinfo=None)
        statement = sa.text(self.query)
        parameters: list[sa.BindParameter[Any]] = [
            sa.bindparam("since", bound, sa.DateTime(timezone=not self.timezone)),
            sa.bindparam("since_seconds", int(since.timestamp()), sa.BigInteger),
            sa.bindparam("since_milliseconds", int(since.timestamp()) * 1000, sa.BigInteger),
        ]
        used = statement.compile().params
        return statement.bindparams(*(parameter for parameter in parameters if parameter.key in used))

    def _engine(self) -> sa.Engine:
        url = sa.make_url(self.url.get_secret_value())
        seconds = math.ceil(self.timeout.total_seconds())
        driver = url.get_driver_name()
        if driver in _EXTRAS:
            require(driver, _EXTRAS[driver])
        libpq: dict[str, Any] = {"connect_timeout": seconds, "keepalives_idle": seconds}
        # Without an encoding, a database in SQL_ASCII hands over bytes.
        libpq |= {"tcp_user_timeout": seconds * 1000, "client_encoding": url.query.get("client_encoding", "utf8")}
        mysql = {"connect_timeout": seconds, "read_timeout": seconds, "write_timeout": seconds}
        arguments: dict[str, dict[str, Any]] = {
            "psycopg": libpq,
            "psycopg2": libpq,
            "pymysql": mysql,
            "mysqldb": mysql,
            "pymssql": {"login_timeout": seconds, "timeout": seconds},
            "pyodbc": {"timeout": seconds},
            "oracledb": {"tcp_connect_timeout": seconds},
        }
        try:
            return sa.create_engine(url, connect_args=arguments.get(driver, {}), poolclass=sa.NullPool)
        except ImportError as error:
            raise Unreadable(f"the database driver {driver} is not installed: {error}") from None

    def _restrict(self, connection: sa.Connection) -> None:
        """Has the database itself refuse to write, and give up a query that nobody waits for any more."""
        seconds = math.ceil(self.timeout.total_seconds())
        dialect = connection.dialect
        driver: Any = connection.connection.dbapi_connection
        if dialect.name == "postgresql":
            connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            # The zone decides what a naive :since means beside a timestamptz column.
            connection.execute(
                sa.text("SELECT set_config('statement_timeout', :limit, true), set_config('timezone', :zone, true)"),
                {"limit": f"{seconds}s", "zone": self.timezone or "UTC"},
            )
        elif dialect.name in ("mysql", "mariadb"):
            # No limit on the statement's time: it would count the time we spend storing a long result.
            connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
        elif dialect.name == "oracle":
            driver.call_timeout = seconds * 1000
            connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        elif dialect.driver == "pyodbc":
            driver.timeout = seconds


def _layout(columns: list[str]) -> Callable[[Any], Iterator[Row]]:
    """Long results have `series`, `time`, `value` and perhaps `zone`; wide ones `time` and a column a series."""
    place = {name.lower(): at for at, name in enumerate(columns)}
    # Taken as wide, `point, time, value` would mix all the points into one series.
    unnamed = "value" in place and "series" not in place and len(columns) > 2
    if "time" not in place or len(columns) < 2 or unnamed or ("series" in place and "value" not in place):
        raise Unreadable(
            f"the query returns the columns {', '.join(columns)}; it must return series, time and value, "
            "or time and a column for each series (rename them with AS)"
        )
    when = place["time"]
    if "series" in place:
        name, value = place["series"], place["value"]
        if (zone := place.get("zone")) is not None:
            return lambda records: (
                (Zone(record[name], record[zone]), record[when], record[value]) for record in records
            )
        return lambda records: ((record[name], record[when], record[value]) for record in records)
    # An empty cell of a wide result only says that the series was not logged then.
    return lambda records: (
        (column, record[when], record[at])
        for record in records
        for at, column in enumerate(columns)
        if at != when and record[at] is not None
    )
