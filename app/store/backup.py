"""Backup and restore. A backup is a zip file of each table's rows in COPY's text format, which every version reads.

It holds no schema: a restore builds that with the migrations, up to the revision that the backup was taken at.
"""

import io
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import psycopg
from psycopg.sql import SQL, Composed, Identifier
from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from app.core.errors import Conflict, Invalid, UserError
from app.store.engine import first_line, lock_until_commit
from app.store.migrate import migrate, revisions

MANIFEST = "meterwatch-backup.json"
MANIFEST_BYTES = 10_000_000
CHUNK_BYTES = 1 << 20
REVISION_TABLE = "alembic_version"

# Whatever the server's defaults are, values are written in full and in one notation, and a long copy is not cut off.
SESSION = """
    SET LOCAL client_encoding = 'UTF8'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'postgres';
    SET LOCAL TimeZone = 'UTC'; SET LOCAL extra_float_digits = 3; SET LOCAL row_security = off;
    SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0
"""
# A partition's rows are read and written through its parent, and an extension's tables are not ours.
TABLES = """
    SELECT relname, array(SELECT attname::text FROM pg_attribute
                          WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
                          ORDER BY attnum)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = current_schema() AND relkind IN ('r', 'p') AND NOT relispartition
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
    ORDER BY relname
"""
SEQUENCES = "SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = current_schema()"
FOREIGN_KEYS = """
    SELECT relname, conname, pg_get_constraintdef(k.oid)
    FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = current_schema() AND contype = 'f' AND conparentid = 0
"""


class Table(BaseModel):
    name: str
    columns: list[str]
    rows: int = 0

    @property
    def member(self) -> str:
        return f"tables/{self.name}.tsv"

    def statement(self, template: str) -> Composed:
        return SQL(template).format(table=Identifier(self.name), columns=SQL(", ").join(map(Identifier, self.columns)))


class Manifest(BaseModel):
    format: Literal[1] = 1
    meterwatch: str
    revision: str
    taken_at: datetime
    tables: list[Table]
    sequences: dict[str, int | None]

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables)


def back_up(engine: Engine, path: Path) -> Manifest:
    """Write every table as it was at one instant. The service may go on working meanwhile."""
    try:
        if path.exists() and not _is_backup(path):
            raise Conflict(f"{path} exists and is not a backup, so it was not replaced; choose another name")
        with (
            _replacing(path) as scratch,
            zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            _snapshot(engine) as cursor,
        ):
            manifest = _describe(cursor)
            for table in manifest.tables:
                _write_rows(cursor, table, archive)
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
    except (psycopg.Error, DBAPIError) as error:
        raise UserError(f"no backup was written, because the database failed: {first_line(error)}") from None
    return manifest


def read_manifest(path: Path) -> Manifest:
    """Raises unless this version of meterwatch can restore the file."""
    with _opened(path) as archive, archive.open(MANIFEST) as member:
        try:
            manifest = Manifest.model_validate_json(member.read(MANIFEST_BYTES))
        except ValidationError:
            raise Invalid(f"{path} is damaged, or was made by a newer meterwatch in another format") from None
    if manifest.revision not in revisions():
        raise Conflict(
            f"{path} has a newer schema ({manifest.revision}) than this meterwatch knows. "
            f"It was made by version {manifest.meterwatch}; restore it with that or a later one"
        )
    return manifest


def restore(engine: Engine, path: Path) -> list[str]:
    """Fill an empty database and migrate it, all or nothing. Returns the tables left out as not being ours."""
    manifest = read_manifest(path)
    try:
        with _opened(path) as archive, engine.begin() as connection, _cursor(connection) as cursor:
            lock_until_commit(connection, "migrate")
            if existing := _tables(cursor):
                raise Conflict(
                    f"the database is not empty (it has the table {existing[0].name}), so nothing was restored; set "
                    "METERWATCH_DATA_DIR to a new directory, or METERWATCH_DATABASE_URL to a newly created database"
                )
            migrate(connection, manifest.revision)
            ours = {table.name for table in _tables(cursor)}
            with _without_foreign_keys(cursor):
                for table in manifest.tables:
                    if table.name in ours:
                        _load_rows(cursor, table, archive)
            for name, _ in cursor.execute(SEQUENCES).fetchall():
                if (value := manifest.sequences.get(name)) is not None:
                    cursor.execute("SELECT setval(quote_ident(%s), %s)", (name, value))
            # For a migration that must know whether this database is the one in which its rows were made.
            cursor.execute("SET LOCAL meterwatch.restored = 'yes'")
            migrate(connection)
    except (psycopg.Error, DBAPIError) as error:
        raise UserError(f"nothing was restored, because the database refused: {first_line(error)}") from None
    return [table.name for table in manifest.tables if table.name not in ours]


@contextmanager
def _snapshot(engine: Engine) -> Iterator[psycopg.Cursor]:
    """Locked against migrations before it begins: a table rewritten after that would look empty in it."""
    with engine.connect().execution_options(isolation_level="REPEATABLE READ") as connection:
        with connection.begin(), _cursor(connection) as cursor:
            names = [table.name for table in _tables(cursor)]
        if REVISION_TABLE not in names:
            raise Conflict("this database holds nothing of meterwatch's, so no backup was written")
        with connection.begin(), _cursor(connection) as cursor:
            cursor.execute(SQL("LOCK {} IN ACCESS SHARE MODE").format(SQL(", ").join(map(Identifier, names))))
            yield cursor


def _describe(cursor: psycopg.Cursor) -> Manifest:
    tables = {table.name: table for table in _tables(cursor)}
    [(revision, now)] = cursor.execute(tables.pop(REVISION_TABLE).statement("SELECT {columns}, now() FROM {table}"))
    return Manifest(
        meterwatch=version("meterwatch"),
        revision=revision,
        taken_at=now,
        tables=list(tables.values()),
        # Read after the snapshot began, so each is at or past every id in it.
        sequences=dict(cursor.execute(SEQUENCES).fetchall()),
    )


def _write_rows(cursor: psycopg.Cursor, table: Table, archive: zipfile.ZipFile) -> None:
    with (
        archive.open(table.member, "w", force_zip64=True) as member,
        io.BufferedWriter(member, CHUNK_BYTES) as buffered,
        cursor.copy(table.statement("COPY (SELECT {columns} FROM {table}) TO STDOUT")) as copy,
    ):
        buffered.writelines(copy)
    table.rows = cursor.rowcount


def _load_rows(cursor: psycopg.Cursor, table: Table, archive: zipfile.ZipFile) -> None:
    # A migration may have put rows in, and what a trigger did is already part of the backup.
    cursor.execute(table.statement("TRUNCATE {table}; ALTER TABLE {table} DISABLE TRIGGER USER"))
    with (
        archive.open(table.member) as member,
        cursor.copy(table.statement("COPY {table} ({columns}) FROM STDIN")) as copy,
    ):
        while chunk := member.read(CHUNK_BYTES):
            copy.write(chunk)
    if cursor.rowcount != table.rows:
        raise zipfile.BadZipFile(f"{table.name} has {cursor.rowcount} rows instead of {table.rows}")
    cursor.execute(table.statement("ALTER TABLE {table} ENABLE TRIGGER USER; ANALYZE {table}"))


@contextmanager
def _without_foreign_keys(cursor: psycopg.Cursor) -> Iterator[None]:
    """So tables load in any order, and each key is checked once, not row by row. It takes no superuser."""
    keys = [(Identifier(table), Identifier(name), SQL(rule)) for table, name, rule in cursor.execute(FOREIGN_KEYS)]
    for table, name, _ in keys:
        cursor.execute(SQL("ALTER TABLE {} DROP CONSTRAINT {}").format(table, name))
    yield
    for key in keys:
        cursor.execute(SQL("ALTER TABLE {} ADD CONSTRAINT {} {}").format(*key))


def _tables(cursor: psycopg.Cursor) -> list[Table]:
    return [Table(name=name, columns=columns) for name, columns in cursor.execute(TABLES)]


def _cursor(connection: Connection) -> psycopg.Cursor:
    """The driver's own, for COPY, inside the connection's transaction."""
    connection.exec_driver_sql(SESSION)
    driver = connection.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    return driver.cursor()


def _is_backup(path: Path) -> bool:
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    with _opened(path) as archive:
        return MANIFEST in archive.namelist()


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError) as error:
        reason = error.args[0] if error.args else "it ends too soon"
        raise Invalid(f"{path} is damaged, or is not a meterwatch backup: {reason}") from None


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A private file that takes the place of `path` only once it is complete and on disk."""
    handle, name = tempfile.mkstemp(prefix=f".{path.name}.", suffix=".part", dir=path.parent)
    try:
        yield Path(name)
        os.fsync(handle)
        Path(name).replace(path)
    finally:
        os.close(handle)
        Path(name).unlink(missing_ok=True)
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)
