import sqlite3
from contextlib import closing, nullcontext

import pytest
from typer.testing import CliRunner

from app.cli.main import build
from app.core.errors import UserError
from tests.support.calendars import calendar
from tests.support.peers import web_server
from tests.support.rig import SCHOOL, meter_entry, school_load

HISTORIAN = """
[sources.historian]
type = "sql"
url = "sqlite:///trend.db"
query = "SELECT point AS series, stamp AS time, value FROM trend WHERE stamp >= :since"
timezone = "UTC"
"""


@pytest.fixture
def check(tmp_path):
    rows = [("main", f"2020-01-06 {13 + n}:00:00", total) for n, total in enumerate([100, 104, 110, "\x1b[2J"])]
    with closing(sqlite3.connect(tmp_path / "trend.db")) as database, database:
        database.execute("CREATE TABLE trend (point, stamp, value)")
        database.executemany("INSERT INTO trend VALUES (?, ?, ?)", [*rows, ("NAE/7", "2020-01-06 13:00:00", 1)])

    def run(toml, *options, **environment):
        (tmp_path / "meterwatch.toml").write_text(toml)
        arguments = ["check", "--config", str(tmp_path / "meterwatch.toml"), *options]
        environment = {"METERWATCH_DATA_DIR": str(tmp_path / "data")} | environment
        return CliRunner().invoke(build(), arguments, env=environment, catch_exceptions=False)

    return run


def test_values_are_shown_as_they_would_be_stored(check, tmp_path):
    result = check(
        SCHOOL + meter_entry(kind="counter", unit="kWh", more="factor = 10") + meter_entry("gym") + HISTORIAN
    )
    assert result.exit_code == 0
    assert "    Mon 2020-01-06 08:00 EST  40\n    Mon 2020-01-06 09:00 EST  60\n" in result.output
    assert "1 row left out: no meter or signal has this id: NAE/7" in result.output
    assert "1 row left out: value is not a number" in result.output
    assert "No values came for: gym." in result.output
    assert "\x1b" not in result.output
    assert not (tmp_path / "data").exists()


def test_a_failing_source_fails_the_check_and_the_others_are_still_tried(check):
    with web_server(lambda path, query, headers: (403, {"bad key": query["key"]}, {})) as url:
        web = f'[sources.web]\ntype = "http"\nurl = "{url}?key=hunter2"\npoints = [{{ series = "main" }}]\n'
        result = check(SCHOOL + meter_entry() + web + HISTORIAN)
    assert result.exit_code == 1
    assert "web (http): FAILED, 127.0.0.1 answered 403" in result.output
    assert "historian (sql): ok" in result.output
    assert "hunter2" not in result.output
    assert check(SCHOOL + meter_entry() + web + HISTORIAN, "--source", "historian").exit_code == 0


def test_a_source_of_which_nothing_would_be_stored_fails(check):
    result = check(SCHOOL + HISTORIAN)
    assert result.exit_code == 1 and 'series = { "NAE/7" = "ID" }' in result.output


def test_a_name_that_differs_only_in_case_is_pointed_out(check):
    output = check(SCHOOL + meter_entry() + HISTORIAN.replace("point AS", "upper(point) AS")).output
    assert 'series = { "MAIN" = "main" }' in output


def test_a_long_result_that_does_not_name_its_series_is_not_taken_for_a_wide_one(check):
    output = check(SCHOOL + meter_entry() + HISTORIAN.replace(" AS series", "")).output
    assert "returns the columns point, time, value; it must" in output


def test_a_zone_without_summer_time_is_questioned(check):
    assert "EST has no summer time" in check('[sites.school]\ntimezone = "EST"').output


def test_a_change_that_the_next_start_would_refuse_is_found_beforehand(check, rig):
    rig.configure(SCHOOL + meter_entry())
    rig.push("main", school_load("2025-02-04", "2025-02-05"))
    for toml, words in (
        (SCHOOL + meter_entry(interval="15min"), "meters.main.interval: .* start once without the entry"),
        (SCHOOL.replace("New_York", "Chicago") + meter_entry(), "sites.school.timezone: .* start once"),
        (SCHOOL + '[signals.main]\nsite = "school"\nrole = "sensor"', "signals.main.id: 'main' is a meter's id"),
        (SCHOOL + meter_entry("a", more='parent = "b"') + meter_entry("b", more='parent = "a"'), "parent of the next"),
    ):
        with pytest.raises(UserError, match=words):
            check(toml, METERWATCH_DATABASE_URL=rig.url)
        with pytest.raises(UserError, match=words):
            rig.configure(toml)


def test_meters_made_through_the_api_count_where_the_service_runs(check, rig):
    rig.configure(SCHOOL + meter_entry())
    assert check(HISTORIAN, METERWATCH_DATABASE_URL=rig.url).exit_code == 0


def test_a_calendar_shows_which_events_close_the_site(check, tmp_path):
    yearly = "DTSTART:20200106 | RRULE:FREQ=YEARLY"
    (tmp_path / "a.ics").write_bytes(calendar(f"SUMMARY:No school | {yearly}", f"SUMMARY:Concert | {yearly}"))
    output = check(SCHOOL + '[calendars.a]\nsite = "school"\npath = "a.ics"\nmatch = ["no school"]').output
    assert "  taken: No school\n  left out: Concert\n" in output


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (meter_entry(), "meters.main.site: there is no site"),
        (HISTORIAN + "evry = 1", "sources.historian.evry: unknown key"),
    ],
)
def test_a_bad_configuration_is_named(check, toml, message):
    with pytest.raises(UserError, match=message):
        check(toml)


@pytest.mark.parametrize(
    ("zone", "group", "words"),
    [
        ("America/Toronto", 'add = ["main", "far"]', None),
        ("America/Chicago", 'add = ["main", "far"]', "must keep the same clock"),
        ("America/Toronto", 'add = ["main", "pump"]', "neither a meter nor a group"),
        ("America/Toronto", 'add = ["main", "both"]', "contains itself"),
        ("America/Toronto", 'add = ["main"]\nunit = "m3"', "cannot be added up"),
        ("America/Toronto", 'add = ["main"]\nsite = "nowhere"', "no site 'nowhere'"),
    ],
)
def test_a_group_passes_only_if_the_service_would_start_with_it(check, rig, zone, group, words):
    far = f'[sites.north]\ntimezone = "{zone}"\n' + meter_entry("far").replace("school", "north")
    toml = f"{SCHOOL}{meter_entry()}{far}[groups.both]\n{group}\n"
    for attempt in (check, rig.configure):
        with pytest.raises(UserError, match=f"groups.both.*{words}") if words else nullcontext():
            attempt(toml)
