"""Connections to the service's own database."""

import select
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
from sqlalchemy import Connection, Engine, create_engine, event, exc, make_url, text

from app.core.errors import Conflict, Invalid, Unavailable
from app.store.reach import enforce_reach

# What the driver raises, bare or wrapped, when the database is away, full or overloaded.
OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError, psycopg.OperationalError)

PING_HOLDS_SECONDS = 1

DISK_FULL = psycopg.errors.DiskFull.sqlstate

_REMEDIES: dict[type, str] = {
    # Since version 15, PostgreSQL lets only a database's owner create tables in it.
    psycopg.errors.InsufficientPrivilege: "the role in METERWATCH_DATABASE_URL should own the database and its tables",
    psycopg.errors.DuplicateTable: "give meterwatch a database of its own",
}

# Set by a statement on each new connection, because PgBouncer refuses them as start-up options.
# Compiling (jit) costs more than any of our queries takes to run, and a frozen process must not hold a row for good.
SESSION_SETTINGS = "SET timezone = 'UTC'; SET jit = off; SET idle_in_transaction_session_timeout = '15min'"

_DRIVER_DEFAULTS: dict[str, Any] = {
    "application_name": "meterwatch",
    "client_encoding": "utf8",  # a database in SQL_ASCII would otherwise hand over bytes
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "tcp_user_timeout": 60_000,
}


def connect(url: str) -> Engine:
    try:
        address = make_url(url)
    except (exc.ArgumentError, ValueError):
        raise Invalid("METERWATCH_DATABASE_URL must look like postgresql://user:password@host/database") from None
    if address.get_backend_name() not in ("postgresql", "postgres"):
        raise Invalid(f"METERWATCH_DATABASE_URL must name PostgreSQL, not {address.get_backend_name()}")
    if "@" in (address.host or ""):  # the rest of the password would be looked up as a host, and named in the error
        raise Invalid("METERWATCH_DATABASE_URL has an @ in its password; write that as %40")
    engine = create_engine(
        address.set(drivername="postgresql+psycopg"),
        connect_args={name: value for name, value in _DRIVER_DEFAULTS.items() if name not in address.query},
        pool_size=4,
        max_overflow=20,
        pool_pre_ping=True,
        pool_use_lifo=True,
        hide_parameters=True,
    )
    event.listen(engine, "connect", lambda connection, _: configure_session(connection), insert=True)
    event.listen(engine, "before_cursor_execute", _ask_for_binary)
    enforce_reach(engine)
    _spare_pings(engine)
    return engine


def _ask_for_binary(_db: Connection, cursor: Any, _sql: str, _parameters: Any, context: Any, _many: bool) -> None:
    """Honours `execution_options(binary=True)`, for queries of packed arrays. As text those travel in hex."""
    if context is not None and context.execution_options.get("binary"):
        cursor.format = psycopg.pq.Format.BINARY


def _spare_pings(engine: Engine) -> None:
    """Lets a connection that answered a ping moments ago skip the next, a round trip in every busy request.

    A server that ends a session says so on its socket, so one with nothing to read is still there.
    """
    ping = engine.dialect.do_ping
    answered_at: WeakKeyDictionary[Any, float] = WeakKeyDictionary()

    def ping_if_in_doubt(dbapi_connection: Any) -> bool:
        now = time.monotonic()
        if not dbapi_connection.closed and now < answered_at.get(dbapi_connection, -1) + PING_HOLDS_SECONDS:
            waiting = select.poll()
            waiting.register(dbapi_connection.fileno(), select.POLLIN)
            if not waiting.poll(0):
                return True
        answered_at[dbapi_connection] = now
        return ping(dbapi_connection)

    engine.dialect.do_ping = ping_if_in_doubt  # type: ignore[method-assign]


def driver_arguments(engine: Engine) -> dict[str, Any]:
    """Gives the keywords with which psycopg reaches the same database, for a pool that is not SQLAlchemy's."""
    _, from_url = engine.dialect.create_connect_args(engine.url)
    return _DRIVER_DEFAULTS | {name: value for name, value in from_url.items() if name != "context"}


def configure_session(connection: psycopg.Connection) -> None:
    """Applies our settings to a new connection."""
    connection.execute(SESSION_SETTINGS)
    connection.commit()


def require_own_sessions(engine: Engine) -> None:
    """Refuses a pooler that lends one server session to several clients, where locks and settings would go astray."""
    sessions = set()
    with engine.connect() as one, engine.connect() as other:
        for db in (one, other):
            sessions.add(db.scalar(text("SELECT pg_backend_pid()")))
            db.commit()
    if len(sessions) == 1:
        raise Conflict("the database's pooler shares a session among clients; give meterwatch pool_mode = session")


def first_line(error: BaseException) -> str:
    """The driver's own words, without the statement that SQLAlchemy appends."""
    return str(getattr(error, "orig", None) or error).strip().partition("\n")[0]


def sqlstate(error: BaseException) -> str | None:
    """PostgreSQL's code for an error that it reported. Unlike its words, that is the same in every language."""
    cause = getattr(error, "orig", error)
    return cause.sqlstate if isinstance(cause, psycopg.Error) else None


@contextmanager
def outages_explained() -> Iterator[None]:
    try:
        yield
    except OUTAGES as error:
        raise Unavailable(f"cannot use the database: {first_line(error)}") from None
    except exc.ProgrammingError as error:
        if error.statement is None:  # while connecting, as for a misspelt option in the URL
            raise Invalid(f"METERWATCH_DATABASE_URL: {first_line(error)}") from None
        if remedy := _REMEDIES.get(type(error.orig)):
            raise Conflict(f"cannot use the database: {first_line(error)}; {remedy}") from None
        raise


def lock_session(engine: Engine) -> Connection:
    """Opens a connection of its own for advisory locks, which last as long as it does.

    The server ends it when it falls silent, so a frozen process or a vanished machine gives up its locks.
    Its writes are bookkeeping whose loss only repeats work, so they do not wait for the disk.
    """
    db = engine.connect().execution_options(isolation_level="AUTOCOMMIT")
    db.detach()
    db.execute(text("SET idle_session_timeout = '45s'"))
    db.execute(text("SET synchronous_commit = off"))
    return db


def lock_until_commit(db: Connection, name: str) -> None:
    db.execute(text("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))"), {"name": name})


def try_lock(db: Connection, name: str) -> bool:
    return bool(db.scalar(text("SELECT pg_try_advisory_lock(hashtextextended(:name, 0))"), {"name": name}))
