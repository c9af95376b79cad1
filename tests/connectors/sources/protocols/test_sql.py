import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from pydantic import ValidationError

from app.connectors.sources import sqlite_file
from app.connectors.sources.protocols import sql
from app.connectors.sources.registry import parse_source
from app.connectors.sources.source import Unreadable

NOW = datetime(2026, 12, 1, tzinfo=UTC)
QUERY = "SELECT point AS series, stamp AS time, value FROM trend WHERE stamp >= :since"
EVERYTHING = QUERY.partition(" WHERE")[0]


def historian(folder, rows, **settings):
    with closing(sqlite3.connect(folder / "trend.db")) as database, database:
        database.execute("CREATE TABLE trend (point, stamp, value)")
        database.executemany("INSERT INTO trend VALUES (?, ?, ?)", rows)
    entry = {"type": "sql", "url": "sqlite:///trend.db", "query": QUERY, "timezone": "America/New_York"}
    return parse_source(entry | settings, folder)


def pulled(source, since=None):
    rows = pd.concat(batch.rows for batch in source.fetch(since, NOW)).sort_values(["series", "time"])
    return [
        (series, f"{time:%m-%d %H:%M}", value) for series, time, value in rows[["series", "time", "value"]].to_numpy()
    ]


def test_long_results_are_mapped_and_since_is_on_the_sources_clock(tmp_path):
    rows = [
        ("NAE/kW", "2026-01-05 07:00:00", 1),
        ("NAE/kW", "2026-01-05 08:00:00", 2),
        ("gym", "2026-01-05 08:00:00", "3.5"),
    ]
    source = historian(tmp_path, rows, series={"NAE/kW": "main"})
    assert len(pulled(source)) == 3
    later = pulled(source, datetime(2026, 1, 5, 12, 30, tzinfo=UTC))
    assert later == [("gym", "01-05 13:00", 3.5), ("main", "01-05 13:00", 2)]


def test_wide_results_skip_empty_cells(tmp_path):
    query = "SELECT stamp AS Time, value AS main, point AS occupancy FROM trend WHERE stamp >= :since_milliseconds"
    source = historian(tmp_path, [("Occupied", 1767600000000, None), (None, 1767600900000, 4)], query=query)
    assert pulled(source) == [("main", "01-05 08:15", 4), ("occupancy", "01-05 08:00", 1)]
    assert [batch.rejected for batch in source.fetch(None, NOW)] == [{}]


def test_a_pull_that_starts_inside_the_repeated_hour_reads_all_of_it(tmp_path):
    stamps = ["01:10", "01:50", "01:20", "01:40"]
    source = historian(tmp_path, [("main", f"2026-11-01 {stamp}:00", n) for n, stamp in enumerate(stamps)])
    times = [time for _, time, _ in pulled(source, datetime(2026, 11, 1, 5, 55, tzinfo=UTC))]
    assert times == ["11-01 05:10", "11-01 05:50", "11-01 06:20", "11-01 06:40"]


def test_a_missing_file_is_not_created(tmp_path):
    source = parse_source({"type": "sql", "url": "sqlite:///trend.db", "query": QUERY}, tmp_path)
    with pytest.raises(Unreadable, match=r"no SQLite file at .*trend\.db"):
        pulled(source)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("DELETE FROM trend RETURNING point AS series, stamp AS time, value", "readonly"),
        ("SELECT * FROM trend", "returns the columns point, stamp, value"),
        ("SELECT * FROM trends", "no such table: trends"),
        ("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n", "no answer in 1 s"),
    ],
)
def test_a_query_that_cannot_work_says_why(tmp_path, query, message):
    with pytest.raises(Unreadable, match=message):
        pulled(historian(tmp_path, [("main", "2026-01-05", 1)], query=query, timeout="1s"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": "hunter2"}, "not a database URL"),
        ({"url": "postgresql://me:a@hunter2@db/trend"}, "%40"),
        ({"url": "nosuch://me:hunter2@db/trend"}, "no SQLAlchemy dialect"),
        ({"query": "SELECT :start"}, "uses :start"),
        ({"timezone": "Eastern"}, "not a time zone"),
        ({"type": "sequel"}, "one of .*'sql'"),
        ({"qeury": ""}, "qeury"),
    ],
)
def test_bad_settings_are_named_without_the_password(settings, message):
    with pytest.raises(ValidationError, match=message) as refusal:
        parse_source({"type": "sql", "url": "postgresql://me:hunter2@db/trend", "query": QUERY} | settings)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:p%40ss%2Fword@db/trend",
        "postgresql://db/trend?password=p%40ss%2Fword&sslmode=require",
        "mssql+pyodbc:///?odbc_connect=DSN%3Dbas%3BPWD%3Dp%40ss%2Fword%3BUID%3Dme",
    ],
)
def test_the_password_is_a_secret_in_both_spellings(url):
    source = parse_source({"type": "sql", "url": url, "query": QUERY})
    assert {"p@ss/word", "p%40ss%2Fword"} <= set(source.secrets())
    assert "word" not in repr(source)


def log_without_waiting(folder):
    with closing(sqlite3.connect(folder / "trend.db", timeout=0)) as database, database:
        database.execute("INSERT INTO trend VALUES ('main', '2026-01-06 07:00:00', 1)")


@pytest.mark.parametrize("at_once", [100_000, 1_000])
def test_a_files_own_program_can_write_while_its_rows_are_being_stored(tmp_path, monkeypatch, at_once):
    monkeypatch.setattr(sql, "MOST_ROWS_AT_ONCE", at_once)
    source = historian(tmp_path, [("main", 1767600000 + second, 1) for second in range(60_000)], query=EVERYTHING)
    pull = source.fetch(None, NOW)
    first = next(pull)
    log_without_waiting(tmp_path)
    assert len(first.rows) < sum(len(batch.rows) for batch in (first, *pull)) == 60_000


def test_a_slow_query_that_gives_few_rows_is_reported_and_has_no_file_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(sql, "LONGEST_LOCK", timedelta(0))
    monkeypatch.delattr(sqlite_file, "open_copy")
    (batch,) = historian(tmp_path, [("main", 1767600000, 1)], query=EVERYTHING).fetch(None, NOW)
    assert (len(batch.rows), batch.rejected) == (1, {sql.SLOW_QUERY: 1})


def test_a_file_that_is_written_between_all_steps_is_still_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_file, "PAGES_A_STEP", 1)
    historian(tmp_path, [("main", second, 1) for second in range(5_000)])
    written = []
    with closing(
        sqlite_file.open_copy(tmp_path / "trend.db", 1, lambda: written.append(log_without_waiting(tmp_path)))
    ) as copy:
        assert len(written) > 3
        assert copy.execute("SELECT count(*) FROM trend").fetchone()[0] == 5_000 + len(written) - 1
