"""Rows that reach the source later than `reread` allows for."""

from datetime import timedelta
from types import SimpleNamespace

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
def test_a_logger_that_is_back_after_months_is_caught_up_within_a_day(rig, historian, name, path):
    historian.log((name, "2024-10-01 08:00", 1))
    historian.pull()
    historian.log((name, "2024-11-01 08:00", 0), (name, "2025-02-05 11:00", 1))
    historian.pull()
    historian.pull(days=1)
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
    last_rows = {str(age): microseconds_at(now - age * DAY) for age in ages}
    read, days = timedelta(0), 400
    while (now := now + timedelta(hours=1)) < began + days * DAY:
        if start := due_from(last_rows, None, now - 2 * DAY, last_time, now):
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


@pytest.fixture
def portal(rig):
    """Its `rows` are served, `asked` lists where each request began, and it refuses those before `limit`."""
    portal = SimpleNamespace(rows=[], asked=[], limit="")

    def answer(path, query, headers):
        portal.asked.append(query["from"][:10])
        if query["from"] < portal.limit:
            return 429, {"error": "too many requests"}, {}
        return [row for row in portal.rows if row["at"] >= query["from"]]

    def pull(**wait):
        rig.advance(**wait)
        rig.work(["connect"], may_fail=True)
        return rig.get("/sources/web")

    with web_server(answer) as url:
        entry = f'[sources.web]\ntype = "http"\nurl = "{url}?from={{since}}"\nhistory = "300d"\n'
        points = 'points = [{ name = "*.id", time = "*.at", value = "*.kw" }]'
        rig.configure(SCHOOL + "".join(map(meter_entry, ["main", *"abc"])) + entry + points)
        portal.rows.append({"id": "main", "at": "2025-02-05T16:00:00Z", "kw": 1})
        portal.pull = pull
        yield portal


def test_a_deeper_pull_that_is_refused_fails_no_source_and_waits_for_its_next_turn(rig, portal):
    portal.pull(minutes=5)
    portal.rows.append({"id": "main", "at": "2025-01-25T16:00:00Z", "kw": 2})
    portal.limit = "2025-02"
    status = portal.pull(days=1)
    assert status["state"] == "ok" and "429" in status["examples"][0]
    portal.asked.clear()
    portal.pull(minutes=5)
    assert portal.asked == ["2025-02-03"]
    portal.limit = ""
    assert portal.pull(days=1)["rejected"] == {}
    assert list(values(rig).values()) == [2, 1]


def test_points_that_seldom_change_share_one_deeper_pull(rig, portal):
    portal.rows += [{"id": id, "at": "2024-08-01T16:00:00Z", "kw": 1} for id in "abc"]
    portal.pull(minutes=5)
    portal.asked.clear()
    for id in "abc":
        portal.rows.append({"id": id, "at": "2025-02-05T16:00:00Z", "kw": 2})
        portal.pull(minutes=5)
    portal.pull(days=1)
    assert portal.asked.count("2024-08-01") == 1


def test_a_deeper_pull_that_finds_nothing_changes_nothing(rig):
    historian = Historian(rig)
    kinds = {"total": ("counter", "1h"), "daily": ("energy", "1d"), "used": ("energy", "1h")}
    times = pd.date_range("2025-01-10", "2025-02-05", freq="h").delete(range(100, 130))
    historian.log(*(("total", time + pd.Timedelta(minutes=7), 5 * n) for n, time in enumerate(times)))
    historian.log(*(("used", time, 150 if n == 100 else 5) for n, time in enumerate(times)))
    historian.log(*(("daily", time, 120) for time in times[times.hour == 0]))
    entry = '[meters.{}]\nsite = "school"\nkind = "{}"\nunit = "kWh"\ninterval = "{}"\n'
    historian.configure("".join(entry.format(id, *kind) for id, kind in kinds.items()))
    assert historian.pull()["changed"] > 1000
    assert historian.pull(days=1)["changed"] == 0
