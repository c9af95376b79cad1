"""Rows that reach the source later than `reread` allows for."""

from datetime import timedelta

import pandas as pd
import pytest

from app.core.grid import DAY, microseconds_at
from app.services.intake.sources.catching_up import due_from
from tests.support.historian import Historian, local, signal_entry, values
from tests.support.peers import web_server
from tests.support.rig import SCHOOL, at, meter_entry

GYM = "/meters/gym/readings"


@pytest.fixture
def historian(rig):
    """`main` is up to date, and so sets the start of each pull."""
    historian = Historian(rig)
    historian.log(("main", "2025-02-05 11:00", 1))
    more = meter_entry("gym") + signal_entry("people", "occupancy")
    historian.configure(more, settings='series = { a = "people", b = "people" }')
    return historian


def test_a_series_that_always_lags_is_read_within_hours(rig, historian):
    historian.log(("gym", "2025-02-01 08:00", 1))
    historian.pull()
    historian.log(("gym", "2025-02-02 08:00", 2))
    assert historian.pull()["rows"] == 1
    assert historian.pull(hours=4)["changed"] == 1
    assert values(rig, GYM) == local({"2025-02-01 08:00": 1, "2025-02-02 08:00": 2})


@pytest.mark.parametrize(("name", "path"), [("gym", GYM), ("a", "/signals/people/values")])
def test_a_logger_that_is_back_after_months_is_caught_up_at_once(rig, historian, name, path):
    historian.log((name, "2024-10-01 08:00", 1))
    historian.pull()
    historian.log((name, "2024-11-01 08:00", 0), (name, "2025-02-05 11:00", 1))
    historian.pull()
    assert values(rig, path) == local({"2024-10-01 08:00": 1, "2024-11-01 08:00": 0, "2025-02-05 11:00": 1})


def test_a_gap_that_is_filled_late_is_read_the_next_day_and_a_corrected_value_stands(rig, historian):
    historian.log(("main", "2025-01-20 08:00", 5))
    historian.pull()
    rig.push("main", pd.Series(local({"2025-01-20 08:00": 6})))
    historian.log(("main", "2025-01-20 09:00", 7))
    historian.pull(days=1)
    assert values(rig) == local({"2025-01-20 08:00": 6, "2025-01-20 09:00": 7, "2025-02-05 11:00": 1})


def test_undoing_an_import_keeps_the_rows_that_came_late_too(rig, historian):
    historian.pull()
    number = rig.ok(rig.api.post("/meters/gym/imports", content="time,kW\n2025-01-20 08:00,5\n2025-01-20 09:00,6"))[
        "id"
    ]
    historian.log(("gym", "2025-01-20 08:00", 5))
    historian.pull(days=1)
    rig.ok(rig.api.post(f"/imports/{number}/undo"))
    assert values(rig, GYM) == local({"2025-01-20 08:00": 5})


@pytest.mark.parametrize("ages", [[], [3], [3000], [3, 10, 30, 100, 300, 1000, 3000]])
def test_dead_points_add_little_to_what_is_read(ages):
    now = last_time = began = at("2025-02-05 12:00")
    spans = {str(age): [0, microseconds_at(now - age * DAY)] for age in ages}
    read, days = timedelta(0), 400
    while (now := now + timedelta(hours=1)) < began + days * DAY:
        if start := due_from(spans, now - 2 * DAY, last_time, now):
            read, last_time = read + (now - start), now
    ordinary = days * 288 * 2 * DAY
    assert 0.05 < read / ordinary < (0.2 if len(ages) > 1 else 0.12)


def test_a_web_service_is_caught_up_but_never_asked_for_more_than_its_history(rig):
    rows, asked = [{"at": "2025-02-05T16:00:00Z", "kw": 1}], []

    def answer(path, query, headers):
        asked.append(query["from"])
        return [row for row in rows if row["at"] >= query["from"]]

    with web_server(answer) as url:
        entry = f'[sources.web]\ntype = "http"\nurl = "{url}?from={{since}}"\nhistory = "20d"\n'
        rig.configure(SCHOOL + meter_entry() + entry + 'points = [{ series = "main", time = "*.at", value = "*.kw" }]')
        rig.work(["connect"])
        rows.append({"at": "2025-01-25T16:00:00Z", "kw": 2})
        rig.advance(days=1)
        rig.work(["connect"])
    assert list(values(rig).values()) == [2, 1]
    assert [time[:10] for time in asked] == ["2025-01-16", "2025-02-03", "2025-01-17"]
